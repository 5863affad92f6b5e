#pragma once

#include "ops/stencil/plan.hpp"

/// Cuts the grids of a scheme into what single launches update.
namespace weft::detail {

/// What a device holds in one allocation: planes along the last axis, or whole grids of a batch.
struct Slab {
  int device = 0;
  Interval items;
  bool crosses_a_link = false;  ///< Its part is too large for the device, and passes through it.
  Index most_halo = 0;          ///< In items, on each side: what its device has room for.
  Index turn = 0;               ///< Among the slabs of its part.
};

/// The parts of the first grid that is updated, cut further where they don't fit their devices.
std::vector<Slab> slabs_of(const Scheme& scheme);

/// The most steps that a pass may take, so that a halo lies in the next slab, and fits its device.
Index most_steps_across(const Scheme& scheme, std::span<const Slab> slabs);

/// The cells of a halo along the last axis.
Index halo_cells(const Scheme& scheme, Index steps);
/// The rank that holds the planes before this one's, or for side 1 after them.
std::optional<int> neighbouring_rank(const Scheme& scheme, int side);

/// Some of a slab's items, and the cells that they need, numbered as in the whole grid.
struct Piece {
  int device = 0;
  Pass pass;
  Interval grids;
  Interval written;
  /// What it reads of its slab, and of the halos before and after that.
  std::array<Interval, 3> read;
  Interval slab;  ///< In cells.
  bool is_awaited = false;
  /// Pieces start in this order. What other devices wait for comes first, so that it can travel
  /// while the rest is computed.
  Index turn = 0;
};

/// All of one slab.
Piece whole_piece(const Scheme& scheme, std::span<const Slab> slabs, const Slab& slab, Index steps);

/// The pieces of a pass.
std::vector<Piece> pieces_of(const Scheme& scheme, std::span<const Slab> slabs, Index steps);

}  // namespace weft::detail
