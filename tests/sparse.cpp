#include <fmt/format.h>

#include <future>

#include "runtime/runtime.hpp"
#include "support/altered_device.hpp"
#include "support/sparse_trials.hpp"

namespace testing {
namespace {

using reference::csr_where;
using weft::SparseQr;

std::vector<SparseTrial> sparse_trials(bool is_simulated) {
  const auto everywhere = [](Index, Index) { return true; };
  std::vector<SparseTrial> trials = {
      trial_on("band", reference::band(30, 3), 3, 2),
      trial_on("grid", reference::grid(5), 2, 1),
      trial_on("tall and dense", csr_where({70, 18}, 70, everywhere), 1, 1),
      trial_on("wide", random_csr({12, 60}, 14), 2, 3),
      trial_on("more columns than work-items",
               csr_where({68, 68}, 68, [](Index row, Index col) { return row == col || row < 2; }),
               1, 1),
      trial_on("many right-hand sides", reference::band(3, 1), 2, 70),
      trial_on("many systems", reference::band(2, 1), 41, 1),
      trial_on("no rows", {{0, 4}}, 3, 2),
      trial_on("no columns", csr_where({3, 0}, 0, everywhere), 3, 2),
      trial_on("no right-hand sides", reference::band(4, 1), 3, 0),
      trial_on("no systems", reference::band(4, 1), 0, 1)};
  trials.push_back(scrambled(trials[1]));
  trials.push_back(scrambled(trials[3]));
  if (is_simulated) return trials;
  trials.push_back(trial_on("wide band", reference::band(186, 37), 19, 1));
  trials.push_back(trial_on("band of several tiles", reference::band(200, 60), 5, 5));
  trials.push_back(trial_on("large grid", reference::grid(20), 37, 2));
  trials.push_back(trial_on("tall band",
                            csr_where({600, 200}, 600,
                                      [](Index row, Index col) {
                                        return row == col ||
                                               (row >= 200 && std::abs(row / 2 - 100 - col) < 9);
                                      }),
                            5, 1));
  for (int round = 0; round < (full() ? 400 : 30); ++round) {
    const Index rows = 1 + random()() % 150;
    const Shape shape(rows, round % 3 == 0 ? rows : 1 + random()() % 150);
    const SparseTrial trial = trial_on("random", random_csr(shape, 0.3 * std::pow(2, draw(0, 7))),
                                       std::array{1, 4, 5, 33}[draw(0, 3)], draw(1, 6));
    trials.push_back(round % 2 == 0 ? trial : scrambled(trial));
  }
  return trials;
}

template <class T>
void for_each_sparse_trial(const auto& check) {
  for_each_dense_target([&](const weft::Context& context) {
    if (!can_run<T>(context)) return;
    for (const SparseTrial& trial :
         sparse_trials(context.device(0).description().kind == weft::DeviceKind::simulator)) {
      INFO(trial.name, ": ", trial.count, " of ", trial.csr.shape.rows, " x ",
           trial.csr.shape.cols);
      check(context, trial, SparseQr<T>(context, trial.csr.pattern()));
    }
  });
}

/// Checks `solve(b, x)` on the first and last systems against LAPACK, and on all by the residual.
template <class T>
void check_sparse(const weft::Context& context, const SparseTrial& trial, const Operand<T>& values,
                  const auto& solve) {
  using Fill = Operand<T>::Fill;
  const auto [rows, cols] = trial.csr.shape;
  Operand<T> b(context, trial.count, {rows, trial.sides}, random_layout(), Fill::random);
  Operand<T> separate(context, trial.count, {cols, trial.sides}, random_layout(), Fill::poison);
  Operand<T>& x = rows == cols && draw(0, 1) == 0 ? b : separate;
  CHECK(solve(b.view(), x.view()).to_host() == std::vector(trial.count, 0));
  x.read_back();
  CHECK(values.is_unchanged());
  CHECK(worst_of(trial.count, [&](Index i) {
          return reference::backward_error(trial.csr, values.before(i), b.before(i), x.after(i));
        }) <= reference::backward_bound(trial.csr));
  AgainstLapack<T> errors(trial.csr);
  for (Index i = 0; i < trial.count; i += std::max<Index>(trial.count - 1, 1))
    errors.add(values.before(i), b.before(i), x.after(i));
  errors.check(0.5);
}

/// `count` systems with these values, and right-hand sides of ones.
template <class T>
struct Ones {
  Ones(const weft::Context& context, const Csr& csr, const std::vector<T>& all)
      : qr(context, csr.pattern()),
        values(context.batch<T>(std::ssize(all) / csr.size(), {csr.size(), 1}, all)),
        b(context.batch<T>(values.count(), {csr.shape.rows, 1},
                           std::vector<T>(values.count() * csr.shape.rows, 1))),
        x(context.batch<T>(values.count(), {csr.shape.cols, 1},
                           poisoned<T>(values.count() * csr.shape.cols))) {}

  weft::Status solve(weft::Placement placement = {}) const {
    return qr.solve(values, b, x, placement);
  }

  SparseQr<T> qr;
  weft::Batch<T> values, b, x;
};

const Csr diagonal = reference::band(2, 0);

/// A first row with every column, and a chain that passes it on: all of R fills in, in any order.
Csr all_fill(Index order) {
  Csr csr{{order + 1, order}};
  for (int col = 0; col < order; ++col) csr.columns.push_back(col);
  csr.end_row();
  for (int col = 0; col < order; ++col, csr.end_row()) csr.columns.push_back(col);
  return csr;
}

TEST_SUITE("sparse") {
  TEST_CASE_TEMPLATE("sparse systems of any shape, in one call", T, ALL_SCALARS) {
    for_each_sparse_trial<T>([](const auto& context, const SparseTrial& trial, const auto& qr) {
      const Operand<T> values = values_for<T>(context, trial, random_layout());
      check_sparse(context, trial, values,
                   [&](const auto& b, const auto& x) { return qr.solve(values.view(), b, x); });
    });
  }

  TEST_CASE_TEMPLATE("sparse systems from kept factors", T, ALL_SCALARS) {
    for_each_sparse_trial<T>([](const auto& context, const SparseTrial& trial, const auto& qr) {
      const Operand<T> values = values_for<T>(context, trial, random_layout());
      const weft::SparseFactors<T> factors = qr.factor(values.view());
      for (int round = 0; round < 2; ++round) {
        check_sparse(context, trial, values,
                     [&](const auto& b, const auto& x) { return weft::solve(factors, b, x); });
      }
    });
  }

  TEST_CASE_TEMPLATE("sparse products", T, ALL_SCALARS) {
    using Fill = Operand<T>::Fill;
    for_each_sparse_trial<T>([](const auto& context, const SparseTrial& trial, const auto& qr) {
      const auto [rows, cols] = trial.csr.shape;
      const T alpha = draw(0, 5) == 0 ? T{} : reference::make_scalar<T>(-1.5, 0.5);
      const T beta = draw(0, 1) == 0 ? T{} : reference::make_scalar<T>(0.5, 2);
      const Operand<T> values = values_for<T>(context, trial, random_layout());
      const Operand<T> x(context, trial.count, {cols, trial.sides}, random_layout(),
                         alpha == T{} ? Fill::poison : Fill::random);
      Operand<T> y(context, trial.count, {rows, trial.sides}, random_layout(),
                   beta == T{} ? Fill::poison : Fill::random);
      qr.multiply(alpha, values.view(), x.view(), beta, y.view());
      y.read_back();

      CHECK(worst_of(trial.count, [&](Index i) {
              return reference::product_error(alpha, trial.csr, values.before(i), x.before(i), beta,
                                              y.before(i), y.after(i));
            }) <= 1);
    });
  }

  TEST_CASE("a rank deficient system is flagged, and the others are right") {
    for_each_dense_target([](const weft::Context& context) {
      const std::vector<float> sound = {2, 0, 0, 0, 4, 0, 0, 0, 8};
      std::vector<float> all;
      for (const auto& one : {sound,
                              {1, 2, 3, 4, 5, 6, 7, 8, 9},
                              sound,
                              {1, 0, 3, 4, 0, 6, 7, 0, 9},
                              std::vector(9, reference::poison<float>()),
                              sound})
        all.insert(all.end(), one.begin(), one.end());
      const Ones<float> ones(context, reference::band(3, 2), all);
      for (const bool keeps : {false, true}) {
        const weft::Status status =
            keeps ? weft::solve(ones.qr.factor(ones.values), ones.b, ones.x) : ones.solve();
        check_error(ErrorCode::singular, {"SparseQr", "entry 1 is rank deficient"},
                    [&] { ones.x.to_host(); });
        const std::vector<std::int32_t> codes = status.to_host();
        CHECK(std::abs(codes[1]) == 3);
        CHECK(codes[3] == 2);
        const std::vector<float> x = ones.x.to_host();
        for (const int entry : {0, 2, 5}) {
          CHECK(codes[entry] == 0);
          CHECK(std::vector(&x[3 * entry], &x[3 * entry] + 3) == std::vector{0.5F, 0.25F, 0.125F});
        }
        CHECK(std::all_of(&x[9], &x[15], reference::is_nan<float>));
      }
    });
  }

  TEST_CASE("a pattern that can't have full rank is flagged, at a column that it lacks") {
    const Csr empty_column = csr_where({4, 3}, 4, [](Index, Index col) { return col != 1; });
    CHECK(Ones(context(), empty_column, random_values<float>(8)).solve().to_host()[0] == 2);
    const Csr empty_row = csr_where({3, 5}, 5, [](Index row, Index) { return row != 2; });
    CHECK(Ones(context(), empty_row, random_values<float>(10)).solve().to_host()[0] == 3);
    const Csr shared_row =
        csr_where({5, 3}, 5, [](Index row, Index col) { return row == 0 || col == 0; });
    CHECK(Ones(context(), shared_row, random_values<float>(7)).solve().to_host()[0] > 0);
    // Rows 1, 2 and 4 have only two columns between them, but fill hides that.
    const Csr hidden{{5, 5}, {0, 4, 5, 7, 11, 12}, {0, 1, 2, 4, 0, 0, 3, 0, 1, 2, 3, 3}};
    for (const int code : Ones(context(), hidden, random_values<double>(12 * 50)).solve().to_host())
      CHECK(code > 0);
  }

  TEST_CASE("rounding errors do not grow with the rows, so a very tall system is flagged too") {
    const Csr tall = csr_where({100000, 3}, 100000, [](Index, Index) { return true; });
    std::vector<float> values;
    for (Index row = 0; row < 3 * tall.shape.rows; ++row) {
      const auto is_first = static_cast<float>(random()() % 2);
      values.insert(values.end(), {1, is_first, 1 - is_first});
    }
    CHECK(std::ranges::count(Ones(context(), tall, values).solve().to_host(), 0) == 0);
  }

  TEST_CASE("norms out of range, and columns of very different sizes") {
    const Csr column = csr_where({2, 1}, 2, [](Index, Index) { return true; });
    const Ones<float> far(context(), column, {3e20F, 4e20F, 3e-30F, 4e-30F});
    far.solve();
    CHECK(far.x.to_host()[0] * 1e20 == doctest::Approx(0.28));
    CHECK(far.x.to_host()[1] / 1e30 == doctest::Approx(0.28));
    const Ones<float> apart(context(), diagonal, {1e-20F, 1e20F});
    apart.solve();
    CHECK(apart.x.to_host()[0] / 1e20 == doctest::Approx(1));
    CHECK(apart.x.to_host()[1] * 1e20 == doctest::Approx(1));
  }

  TEST_CASE("65,536 systems, and one with 600,000 right-hand sides") {
    std::vector<float> all(2 * 65536);
    std::ranges::iota(all, 1);
    const Ones<float> many(context(), diagonal, all);
    many.solve();
    CHECK(std::ranges::equal(many.x.to_host(), all, [](float x, float a) { return x == 1 / a; }));

    const Ones<float> one(context(), diagonal, {2, 2});
    std::vector<float> sides = random_values<float>(1200000);
    const auto x = context().batch<float>(1, {2, 600000}, sides);
    one.qr.solve(one.values, x, x);
    for (float& value : sides) value /= 2;
    CHECK(identical(x.to_host(), sides));
  }

  TEST_CASE("picks, and one matrix for all systems") {
    const SparseTrial trial = trial_on("", reference::grid(4), 5, 2);
    const SparseQr<float> qr(context(), trial.csr.pattern());
    const auto values = values_for<float>(context(), trial, {}, Packing::scattered);
    check_sparse(context(), trial, values,
                 [&](const auto& b, const auto& x) { return qr.solve(values.view(), b, x); });

    const Ones<float> one(context(), diagonal, {2, 4});
    const auto x = context().batch<float>(3, {2, 1}, std::vector<float>{2, 4, 4, 8, 6, 12});
    one.qr.solve(one.values.transposed().broadcast(3), x, x);
    CHECK(x.to_host() == std::vector<float>{1, 1, 2, 2, 3, 3});
  }

  TEST_CASE("a large batch runs in chunks, and splits over devices") {
    const SparseTrial trial = trial_on("", reference::band(60, 12), 1500, 1);
    const weft::Context small(
        altered_runtime(twins(2), [](auto& info) { info.max_allocation = 1 << 21; }));
    const SparseQr<float> qr(small, trial.csr.pattern());
    const auto values = values_for<float>(small, trial);
    check_sparse(small, trial, values, [&](const auto& b, const auto& x) {
      weft::Status status = qr.solve(values.view(), b, x);
      CHECK(x.slice(0, 1).home() != x.slice(trial.count - 1, 1).home());
      return status;
    });
    const auto factors = qr.factor(values.view());
    check_sparse(small, trial, values,
                 [&](const auto& b, const auto& x) { return weft::solve(factors, b, x); });
  }

  TEST_CASE("factors from one device solve on another, in another mapping of lanes") {
    const weft::Context two(selectors(2));
    const SparseTrial trial = trial_on("", reference::grid(9), 40, 1);
    const SparseQr<float> qr(two, trial.csr.pattern());
    const auto values = values_for<float>(two, trial);
    const auto factors = qr.factor(values.view(), {two.device(0)});
    check_sparse(two, trial, values, [&](const auto& b, const auto& x) {
      return weft::solve(factors, b, x, {two.device(1)});
    });
  }

  TEST_CASE("results repeat bit for bit, from several threads and in a replay") {
    const SparseTrial trial = trial_on("", reference::grid(10), 300, 1);
    const std::vector<float> all = values_for<float>(context(), trial).view().to_host();
    const Ones ones(context(), trial.csr, all);
    ones.solve();
    const std::vector<float> wanted = ones.x.to_host();
    const auto again = [&] {
      const auto x = context().batch<float>(trial.count, {100, 1});
      ones.qr.solve(ones.values, ones.b, x);
      return x.to_host();
    };
    std::future<std::vector<float>> other = std::async(std::launch::async, again);
    CHECK(identical(again(), wanted));
    CHECK(identical(other.get(), wanted));

    const weft::Recording step =
        context().record([&] { weft::solve(ones.qr.factor(ones.values), ones.b, ones.x); });
    for (int round = 0; round < 2; ++round) {
      ones.x.assign(poisoned<float>(ones.x.size()));
      step.run();
      CHECK(identical(ones.x.to_host(), wanted));
    }
    ones.values.assign(std::vector<float>(all.size()));
    step.run();
    check_error(ErrorCode::singular, {"entry 0"}, [&] { ones.x.to_host(); });
  }

  TEST_CASE("the natural order stays where it fills less, and COLAMD's takes over elsewhere") {
    const SparseTrial band = trial_on("", reference::band(400, 5), 1, 1);
    const auto summary_of = [](const Csr& csr) {
      return SparseQr<float>(context(), csr.pattern()).summary();
    };
    CHECK(!summary_of(band.csr).is_reordered);
    const weft::SparseSummary mixed = summary_of(scrambled(band).csr);
    CHECK(mixed.is_reordered);
    CHECK(mixed.factor_size < 2 * summary_of(band.csr).factor_size);
  }

  TEST_CASE("a bad pattern is refused, naming the row") {
    const auto refused = [](ErrorCode code, std::string_view part, Shape shape,
                            const std::vector<Index>& starts, const std::vector<Index>& columns) {
      check_error(code, {"SparsePattern", "sparse.cpp:", part},
                  [&] { weft::SparsePattern(shape, starts, columns); });
    };
    const ErrorCode invalid = ErrorCode::invalid_argument;
    refused(invalid, "row 1 names column 2", {2, 2}, {0, 1, 2}, {0, 2});
    refused(invalid, "row 0 names column -1", {2, 2}, {0, 1, 2}, {-1, 1});
    refused(invalid, "row 1 names column 4294967296", {2, 2}, {0, 1, 2}, {0, Index{1} << 32});
    refused(invalid, "row 1 ends at 1, before its start at 2", {3, 2}, {0, 2, 1, 2}, {0, 1});
    refused(invalid, "row 1 ends at 3", {2, 2}, {0, 1, 3}, {0, 1});
    refused(invalid, "row 0 starts at 1", {2, 2}, {1, 2, 3}, {1, 2});
    refused(invalid, "-1 x 2 is negative", {-1, 2}, {}, {});
    refused(ErrorCode::shape_mismatch, "need 3 row starts", {2, 2}, {0, 1}, {0});
    refused(ErrorCode::shape_mismatch, "the last row ends at 1", {1, 2}, {0, 1}, {0, 1});
    refused(ErrorCode::unsupported, "the limits are", {1, Index{1} << 40}, {0, 0}, {});
  }

  TEST_CASE("fill that can't fit is refused at the analysis, with its size") {
    check_error(ErrorCode::out_of_memory, {"SparseQr", "400001 x 400000", "298.0 GiB"},
                [] { SparseQr<float>(context(), all_fill(400000).pattern()); });
    // Here R would fit, but not the reflectors of so many rows.
    Csr tall{{300000, 10000}};
    for (Index row = 0; row < tall.shape.rows; ++row, tall.end_row())
      tall.columns.insert(tall.columns.end(),
                          {static_cast<int>(row % 10000), static_cast<int>(random()() % 10000)});
    check_error(ErrorCode::out_of_memory, {"300000 x 10000", "GiB"},
                [&] { SparseQr<float>(context(), tall.pattern()); });
  }

  TEST_CASE("bad operands are refused at the call, by name") {
    const Ones<float> ones(context(), diagonal, {1, 2, 3, 4});
    const auto make = [](Index count, Shape shape) { return context().batch<float>(count, shape); };
    const SparseQr<float>& qr = ones.qr;
    check_error(ErrorCode::shape_mismatch, {"SparseQr::solve", "values is 3 x 1", "has 2 values"},
                [&] { qr.solve(make(2, {3, 1}), ones.b, ones.x); });
    check_error(ErrorCode::shape_mismatch, {"b is 3 x 1", "need 2 and 2 rows"},
                [&] { qr.solve(ones.values, make(2, {3, 1}), ones.x); });
    check_error(ErrorCode::shape_mismatch, {"x is 2 x 2", "equally many columns"},
                [&] { qr.multiply(1, ones.values, make(2, {2, 2}), 0, ones.x); });
    check_error(ErrorCode::shape_mismatch, {"factors has 2 entries", "b has 3"},
                [&] { weft::solve(qr.factor(ones.values), make(3, {2, 1}), ones.x); });
    check_error(ErrorCode::invalid_argument, {"output x overlaps the input values"},
                [&] { qr.solve(ones.values, ones.b, ones.values); });
    check_error(ErrorCode::invalid_argument, {"output y overlaps the input x"},
                [&] { qr.multiply(1, ones.values, ones.x, 0, ones.x); });
    check_error(ErrorCode::unwritten_data, {"SparseQr::factor"},
                [&] { qr.factor(make(99, {2, 1})); });
    check_error(ErrorCode::invalid_argument, {"factors"},
                [&] { weft::solve(weft::SparseFactors<float>(), ones.b, ones.x); });
    const weft::Context other(selectors(1));
    check_error(ErrorCode::invalid_argument, {"the SparseQr", "context"}, [&] {
      SparseQr<float>(other, diagonal.pattern()).solve(ones.values, ones.b, ones.x);
    });
  }
}

}  // namespace
}  // namespace testing
