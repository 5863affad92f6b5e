#include "support/altered_device.hpp"
#include "support/dense_trials.hpp"

namespace testing {
namespace {

template <class T>
void check_solve(const weft::Context& context, const Trial& trial, bool factored) {
  const Operand<T> a(context, trial.shapes(0, 0), trial.packing, trial.layouts[0],
                     Operand<T>::Fill::random);
  check_solutions(context, trial, a, factored ? turned_by(trial) : Turn{},
                  [&](Turn turn, const auto& b, const auto& x) {
                    if (!factored)
                      return b ? weft::solve(a.view(), *b, x) : weft::inverse(a.view(), x);
                    const weft::Lu<T> lu = turn.of(weft::lu(a.view()));
                    return b ? weft::solve(lu, *b, x) : weft::inverse(lu, x);
                  });
  CHECK((factored || a.is_unchanged()));
}

/// By columns, and with right-hand sides.
Trial plain_system(Index count, Index order, Index sides) {
  Trial trial = uniform_trial(count, order, order, sides);
  trial.layouts = {};
  trial.options = 0;
  return trial;
}

/// Solves one system for each matrix, both ways, and expects `codes` from each.
template <class T>
void check_codes(const weft::Context& context, Index n, const std::vector<T>& values,
                 const Codes& codes) {
  const Index count = std::ssize(codes);
  for (const bool factored : {false, true}) {
    const auto a = context.batch<T>(count, {n, n}, values);
    const auto x = context.batch<T>(count, {n, 1}, std::vector<T>(count * n, T(1)));
    CHECK((factored ? weft::solve(weft::lu(a), x) : weft::solve(a, x)).to_host() == codes);
    const std::vector<T> solution = x.to_host();
    for (Index at = 0; at < count * n; ++at) {
      CHECK(reference::is_nan(solution[at]) == (codes[at / n] > 0));
    }
  }
}

TEST_SUITE("solve") {
  TEST_CASE_TEMPLATE("in one call, with any shape, layout and size", T, ALL_SCALARS) {
    for_each_dense_trial<T>("dc", [](const weft::Context& context, const Trial& trial) {
      check_solve<T>(context, trial, false);
    });
  }

  TEST_CASE_TEMPLATE("from factors, which may stand for any view", T, ALL_SCALARS) {
    for_each_dense_trial<T>("c", [](const weft::Context& context, const Trial& trial) {
      check_solve<T>(context, trial, true);
    });
  }

  TEST_CASE("scratch memory keeps within a device's budget") {
    const weft::Context small(altered_runtime(
        selectors(1), [](auto& info) { info.description.memory_bytes = Index{4} << 20; }));
    check_solve<double>(small, plain_system(90, 70, 2), false);
  }

  TEST_CASE("a recorded solve runs again on new values") {
    const Trial trial = ragged_trial(Packing::ragged);
    const Operand<double> a(context(), trial.shapes(0, 0), trial.packing, {},
                            Operand<double>::Fill::random);
    if (!can_run<double>(context())) return;
    Operand<double> x(context(), trial.shapes(0, 2), trial.packing, {},
                      Operand<double>::Fill::random);
    const std::vector<double> sides = x.view().to_host();
    const auto step = context().record([&] { weft::solve(a.view(), x.view()); });
    step.run();
    x.view().assign(sides);
    step.run();
    x.read_back();
    CHECK(worst_of(trial.count(), [&](Index i) {
            return reference::solve_error(a.before(i), x.before(i), x.after(i));
          }) <= 1);
  }

  TEST_CASE("65,536 systems, and one system with 600,000 right-hand sides") {
    for_each_dense_target([](const weft::Context& context) {
      check_solve<float>(context, plain_system(65536, 2, 1), false);
      check_solve<float>(context, plain_system(1, 2, 600000), false);
    });
  }

  TEST_CASE("a transposed system") {
    const std::vector<float> by_columns = {0, 0, 4, 2, 0, 0, 0, 3, 1};
    const auto a = context().batch<float>(1, {3, 3}, by_columns);
    for (const bool factored : {false, true}) {
      const auto x = context().batch<float>(1, {3, 1}, std::vector<float>{12, 2, 9});
      factored ? weft::solve(weft::lu(a).transposed(), x) : weft::solve(a.transposed(), x);
      const std::vector<float> solution = x.to_host();
      for (int i = 0; i < 3; ++i) CHECK(solution[i] == doctest::Approx(i + 1));
    }
  }

  TEST_CASE("an entry that starts past element 2^31") {
    constexpr Index far = (Index{1} << 29) + 5;
    const auto pool = context().batch<float>(far + 1, {2, 2});
    pool.slice(0, 1).assign(std::vector<float>{1, 0, 0, 2});
    pool.slice(far, 1).assign(std::vector<float>{0, 2, 4, 0});
    const auto x = context().batch<float>(2, {2, 1}, std::vector<float>{4, 4, 4, 4});
    weft::solve(weft::lu(pool.pick(std::vector{far, Index{0}})), x);
    CHECK(x.to_host() == std::vector<float>{2, 1, 4, 2});
  }

  TEST_CASE("a NaN stays in its entry, whatever the method") {
    for_each_dense_target([](const weft::Context& context) {
      for (const Index n : {3, 40}) {
        std::vector<float> values(20 * n * n, 0.5F / static_cast<float>(n));
        for (Index col = 0; col < 20 * n; ++col) values[col * n + col % n] = 2;
        const auto solutions = [&](int method) {
          const auto a = context.batch<float>(20, {n, n}, values);
          const auto x = context.batch<float>(20, {n, 1}, std::vector<float>(20 * n, 1));
          (method == 0   ? weft::solve(a, x)
           : method == 1 ? weft::lstsq(a, x, x)
                         : weft::solve(weft::cholesky(weft::Triangle::lower, a), x))
              .take();
          return x.to_host();
        };
        for (const int method : {0, 1, 2}) {
          values[9 * n * n] = 2;
          const std::vector<float> clean = solutions(method);
          values[9 * n * n] = NAN;
          std::vector<float> spoiled = solutions(method);
          CHECK(std::isnan(spoiled[9 * n]));
          std::copy_n(clean.begin() + 9 * n, n, spoiled.begin() + 9 * n);
          CHECK(spoiled == clean);
        }
      }
    });
  }

  TEST_CASE("one matrix for the whole batch") {
    const auto a = context().batch<float>(1, {2, 2}, std::vector<float>{0, 2, 4, 0});
    const auto x = context().batch<float>(2, {2, 1}, std::vector<float>{4, 4, 8, 2});
    weft::solve(a.broadcast(2), x);
    CHECK(x.to_host() == std::vector<float>{2, 1, 1, 2});
  }

  TEST_CASE("factors from elsewhere flag their zero pivots") {
    const auto factors = context().batch<float>(2, {1, 1}, std::vector<float>{2, 0});
    const auto pivots = context().buffer<std::int32_t>(Codes{1, 1});
    const auto x = context().batch<float>(2, {1, 1}, std::vector<float>{4, 4});
    weft::solve(weft::Lu(factors, pivots), x);
    check_error(ErrorCode::singular, {"entry 1 is singular"}, [&] { x.to_host(); });
    check_error(ErrorCode::shape_mismatch, {"need 2 pivots", "there are 1"},
                [&] { return weft::Lu(factors, pivots.slice(0, 1)); });
  }

  TEST_CASE("pivots that count from 0 are flagged") {
    for (const int n : {3, 40}) {
      Codes pivots(n);
      std::ranges::iota(pivots, 0);
      const auto factors = context().batch<float>(1, {n, n}, random_values<float>(Index{n} * n));
      const auto x = context().batch<float>(1, {n, 1}, random_values<float>(n));
      weft::solve(weft::Lu(factors, context().buffer<std::int32_t>(pivots)), x);
      check_error(ErrorCode::singular, {"wrong pivots", "out of range"}, [&] { x.to_host(); });
    }
  }

  TEST_CASE("an entry that no device can hold is refused before any other has changed") {
    const weft::Context small(
        altered_runtime(selectors(1), [](auto& info) { info.max_allocation = Index{1} << 20; }));
    const std::vector<float> values = random_values<float>(9 + Index{600} * 600);
    const auto a = small.batch<float>(std::vector<Shape>{{3, 3}, {600, 600}}, values);
    check_error(ErrorCode::out_of_memory, {"weft::lu"}, [&] { weft::lu(a); });
    CHECK(a.to_host() == values);
  }

  TEST_CASE("larger matrices are flagged too, and their neighbours are right") {
    for_each_dense_target([](const weft::Context& context) {
      for (const Index n : {40, 150, 260}) {
        std::vector<float> values(3 * n * n);
        for (Index i = 0; i < 3 * n; ++i) values[i * n + i % n] = 1;
        values[n * n + (n - 3) * (n + 1)] = 0;
        float* last = &values[2 * n * n];
        last[n - 1] = last[(n - 1) * n] = 1;
        last[n * n - 1] = 1 + 2 * std::numeric_limits<float>::epsilon();
        check_codes<float>(context, n, values, {0, static_cast<int>(n - 2), static_cast<int>(-n)});
      }
    });
  }

  TEST_CASE_TEMPLATE("zero pivots and pivots lost in rounding are flagged", T, ALL_SCALARS) {
    for_each_dense_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      const auto of = [](std::initializer_list<double> reals) {
        std::vector<T> values;
        for (const double real : reals) values.push_back(reference::make_scalar<T>(real, 0));
        return values;
      };
      check_codes<T>(context, 2, of({1, 0, 0, 1, 1, 1, 1, 1, 1e-20, 0, 0, 1e20}), {0, 2, 0});
      const double nearly = 1 + 2 * reference::epsilon<T>;
      check_codes<T>(context, 2, of({1, 1, 1, nearly, 0x1p-40, 0x1p20, 1, 0x1p60 * nearly}),
                     {-2, -2});
      check_codes<T>(context, 2, of({1e-15, 3e15, 2e-15, 4e15, 1e-15, 3e-15, 2e15, 4e15}), {0, 0});

      const auto tenths = context.batch<T>(1, {3, 3}, of({.1, .2, .3, .4, .5, .6, .7, .8, .9}));
      for (const auto& a : {tenths, tenths.transposed()}) {
        const auto x = context.batch<T>(1, {3, 1}, of({1, 0, 0}));
        CHECK(std::abs(weft::solve(a, x).to_host()[0]) == 3);
      }
    });
  }

  TEST_CASE("bad operands are refused at the call, by name") {
    const auto make = [](Shape shape) { return context().batch<float>(2, shape); };
    check_error(ErrorCode::shape_mismatch, {"weft::solve", "a is 3 x 4", "must be square"},
                [&] { weft::solve(make({3, 4}), make({3, 1})); });
    check_error(ErrorCode::shape_mismatch, {"a is 3 x 3", "b is 4 x 1"},
                [&] { weft::solve(make({3, 3}), make({4, 1})); });
    check_error(ErrorCode::shape_mismatch, {"b is 3 x 1", "it is 3 x 2"},
                [&] { weft::solve(make({3, 3}), make({3, 1}), make({3, 2})); });
    const auto ragged = context().batch<float>(std::vector<Shape>{{3, 3}, {2, 3}});
    check_error(ErrorCode::shape_mismatch, {"2 x 3 in entry 1", "square"},
                [&] { weft::solve(ragged, make({3, 1})); });
    check_error(ErrorCode::shape_mismatch, {"weft::inverse", "in entry 1"},
                [&] { weft::inverse(make({3, 3}), ragged); });
    const auto a = make({3, 3});
    check_error(ErrorCode::invalid_argument, {"x overlaps the input a"},
                [&] { weft::solve(a, a); });
    check_error(ErrorCode::invalid_argument, {"x overlaps the input b"},
                [&] { weft::solve(make({3, 3}), a, a.transposed()); });
  }
}

}  // namespace
}  // namespace testing
