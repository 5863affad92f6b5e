#include "ops/sparse/pattern.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/views.hpp"

namespace weft {
namespace detail {
namespace {

template <class Integer>
void check_row_starts(Shape shape, std::span<const Integer> starts, Index size) {
  if (std::ssize(starts) != shape.rows + 1) {
    fail(ErrorCode::shape_mismatch, "{} rows need {} row starts, but there are {}", shape.rows,
         shape.rows + 1, starts.size());
  }
  if (starts[0] != 0)
    fail(ErrorCode::invalid_argument, "row 0 starts at {}, but places count from 0", starts[0]);
  for (Index row = 0; row < shape.rows; ++row) {
    if (starts[row + 1] < starts[row]) {
      fail(ErrorCode::invalid_argument, "row {} ends at {}, before its start at {}", row,
           starts[row + 1], starts[row]);
    }
    if (starts[row + 1] > size) {
      fail(ErrorCode::invalid_argument, "row {} ends at {}, but there are only {} columns", row,
           starts[row + 1], size);
    }
  }
  if (starts.back() != size) {
    fail(ErrorCode::shape_mismatch, "the last row ends at {}, but there are {} columns",
         starts.back(), size);
  }
}

template <class Integer>
std::shared_ptr<const Pattern> checked_pattern(Shape shape, std::span<const Integer> starts,
                                               std::span<const Integer> columns,
                                               SourceLocation where) {
  return as_call({"SparsePattern", where}, [&] {
    if (std::min(shape.rows, shape.cols) < 0)
      fail(ErrorCode::invalid_argument, "the shape {} is negative", to_string(shape));
    if (std::max(shape.rows, shape.cols) > max_sparse_side ||
        std::ssize(columns) > max_sparse_size) {
      fail(ErrorCode::unsupported,
           "it is {} with {} values, and the limits are {} rows and columns, and {} values",
           to_string(shape), columns.size(), max_sparse_side, max_sparse_size);
    }
    check_row_starts(shape, starts, std::ssize(columns));
    for (Index row = 0; row < shape.rows; ++row) {
      for (const Integer col : columns.subspan(starts[row], starts[row + 1] - starts[row])) {
        if (col >= 0 && col < shape.cols) continue;
        fail(ErrorCode::invalid_argument, "row {} names column {}, but the matrix is {}", row, col,
             to_string(shape));
      }
    }
    return std::make_shared<const Pattern>(
        Pattern{shape, {starts.begin(), starts.end()}, {columns.begin(), columns.end()}});
  });
}

/// Sorts each row, and takes out its repeats.
void sort_rows(SortedRows& matrix) {
  const auto all = matrix.entries.begin();
  int kept = 0;
  for (int row = 0; row < matrix.rows(); ++row) {
    const int first = std::exchange(matrix.starts[row], kept);
    const int end = matrix.starts[row + 1];
    std::ranges::sort(all + first, all + end, {},
                      [](SortedRows::Entry entry) { return std::pair(entry.col, entry.value); });
    for (int at = first; at < end; ++at) {
      if (at > first && all[at].col == all[kept - 1].col) {
        matrix.repeats.push_back({all[kept - 1].value, all[at].value});
      } else {
        all[kept++] = all[at];
      }
    }
  }
  matrix.entries.resize(matrix.starts.back() = kept);
}

}  // namespace

SortedRows tall_rows_of(const Pattern& pattern) {
  const auto for_each_value = [&](const auto& visit) {
    for (int row = 0; row < pattern.shape.rows; ++row) {
      for (int at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
        const int col = pattern.columns[at];
        pattern.is_wide() ? visit(col, row, at) : visit(row, col, at);
      }
    }
  };
  SortedRows matrix;
  matrix.names.resize(std::min(pattern.shape.rows, pattern.shape.cols));
  std::ranges::iota(matrix.names, 0);
  matrix.starts.resize(std::max(pattern.shape.rows, pattern.shape.cols) + 1);
  for_each_value([&](int row, int, int) { ++matrix.starts[row + 1]; });
  std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
  matrix.entries.resize(pattern.columns.size());
  std::vector<int> next = matrix.starts;
  for_each_value([&](int row, int col, int at) { matrix.entries[next[row]++] = {col, at}; });
  sort_rows(matrix);
  return matrix;
}

SortedRows with_columns_at(SortedRows matrix, std::span<const int> places) {
  const std::vector<int> names = matrix.names;
  for (int col = 0; col < matrix.cols(); ++col) matrix.names[places[col]] = names[col];
  for (SortedRows::Entry& entry : matrix.entries) entry.col = places[entry.col];
  sort_rows(matrix);
  return matrix;
}

}  // namespace detail

SparsePattern::SparsePattern(Shape shape, std::span<const std::int32_t> row_starts,
                             std::span<const std::int32_t> columns, SourceLocation where)
    : state_(detail::checked_pattern(shape, row_starts, columns, where)) {}
SparsePattern::SparsePattern(Shape shape, std::span<const Index> row_starts,
                             std::span<const Index> columns, SourceLocation where)
    : state_(detail::checked_pattern(shape, row_starts, columns, where)) {}

Shape SparsePattern::shape() const { return state_->shape; }
Index SparsePattern::size() const { return std::ssize(state_->columns); }

}  // namespace weft
