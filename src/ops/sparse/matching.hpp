#pragma once

#include <optional>

#include "ops/sparse/pattern.hpp"

namespace weft::detail {

/// A column that is left without a row of its own when as many as possible have one. If there is
/// one, no values can give the matrix full rank.
std::optional<int> unmatched_column(const SortedRows& matrix);

}  // namespace weft::detail
