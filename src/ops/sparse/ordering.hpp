#pragma once

#include "ops/sparse/pattern.hpp"

/// Orders of columns. Each gives the new place of every column.
namespace weft::detail {

std::vector<int> colamd_places(const SortedRows& matrix);

/// The columns of each subtree of the elimination tree become neighbours, and the fill stays as it
/// is. Fronts then have consecutive pivots, and what they leave is used soon.
std::vector<int> postorder_places(const SortedRows& matrix);

}  // namespace weft::detail
