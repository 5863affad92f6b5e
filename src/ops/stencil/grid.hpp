#pragma once

#include "runtime/runtime.hpp"
#include "weft/grid.hpp"

namespace weft::detail {

/// The cells that are reduced together, whatever the devices. Parts are cut between such runs, but
/// in a grid that is a single one.
Index run_length(const GridState& grid);

/// How many ranks hold some of a grid: the first ones, as each needs a halo's worth of planes.
int holding_ranks(const GridState& grid);
/// Where a rank's share starts; for the number of ranks, where the last ends.
Index first_cell_of(const GridState& grid, int rank);

/// Fills in a grid that has its extents, count and ranks. `values` is null if there are none yet.
void allocate_grid(Runtime& runtime, GridState& grid, ElementType type,
                   const std::span<const std::byte>* values, const GridPlacement& placement,
                   const Call& call);
/// Gives each part its values, or for null just its home.
void place_parts(const GridState& grid, const std::byte* values, const Call& call);

/// "3 grids of 10 x 20"
std::string extents_text(const GridState& grid);

}  // namespace weft::detail
