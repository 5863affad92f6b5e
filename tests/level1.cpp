#include "support/trials.hpp"

namespace testing {
namespace {

using reference::RealOf;

template <class T>
Operand<T> operand(const weft::Context& context, const Trial& trial, int number,
                   bool is_read = true) {
  using Fill = Operand<T>::Fill;
  return {context, trial.shapes(0, 1), trial.packing, trial.layouts[number],
          is_read ? Fill::random : Fill::poison};
}

template <class T>
void check_combinations(const weft::Context& context, const Trial& trial) {
  const T alpha = reference::make_scalar<T>(0.7, -0.4);
  auto x = operand<T>(context, trial, 0);
  auto sum = operand<T>(context, trial, 1);
  auto copy = operand<T>(context, trial, 1, false);
  weft::axpy(alpha, x.view(), sum.view());
  weft::copy(x.view(), copy.view());
  weft::scal(alpha, x.view());
  for (Operand<T>* output : {&x, &sum, &copy}) output->read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::axpby_error<T>(alpha, x.before(i), 1, sum.before(i), sum.after(i));
        }) <= 1);
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::axpby_error<T>(1, x.before(i), 0, {}, copy.after(i));
        }) == 0);
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::axpby_error<T>(alpha, x.before(i), 0, {}, x.after(i));
        }) <= 1);
}

template <class T>
void check_reductions(const weft::Context& context, const Trial& trial) {
  const auto x = operand<T>(context, trial, 0);
  const auto y = operand<T>(context, trial, 1);
  Operand<T> dots(context, trial.shapes(3, 3), trial.packing, trial.layouts[2],
                  Operand<T>::Fill::poison);
  weft::dot(x.view(), y.view(), dots.view());
  const std::vector<RealOf<T>> norms = weft::nrm2(x.view()).to_host();
  dots.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::dot_error(x.before(i), y.before(i), dots.after(i)(0, 0));
        }) <= 1);
  CHECK(worst_of(trial.count(),
                 [&](Index i) { return reference::norm_error(x.before(i), norms[i]); }) <= 1);
}

Trial with_no_gaps(Trial trial) {
  trial.layouts = {Layout{.conjugated = true}, {}, {}};
  return trial;
}

template <class T>
T norm_of(const weft::Context& context, const std::vector<T>& values) {
  return weft::nrm2(context.batch<T>(1, {values.size(), 1}, values)).to_host().front();
}

TEST_SUITE("level1") {
  TEST_CASE("axpy, scal and copy, through any views") {
    for_each_trial("sz", []<class T>(T, const auto& on, const Trial& trial) {
      check_combinations<T>(on, trial);
    });
  }
  TEST_CASE("dot and nrm2, through any views") {
    for_each_trial("dc", []<class T>(T, const auto& on, const Trial& trial) {
      check_reductions<T>(on, trial);
    });
  }

  TEST_CASE_TEMPLATE("arrays with no gaps, short and long", T, ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (const Trial& trial : {uniform_trial(301, 3, 1, 0), uniform_trial(2, 211, 199, 0),
                                 uniform_trial(3, 0, 1, 0), ragged_trial(Packing::ragged)}) {
        INFO(trial.name());
        check_combinations<T>(context, with_no_gaps(trial));
        check_reductions<T>(context, with_no_gaps(trial));
      }
    });
  }

  TEST_CASE("rows, and ragged entries of many blocks") {
    for_each_target([](const weft::Context& context) {
      Trial row = uniform_trial(2, 1, 20000, 0);
      row.layouts = {Layout{1}, {}, {}};
      check_reductions<float>(context, row);
      check_combinations<float>(context, row);
      check_reductions<float>(
          context,
          with_no_gaps({{{40000, 1, 0, 1}, {0, 99, 0, 1}, {3, 1100, 0, 1}}, Packing::ragged}));
    });
  }

  TEST_CASE("a norm is right wherever it is in range") {
    for_each_target([](const weft::Context& context) {
      const auto is_close = [](double value, double expected) {
        return std::abs(value / expected - 1) < 4e-7;
      };
      CHECK(is_close(norm_of<float>(context, {3e20F, 4e20F}), 5e20));
      CHECK(is_close(norm_of<float>(context, {3e-30F, 4e-30F}), 5e-30));
      CHECK(is_close(norm_of<float>(context, {9e-20F, 12e-20F}), 15e-20));
      CHECK(is_close(norm_of<float>(context, {3.6e15F, 4.8e15F}), 6e15));
      CHECK(is_close(norm_of<float>(context, std::vector(40000, 0x1p120F)), 200 * 0x1p120));
      CHECK(std::isinf(norm_of<float>(context, {1, INFINITY})));
      CHECK(std::isnan(norm_of<float>(context, {1e-30F, NAN})));
      if (!can_run<double>(context)) return;
      CHECK(is_close(norm_of<double>(context, {3e300, 4e300}), 5e300));
      CHECK(is_close(norm_of<double>(context, {3e-300, 4e-300}), 5e-300));
    });
  }

  TEST_CASE("a copy keeps infinities and the sign of zero; scal by 0 reads nothing") {
    using Complex = std::complex<float>;
    const std::vector<Complex> values = {{INFINITY, 1}, {-0.F, 0}, {2, -INFINITY}, {0, -0.F}};
    const auto x = context().batch<Complex>(1, {2, 2}, values);
    const auto y = context().batch<Complex>(1, {2, 2});
    weft::scal(0, y);
    CHECK(y.to_host() == std::vector<Complex>(4));
    weft::copy(x, y);
    CHECK(identical(y.to_host(), values));
    weft::copy(x.transposed(), y);
    CHECK(identical(y.to_host(), {values[0], values[2], values[1], values[3]}));
  }

  TEST_CASE("scal by 0 writes zeros into a block") {
    for_each_target([](const weft::Context& context) {
      const auto x =
          context.batch<float>(2, {2, 2}, std::vector<float>{NAN, 1, NAN, 2, 3, 4, 5, 6});
      weft::scal(0, x.block(0, 0, {1, 2}));
      CHECK(x.to_host() == std::vector<float>{0, 1, 0, 2, 0, 4, 0, 6});
    });
  }

  TEST_CASE("an input may be the output itself, and nothing else that overlaps it") {
    const auto x = context().batch<float>(1, {2, 2}, std::vector<float>{1, 2, 3, 4});
    weft::axpy(2, x, x);
    CHECK(weft::dot(x, x).to_host() == std::vector<float>{270});
    check_error(ErrorCode::invalid_argument, {"weft::copy", "output y overlaps the input x"},
                [&] { weft::copy(x.transposed(), x); });
    check_error(ErrorCode::invalid_argument, {"output result overlaps the input x"},
                [&] { weft::nrm2(x, x.block(0, 0, {1, 1})); });
    check_error(ErrorCode::shape_mismatch, {"result is 2 x 2, not 1 x 1"},
                [&] { weft::nrm2(x, context().batch<float>(1, {2, 2})); });
    const std::vector<Shape> shapes = {{2, 2}, {2, 1}};
    check_error(ErrorCode::shape_mismatch, {"weft::axpy", "y is 2 x 1 in entry 1"},
                [&] { weft::axpy(1, x.broadcast(2), context().batch<float>(shapes)); });
  }

  TEST_CASE("results stay on the device, and a recording of several passes replays") {
    const auto x = context().batch<float>(2, {40000, 1}, std::vector<float>(80000, 1));
    const auto norms = context().batch<float>(2, {1, 1});
    const Index downloaded = context().counters().bytes_to_host;
    const auto step = context().record([&] {
      weft::scal(2, x);
      weft::dot(x, x, norms);
    });
    step.run(2);
    context().wait();
    CHECK(context().counters().bytes_to_host == downloaded);
    CHECK(norms.to_host() == std::vector<float>(2, 640000));
  }
}

}  // namespace
}  // namespace testing
