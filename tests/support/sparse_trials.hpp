#pragma once

#include "support/lapack.hpp"
#include "support/operand.hpp"
#include "support/reference_sparse.hpp"

namespace testing {

using reference::Csr;

/// With the spare column that `gels` needs.
template <class T>
std::vector<T> for_lapack(const Csr& csr, reference::Matrix<T> values) {
  std::vector<T> dense = reference::densified(csr, values);
  dense.resize(dense.size() + csr.shape.rows);
  return dense;
}

/// LAPACK's solution of the same system, held densely.
template <class T>
std::vector<T> dense_solution(const Csr& csr, reference::Matrix<T> values, reference::Matrix<T> b) {
  const auto [rows, cols] = csr.shape;
  const auto height = std::max<Index>({rows, cols, 1});
  std::vector<T> a = for_lapack(csr, values);
  std::vector<T> x(height * b.cols);
  for (Index side = 0; side < b.cols; ++side) {
    for (Index row = 0; row < rows; ++row)
      x[row + side * height] = reference::make_scalar<T>(b(row, side).real(), b(row, side).imag());
  }
  REQUIRE(reference::gels(rows, cols, b.cols, a.data(), std::max<Index>(rows, 1), x.data(),
                          height) == 0);
  return x;
}

/// Holds solutions against LAPACK's: in their backward error, and in their norm, which for a wide
/// matrix shows whether they are the least.
template <class T>
class AgainstLapack {
 public:
  explicit AgainstLapack(const Csr& csr) : csr_(&csr) {}

  void add(reference::Matrix<T> values, reference::Matrix<T> b, reference::Matrix<T> x) {
    const std::vector<T> dense = dense_solution(*csr_, values, b);
    const reference::Matrix<T> wanted{dense.data(), x.rows, x.cols,
                                      std::max<Index>({b.rows, x.rows, 1})};
    own_ = std::max(own_, reference::backward_error(*csr_, values, b, x));
    lapack_ = std::max(lapack_, reference::backward_error(*csr_, values, b, wanted));
    if (b.rows < x.rows) CHECK(squared_norm(x) <= 1.01 * squared_norm(wanted));
  }

  /// On a tiny system LAPACK may be exact by chance, so its error counts as at least `least`.
  void check(double least) const { CHECK(own_ <= 30 * std::max(lapack_, least)); }

 private:
  static double squared_norm(reference::Matrix<T> x) {
    double sum = 0;
    for (Index at = 0; at < x.rows * x.cols; ++at)
      sum += static_cast<double>(std::norm(x(at % x.rows, at / x.rows)));
    return sum;
  }

  const Csr* csr_;
  double own_ = 0;
  double lapack_ = 0;
};

/// A pattern, and the values of it that are large enough to give it full rank.
struct SparseTrial {
  std::string name;
  Csr csr;
  std::vector<bool> is_large;
  Index count = 1;
  Index sides = 1;
};

/// Each column, or each row of a wide one, gets a large value on the diagonal.
inline SparseTrial trial_on(std::string name, Csr csr, Index count, Index sides) {
  std::vector<bool> is_large(csr.size());
  csr.for_each([&](Index row, Index col, Index at) { is_large[at] = row == col; });
  return {std::move(name), std::move(csr), std::move(is_large), count, sides};
}

/// The same with its rows and columns in a random order, unsorted, and some values named twice.
inline SparseTrial scrambled(const SparseTrial& trial) {
  const auto order = [](Index size) {
    std::vector<int> places(size);
    std::ranges::iota(places, 0);
    std::ranges::shuffle(places, random());
    return places;
  };
  const Csr& csr = trial.csr;
  const std::vector<int> cols = order(csr.shape.cols);
  SparseTrial mixed{trial.name + ", scrambled", {csr.shape}, {}, trial.count, trial.sides};
  for (const int row : order(csr.shape.rows)) {
    const int size = csr.starts[row + 1] - csr.starts[row];
    for (const int turn : order(size + size / 3)) {
      const int at = csr.starts[row] + (turn < size ? turn : static_cast<int>(random()() % size));
      mixed.csr.columns.push_back(cols[csr.columns[at]]);
      mixed.is_large.push_back(turn < size && trial.is_large[at]);
    }
    mixed.csr.end_row();
  }
  return mixed;
}

/// With its diagonal, and about `in_a_row` more values.
inline Csr random_csr(Shape shape, double in_a_row) {
  std::bernoulli_distribution has(std::min(in_a_row / static_cast<double>(shape.cols + 1), 1.0));
  return reference::csr_where(shape, shape.rows + shape.cols,
                              [&](Index row, Index col) { return row == col || has(random()); });
}

template <class T>
Operand<T> values_for(const weft::Context& context, const SparseTrial& trial, Layout layout = {},
                      Packing packing = Packing::uniform) {
  const Shape shape(trial.csr.size(), 1);
  const auto large =
      static_cast<float>(4 + 2 * std::sqrt(trial.csr.size() / (trial.csr.shape.rows + 1)));
  return {context,
          std::vector(trial.count, shape),
          packing,
          layout,
          Operand<T>::Fill::random,
          [&](Shape, Index at, Index, T& value) { value += trial.is_large[at] ? large : 0; },
          shape};
}

}  // namespace testing
