#include "support/dense_trials.hpp"

namespace testing {
namespace {

using weft::Triangle;

template <class T>
void check_cholesky(const weft::Context& context, const Trial& trial) {
  const bool upper = draw(0, 1) == 1;
  INFO("upper: ", upper);
  const auto is_stored = [=](Index row, Index col) { return upper ? row <= col : row >= col; };
  const auto make_definite = [&](Shape shape, Index row, Index col, T& element) {
    if (row == col) element += static_cast<reference::RealOf<T>>(3 + 2 * std::sqrt(shape.rows));
    if (!is_stored(row, col)) element = reference::poison<T>();
  };
  Operand<T> a(context, trial.shapes(0, 0), trial.packing, trial.layouts[0],
               Operand<T>::Fill::random, make_definite);
  const weft::Cholesky<T> factors =
      weft::cholesky(upper ? Triangle::upper : Triangle::lower, a.view());
  a.read_back(is_stored);
  const auto lower = [&](reference::Matrix<T> matrix) {
    return upper ? matrix.turned(true) : matrix;
  };
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::cholesky_error(lower(a.before(i)), lower(a.after(i)));
        }) <= 1);
  CHECK(factors.status().to_host() == Codes(trial.count()));
  check_solutions(
      context, trial, a, turned_by(trial),
      [&](Turn turn, const auto& b, const auto& x) {
        return b ? weft::solve(turn.of(factors), *b, x) : weft::inverse(turn.of(factors), x);
      },
      reference::Structure::hermitian, upper);
}

TEST_SUITE("cholesky") {
  TEST_CASE_TEMPLATE("factors and solves, with any triangle, layout and size", T, ALL_SCALARS) {
    for_each_dense_trial<T>("dc", [](const weft::Context& context, const Trial& trial) {
      check_cholesky<T>(context, trial);
    });
  }

  TEST_CASE("one bad entry fails at its column, and the others are right") {
    for_each_dense_target([](const weft::Context& context) {
      const std::vector<float> values = {1, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1};
      const auto a = context.batch<float>(3, {2, 2}, values);
      const auto x = context.batch<float>(3, {2, 1}, std::vector<float>(6, 3));
      const auto factors = weft::cholesky(Triangle::lower, a);
      const weft::Status status = weft::solve(factors, x);
      check_error(ErrorCode::singular, {"weft::cholesky", "entry 1 is not positive definite"},
                  [&] { x.to_host(); });
      CHECK(status.to_host() == Codes{0, 2, 0});
      CHECK(factors.status().to_host() == Codes{0, 2, 0});
      CHECK(a.slice(2, 1).to_host() == std::vector<float>{1, 0, 0, 1});
      const std::vector<float> solution = x.to_host();
      for (int at = 0; at < 6; ++at)
        CHECK((at / 2 == 1 ? std::isnan(solution[at]) : solution[at] == 3));
    });
  }

  TEST_CASE("the status is LAPACK's at any size") {
    for_each_dense_target([](const weft::Context& context) {
      for (const int n : {7, 30, 45, 150, 270}) {
        for (const float pivot : {0.0F, -1.0F}) {
          std::vector<float> values(static_cast<std::size_t>(n) * n);
          for (int i = 0; i < n; ++i) values[i * n + i] = i == n - 2 || i == 2 * n / 3 ? pivot : 2;
          const auto factors =
              weft::cholesky(Triangle::lower, context.batch<float>(1, {n, n}, values));
          CHECK(factors.status().to_host() == Codes{reference::potrf(n, values.data(), n)});
        }
      }
    });
  }

  TEST_CASE("factors from elsewhere may have a negative or tiny diagonal") {
    const auto factors =
        context().batch<float>(2, {2, 2}, std::vector<float>{-2, 0, 0, 1, 0x1p-80, 0, 0, 1});
    const auto x = context().batch<float>(2, {2, 1}, std::vector<float>{8, 3, 0x1p-100, 3});
    weft::solve(weft::Cholesky(Triangle::upper, factors), x);
    CHECK(x.to_host() == std::vector<float>{2, 3, 0x1p60, 3});
  }

  TEST_CASE("a matrix that is not square is refused") {
    check_error(ErrorCode::shape_mismatch, {"weft::cholesky", "3 x 4", "square"},
                [] { weft::cholesky(Triangle::upper, context().batch<float>(1, {3, 4})); });
  }
}

}  // namespace
}  // namespace testing
