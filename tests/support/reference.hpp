#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "weft/batch.hpp"

/// Plain serial models, for the tests and the benchmark. They share no code with the library.
/// An error is in units of its rounding bound, so 1 is the most that a right result can have.
namespace reference {

using weft::Index;
using Exact = std::complex<long double>;

template <class T>
using RealOf = decltype(std::abs(T{}));

template <class T>
inline constexpr long double epsilon = std::numeric_limits<RealOf<T>>::epsilon();

/// The one of four functions that is for T.
template <class T>
auto for_type(auto for_float, auto for_double, auto for_complex_float, auto for_complex_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else if constexpr (std::is_same_v<T, double>) {
    return for_double;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return for_complex_float;
  } else {
    return for_complex_double;
  }
}

template <class T>
T make_scalar(double real, double imaginary) {
  if constexpr (weft::Complex<T>) {
    return {static_cast<RealOf<T>>(real), static_cast<RealOf<T>>(imaginary)};
  } else {
    return static_cast<T>(real);
  }
}

template <class T>
T poison() {
  return make_scalar<T>(std::nan(""), std::nan(""));
}

template <class T>
bool is_nan(T value) {
  return std::isnan(std::real(value)) || std::isnan(std::imag(value));
}

/// Uniform in (-1, 1).
template <class T>
std::vector<T> random_values(Index size, std::mt19937_64& random) {
  const auto draw = [&] {
    return static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63;
  };
  std::vector<T> values(size);
  for (T& value : values) {
    const double real = draw();
    value = make_scalar<T>(real, weft::Complex<T> ? draw() : 0);
  }
  return values;
}

/// What one stored triangle stands for.
enum class Structure { general, symmetric, hermitian, triangular, unit_triangular };

/// A matrix in a host array.
template <class T>
struct Matrix {
  const T& stored(Index row, Index col) const {
    return values[transposed ? col + row * leading : row + col * leading];
  }
  Exact operator()(Index row, Index col) const {
    if (structure != Structure::general) return structured(row, col);
    const T value = stored(row, col);
    return {std::real(value), conjugated ? -std::imag(value) : std::imag(value)};
  }
  Matrix as(Structure other, bool is_upper) const {
    return {values, rows, cols, leading, transposed, conjugated, other, is_upper};
  }
  Matrix turned(bool conjugates) const {
    return {values, cols, rows, leading, !transposed, conjugated != conjugates};
  }
  Exact structured(Index row, Index col) const {
    const Matrix plain = as(Structure::general, false);
    if (row == col && structure == Structure::unit_triangular) return 1;
    if (row == col && structure == Structure::hermitian) return plain(row, col).real();
    if (upper ? row <= col : row >= col) return plain(row, col);
    if (structure == Structure::hermitian) return std::conj(plain(col, row));
    return structure == Structure::symmetric ? plain(col, row) : 0;
  }

  const T* values = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index leading = rows;
  bool transposed = false;
  bool conjugated = false;
  Structure structure = Structure::general;
  bool upper = false;
};

/// Keeps the largest ratio of an error to its bound. NaN counts as infinite.
class Worst {
 public:
  void add(long double error, long double bound) {
    if (error == 0) return;
    const auto ratio = static_cast<double>(error / bound);
    ratio_ = std::isnan(ratio) ? std::numeric_limits<double>::infinity() : std::max(ratio_, ratio);
  }
  double ratio() const { return ratio_; }

 private:
  double ratio_ = 0;
};

inline long double size_of(Exact value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// The columns to check, if each takes `work`: all, unless that would take seconds.
inline std::vector<Index> checked_columns(Index cols, Index work) {
  const Index step = 1 + cols * work / 40'000'000;
  std::vector<Index> chosen;
  for (Index col = cols - 1; col >= 0; col -= step) chosen.push_back(col);
  return chosen;
}

template <class T>
double gemm_error(T alpha, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> old, Matrix<T> c) {
  const Exact exact_alpha(std::real(alpha), std::imag(alpha));
  const Exact exact_beta(std::real(beta), std::imag(beta));
  Worst worst;
  for (const Index j : checked_columns(c.cols, c.rows * a.cols)) {
    for (Index i = 0; i < c.rows; ++i) {
      Exact sum = beta == T{} ? 0 : exact_beta * old(i, j);
      long double scale = size_of(sum);
      for (Index l = 0; l < a.cols && alpha != T{}; ++l) {
        sum += exact_alpha * a(i, l) * b(l, j);
        scale += size_of(exact_alpha) * size_of(a(i, l)) * size_of(b(l, j));
      }
      worst.add(size_of(c(i, j) - sum), (a.cols + 4) * epsilon<T> * scale);
    }
  }
  return worst.ratio();
}

/// Of Y = alpha X + beta Y.
template <class T>
double axpby_error(T alpha, Matrix<T> x, T beta, Matrix<T> old, Matrix<T> y) {
  Worst worst;
  for (Index j = 0; j < y.cols; ++j) {
    for (Index i = 0; i < y.rows; ++i) {
      const Exact fresh = Exact(std::real(alpha), std::imag(alpha)) * x(i, j);
      const Exact kept = beta == T{} ? 0 : Exact(std::real(beta), std::imag(beta)) * old(i, j);
      worst.add(size_of(y(i, j) - fresh - kept), 4 * epsilon<T> * (size_of(fresh) + size_of(kept)));
    }
  }
  return worst.ratio();
}

/// The roundings to allow for in a long sum of random terms, whose errors mostly cancel.
inline long double roundings_in(Index terms) { return 8 + std::sqrt(static_cast<double>(terms)); }

template <class T>
double dot_error(Matrix<T> x, Matrix<T> y, Exact result) {
  long double scale = 0;
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) {
      result -= x(i, j) * y(i, j);
      scale += std::norm(x(i, j)) * std::norm(y(i, j));
    }
  }
  Worst worst;
  worst.add(size_of(result), 2 * roundings_in(x.rows * x.cols) * epsilon<T> * std::sqrt(scale));
  return worst.ratio();
}

template <class T>
double norm_error(Matrix<T> x, long double result) {
  long double squares = 0;
  for (Index j = 0; j < x.cols; ++j) {
    for (Index i = 0; i < x.rows; ++i) squares += std::norm(x(i, j));
  }
  Worst worst;
  worst.add(std::abs(result - std::sqrt(squares)),
            roundings_in(x.rows * x.cols) * epsilon<T> * std::sqrt(squares));
  return worst.ratio();
}

}  // namespace reference
