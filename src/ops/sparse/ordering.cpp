#include "ops/sparse/ordering.hpp"

#include <Eigen/OrderingMethods>
#include <numeric>

namespace weft::detail {
namespace {

using ByColumns = Eigen::SparseMatrix<char>;

ByColumns by_columns(const SortedRows& matrix) {
  std::vector<int> columns(matrix.entries.size());
  std::ranges::transform(matrix.entries, columns.begin(), &SortedRows::Entry::col);
  const std::vector<char> values(columns.size());
  return Eigen::Map<const Eigen::SparseMatrix<char, Eigen::RowMajor>>(
      matrix.rows(), matrix.cols(), std::ssize(columns), matrix.starts.data(), columns.data(),
      values.data());
}

/// They would make COLAMD's time quadratic. It puts empty columns last, which is where they belong.
ByColumns without_dense_columns(ByColumns matrix) {
  const double most = 10 * std::sqrt(matrix.cols());
  std::vector<bool> is_dense(matrix.cols());
  for (Index col = 0; col < matrix.cols(); ++col) is_dense[col] = matrix.col(col).nonZeros() > most;
  matrix.prune([&](Index /*row*/, Index col, char /*value*/) { return !is_dense[col]; });
  return matrix;
}

/// The parent of each column in the elimination tree of A^T A; that of a root is one past the last.
std::vector<int> column_tree(const SortedRows& matrix) {
  const ByColumns columns = by_columns(matrix);
  const int none = matrix.cols();
  std::vector<int> parents(none, none);
  std::vector<int> shortcuts(none, none);  // To an ancestor.
  for (int col = 0; col < none; ++col) {
    for (ByColumns::InnerIterator entry(columns, col); entry; ++entry) {
      for (int node = matrix.row(entry.index()).front().col; node < col;) {
        const int next = std::exchange(shortcuts[node], col);
        if (next == none) parents[node] = col;
        node = next;
      }
    }
  }
  return parents;
}

}  // namespace

std::vector<int> colamd_places(const SortedRows& matrix) {
  Eigen::COLAMDOrdering<int>::PermutationType permutation;
  Eigen::COLAMDOrdering<int>()(without_dense_columns(by_columns(matrix)), permutation);
  return {permutation.indices().begin(), permutation.indices().end()};
}

std::vector<int> postorder_places(const SortedRows& matrix) {
  const std::vector<int> parents = column_tree(matrix);
  const int cols = matrix.cols();
  std::vector<int> sizes(cols + 1, 1);
  for (int col = 0; col < cols; ++col) sizes[parents[col]] += sizes[col];
  // Each subtree takes the last of the places that are left before its parent.
  std::vector<int> places(cols);
  std::vector<int> ends(cols + 1, cols);
  for (int col = cols - 1; col >= 0; --col) {
    places[col] = ends[col] = ends[parents[col]] - 1;
    ends[parents[col]] -= sizes[col];
  }
  return places;
}

}  // namespace weft::detail
