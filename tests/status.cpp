// A singular entry can't pass unseen.
#include "support/testing.hpp"

namespace testing {
namespace {

const std::vector<float> identity = {1, 0, 0, 1};
const std::vector<float> all_ones = {1, 1, 1, 1};
const std::vector<float> nearly_ones = {1, 1, 1, 1 + 0x1p-22F};

/// Three 2 x 2 systems, of which the middle one has the given matrix.
struct Systems {
  Systems(const weft::Context& context, const std::vector<float>& middle)
      : a(context.batch<float>(3, {2, 2})),
        x(context.batch<float>(3, {2, 1}, std::vector<float>{1, 2, 3, 4, 5, 6})) {
    for (int entry = 0; entry < 3; ++entry)
      a.slice(entry, 1).assign(entry == 1 ? middle : identity);
  }

  weft::Batch<float> a;
  weft::Batch<float> x;
};

void check_flagged(const weft::Batch<float>& values, std::string_view by = "weft::solve") {
  check_error(ErrorCode::singular, {by, "status.cpp:", "entry 1 "}, [&] { values.to_host(); });
}

TEST_SUITE("status") {
  TEST_CASE("reading throws and names the entry, until the status is taken") {
    for_each_target([](const weft::Context& context) {
      const auto [a, x] = Systems(context, all_ones);
      const weft::Status status = weft::solve(a, x);
      status.event().wait();
      context.wait();
      check_flagged(x);
      check_flagged(x);
      CHECK(a.to_host().size() == 12);
      CHECK(status.to_host() == std::vector{0, 2, 0});
      const std::vector<float> solution = x.to_host();
      CHECK((std::isnan(solution[2]) && std::isnan(solution[3])));
      CHECK(std::vector{solution[0], solution[1], solution[4], solution[5]} ==
            std::vector<float>{1, 2, 5, 6});
    });
  }

  TEST_CASE("it sticks to what is computed from it, on other devices too, until an overwrite") {
    const weft::Context context(selectors(2));
    const auto [a, x] = Systems(context, all_ones);
    weft::solve(a, x, {context.device(0)});
    const auto y = context.batch<float>(3, {2, 1});
    weft::gemm(1, a, x, 0, y, {context.device(1)});
    const auto first = context.kernel(
        "kernel void k(global const float* from, global float* to) { to[0] = from[0]; }", "k");
    const auto z = context.batch<float>(1, {1, 1});
    context.launch(first, {1}, weft::read(y), weft::overwrite(z));
    x.assign(std::vector<float>(6, 1));
    CHECK(x.to_host() == std::vector<float>(6, 1));
    check_flagged(z);
    weft::gemm(1, a, x, 1, y);
    check_flagged(y);
    weft::gemm(1, a, x, 0, y);
    CHECK(y.to_host() == std::vector<float>{1, 1, 2, 2, 1, 1});
  }

  TEST_CASE("kept factors: either status covers a zero pivot") {
    for (const bool take_lu : {true, false}) {
      const auto [a, x] = Systems(context(), all_ones);
      const auto lu = weft::lu(a);
      const weft::Status solved = weft::solve(lu, x);
      check_flagged(a, "weft::lu");
      check_flagged(x, "weft::lu");
      CHECK((take_lu ? lu.status() : solved).to_host() == std::vector{0, 2, 0});
      CHECK(std::isnan(x.to_host()[2]));
    }
  }

  TEST_CASE("only the solve's status covers a pivot that is lost in rounding") {
    const auto [a, x] = Systems(context(), nearly_ones);
    const auto lu = weft::lu(a);
    CHECK(lu.status().to_host() == std::vector{0, 0, 0});
    const weft::Status solved = weft::solve(lu, x);
    check_error(ErrorCode::singular, {"entry 1 ", "lost in rounding"},
                [values = x] { values.to_host(); });
    CHECK(solved.to_host() == std::vector{0, -2, 0});
    CHECK(x.to_host()[3] == 0x1p22F);
  }

  TEST_CASE("one bad step among thousands is remembered") {
    const auto [good, x] = Systems(context(), identity);
    const auto bad = Systems(context(), nearly_ones).a;
    weft::Status taken_late;
    for (int step = 0; step < 3000; ++step) {
      const weft::Status status = weft::solve(step == 300 ? bad : good, x);
      if (step == 300) taken_late = status;
      if (step == 299) CHECK(x.to_host()[0] == 1);
    }
    check_flagged(x);
    taken_late.take();
    CHECK(x.to_host()[0] == 1);
    for (int step = 0; step < 3000; ++step) weft::solve(step % 2 == 0 ? bad : good, x);
    check_flagged(x);
  }

  TEST_CASE("an entry has its number in the call, however the call is split") {
    const weft::Context context(selectors(2));
    const auto a = context.batch<float>(10, {1, 1});
    a.slice(0, 6).assign(std::vector<float>(6, 1), {context.device(0)});
    a.slice(6, 4).assign(std::vector<float>{1, 1, 0, 0}, {context.device(1)});
    const auto x = context.batch<float>(10, {1, 1}, std::vector<float>(10, 1));
    weft::solve(a, x);
    CHECK(context.counters().launches == 2);
    CHECK(context.counters().bytes_between_devices == 0);
    check_error(ErrorCode::singular, {"entry 8 "}, [&] { x.to_host(); });
  }
}

}  // namespace
}  // namespace testing
