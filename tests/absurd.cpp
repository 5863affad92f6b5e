// Sizes that no machine can hold.
#include <sys/resource.h>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

constexpr Index huge = Index{1} << 50;
constexpr Index most = std::numeric_limits<Index>::max();

void check_refused(const char* name, const std::function<void()>& call) {
  INFO(std::string(name));
  try {
    call();
    FAIL_CHECK("nothing was thrown");
  } catch (const weft::Error& error) {
    CHECK_MESSAGE(error.code() != ErrorCode::task_failed, std::string(error.what()));
  }
}

#define REFUSED(...) check_refused(#__VA_ARGS__, [&] { __VA_ARGS__; })

TEST_SUITE("absurd") {
  TEST_CASE("sizes, under a cap" * doctest::skip()) {
    const weft::Context& c = context();
    const auto one = c.batch<float>(1, {2, 2}, std::vector<float>(4, 1));
    const weft::Kernel kernel = c.kernel("kernel void k(global float* x) {}", "k");
    const weft::Stencil stencil = {{{1}, 1}};
    const rlimit cap = {rlim_t{2} << 30, rlim_t{2} << 30};
    REQUIRE(setrlimit(RLIMIT_DATA, &cap) == 0);

    for (const Index size : {Index{-1}, -most - 1, most, huge}) {
      INFO(size);
      REFUSED(c.buffer<float>(size).to_host());
      REFUSED(c.launch(kernel, {1}, weft::overwrite(c.buffer<float>(size))));
      REFUSED(c.host([](auto) {}, weft::overwrite(c.buffer<float>(size))));
      REFUSED(c.launch(kernel, {size}, weft::update(one)));
      REFUSED(c.pinned<float>(size));
      REFUSED(weft::scal(0, c.batch<float>(size, {2, 2})));
      REFUSED(weft::scal(0, c.batch<float>(1, {size, 2})));
      REFUSED(weft::scal(0, c.batch<float>(std::vector{Shape(size, size)})));
      REFUSED(weft::lu(c.batch<float>(1, {size, size})));
      REFUSED(weft::nrm2(one.broadcast(size)));
      REFUSED(one.broadcast(size).to_host());
      REFUSED(one.slice(size, size));
      REFUSED(one.block(size, 0, {size, 1}));
      REFUSED(one.pick(std::vector{size}));
      REFUSED(weft::Batch(one.values(), size, {2, 2}, weft::Layout{1, 2, 4}));
      REFUSED(weft::Batch(one.values(), 2, {2, 1}, weft::Layout{1, 2, size}));
      REFUSED(weft::apply(stencil, c.grid<float>({size, 2}), {1, weft::Boundary::periodic}));
      REFUSED(weft::sum(c.grids<float>(size, {2})));
      REFUSED(weft::SparsePattern({size, size}, std::vector{0}, std::vector<int>()));
      REFUSED(c.device(size));
    }
    REFUSED(weft::scal(0, c.batch<float>(Index{1} << 20, {Index{1} << 12, Index{1} << 12})));
    REFUSED(weft::scal(0, c.batch<float>(std::vector<Shape>(1 << 16, {1 << 14, 1 << 14}))));
    CHECK(one.to_host() == std::vector<float>(4, 1));
  }

  TEST_CASE("negative, overflowing and absurd sizes are refused in 2 GiB") {
    const Outcome outcome =
        run(R"(timeout 60 "$BUILD/tests/weft-tests" --no-skip '-tc=sizes? under a cap')");
    CHECK_MESSAGE(outcome.has("1 passed, 0 failed"), outcome.output);
  }
}

}  // namespace
}  // namespace testing
