#pragma once

#include <set>

#include "runtime/runtime.hpp"
#include "support/altered_device.hpp"
#include "support/reference_stencil.hpp"
#include "support/testing.hpp"

namespace testing {

using weft::Boundaries;
using weft::Boundary;
using weft::Extents;

inline Index cells_in(const Extents& extents) {
  return extents.cells[0] * extents.cells[1] * extents.cells[2];
}

inline std::array<int, 3> random_offset(int dimensions, int radius) {
  std::array<int, 3> offset{};
  for (int axis = 0; axis < dimensions; ++axis)
    offset[axis] = static_cast<int>(draw(-radius, radius));
  return offset;
}

/// Its values neither grow nor fade fast.
inline weft::Stencil random_stencil(int dimensions, int radius, int tries) {
  std::set<std::array<int, 3>> offsets = {{radius, 0, 0}};
  for (int point = 0; point < tries; ++point) offsets.insert(random_offset(dimensions, radius));
  std::vector<weft::StencilPoint> points;
  for (const auto& offset : offsets) {
    const double weight = random_values<double>(1)[0] * 1.5 / std::sqrt(std::ssize(offsets));
    points.push_back({offset, weight});
  }
  std::ranges::shuffle(points, random());
  return weft::Stencil(points);
}

inline Extents random_extents(int dimensions) {
  const Index limit = draw(0, 2) == 0 ? 4 : 40;
  if (dimensions == 1) return {draw(1, limit * limit)};
  if (dimensions == 2) return {draw(1, 2 * limit), draw(1, limit)};
  return {draw(1, limit), draw(1, limit / 2), draw(1, limit / 2)};
}

/// A bit for each, of which most are clear.
inline Index random_periodic_axes() {
  const Index some = draw(0, 7);
  return some & draw(0, 7);
}

inline Boundaries random_boundaries(Index periodic_axes = random_periodic_axes()) {
  const auto face = [] {
    return draw(0, 1) == 0 ? Boundary::zero_gradient : Boundary::fixed(random_values<double>(1)[0]);
  };
  Boundaries boundaries = Boundary::periodic;
  for (int axis = 0; axis < 3; ++axis) {
    if ((periodic_axes >> axis & 1) == 0) boundaries.axes[axis] = {face(), face()};
  }
  return boundaries;
}

inline weft::Stencil star(int dimensions, int radius, const auto& weight_at) {
  std::vector<weft::StencilPoint> points = {{{}, weight_at(0)}};
  for (int axis = 0; axis < dimensions; ++axis) {
    for (int distance = -radius; distance <= radius; ++distance) {
      std::array<int, 3> offset{};
      offset[axis] = distance;
      if (distance != 0) points.push_back({offset, weight_at(distance)});
    }
  }
  return weft::Stencil(points);
}

inline weft::Stencil random_star(int dimensions, int radius) {
  return star(dimensions, radius, [](int) { return random_values<double>(1)[0] / 2; });
}

/// Each device, and the first as an unknown GPU, claims a single compute unit. Grids that a test
/// can afford then take the paths of large ones.
inline void for_each_small_device(const std::function<void(const weft::Context&)>& test) {
  for_each_target([&](const weft::Context& target) {
    weft::backend::DeviceInfo facts = target.runtime().info(0);
    facts.description.compute_units = 1;
    facts.cache_bytes = 65536;
    test(weft::Context(altered_runtime(facts.description.selector,
                                       [&](weft::backend::DeviceInfo& info) { info = facts; })));
  });
}

inline weft::Context with_memory_limit(const std::string& devices, Index bytes) {
  return weft::Context(altered_runtime(devices, {}, {}, {.memory_limit = bytes}));
}

}  // namespace testing
