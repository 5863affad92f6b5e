#include <numeric>

#include "support/operand.hpp"

namespace testing {
namespace {

using Codes = std::vector<std::int32_t>;

struct SolveCase {
  Index order = 0;
  Index sides = 0;
  Index count = 0;
  bool factored = false;
  bool in_place = false;
  std::array<Layout, 3> layouts{};
};

SolveCase with_random_layouts(SolveCase test) {
  test.in_place = draw(0, 1) == 1;
  test.layouts = {random_layout(), random_layout(), random_layout()};
  return test;
}

template <class T>
void check_solve(const weft::Context& context, const SolveCase& test) {
  using Fill = typename Operand<T>::Fill;
  INFO(test.count, " of ", test.order, " with ", test.sides, " sides, factored: ", test.factored);
  const Shape shape(test.order, test.sides);
  const Operand<T> a(context, test.count, {test.order, test.order}, test.layouts[0], Fill::random);
  Operand<T> b(context, test.count, shape, test.layouts[1], Fill::random);
  Operand<T> separate(context, test.count, shape, test.layouts[2], Fill::poison);
  Operand<T>& x = test.in_place ? b : separate;
  const Codes codes = (test.factored ? weft::solve(weft::lu(a.view()), b.view(), x.view())
                                     : weft::solve(a.view(), b.view(), x.view()))
                          .to_host();
  x.read_back();
  double worst = 0;
  for (Index entry = 0; entry < test.count; ++entry) {
    worst =
        std::max(worst, reference::solve_error(a.before(entry), b.before(entry), x.after(entry)));
  }
  CHECK(worst <= 1);
  // Among many random matrices, a few really are singular to single precision.
  CHECK(std::ranges::count(codes, 0) >= test.count - 1 - test.count / 1000);
  CHECK((test.factored || a.is_unchanged()));
}

template <class T>
void check_size_class(const weft::Context& context, Index limit) {
  for (const Index count : {1, 4, 5, 37}) {
    for (const bool factored : {false, true}) {
      const Index order = count == 1 ? limit : draw(limit == 4 ? 0 : limit / 2 + 1, limit);
      const Index sides = count == 4 ? 70 : draw(0, 5);
      check_solve<T>(context, with_random_layouts({order, sides, count, factored}));
    }
  }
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
  TEST_CASE_TEMPLATE("small batches of any shape and layout", T, ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      const Index sampled = Index{8} << draw(0, 2);
      for (const Index limit : {4, 8, 16, 32}) {
        if (!full() && limit != 4 && limit != sampled) continue;
        check_size_class<T>(context, limit);
      }
    });
  }

  TEST_CASE_TEMPLATE("large batches, with kernels for their exact problems", T, ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      const Index sampled = draw(1, 32);
      for (Index n = 1; n <= 32; ++n) {
        if (n != sampled && !(full() && (n - sampled) % 3 == 0)) continue;
        const SolveCase test{n, draw(1, 6), large_count<T>(n * n + 2 * n), draw(0, 1) == 1};
        check_solve<T>(context, draw(0, 1) == 1 ? test : with_random_layouts(test));
      }
    });
  }

  TEST_CASE("65,536 systems, and one system with 600,000 right-hand sides") {
    for_each_target([](const weft::Context& context) {
      check_solve<float>(context, {2, 1, 65536});
      check_solve<float>(context, {2, 600000, 1});
    });
  }

  TEST_CASE("a transposed system") {
    const std::vector<float> by_columns = {0, 0, 4, 2, 0, 0, 0, 3, 1};
    const auto a = context().batch<float>(1, {3, 3}, by_columns);
    const auto x = context().batch<float>(1, {3, 1}, std::vector<float>{12, 2, 9});
    weft::solve(a.transposed(), x);
    const std::vector<float> solution = x.to_host();
    for (int i = 0; i < 3; ++i) CHECK(solution[i] == doctest::Approx(i + 1));
  }

  TEST_CASE("one matrix for the whole batch") {
    const auto a = context().batch<float>(1, {2, 2}, std::vector<float>{0, 2, 4, 0});
    const auto x = context().batch<float>(2, {2, 1}, std::vector<float>{4, 4, 8, 2});
    weft::solve(a.broadcast(2), x);
    CHECK(x.to_host() == std::vector<float>{2, 1, 1, 2});
  }

  TEST_CASE("a ragged batch, with an empty entry") {
    const std::vector<Shape> shapes = {{3, 3}, {3, 3}, {0, 0}, {2, 2}, {4, 4}};
    const std::vector<Shape> sides = {{3, 1}, {3, 1}, {0, 2}, {2, 3}, {4, 1}};
    const auto values = random_values<float>(38);
    const auto b = random_values<float>(16);
    const auto x = context().batch<float>(sides, b);
    weft::solve(weft::lu(context().batch<float>(shapes, values)), x).take();
    const std::vector<float> solution = x.to_host();
    Index matrix = 0;
    Index side = 0;
    for (const auto [n, cols] : sides) {
      CHECK(reference::solve_error<float>({&values[matrix], n, n}, {&b[side], n, cols},
                                          {&solution[side], n, cols}) <= 1);
      matrix += n * n;
      side += n * cols;
    }
  }

  TEST_CASE_TEMPLATE("zero pivots and pivots lost in rounding are flagged", T, ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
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
    check_error(ErrorCode::shape_mismatch, {"weft::solve", "a is 3 x 4", "must be square"}, [&] {
      weft::solve(make({3, 4}), make({3, 1}));
    });
    check_error(ErrorCode::shape_mismatch, {"a is 3 x 3", "b is 4 x 1"}, [&] {
      weft::solve(make({3, 3}), make({4, 1}));
    });
    check_error(ErrorCode::shape_mismatch, {"b is 3 x 1", "it is 3 x 2"}, [&] {
      weft::solve(make({3, 3}), make({3, 1}), make({3, 2}));
    });
    check_error(ErrorCode::unsupported, {"33 x 33"}, [&] {
      weft::solve(make({33, 33}), make({33, 1}));
    });
    const auto a = make({3, 3});
    check_error(ErrorCode::invalid_argument, {"x overlaps the input a"},
                [&] { weft::solve(a, a); });
    check_error(ErrorCode::invalid_argument, {"x overlaps the input b"}, [&] {
      weft::solve(make({3, 3}), a, a.transposed());
    });
  }
}

}  // namespace
}  // namespace testing
