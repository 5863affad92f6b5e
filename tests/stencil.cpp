#include <locale>
#include <set>

#include "ops/stencil/plan.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

using weft::Boundary;

const std::array boundaries = {Boundary::periodic, Boundary::zero_gradient, Boundary::fixed(0.375)};

weft::Stencil random_stencil(int dimensions, int radius, int tries) {
  std::set<std::array<int, 3>> offsets = {{radius, 0, 0}};
  for (int point = 0; point < tries; ++point) {
    std::array<int, 3> offset{};
    for (int axis = 0; axis < dimensions; ++axis)
      offset[axis] = static_cast<int>(draw(-radius, radius));
    offsets.insert(offset);
  }
  std::vector<weft::StencilPoint> points;
  points.reserve(offsets.size());
  for (const auto& offset : offsets) points.push_back({offset, random_values<double>(1)[0] / 2});
  std::ranges::shuffle(points, random());
  return weft::Stencil(points);
}

weft::Extents random_extents(int dimensions) {
  const Index limit = draw(0, 2) == 0 ? 4 : 40;
  if (dimensions == 1) return {draw(1, limit * limit)};
  if (dimensions == 2) return {draw(1, 2 * limit), draw(1, limit)};
  return {draw(1, limit), draw(1, limit / 2), draw(1, limit / 2)};
}

template <class T>
void check_stencil(const weft::Context& context, const weft::Stencil& stencil,
                   weft::Extents extents, const weft::StencilOptions& options,
                   const weft::GridPlacement& placement) {
  const Index cells = extents.cells[0] * extents.cells[1] * extents.cells[2];
  INFO(cells, " cells, ", extents.cells[0], " in a row; ", options.steps, " steps, boundary ",
       static_cast<int>(options.boundary.kind), ", ", placement.over.size(), " devices");
  const std::vector<T> values = random_values<T>(cells);
  const auto grid = context.grid<T>(extents, values, placement);
  weft::apply(stencil, grid, options);
  CHECK(grid.to_host() == reference::apply_stencil(stencil, extents, options, values));
}

const weft::Stencil& heat() {
  static const weft::Stencil stencil = {
      {{0, 0}, 0.5}, {{-1, 0}, 0.125}, {{1, 0}, 0.125}, {{0, -1}, 0.125}, {{0, 1}, 0.125}};
  return stencil;
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  std::string do_grouping() const override { return "\1"; }
};

TEST_SUITE("stencil") {
  TEST_CASE_TEMPLATE("random stencils equal the serial model bit for bit", T, float, double) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (int trial = 0; trial < (full() ? 12 : 3); ++trial) {
        const int dimensions = 1 + trial % 3;
        const auto stencil = random_stencil(dimensions, static_cast<int>(draw(0, 8)), 9);
        for (int grid = 0; grid < 12; ++grid) {
          check_stencil<T>(context, stencil, random_extents(dimensions),
                           {draw(0, 3), boundaries[grid % 3]}, {});
        }
      }
    });
  }

  TEST_CASE("large grids, and a stencil of many points") {
    for_each_target([](const weft::Context& context) {
      check_stencil<float>(context, random_stencil(3, 2, 9), {101, 53, 29}, {2, Boundary::periodic},
                           {});
      check_stencil<float>(context, random_stencil(3, 3, 400), {30, 9, 8}, {1, boundaries[2]}, {});
    });
  }

  TEST_CASE("the result does not depend on the number of devices") {
    const weft::Context context(selectors(5));
    const std::vector<weft::Device> devices = context.devices();
    for (int dimensions = 1; dimensions <= 3; ++dimensions) {
      const auto stencil = random_stencil(dimensions, static_cast<int>(draw(1, 4)), 12);
      for (int trial = 0; trial < 30; ++trial) {
        check_stencil<float>(context, stencil, random_extents(dimensions),
                             {draw(1, 6), boundaries[trial % 3]},
                             {{devices.begin(), devices.begin() + 1 + trial % 5}});
      }
    }
    const weft::Stencil wide = {{{0, -4}, 0.25}, {{4, 4}, 0.5}, {{-4, 1}, 0.25}};
    for (const Boundary boundary : boundaries) {
      check_stencil<float>(context, wide, {10, 10}, {7, boundary}, {devices});
    }
  }

  TEST_CASE("only halos move between devices") {
    const weft::Context context(selectors(2));
    const auto grid =
        context.grid<float>({100, 60}, random_values<float>(6000), {context.devices()});
    REQUIRE(grid.parts().size() == 2);
    weft::apply(heat(), grid, {.steps = 7, .boundary = Boundary::zero_gradient});
    CHECK(context.counters().bytes_between_devices == 7 * 2 * 400);
    weft::apply(heat(), grid, {.steps = 3, .boundary = Boundary::periodic});
    CHECK(context.counters().bytes_between_devices == 7 * 2 * 400 + 3 * 4 * 400);
    CHECK(context.counters().bytes_from_host == 6000 * 4);
  }

  TEST_CASE("a grid too large to be allocated whole on each device") {
    const weft::Context context(selectors(2));
    const weft::Stencil shift = {{{-2}, 1}};
    const Index size = Index{17} << 20;
    std::vector<float> values = random_values<float>(size);
    const auto grid = context.grid<float>({size}, values, {context.devices()});
    weft::apply(shift, grid, {.steps = 5, .boundary = Boundary::periodic});
    std::rotate(values.begin(), values.end() - 10, values.end());
    CHECK(grid.to_host() == values);
    CHECK(context.counters().bytes_between_devices == 5 * 4 * 8);
  }

  TEST_CASE("a view of a grid follows its steps") {
    const auto grid = context().grid<float>({4}, std::vector<float>{1, 2, 3, 4});
    const weft::Buffer<float> tail = grid.values().slice(2, 2);
    weft::apply({{{-1}, 2}}, grid, {.boundary = Boundary::fixed(0)});
    CHECK(tail.to_host() == std::vector<float>{4, 6});
  }

  TEST_CASE("the kernel's text does not depend on the locale") {
    const auto text = [] {
      const auto plan = weft::detail::plan_stencil(heat(), weft::detail::element_type<double>,
                                                   {1000, 1000}, 1000000, {.max_group = 256});
      return weft::jit::source_of(plan.variant, {}).text;
    };
    const std::string usual = text();
    const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
    const std::string with_commas = text();
    std::locale::global(before);
    CHECK(with_commas == usual);
    CHECK(usual.find("WEIGHTS 0x1p-1,0x1p-3,") != std::string::npos);
  }

  TEST_CASE("bad stencils, grids and options are refused by name") {
    const auto line = context().grid<float>({6}, std::vector<float>(6, 1));
    check_error(ErrorCode::invalid_argument, {"name the boundary"}, [&] {
      weft::apply({{{1}, 1}}, line, {.steps = 2});
    });
    check_error(ErrorCode::invalid_argument, {"steps is -1"}, [&] {
      weft::apply({{{1}, 1}}, line, {-1, Boundary::periodic});
    });
    check_error(ErrorCode::shape_mismatch, {"along y", "1 dimensions"},
                [&] { weft::apply(heat(), line, {.boundary = Boundary::periodic}); });
    check_error(ErrorCode::invalid_argument, {"1e+300", "floats"}, [&] {
      weft::apply({{{1}, 1e300}}, line, {.boundary = Boundary::periodic});
    });
    check_error(ErrorCode::unsupported, {"(0, -9, 0)", "8"}, [] { weft::Stencil({{{0, -9}, 1}}); });
    check_error(ErrorCode::invalid_argument, {"(1, 0, 0)", "twice"}, [] {
      weft::Stencil({{{1}, 1}, {{1}, 2}});
    });
    check_error(ErrorCode::invalid_argument, {"nan"}, [] { weft::Stencil({{{1}, NAN}}); });
    check_error(ErrorCode::shape_mismatch, {"5 values", "2 x 3 x 1"}, [] {
      context().grid<float>({2, 3}, std::vector<float>(5));
    });
    CHECK(line.to_host() == std::vector<float>(6, 1));
  }
}

}  // namespace
}  // namespace testing
