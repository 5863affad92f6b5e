// A second OpenCL platform: Mesa's rusticl on llvmpipe, which has no doubles.
#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

Outcome run_with_rusticl(const std::string& command) {
  return run("unset WEFT_TEST_FULL; RUSTICL_ENABLE=llvmpipe " + command);
}

TEST_SUITE("platforms") {
  TEST_CASE("each family of kernels is right in float on rusticl") {
    const Outcome outcome = run_with_rusticl(R"(WEFT_DEVICES=opencl:rusticl "$BUILD/weft" check)");
    INFO(outcome.output);
    CHECK(outcome.has("no doubles"));
    CHECK(outcome.has("All results are right."));
  }

  TEST_CASE("a struct that a function is given is its own") {
    const weft::Kernel kernel = context().kernel(R"(
        typedef struct { int a; } Named;
        struct Tagged { int a; };
        int raised(Named first, const int by, struct Tagged second) { return (first.a += by) + ++second.a; }
        kernel void k(global int* x, Named given) {
          struct Tagged own = {x[0]};
          x[0] = raised(given, 10, own);
          x[1] = given.a + own.a;
        })",
                                                 "k");
    struct Named {
      int a;
    };
    const auto x = context().buffer<int>(std::vector{200, 0});
    context().launch(kernel, {1}, weft::update(x), Named{3000});
    CHECK(x.to_host() == std::vector{3211, 3200});
  }

  TEST_CASE("that holds on rusticl, and graphs across two platforms equal the serial model") {
    const Outcome outcome = run_with_rusticl(
        R"(WEFT_DEVICES=opencl:rusticl,opencl:pocl "$BUILD/tests/weft-tests" '-tc=a struct that*,*on real devices')");
    CHECK_MESSAGE(outcome.has("2 passed, 0 failed"), outcome.output);
  }
}

}  // namespace
}  // namespace testing
