#pragma once

#include <numbers>

#include "support/reference.hpp"

/// The errors of factorisations and solves.
namespace reference {

/// Of P A against L U. A multiplier above 1 counts too, as the pivot was then not the largest.
template <class T>
double lu_error(Matrix<T> a, Matrix<T> factors, const std::int32_t* pivots) {
  const Index steps = std::min(a.rows, a.cols);
  std::vector<Index> source(a.rows);
  for (Index i = 0; i < a.rows; ++i) source[i] = i;
  for (Index k = 0; k < steps; ++k) {
    if (pivots[k] <= k || pivots[k] > a.rows) return std::numeric_limits<double>::infinity();
    std::swap(source[k], source[pivots[k] - 1]);
  }
  Worst worst;
  for (const Index j : checked_columns(a.cols, a.rows * std::min(a.rows, a.cols))) {
    for (Index i = 0; i < a.rows; ++i) {
      Exact sum = 0;
      long double scale = 0;
      for (Index l = 0; l <= std::min({i, j, steps - 1}); ++l) {
        const Exact lower = l == i ? 1 : factors(i, l);
        sum += lower * factors(l, j);
        scale += size_of(lower) * size_of(factors(l, j));
      }
      worst.add(size_of(a(source[i], j) - sum), (steps + 4) * epsilon<T> * scale);
      const long double largest =
          (weft::Complex<T> ? std::numbers::sqrt2_v<long double> : 1) * (1 + 8 * epsilon<T>);
      if (i > j && std::abs(factors(i, j)) > largest) worst.add(1, 0);
    }
  }
  return worst.ratio();
}

/// The backward error of each column of X.
template <class T>
double solve_error(Matrix<T> a, Matrix<T> b, Matrix<T> x) {
  Worst worst;
  for (const Index j : checked_columns(x.cols, a.rows * a.cols)) {
    long double residual = 0;
    long double scale = 0;
    for (Index i = 0; i < a.rows; ++i) {
      Exact sum = -b(i, j);
      for (Index l = 0; l < a.cols; ++l) {
        sum += a(i, l) * x(l, j);
        scale += size_of(a(i, l)) * size_of(x(l, j));
      }
      residual += size_of(sum);
    }
    worst.add(residual, (a.rows + 16) * epsilon<T> * scale);
  }
  return worst.ratio();
}

template <class T>
double inverse_error(Matrix<T> a, Matrix<T> x) {
  std::vector<T> identity(a.rows * a.rows);
  for (Index i = 0; i < a.rows; ++i) identity[i * (a.rows + 1)] = 1;
  return solve_error(a, {identity.data(), a.rows, a.rows}, x);
}

/// Of the lower triangle of A against L L^H, whose diagonal must be real and positive.
template <class T>
double cholesky_error(Matrix<T> a, Matrix<T> lower) {
  Worst worst;
  for (const Index j : checked_columns(a.cols, a.rows * std::min(a.rows, a.cols))) {
    if (lower(j, j).imag() != 0 || !(lower(j, j).real() > 0)) worst.add(1, 0);
    for (Index i = j; i < a.rows; ++i) {
      Exact sum = i == j ? -a(i, j).real() : -a(i, j);
      long double scale = 0;
      for (Index l = 0; l <= j; ++l) {
        sum += lower(i, l) * std::conj(lower(j, l));
        scale += size_of(lower(i, l)) * size_of(lower(j, l));
      }
      worst.add(size_of(sum), (j + 6) * epsilon<T> * scale);
    }
  }
  return worst.ratio();
}

using Column = std::vector<Exact>;

template <class T>
Column column_of(Matrix<T> matrix, Index col) {
  Column column(matrix.rows);
  for (Index i = 0; i < matrix.rows; ++i) column[i] = matrix(i, col);
  return column;
}

inline long double norm_of(const Column& column) {
  long double squares = 0;
  for (const Exact value : column) squares += std::norm(value);
  return std::sqrt(squares);
}

/// Q or its adjoint times a column, with Q as LAPACK stores it.
template <class T>
Column times_q(Matrix<T> factors, const T* taus, bool adjoint, Column column) {
  const Index steps = std::min(factors.rows, factors.cols);
  for (Index turn = 0; turn < steps; ++turn) {
    const Index k = adjoint ? turn : steps - 1 - turn;
    Exact sum = column[k];
    for (Index i = k + 1; i < factors.rows; ++i) sum += std::conj(factors(i, k)) * column[i];
    sum *= Exact(std::real(taus[k]), adjoint ? -std::imag(taus[k]) : std::imag(taus[k]));
    column[k] -= sum;
    for (Index i = k + 1; i < factors.rows; ++i) column[i] -= factors(i, k) * sum;
  }
  return column;
}

/// Of a column that `steps` reflectors have made.
template <class T>
void add_reflected(Worst& worst, Column found, const Column& wanted, Index steps) {
  for (std::size_t i = 0; i < found.size(); ++i) found[i] -= wanted[i];
  worst.add(norm_of(found),
            2 * roundings_in(steps + std::ssize(found)) * epsilon<T> * norm_of(wanted));
}

/// Of C against Q, or its adjoint, times `old`.
template <class T>
double apply_q_error(Matrix<T> factors, const T* taus, bool adjoint, Matrix<T> old, Matrix<T> c) {
  Worst worst;
  for (Index j = 0; j < c.cols; ++j)
    add_reflected<T>(worst, column_of(c, j), times_q(factors, taus, adjoint, column_of(old, j)),
                     factors.cols);
  return worst.ratio();
}

/// Of A against Q R. Each reflector must be unitary, and R's diagonal real.
template <class T>
double qr_error(Matrix<T> a, Matrix<T> factors, const T* taus) {
  Worst worst;
  const Matrix<T> r = factors.as(Structure::triangular, true);
  for (const Index j : checked_columns(a.cols, a.rows * std::min(a.rows, a.cols))) {
    add_reflected<T>(worst, times_q(factors, taus, false, column_of(r, j)), column_of(a, j),
                     a.cols);
    if (j >= a.rows) continue;
    if (factors(j, j).imag() != 0) worst.add(1, 0);
    long double squares = 1;
    for (Index i = j + 1; i < a.rows; ++i) squares += std::norm(factors(i, j));
    const Exact tau(std::real(taus[j]), std::imag(taus[j]));
    worst.add(std::abs(std::norm(tau) * squares - 2 * tau.real()),
              4 * roundings_in(a.rows) * epsilon<T>);
  }
  return worst.ratio();
}

/// How far each residual is from being orthogonal to A. It can't tell whether X is the least.
template <class T>
double lstsq_error(Matrix<T> a, Matrix<T> b, Matrix<T> x) {
  long double a_norm = 0;
  for (Index l = 0; l < a.cols; ++l) a_norm = std::hypot(a_norm, norm_of(column_of(a, l)));
  Worst worst;
  for (const Index j : checked_columns(x.cols, a.rows * a.cols)) {
    Column residual = column_of(b, j);
    const long double scale = norm_of(residual) + a_norm * norm_of(column_of(x, j));
    Column slope(a.cols);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index l = 0; l < a.cols; ++l) residual[i] -= a(i, l) * x(l, j);
      for (Index l = 0; l < a.cols; ++l) slope[l] += std::conj(a(i, l)) * residual[i];
    }
    worst.add(norm_of(slope), 8 * epsilon<T> * a_norm * scale);
  }
  return worst.ratio();
}

}  // namespace reference
