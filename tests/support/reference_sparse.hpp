#pragma once

#include <numeric>

#include "support/reference.hpp"
#include "weft/sparse.hpp"

/// Sparse patterns, and the errors of solutions.
namespace reference {

struct Csr {
  Index size() const { return std::ssize(columns); }
  weft::SparsePattern pattern() const { return {shape, starts, columns}; }
  void end_row() { starts.push_back(static_cast<int>(size())); }
  /// Calls `visit(row, col, place among the values)`.
  void for_each(const auto& visit) const {
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index at = starts[row]; at < starts[row + 1]; ++at) visit(row, columns[at], at);
    }
  }

  weft::Shape shape;
  std::vector<int> starts = {0};
  std::vector<int> columns;
};

/// The places where `has(row, col)`, among those up to `reach` columns from the diagonal.
Csr csr_where(weft::Shape shape, Index reach, const auto& has) {
  Csr csr{shape};
  for (Index row = 0; row < shape.rows; ++row, csr.end_row()) {
    for (Index col = std::max<Index>(row - reach, 0); col <= std::min(row + reach, shape.cols - 1);
         ++col) {
      if (has(row, col)) csr.columns.push_back(static_cast<int>(col));
    }
  }
  return csr;
}

inline Csr band(Index order, Index diagonals_on_each_side) {
  return csr_where({order, order}, diagonals_on_each_side, [](Index, Index) { return true; });
}

/// Of the five-point stencil.
inline Csr grid(Index side) {
  return csr_where({side * side, side * side}, side, [side](Index row, Index col) {
    return std::abs(row / side - col / side) + std::abs(row % side - col % side) <= 1;
  });
}

/// The pattern of a matrix that has been read from a file.
Csr csr_of(const auto& matrix) {
  return {matrix.shape,
          {matrix.starts.begin(), matrix.starts.end()},
          {matrix.columns.begin(), matrix.columns.end()}};
}

/// `given`, off by `noise` per cent.
template <class T>
T perturbed(std::complex<double> given, T noise) {
  return make_scalar<T>(given.real(), given.imag()) * (T{1} + noise / T{100});
}

/// Column-major. `values` is a column.
template <class T>
std::vector<T> densified(const Csr& csr, Matrix<T> values) {
  std::vector<T> dense(csr.shape.rows * csr.shape.cols);
  csr.for_each([&](Index row, Index col, Index at) {
    const Exact value = values(at, 0);
    dense[row + col * csr.shape.rows] += make_scalar<T>(value.real(), value.imag());
  });
  return dense;
}

/// Of Y = alpha A X + beta Y.
template <class T>
double product_error(T alpha, const Csr& csr, Matrix<T> values, Matrix<T> x, T beta, Matrix<T> old,
                     Matrix<T> y) {
  const auto exact = [](T value) { return Exact(std::real(value), std::imag(value)); };
  Worst worst;
  for (Index side = 0; side < y.cols; ++side) {
    for (Index row = 0; row < y.rows; ++row) {
      Exact sum = beta == T{} ? 0 : exact(beta) * old(row, side);
      long double scale = size_of(sum);
      for (Index at = csr.starts[row]; at < csr.starts[row + 1] && alpha != T{}; ++at) {
        const Exact term = exact(alpha) * values(at, 0) * x(csr.columns[at], side);
        sum += term;
        scale += size_of(term);
      }
      worst.add(size_of(y(row, side) - sum), roundings_in(csr.shape.cols) * epsilon<T> * scale);
    }
  }
  return worst.ratio();
}

/// The residual against |A| |x| + |b|, in eps, for the worst column. For a tall A it is the part of
/// the residual that A^H sees, which least squares leave none of.
template <class T>
double backward_error(const Csr& csr, Matrix<T> values, Matrix<T> b, Matrix<T> x) {
  const auto norm_of = [](Index size, const auto& at) {
    long double sum = 0;
    for (Index i = 0; i < size; ++i) sum += std::norm(at(i));
    return std::sqrt(sum);
  };
  const auto [rows, cols] = csr.shape;
  const long double a_norm = norm_of(csr.size(), [&](Index at) { return values(at, 0); });
  Worst worst;
  for (const Index side : checked_columns(b.cols, 20 * csr.size())) {
    std::vector<Exact> residual(rows);
    std::vector<Exact> gradient(cols);
    for (Index row = 0; row < rows; ++row) residual[row] = b(row, side);
    csr.for_each([&](Index i, Index j, Index at) { residual[i] -= values(at, 0) * x(j, side); });
    csr.for_each(
        [&](Index i, Index j, Index at) { gradient[j] += std::conj(values(at, 0)) * residual[i]; });
    const long double x_norm = norm_of(cols, [&](Index j) { return x(j, side); });
    const long double scale = a_norm * x_norm + norm_of(rows, [&](Index i) { return b(i, side); });
    const std::vector<Exact>& left = rows > cols ? gradient : residual;
    // A NaN counts in a column that has no values too.
    worst.add(norm_of(std::ssize(left), [&](Index i) { return left[i]; }) + 0 * x_norm,
              epsilon<T> * scale * (rows > cols ? a_norm : 1));
  }
  return worst.ratio();
}

/// The most that a right solution has of that.
inline double backward_bound(const Csr& csr) {
  return static_cast<double>(roundings_in(std::max(csr.shape.rows, csr.shape.cols)));
}

}  // namespace reference
