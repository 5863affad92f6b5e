// gemv, and the products with a symmetric or triangular matrix.
#include <ranges>

#include "support/trials.hpp"

namespace testing {
namespace {

using reference::Structure;
using weft::Diagonal;
using weft::Side;
using weft::Triangle;

Triangle triangle_of(const Trial& trial) {
  return trial.has(0) ? Triangle::upper : Triangle::lower;
}
Side side_of(const Trial& trial) { return trial.has(1) ? Side::left : Side::right; }
bool is_inside(const Trial& trial, Index row, Index col) {
  return trial.has(0) ? row <= col : row >= col;
}

template <class T>
Operand<T> operand(const weft::Context& context, const Trial& trial, int number, int rows, int cols,
                   bool is_read = true, const typename Operand<T>::Edit& edit = {}) {
  using Fill = Operand<T>::Fill;
  return {context,
          trial.shapes(rows, cols),
          trial.packing,
          trial.layouts[number],
          is_read ? Fill::random : Fill::poison,
          edit};
}

/// Poisons what a routine must not use of a square matrix, and makes a solve with it well posed.
template <class T>
Operand<T> square(const weft::Context& context, const Trial& trial, Structure structure) {
  const int order = side_of(trial) == Side::left ? 0 : 1;
  return operand<T>(
      context, trial, 0, order, order, true, [&](Shape shape, Index row, Index col, T& element) {
        element = row == col ? element + T(2) : element * T(2) / T(shape.rows);
        if (!is_inside(trial, row, col) || (row == col && structure == Structure::unit_triangular))
          element = reference::poison<T>();
        if (row == col && structure == Structure::hermitian)
          element = reference::make_scalar<T>(std::real(element), NAN);
      });
}

template <class T>
void check_gemv(const weft::Context& context, const Trial& trial) {
  const T alpha = reference::make_scalar<T>(0.7, -0.4);
  const T beta = trial.has(0) ? reference::make_scalar<T>(-1.3, 0.2) : T{};
  const auto a = operand<T>(context, trial, 0, 0, 2);
  const auto x = operand<T>(context, trial, 1, 2, 3);
  auto y = operand<T>(context, trial, 2, 0, 3, trial.has(0));
  weft::gemv(alpha, a.view(), x.view(), beta, y.view());
  y.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::gemm_error(alpha, a.before(i), x.before(i), beta, y.before(i),
                                       y.after(i));
        }) <= 1);
}

template <class T>
void check_symm(const weft::Context& context, const Trial& trial) {
  const Structure structure = trial.has(2) ? Structure::hermitian : Structure::symmetric;
  const T alpha = reference::make_scalar<T>(0.7, -0.4);
  const T beta = trial.has(3) ? reference::make_scalar<T>(-1.3, 0.2) : T{};
  const auto a = square<T>(context, trial, structure);
  const auto b = operand<T>(context, trial, 1, 0, 1);
  auto c = operand<T>(context, trial, 2, 0, 1, trial.has(3));
  (trial.has(2) ? weft::hemm<T> : weft::symm<T>)(side_of(trial), triangle_of(trial), alpha,
                                                 a.view(), b.view(), beta, c.view(), {},
                                                 weft::SourceLocation::current());
  c.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          std::array factors = {a.before(i).as(structure, trial.has(0)), b.before(i)};
          if (side_of(trial) == Side::right) std::swap(factors[0], factors[1]);
          return reference::gemm_error(alpha, factors[0], factors[1], beta, c.before(i),
                                       c.after(i));
        }) <= 1);
}

template <class T>
void check_syrk(const weft::Context& context, const Trial& trial) {
  const bool hermitian = trial.has(2);
  const Structure structure = hermitian ? Structure::hermitian : Structure::symmetric;
  const T alpha = reference::make_scalar<T>(0.7, hermitian ? 0 : -0.4);
  const T beta = trial.has(3) ? reference::make_scalar<T>(-1.3, hermitian ? 0 : 0.2) : T{};
  const auto a = operand<T>(context, trial, 0, 0, 2);
  auto c = operand<T>(context, trial, 2, 0, 0, trial.has(3));
  if (hermitian) {
    weft::herk(triangle_of(trial), std::real(alpha), a.view(), std::real(beta), c.view());
  } else {
    weft::syrk(triangle_of(trial), alpha, a.view(), beta, c.view());
  }
  c.read_back([&](Index row, Index col) { return is_inside(trial, row, col); });
  CHECK(worst_of(trial.count(), [&](Index i) {
          const auto now = c.after(i);
          for (const Index d : std::views::iota(0, now.rows)) {
            if (hermitian && now(d, d).imag() != 0) return 2.0;
          }
          return reference::gemm_error(alpha, a.before(i), a.before(i).turned(hermitian), beta,
                                       c.before(i).as(structure, trial.has(0)),
                                       now.as(structure, trial.has(0)));
        }) <= 1);
}

template <class T, bool Solves>
void check_triangular(const weft::Context& context, const Trial& trial) {
  const Structure structure = trial.has(2) ? Structure::unit_triangular : Structure::triangular;
  const T alpha = reference::make_scalar<T>(0.5, -0.5);  // Its reciprocal is exact.
  const auto a = square<T>(context, trial, structure);
  auto b = operand<T>(context, trial, 1, 0, 1);
  (Solves ? weft::trsm<T> : weft::trmm<T>)(side_of(trial), triangle_of(trial),
                                           trial.has(2) ? Diagonal::unit : Diagonal::stored, alpha,
                                           a.view(), b.view(), {}, weft::SourceLocation::current());
  b.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          std::array factors = {a.before(i).as(structure, trial.has(0)),
                                Solves ? b.after(i) : b.before(i)};
          if (side_of(trial) == Side::right) std::swap(factors[0], factors[1]);
          return reference::gemm_error<T>(Solves ? T(1) / alpha : alpha, factors[0], factors[1], 0,
                                          {}, Solves ? b.before(i) : b.after(i));
        }) <= 1);
}

weft::Batch<float> matrix(Shape shape, const std::vector<float>& values) {
  return context().batch<float>(1, shape, values);
}

TEST_SUITE("blas") {
  TEST_CASE("gemv") {
    for_each_trial(
        "dc", []<class T>(T, const auto& on, const Trial& trial) { check_gemv<T>(on, trial); });
  }
  TEST_CASE("symm and hemm") {
    for_each_trial(
        "c", []<class T>(T, const auto& on, const Trial& trial) { check_symm<T>(on, trial); });
  }
  TEST_CASE("syrk and herk") {
    for_each_trial(
        "sz", []<class T>(T, const auto& on, const Trial& trial) { check_syrk<T>(on, trial); });
  }
  TEST_CASE("trsm") {
    for_each_trial("c", []<class T>(T, const auto& on, const Trial& trial) {
      check_triangular<T, true>(on, trial);
    });
  }
  TEST_CASE("trmm") {
    for_each_trial("s", []<class T>(T, const auto& on, const Trial& trial) {
      check_triangular<T, false>(on, trial);
    });
  }

  TEST_CASE("a large triangle is halved, on either side and either way up") {
    for (Index options = 0; options < 8; ++options) {
      Trial trial =
          (options & 2) != 0 ? uniform_trial(1, 290, 19, 0) : uniform_trial(1, 19, 290, 0);
      trial.options = options;
      INFO(trial.name());
      check_triangular<std::complex<float>, true>(context(), trial);
      check_triangular<float, false>(context(), trial);
    }
  }

  TEST_CASE("a large triangular call that is refused has changed nothing") {
    const auto a = context().batch<float>(1, {300, 300});
    weft::scal(0, a.block(0, 0, {299, 299}));
    const auto b = matrix({300, 1}, std::vector<float>(300, 1));
    check_error(ErrorCode::unwritten_data, {"weft::trsm", "never been written"},
                [&] { weft::trsm(Side::left, Triangle::lower, Diagonal::unit, 2, a, b); });
    CHECK(b.to_host() == std::vector<float>(300, 1));
  }

  TEST_CASE("one triangle with 600,000 right-hand sides, and 65,536 triangles") {
    for_each_target([](const weft::Context& context) {
      for (Trial trial : {uniform_trial(1, 2, 600000, 0), uniform_trial(65536, 2, 1, 0)}) {
        trial.options = 2;
        trial.layouts = {};
        check_triangular<float, true>(context, trial);
      }
    });
  }

  TEST_CASE("a zero on the diagonal spoils only its own entry, and a tiny one is divided by") {
    for_each_target([](const weft::Context& context) {
      const auto a = context.batch<float>(
          3, {2, 2}, std::vector<float>{2, 2, NAN, 4, 0, 1, NAN, 1, 0x1p-126F, 0, NAN, 1});
      const auto b = context.batch<float>(3, {2, 1}, std::vector<float>{2, 10, 1, 1, 0x1p-125F, 3});
      weft::trsm(Side::left, Triangle::lower, Diagonal::stored, 1, a, b);
      CHECK(b.slice(0, 1).to_host() == std::vector<float>{1, 2});
      CHECK(std::isinf(b.to_host()[2]));
      CHECK(b.slice(2, 1).to_host() == std::vector<float>{2, 3});
    });
  }

  TEST_CASE("an alpha of 0 reads nothing") {
    const auto none = context().batch<float>(1, {2, 2});
    const auto b = matrix({2, 2}, poisoned<float>(4));
    weft::trmm(Side::right, Triangle::upper, Diagonal::stored, 0, none, b);
    CHECK(b.to_host() == std::vector<float>(4, 0));
    const auto c = matrix({2, 2}, {1, 2, 3, 4});
    weft::symm(Side::left, Triangle::upper, 0, none, none, 2, c);
    weft::syrk(Triangle::upper, 0, none, 3, c);
    CHECK(c.to_host() == std::vector<float>{6, 4, 18, 24});
  }

  TEST_CASE("syrk gives zeros to a triangle that had no values, once") {
    const auto a = matrix({2, 1}, {1, 2});
    const auto c = context().batch<float>(2, {2, 2});
    c.slice(1, 1).assign(std::vector<float>(4, 9));
    const auto step =
        context().record([&] { weft::syrk(Triangle::lower, 1, a.broadcast(2), 0, c); });
    step.run();
    CHECK(c.to_host() == std::vector<float>{1, 2, 0, 4, 1, 2, 9, 4});
    c.assign(std::vector<float>(8, 7));
    step.run();
    CHECK(c.to_host() == std::vector<float>{1, 2, 7, 4, 1, 2, 7, 4});
  }

  TEST_CASE("a loop over every size up to 256 compiles at most 24 kernels for a routine") {
    for_each_target([](const weft::Context& context) {
      const auto pool = context.batch<float>(6, {256, 256});
      weft::scal(0, pool);
      const auto part = [&](int operand, Index rows, Index cols) {
        return pool.slice(2 * operand, 2).block(0, 0, {rows, cols});
      };
      const std::vector<std::function<void(Index)>> routines = {
          [&](Index n) { weft::gemm(1, part(0, n, n), part(1, n, n), 0, part(2, n, n)); },
          [&](Index n) {
            weft::trsm(Side::left, Triangle::lower, Diagonal::unit, 1, part(0, n, n),
                       part(1, n, n));
          }};
      for (const auto& routine : routines) {
        const Index before = kernels_loaded(context);
        for (Index n = 1; n <= 256; ++n) routine(n);
        CHECK(kernels_loaded(context) - before <= 24);
      }
      CHECK(kernels_loaded(context) > 0);
    });
  }

  TEST_CASE("bad shapes are refused at the call, naming the entry") {
    const auto ragged = [](const std::vector<Shape>& shapes) {
      return context().batch<float>(shapes);
    };
    const auto squares = ragged({{2, 2}, {3, 3}});
    const auto others = ragged({{2, 2}, {3, 4}});
    const auto refused = [](std::initializer_list<std::string_view> parts, const auto& call) {
      check_error(ErrorCode::shape_mismatch, parts, call);
    };
    refused({"weft::gemv", "x is 2 x 2 in entry 0", "one column"},
            [&] { weft::gemv(1, squares, others, 0, ragged({{2, 2}, {3, 4}})); });
    refused({"in entry 1", "y must be 3 x 1", "it is 4 x 1"},
            [&] { weft::gemv(1, squares, ragged({{2, 1}, {3, 1}}), 0, ragged({{2, 1}, {4, 1}})); });
    refused({"weft::trsm", "a is 3 x 4 in entry 1", "square"},
            [&] { weft::trsm(Side::left, Triangle::lower, Diagonal::unit, 1, others, squares); });
    weft::trmm(Side::left, Triangle::lower, Diagonal::unit, 0, squares, others);
    refused({"weft::trmm", "b is 3 x 4 in entry 1", "as many columns"},
            [&] { weft::trmm(Side::right, Triangle::lower, Diagonal::unit, 0, squares, others); });
    refused({"weft::hemm", "b is 3 x 4 and a is 3 x 3 in entry 1"}, [&] {
      weft::hemm(Side::right, Triangle::lower, 1, squares, others, 0, ragged({{2, 2}, {3, 4}}));
    });
    refused({"weft::syrk", "in entry 1", "c must be 3 x 3"},
            [&] { weft::syrk(Triangle::lower, 1, squares, 0, others); });
    check_error(ErrorCode::invalid_argument, {"output b overlaps the input a"}, [&] {
      weft::trsm(Side::left, Triangle::lower, Diagonal::unit, 1, squares, squares);
    });
  }
}

}  // namespace
}  // namespace testing
