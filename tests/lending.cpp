// Calls on users' own arrays.
#include "support/altered_device.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;

/// Solves systems whose solution is (entry % 100, 1) in place, from arrays that `make` gives.
void check_solve(const weft::Context& context, Index count, const auto& make) {
  auto a = make(4 * count);
  auto x = make(2 * count);
  for (Index entry = 0; entry < count; ++entry) {
    std::ranges::copy(std::array{0.F, 2.F, 4.F, 0.F}, &a[4 * entry]);
    std::ranges::copy(std::array{4.F, 2.F * static_cast<float>(entry % 100)}, &x[2 * entry]);
  }
  const weft::Counters before = context.counters();
  const auto solution = context.lend(count, {2, 1}, x);
  weft::solve(context.lend(count, {2, 2}, std::span<const float>(a)), solution);
  solution.wait();
  Index wrong = 0;
  for (Index entry = 0; entry < count; ++entry)
    wrong += static_cast<Index>(x[2 * entry] != static_cast<float>(entry % 100) ||
                                x[2 * entry + 1] != 1);
  CHECK(wrong == 0);
  CHECK(context.counters().bytes_from_host - before.bytes_from_host == 24 * count);
  CHECK(context.counters().launches - before.launches > count / 1100000);
}

Floats ordinary(Index size) { return Floats(size); }

TEST_SUITE("lending") {
  TEST_CASE("a solve streams through the devices, from ordinary or page-locked arrays") {
    const weft::Context context(
        altered_runtime(selectors(2), [](auto& info) { info.needs_pinning = true; }));
    for (const Index count : {1, 2500001}) {
      check_solve(context, count, ordinary);
      check_solve(context, count, [&](Index size) { return context.pinned<float>(size); });
    }
    check_solve(testing::context(), 1500000,
                [](Index size) { return testing::context().pinned<float>(size); });
  }

  TEST_CASE("a batch that is larger than the device streams too") {
    const weft::Context context(runtime_with(1, {4 << 20}));
    check_solve(context, 1000000, ordinary);
  }

  TEST_CASE("each call sees what the array holds then, also in a replay") {
    const Adder add(context());
    Floats sums = {1, 2};
    std::array terms = {10.F, 20.F};
    const auto to = context().lend(sums);
    const auto from = context().lend(terms);
    add(to, from).wait();
    CHECK(sums == Floats{11, 22});
    terms[0] = sums[1] = 100;
    const weft::Recording twice = context().record([&] { add(to, from, 2); });
    twice.run().wait();
    CHECK(sums == Floats{211, 140});
    from.wait();
    terms[1] = 0;
    twice.run(2);
    CHECK(to.to_host() == Floats{611, 140});
    to.slice(1, 1).assign(Floats{7});
    context().host([](std::span<float> own) { own[0] = 3; }, weft::update(to));
    to.wait();
    CHECK(sums == Floats{3, 7});
  }

  TEST_CASE("the last handle waits for the results, and ragged batches may be lent") {
    const std::vector<Shape> shapes = {{1, 1}, {2, 2}};
    const Floats a = {3, 1, 2, 3, 4};
    Floats c = poisoned<float>(5);
    weft::gemm(1, context().lend(shapes, a), context().lend(shapes, a), 0,
               context().lend(shapes, c));
    CHECK(c == Floats{9, 7, 10, 15, 22});
  }

  TEST_CASE("waiting reports a singular entry, once") {
    Floats x = {1, 1};
    const auto solution = context().lend(2, {1, 1}, x);
    weft::solve(context().batch<float>(2, {1, 1}, Floats{2, 0}), solution);
    check_error(ErrorCode::singular, {"entry 1 "}, [&] { solution.wait(); });
    CHECK(x[0] == 0.5F);
    x[1] = 8;
    weft::solve(context().batch<float>(2, {1, 1}, Floats{2, 4}), solution);
    solution.wait();
    CHECK(x == Floats{0.25F, 2});
  }

  TEST_CASE("misuse is refused by name") {
    const auto invalid = ErrorCode::invalid_argument;
    const Adder add(context());
    const Floats fixed = {1, 2};
    Floats free = {1, 2, 3};
    const auto input = context().lend(fixed);
    check_error(invalid, {"lent as const"}, [&] { add(input, filled(context(), 1)); });
    check_error(invalid, {"lent as const"}, [&] { input.assign(Floats{5, 5}); });
    check_error(ErrorCode::shape_mismatch, {"Context::lend", "3 values", "4 are needed"},
                [&] { context().lend(1, {2, 2}, free); });
    const auto whole = context().lend(free);
    check_error(invalid, {"still lent"}, [&] { context().lend(std::span(free).last(1)); });
    check_error(invalid, {"Context::pinned", "-1"}, [] { context().pinned<float>(-1); });
    CHECK(input.to_host() == fixed);
    static_assert(!weft::Lendable<Floats>);
  }
}

}  // namespace
}  // namespace testing
