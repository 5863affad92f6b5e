#include "ops/stencil/plan.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

/// Weights are written in hexadecimal, which is exact and knows no locale.
std::string tables_of(const Stencil& stencil, ElementType type) {
  std::string offsets = "#define OFFSETS ";
  std::string weights = "\n#define WEIGHTS ";
  for (const auto& [offset, weight] : stencil.points()) {
    const auto single = static_cast<float>(weight);
    if (!needs_double(type) && !std::isfinite(single)) {
      fail(ErrorCode::invalid_argument, "the weight {} is too large for a grid of floats", weight);
    }
    offsets += fmt::format("{{{},{},{}}},", offset[0], offset[1], offset[2]);
    weights += needs_double(type) ? fmt::format("{:a},", weight) : fmt::format("{:a}f,", single);
  }
  return offsets + weights + '\n';
}

}  // namespace

std::array<Index, 3> reach_of(const Stencil& stencil) {
  std::array<Index, 3> reach{};
  for (const StencilPoint& point : stencil.points()) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      reach[axis] = std::max<Index>(reach[axis], std::abs(point.offset[axis]));
    }
  }
  return reach;
}

Plan plan_stencil(const Stencil& stencil, ElementType type, const Extents& extents, Index cells,
                  const backend::DeviceInfo& device) {
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const Index group_size = on_cpu ? 1 : std::min<Index>(device.max_group, 256);
  const Index group_cells =
      on_cpu ? cpu_group_bytes / (2 * type.bytes) : group_size * 16 / type.bytes;
  const auto reach = reach_of(stencil);

  Plan plan{typed_variant("stencil", type, on_cpu ? vector_width(device, type) : 1), group_size};
  plan.variant.define({{"GROUP_SIZE", group_size},
                       {"GROUP_CELLS", group_cells},
                       {"POINTS", std::ssize(stencil.points())},
                       {"REACH_X", reach[0]},
                       {"REACH_Y", reach[1]},
                       {"REACH_Z", reach[2]}});
  plan.variant.text = tables_of(stencil, type);
  plan.groups[0] = ceil_div(cells, group_cells);
  if (repays_exact_kernel(2 * cells * type.bytes)) make_exact(plan.variant, extents.cells);
  return plan;
}

}  // namespace weft::detail
