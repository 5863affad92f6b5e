// Grids as data: views, batches and reductions.
#include "support/stencil_trials.hpp"

namespace testing {
namespace {

template <class T>
void check_reductions(const weft::Context& context, const Extents& extents, Index count) {
  const Index cells = cells_in(extents);
  INFO(count, " of ", cells, " cells");
  std::vector<T> values = random_values<T>(count * cells);
  for (T& value : values) value -= 2;
  const auto grid = context.grids<T>(count, extents, values);
  const std::vector<T> sums = weft::sum(grid).to_host();
  const std::vector<T> norms = weft::norm(grid).to_host();
  const auto maxima = context.batch<T>(count, {1, 1}, poisoned<T>(count));
  weft::maximum(grid, maxima);
  for (Index entry = 0; entry < count; ++entry) {
    const auto own = std::span(values).subspan(entry * cells, cells);
    long double sum = 0;
    long double squares = 0;
    for (const long double value : own) {
      sum += value;
      squares += value * value;
    }
    const double bound = 64 * reference::epsilon<T>;
    CHECK(std::abs(sums.at(entry) / sum - 1) <= bound);
    CHECK(std::abs(norms.at(entry) / std::sqrt(squares) - 1) <= bound);
    CHECK(maxima.to_host().at(entry) == std::ranges::max(own));
  }
}

TEST_SUITE("grids") {
  TEST_CASE_TEMPLATE("sums, norms and maxima", T, float, double) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      check_reductions<T>(context, {5, 3}, 7);
      check_reductions<T>(context, {draw(200, 400), draw(400, 500)}, 1);
      for (int trial = 0; full() && trial < 12; ++trial)
        check_reductions<T>(context, random_extents(1 + trial % 3), draw(1, 3));
    });
  }

  TEST_CASE("a NaN anywhere shows in each reduction") {
    for_each_target([](const weft::Context& context) {
      for (Index at = 0; at < 15; ++at) {
        std::vector<float> values = random_values<float>(15);
        values[at] = NAN;
        const auto grid = context.grid<float>({5, 3}, values);
        for (const auto& result : {weft::sum(grid), weft::norm(grid), weft::maximum(grid)})
          CHECK(std::isnan(result.to_host().at(0)));
      }
    });
  }

  TEST_CASE("a reduction is the same on any number of devices, and moves little") {
    for (const Extents& extents : {Extents(300001), Extents(7, 40001), Extents(70, 50, 81)}) {
      const std::vector<float> values = random_values<float>(cells_in(extents));
      std::set<float> sums;
      for (const int devices : {1, 2, 5}) {
        const weft::Context context(twins(devices));
        const auto grid = context.grid<float>(extents, values, {context.devices()});
        CHECK(std::ssize(grid.parts()) == devices);
        sums.insert(weft::sum(grid).to_host().at(0));
        CHECK(context.counters().bytes_between_devices < 1024);
      }
      CHECK(sums.size() == 1);
    }
  }

  TEST_CASE("grids with no cells") {
    const auto empty = context().grid<float>({4, 0});
    weft::apply(random_star(2, 1), empty, {3, Boundary::periodic}).wait();
    CHECK(weft::sum(empty).to_host() == std::vector<float>{0});
    check_error(ErrorCode::invalid_argument, {"no cells"}, [&] { weft::maximum(empty); });
    CHECK(weft::norm(context().grids<float>(0, {4, 4})).to_host().empty());
  }

  TEST_CASE("views of a grid follow its steps, and feed batched calls") {
    const auto grid = context().grid<float>({2, 2}, std::vector<float>{1, 2, 3, 4});
    const weft::Buffer<float> tail = grid.values().slice(2, 2);
    const weft::Batch<float> rows(grid.values(), 2, {2, 1});
    weft::apply({{{0, -1}, 2}}, grid, {.boundary = Boundary::fixed(1)});
    CHECK(tail.to_host() == std::vector<float>{2, 4});
    weft::scal(3, rows);
    weft::apply({{{1}, 1}}, grid, {.boundary = Boundary::periodic});
    CHECK(rows.to_host() == std::vector<float>{6, 6, 12, 6});
  }

  TEST_CASE("bad grids are refused by name") {
    check_error(ErrorCode::shape_mismatch, {"5 values", "2 x 3"},
                [] { context().grid<float>({2, 3}, std::vector<float>(5)); });
    check_error(ErrorCode::invalid_argument, {"-2"}, [] { context().grids<float>(-2, {3}); });
    check_error(ErrorCode::unwritten_data, {"sum"}, [] { weft::sum(context().grid<float>({3})); });
    check_error(ErrorCode::shape_mismatch, {"result"}, [] {
      weft::norm(context().grid<float>({3}, std::vector<float>(3)),
                 context().batch<float>(2, {1, 1}));
    });
  }
}

}  // namespace
}  // namespace testing
