// The portable GPU mapping on Oclgrind, which finds races, overruns and divergent barriers.
#include <fmt/format.h>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

/// Oclgrind exits with 0 whatever it finds, so the output ends with its log.
Outcome simulate(const std::string& filter) {
  return run(fmt::format(
      R"(env -u WEFT_TEST_FULL WEFT_DEVICES=opencl:0 oclgrind --data-races --local-mem-size 16384 --log log "$BUILD/tests/weft-tests" {} &&
         echo "Log: [$(cat log)]")",
      filter));
}

TEST_SUITE("simulated") {
  TEST_CASE("a race" * doctest::skip()) {
    const auto x = context().buffer<int>(std::vector{0});
    context().launch(
        context().kernel("kernel void k(global int* x) { x[0] = get_global_id(0); }", "k"), {8},
        weft::update(x));
    CHECK(x.to_host()[0] < 8);
  }
  TEST_CASE("a planted race shows in the log") {
    CHECK(simulate("--no-skip '-tc=a race'").has("data race"));
  }
  TEST_CASE("the dense kernels are right, and have no races") {
    const Outcome outcome = simulate(fmt::format(
        "-ts=lu,solve,cholesky,qr '-tc=*with any*{0},any*{0},from factors?*{0},least*{0}'",
        full() ? ">" : "<double>"));
    INFO(outcome.output);
    CHECK(outcome.has(full() ? "24 passed, 0 failed" : "6 passed, 0 failed"));
    CHECK(outcome.has("Log: []"));
  }
  TEST_CASE("the sparse kernels are right, and have no races") {
    const Outcome outcome = simulate(
        fmt::format("-ts=sparse '-tc=sparse*{},a rank*'", full() ? ">" : "<std::complex<float>>"));
    INFO(outcome.output);
    CHECK(outcome.has(full() ? "13 passed, 0 failed" : "4 passed, 0 failed"));
    CHECK(outcome.has("Log: []"));
  }
  TEST_CASE("the stencil kernels are right, and have no races") {
    const Outcome outcome = simulate("-ts=update '-tc=each GPU kernel*'");
    INFO(outcome.output);
    CHECK(outcome.has("1 passed, 0 failed"));
    CHECK(outcome.has("Log: []"));
  }
}

}  // namespace
}  // namespace testing
