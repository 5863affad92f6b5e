// Stencils from offsets and weights.
#include <numbers>

#include "support/stencil_trials.hpp"

namespace testing {
namespace {

template <class T>
void check_stencil(const weft::Context& context, const weft::Stencil& stencil, Extents extents,
                   const weft::StencilOptions& options, const weft::GridPlacement& placement = {},
                   Index count = 1) {
  INFO(count, " of ", extents.cells[0], " x ", extents.cells[1], " x ", extents.cells[2], "; ",
       options.steps, " steps, ", stencil.points().size(), " points, ", placement.over.size(),
       " devices");
  const std::vector<T> values = random_values<T>(count * cells_in(extents));
  const auto grid = context.grids<T>(count, extents, values, placement);
  weft::apply(stencil, grid, options);
  CHECK(identical(grid.to_host(), reference::apply_stencil(stencil, extents, options, values)));
}

/// The largest error in the heat equation's slowest mode between insulated faces, at one time.
double heat_error(Index size) {
  const Index steps = size * size / 4;
  constexpr double ratio = 0.125;
  const auto mode = [&](Index at) {
    const auto wave = [&](Index cell) {
      return std::cos(std::numbers::pi * (static_cast<double>(cell) + 0.5) /
                      static_cast<double>(size));
    };
    return wave(at % size) * wave(at / size);
  };
  std::vector<double> values(size * size);
  for (Index at = 0; at < size * size; ++at) values[at] = mode(at);
  const auto grid = context().grid<double>({size, size}, values);
  weft::apply(star(2, 1, [](int distance) { return distance == 0 ? 1 - 4 * ratio : ratio; }), grid,
              {steps, Boundary::zero_gradient});
  values = grid.to_host();
  const double decay = std::exp(-2 * std::numbers::pi * std::numbers::pi * ratio / 4);
  double error = 0;
  for (Index at = 0; at < size * size; ++at)
    error = std::max(error, std::abs(values[at] - decay * mode(at)));
  return error;
}

TEST_SUITE("stencil") {
  TEST_CASE_TEMPLATE("random stencils equal the serial model bit for bit", T, float, double) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (int trial = 0; trial < (full() ? 18 : 3); ++trial) {
        const int dimensions = 1 + trial % 3;
        const auto stencil = random_stencil(dimensions, static_cast<int>(draw(0, draw(1, 8))), 9);
        const Boundaries boundaries = random_boundaries();
        for (int grid = 0; grid < (full() ? 4 : 2); ++grid) {
          check_stencil<T>(context, stencil, random_extents(dimensions), {draw(0, 9), boundaries},
                           {}, draw(1, draw(1, 4)));
        }
      }
    });
  }

  TEST_CASE_TEMPLATE("fused steps on grids of many tiles", T, float, double) {
    for_each_small_device([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (int trial = 0; trial < (full() ? 18 : 3); ++trial) {
        const int dimensions = 1 + trial % 3;
        const Extents extents = dimensions == 1 ? Extents(draw(9000, 70000))
                                : dimensions == 2
                                    ? Extents(draw(130, 400), draw(60, 200))
                                    : Extents(draw(50, 90), draw(30, 50), draw(16, 40));
        const auto radius = static_cast<int>(draw(1, draw(1, 3)));
        check_stencil<T>(context, random_stencil(dimensions, radius, 6), extents,
                         {draw(2, 13), random_boundaries()});
      }
    });
  }

  TEST_CASE("the largest radius, and stencils of many points") {
    for_each_target([](const weft::Context& context) {
      check_stencil<float>(context, random_star(3, 8), {21, 19, 7}, {2, random_boundaries()});
      check_stencil<float>(context, random_stencil(3, 2, 190), {13, 9, 8}, {1, Boundary::periodic});
      check_stencil<float>(context, random_stencil(3, 3, 400), {30, 9, 8},
                           {2, random_boundaries()});
    });
  }

  TEST_CASE("the result does not depend on the number of devices") {
    const weft::Context context(selectors(5));
    const std::vector<weft::Device> devices = context.devices();
    for (int round = 0; round < (full() ? 18 : 3); ++round) {
      const int dimensions = 1 + round % 3;
      const auto stencil = random_stencil(dimensions, static_cast<int>(draw(1, 4)), 12);
      for (const Boundaries& boundaries :
           {random_boundaries(0), random_boundaries(draw(0, 7) | 1 << round % 3)}) {
        for (int trial = 0; trial < 15; ++trial) {
          check_stencil<float>(
              context, stencil, random_extents(dimensions), {draw(1, 9), boundaries},
              {{devices.begin(), devices.begin() + 1 + trial % 5}}, trial < 12 ? 1 : draw(2, 7));
        }
      }
    }
    const weft::Stencil wide = {{{0, -4}, 0.25}, {{4, 4}, 0.5}, {{-4, 1}, 0.25}};
    for (const Boundary boundary :
         {Boundary::periodic, Boundary::zero_gradient, Boundary::fixed(3)})
      check_stencil<float>(context, wide, {10, 10}, {7, boundary}, {devices});
  }

  TEST_CASE("only halos move between devices") {
    const weft::Context context(selectors(2));
    const weft::Stencil heat = random_star(2, 1);
    const auto grid =
        context.grid<float>({100, 60}, random_values<float>(6000), {context.devices()});
    REQUIRE(grid.parts().size() == 2);
    weft::apply(heat, grid, {.steps = 7, .boundary = Boundary::zero_gradient});
    CHECK(context.counters().bytes_between_devices == 7 * 2 * 400);
    weft::apply(heat, grid, {.steps = 3, .boundary = Boundary::periodic});
    CHECK(context.counters().bytes_between_devices == 7 * 2 * 400 + 3 * 4 * 400);
    CHECK(context.counters().bytes_from_host == 6000 * 4);
  }

  TEST_CASE("large slabs send their edges first, and take two copies and halos") {
    constexpr Index row = 4096;
    constexpr Index size = Index{17} << 20;
    const weft::Context context = with_memory_limit(selectors(2), size * 4 / 4 * 5);
    std::vector<float> values = random_values<float>(size);
    const auto grid = context.grid<float>({row, size / row}, values, {context.devices()});
    weft::apply({{{0, -2}, 1}}, grid, {.steps = 41, .boundary = Boundary::periodic});
    std::ranges::rotate(values, values.end() - 82 * row);
    CHECK(identical(grid.to_host(), values));
    CHECK(context.counters().bytes_between_devices == 41 * 4 * 2 * row * 4);
    CHECK(context.counters().evictions == 0);
  }

  TEST_CASE("grids larger than their devices pass through them") {
    for (const int devices : {1, 2}) {
      const weft::Context context = with_memory_limit(selectors(devices), Index{1} << 20);
      const weft::GridPlacement all = {context.devices()};
      const weft::Stencil flat = random_star(2, 1);
      check_stencil<float>(context, flat, {600, 1001}, {9, random_boundaries(2)}, all);
      check_stencil<float>(context, flat, {30, 20}, {9, random_boundaries(2)}, all, 1001);
      check_stencil<float>(context, random_star(3, 1), {50, 40, 301}, {5, random_boundaries(0)},
                           all);
      const auto ones = context.grid<float>({600, 1001}, std::vector<float>(600600, 1), all);
      CHECK(weft::sum(ones).to_host() == std::vector<float>{600600});
      CHECK(context.counters().evictions > 0);
    }
  }

  TEST_CASE("slabs leave room for their halos") {
    const weft::Context context = with_memory_limit(selectors(2), Index{1} << 20);
    const weft::Stencil far = {{{0, 0, -8}, 0.5}, {{0, 0, 8}, 0.25}};
    for (const Index planes : {40, 48, 56, 60})
      check_stencil<float>(context, far, {64, 64, planes}, {3, Boundary::periodic},
                           {context.devices()});
  }

  TEST_CASE("the heat equation converges at second order") {
    if (!can_run<double>(context())) return;
    const std::array errors = {heat_error(16), heat_error(32), heat_error(64)};
    CHECK(errors[0] / errors[1] == doctest::Approx(4).epsilon(0.02));
    CHECK(errors[1] / errors[2] == doctest::Approx(4).epsilon(0.02));
  }

  TEST_CASE("other weights and boundary values need no new kernel") {
    check_stencil<float>(context(), random_star(2, 1), {40, 30}, {5, Boundary::fixed(1)});
    const Index kernels = kernels_loaded(context());
    check_stencil<float>(context(), random_star(2, 1), {40, 30}, {5, Boundary::fixed(-2)});
    CHECK(kernels_loaded(context()) == kernels);
  }

  TEST_CASE("points are kept in memory order") {
    const weft::Stencil stencil = {{{0, 1}, 4}, {{1, 0}, 3}, {{0, 0, -1}, 1}, {{-1, 0}, 2}};
    for (int at = 0; at < 4; ++at) CHECK(stencil.points().at(at).weight == at + 1);
  }

  TEST_CASE("bad stencils and options are refused by name") {
    const auto line = context().grid<float>({6}, std::vector<float>(6, 1));
    const weft::Stencil shift = {{{1}, 1}};
    check_error(ErrorCode::invalid_argument, {"name the boundary"},
                [&] { weft::apply(shift, line, {.steps = 2}); });
    check_error(ErrorCode::invalid_argument, {"along x", "both faces"}, [&] {
      weft::apply(shift, line, {1, weft::Faces(Boundary::periodic, Boundary::fixed(0))});
    });
    check_error(ErrorCode::invalid_argument, {"steps is -1"},
                [&] { weft::apply(shift, line, {-1, Boundary::periodic}); });
    check_error(ErrorCode::shape_mismatch, {"along y", "1 dimensions"},
                [&] { weft::apply(random_star(2, 1), line, {.boundary = Boundary::periodic}); });
    check_error(ErrorCode::invalid_argument, {"1e+300", "floats"},
                [&] { weft::apply({{{1}, 1e300}}, line, {.boundary = Boundary::periodic}); });
    check_error(ErrorCode::invalid_argument, {"the grid", "not made by a context"},
                [&] { weft::apply(shift, weft::Grid<float>(), {1, Boundary::periodic}); });
    check_error(ErrorCode::unsupported, {"may record 100000"}, [&] {
      context().record([&] { weft::apply(shift, line, {1000000000, Boundary::periodic}); });
    });
    check_error(ErrorCode::unsupported, {"(0, -9, 0)", "8"}, [] { weft::Stencil({{{0, -9}, 1}}); });
    check_error(ErrorCode::invalid_argument, {"(1, 0, 0)", "twice"},
                [] { weft::Stencil({{{1}, 1}, {{1}, 2}}); });
    check_error(ErrorCode::invalid_argument, {"nan"}, [] { weft::Stencil({{{1}, NAN}}); });
    CHECK(line.to_host() == std::vector<float>(6, 1));
  }
}

}  // namespace
}  // namespace testing
