#include "ops/stencil/grid.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/element_type.hpp"
#include "ops/cluster/ranks.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"
#include "weft/stencil.hpp"

namespace weft::detail {
namespace {

constexpr Index most_cells_in_one_run = 65536;
constexpr Index least_run_length = 2048;

Index planes_of(const GridState& grid) { return grid.extents.cells[grid.extents.dimensions - 1]; }

/// A grid of a batch, or else a plane along the last axis.
Index least_part(const GridState& grid) {
  const auto [x, y, z] = grid.extents.cells;
  return x * y * z / (grid.count > 1 ? 1 : std::max<Index>(planes_of(grid), 1));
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
  // A halo from another rank must border on one part alone.
  const Index least = least_part(grid) * (holding_ranks(grid) > 1 ? max_stencil_radius : 1);
  const Index unit = run_length(grid) == size ? least : round_up(least, run_length(grid));
  const Workload workload{std::max<Index>(size / unit, 1), static_cast<double>(unit * type.bytes)};
  std::vector<GridPart> parts;
  for (const auto [device, items, is_movable] : share_out(runtime, type, workload, placement)) {
    const Index end = items.end == workload.items ? size : items.end * unit;
    parts.push_back({{&runtime, device}, items.begin * unit, end - items.begin * unit});
  }
  return parts;
}

}  // namespace

void place_parts(const GridState& grid, const std::byte* values, const Call& call) {
  Runtime& runtime = grid.values.storage->runtime();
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

Index run_length(const GridState& grid) {
  const Index least = least_part(grid);
  if (grid.count > 1) return least;
  if (grid.values.size <= most_cells_in_one_run) return grid.values.size;
  return round_up(least_run_length, least);
}

int holding_ranks(const GridState& grid) {
  const Index ranks = grid.ranks ? grid.ranks->size : 1;
  return static_cast<int>(std::clamp<Index>(planes_of(grid) / max_stencil_radius, 1, ranks));
}

Index first_cell_of(const GridState& grid, int rank) {
  return start_of_part(planes_of(grid), holding_ranks(grid), std::min(rank, holding_ranks(grid))) *
         least_part(grid);
}

std::string extents_text(const GridState& grid) {
  std::string text = grid.count == 1 ? "" : fmt::format("{} grids of ", grid.count);
  for (int axis = 0; axis < grid.extents.dimensions; ++axis)
    text += fmt::format("{}{}", axis == 0 ? "" : " x ", grid.extents.cells[axis]);
  return text;
}

void allocate_grid(Runtime& runtime, GridState& grid, ElementType type,
                   const std::span<const std::byte>* values, const GridPlacement& placement,
                   const Call& call) {
  const auto [x, y, z] = grid.extents.cells;
  if (grid.extents.dimensions == 0) fail(ErrorCode::invalid_argument, "the grid has no extents");
  Index size = checked_product(checked_product(checked_product(x, y), z), grid.count);
  if (grid.ranks) {
    grid.first = first_cell_of(grid, grid.ranks->rank);
    size = first_cell_of(grid, grid.ranks->rank + 1) - grid.first;
  }
  if (values != nullptr && std::ssize(*values) / type.bytes != size) {
    fail(ErrorCode::shape_mismatch, "the host array has {} values, but {} cells are {}",
         std::ssize(*values) / type.bytes, extents_text(grid), size);
  }
  runtime.check_capacity(checked_product(size, type.bytes));
  grid.values = make_buffer(runtime, type, size);
  grid.spare = make_buffer(runtime, type, size);
  if (size == 0) return;
  grid.parts = parts_for(runtime, type, grid, placement);
  place_parts(grid, values != nullptr ? values->data() : nullptr, call);
}

GridState new_grid(Runtime& runtime, ElementType type, Index count, Extents extents,
                   const std::span<const std::byte>* values, const GridPlacement& placement,
                   SourceLocation where) {
  const Call call{"Context::grid", where};
  GridState grid{extents, count};
  as_call(call, [&] { allocate_grid(runtime, grid, type, values, placement, call); });
  return grid;
}

}  // namespace weft::detail
