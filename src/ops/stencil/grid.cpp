#include "ops/stencil/grid.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/element_type.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {
namespace {

constexpr Index most_cells_in_one_run = 65536;
constexpr Index least_run_length = 2048;

/// A grid of a batch, or else a plane along the last axis.
Index least_part(const GridState& grid) {
  const Extents& extents = grid.extents;
  return grid.values.size / (grid.count > 1 ? grid.count : extents.cells[extents.dimensions - 1]);
}

std::vector<Share> share_out(Runtime& runtime, ElementType type, const Workload& workload,
                             const GridPlacement& placement) {
  const bool in_double = needs_double(type);
  if (placement.over.empty()) {
    return spread(helpers_among(runtime, capable_devices(runtime, in_double), in_double), workload);
  }
  std::vector<Helper> equals;
  for (const Device device : placement.over) {
    runtime.index_of(device);
    equals.push_back({capable_devices(runtime, in_double, {device}).front()});
  }
  return shares_of(equals, workload);
}

std::vector<GridPart> parts_for(Runtime& runtime, ElementType type, const GridState& grid,
                                const GridPlacement& placement) {
  const Index size = grid.values.size;
  const Index unit = run_length(grid) == size ? least_part(grid) : run_length(grid);
  const Workload workload{ceil_div(size, unit), static_cast<double>(unit * type.bytes)};
  std::vector<GridPart> parts;
  for (const Share& share : share_out(runtime, type, workload, placement)) {
    const Index first = share.items.begin * unit;
    parts.push_back(
        {{&runtime, share.device}, first, std::min(share.items.end * unit, size) - first});
  }
  return parts;
}

/// `values` is null if there are none yet.
void place_parts(Runtime& runtime, const GridState& grid, const std::byte* values,
                 const Call& call) {
  Storage& storage = grid.values.storage->storage();
  const Index bytes = storage.type.bytes;
  for (const auto& [device, first, cells] : grid.parts) {
    const Region region = region_of(BufferView{grid.values.storage, first, cells});
    // A part that is too large for its device waits on the host.
    const bool fits = cells * bytes <= runtime.largest_replica(device.index());
    if (values != nullptr)
      runtime.upload(storage, region, values + first * bytes, fits ? device : Device(), call);
    if (values == nullptr || !fits) runtime.settle(storage, region, {device.index()});
  }
}

}  // namespace

Index run_length(const GridState& grid) {
  const Index least = least_part(grid);
  if (grid.count > 1) return least;
  if (grid.values.size <= most_cells_in_one_run) return grid.values.size;
  return round_up(least_run_length, least);
}

}  // namespace detail

detail::GridState Context::make_grid(detail::ElementType type, Index count, Extents extents,
                                     const std::span<const std::byte>* values,
                                     const GridPlacement& placement, SourceLocation where) const {
  using namespace detail;
  const Call call{"Context::grid", where};
  return as_call(call, [&] {
    Runtime& runtime = *runtime_;
    const auto [x, y, z] = extents.cells;
    if (extents.dimensions == 0) fail(ErrorCode::invalid_argument, "the grid has no extents");
    const Index size = checked_product(checked_product(checked_product(x, y), z), count);
    if (values != nullptr && std::ssize(*values) / type.bytes != size) {
      fail(ErrorCode::shape_mismatch,
           "the host array has {} values, but {} of {} x {} x {} need{} {}",
           std::ssize(*values) / type.bytes, count == 1 ? "a grid" : fmt::format("{} grids", count),
           x, y, z, count == 1 ? "s" : "", size);
    }
    GridState grid{extents,
                   count,
                   {},
                   detail::make_buffer(runtime, type, size),
                   detail::make_buffer(runtime, type, size)};
    if (size == 0) return grid;

    grid.parts = parts_for(runtime, type, grid, placement);
    place_parts(runtime, grid, values != nullptr ? values->data() : nullptr, call);
    return grid;
  });
}

}  // namespace weft
