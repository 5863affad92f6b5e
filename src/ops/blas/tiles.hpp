#pragma once

#include <cstdint>
#include <vector>

#include "ops/blas/job.hpp"

namespace weft::detail {

/// `Tile` in blocks.cl: a block of one entry of a ragged job, and where its operands start.
/// Offsets count from the first element that the launch uses.
struct Tile {
  std::uint32_t a, b, c;
  std::uint32_t a_leading, b_leading, c_leading;
  std::uint32_t k;
  std::uint16_t rows, cols;
};

struct Tiles {
  /// The heads, each of which a team takes, and then the tiles that only chains reach.
  std::vector<Tile> tiles;
  /// For each tile, its window's `diagonal` if an operand is symmetric, or the next tile of its
  /// chain. Otherwise there are none.
  std::vector<std::int32_t> notes;
  Index heads = 0;
};

/// The most elements that an operand of one ragged launch may span.
inline constexpr Index most_elements_in_tiles = Index{1} << 31;

/// The tiles of some entries, none larger than `largest`. Deep ones would otherwise still be
/// running on a GPU when the rest has ended; a CPU's driver would give them all to one core.
Tiles tiles_of(const Job& job, Interval entries, Shape largest, bool deepest_first);

}  // namespace weft::detail
