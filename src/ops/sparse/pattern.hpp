#pragma once

#include <span>
#include <vector>

#include "weft/sparse.hpp"

namespace weft::detail {

/// Compressed rows as the user gave them, once they have been checked.
struct Pattern {
  bool is_wide() const { return shape.rows < shape.cols; }

  Shape shape;
  std::vector<int> starts;
  std::vector<int> columns;
};

/// A matrix to factor, with no fewer rows than columns. Each row is sorted, and names a column
/// once.
struct SortedRows {
  struct Entry {
    int col = 0;
    int value = 0;  ///< Its place among the user's values.
  };
  /// A value that adds to an earlier one.
  struct Repeat {
    int to = 0;
    int from = 0;
  };

  int rows() const { return static_cast<int>(starts.size()) - 1; }
  int cols() const { return static_cast<int>(names.size()); }
  std::span<const Entry> row(int number) const {
    return std::span(entries).subspan(starts[number], starts[number + 1] - starts[number]);
  }

  std::vector<int> starts = {0};
  std::vector<Entry> entries;
  std::vector<Repeat> repeats;  ///< Those that add to one value are neighbours.
  std::vector<int> names;       ///< The user's number for each column.
};

/// The pattern, or the transpose of a wide one.
SortedRows tall_rows_of(const Pattern& pattern);
/// The same matrix with each column j moved to `places[j]`.
SortedRows with_columns_at(SortedRows matrix, std::span<const int> places);

}  // namespace weft::detail
