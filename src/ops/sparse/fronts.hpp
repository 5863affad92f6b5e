#pragma once

#include "ops/sparse/pattern.hpp"

/// A front is the dense matrix of all rows that reach some consecutive columns, its pivots. Once
/// those are eliminated, what is left of its rows goes on to the front of their next column.
namespace weft::detail {

/// The limits of a tile, which is as much of a front as a kernel takes at once.
inline constexpr int most_tile_rows = 48;
inline constexpr int most_tile_steps = 16;

struct Fronts {
  std::vector<int> ends;  ///< Of the pivots of each, which are at most `most_tile_steps`.
  Index fill = 0;         ///< The elements of R and of its reflectors, without any padding.
  double cost = 0;        ///< Of a factorisation, by a model.
};

/// For columns in postorder. Its time grows with the matrix, and not with its fill.
Fronts fronts_of(const SortedRows& matrix);

}  // namespace weft::detail
