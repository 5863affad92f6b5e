#pragma once

#include <cstdint>
#include <vector>

#include "ops/blas/gemm_plan.hpp"

namespace weft::detail {

/// `Tile` in gemm.cl: a block of one entry of a ragged product, and the parts of A and B for it.
/// Offsets count from the launch's first entry.
struct Tile {
  std::uint32_t a, b, c;
  std::uint32_t a_leading, b_leading, c_leading;
  std::uint32_t k;
  std::uint16_t rows, cols;
};

/// The most elements that an operand of one ragged launch may span.
inline constexpr Index most_elements_in_tiles = Index{1} << 31;

/// The tiles of some entries of C, none larger than `largest`. Deep ones would otherwise still be
/// running on a GPU when the rest has ended; a CPU's driver would give them all to one core.
std::vector<Tile> tiles_of(const BatchView& a, const BatchView& b, const BatchView& c,
                           Interval entries, Shape largest, bool deepest_first);

}  // namespace weft::detail
