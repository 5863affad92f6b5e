#include "support/altered_device.hpp"
#include "support/dense_trials.hpp"

namespace testing {
namespace {

using weft::Side;

/// Option 0 has Q on the right, and option 1 forms it instead.
template <class T>
void check_qr(const weft::Context& context, Trial trial) {
  using Fill = Operand<T>::Fill;
  Operand<T> a(context, trial.shapes(0, 1), trial.packing, trial.layouts[0], Fill::random);
  const weft::Qr<T> qr = weft::qr(a.view());
  a.read_back();
  const std::vector<T> taus = qr.taus().to_host();
  const std::vector<Index> starts = note_starts(trial.shapes(0, 1));
  REQUIRE(std::ssize(taus) == starts.back());
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::qr_error(a.before(i), a.after(i), taus.data() + starts[i]);
        }) <= 1);

  const bool forms = trial.has(1);
  const bool on_right = trial.has(0) && !forms;
  if (forms) {
    for (auto& size : trial.sizes) size[2] = std::min(size[0], size[2]);
  }
  const auto identity = [](Shape, Index row, Index col, T& element) {
    element = row == col ? 1 : 0;
  };
  const std::vector<Shape> shapes = on_right ? trial.shapes(2, 0) : trial.shapes(0, 2);
  Operand<T> c(context, shapes, trial.packing, trial.layouts[1],
               forms ? Fill::poison : Fill::random);
  const Operand<T> ones(context, shapes, trial.packing, {}, Fill::poison, identity);
  const Turn turn = turned_by(trial);
  forms ? weft::form_q(turn.of(qr), c.view())
        : weft::apply_q(on_right ? Side::right : Side::left, turn.of(qr), c.view());
  c.read_back();
  // On the right it is the transposed product, and a conjugate Q acts on the conjugate C.
  const bool transposes = turn.transposed != on_right;
  const Turn back{on_right, turn.conjugated != transposes};
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::apply_q_error(a.after(i), taus.data() + starts[i], transposes,
                                          back.of((forms ? ones : c).before(i)),
                                          back.of(c.after(i)));
        }) <= 1);
}

/// How far X is from LAPACK's, which for a wide A is the least.
template <class T>
double distance_from_lapack(reference::Matrix<T> a, reference::Matrix<T> b,
                            reference::Matrix<T> x) {
  using Wide = std::complex<double>;
  const auto packed = [](reference::Matrix<T> matrix, Index leading) {
    std::vector<Wide> values(leading * (matrix.cols + 1));
    for (Index at = 0; at < matrix.rows * matrix.cols; ++at)
      values[at % matrix.rows + at / matrix.rows * leading] =
          Wide(matrix(at % matrix.rows, at / matrix.rows));
    return values;
  };
  const int leading = static_cast<int>(std::max<Index>({a.rows, a.cols, 1}));
  std::vector<Wide> wanted = packed(b, leading);
  reference::gels(static_cast<int>(a.rows), static_cast<int>(a.cols), static_cast<int>(b.cols),
                  packed(a, leading).data(), leading, wanted.data(), leading);
  const std::vector<Wide> found = packed(x, leading);
  double distance = 0;
  double size = 0;
  for (std::size_t at = 0; at < found.size(); ++at) {
    distance += std::norm(found[at] - wanted[at]);
    size += std::norm(wanted[at]);
  }
  reference::Worst worst;
  worst.add(std::sqrt(distance), 30 * std::sqrt(reference::epsilon<T> * size));
  return worst.ratio();
}

/// With option 0 it solves from factors: of A's adjoint, if the first entry is wide.
template <class T>
void check_lstsq(const weft::Context& context, Trial trial) {
  using Fill = Operand<T>::Fill;
  const bool is_wide = trial.sizes[0][0] < trial.sizes[0][1];
  for (auto& size : trial.sizes) {
    if (trial.has(0) && (size[0] < size[1]) != is_wide) std::swap(size[0], size[1]);
  }
  const Operand<T> a(context, trial.shapes(0, 1), trial.packing, trial.layouts[0], Fill::random);
  const Operand<T> b(context, trial.shapes(0, 2), trial.packing, trial.layouts[1], Fill::random);
  Operand<T> x(context, trial.shapes(1, 2), trial.packing, trial.layouts[2], Fill::poison);
  const Turn turn{is_wide, trial.has(3)};
  const Codes codes =
      (trial.has(0) ? weft::solve(turn.of(weft::qr(turn.of(a.view()))), b.view(), x.view())
                    : weft::lstsq(a.view(), b.view(), x.view()))
          .to_host();
  x.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          const bool has_many = trial.sizes[i][0] < trial.sizes[i][1];
          return std::max(
              reference::lstsq_error(a.before(i), b.before(i), x.after(i)),
              has_many ? distance_from_lapack(a.before(i), b.before(i), x.after(i)) : 0);
        }) <= 1);
  CHECK(std::ranges::count(codes, 0) >= trial.count() - 1 - trial.count() / 1000);
  CHECK((trial.has(0) || a.is_unchanged()));
}

TEST_SUITE("qr") {
  TEST_CASE_TEMPLATE("factors, and Q applied and formed, with any shape, layout and size", T,
                     ALL_SCALARS) {
    for_each_dense_trial<T>("dc", [](const weft::Context& context, const Trial& trial) {
      check_qr<T>(context, trial);
    });
  }

  TEST_CASE_TEMPLATE("least squares and least solutions", T, ALL_SCALARS) {
    for_each_dense_trial<T>("c", [](const weft::Context& context, const Trial& trial) {
      check_lstsq<T>(context, trial);
    });
  }

  TEST_CASE("a matrix too tall for the chip") {
    for_each_dense_target([](const weft::Context& context) {
      check_lstsq<float>(context, uniform_trial(2, 20000, 45, 3));
    });
  }

  TEST_CASE("a tall, thin entry of a ragged batch takes little scratch memory") {
    const weft::Context small(
        altered_runtime(selectors(1), [](auto& info) { info.max_allocation = Index{8} << 20; }));
    Trial trial{{{30000, 2, 1, 1}, {4, 2, 1, 1}}, Packing::ragged};
    trial.options = 0;
    check_lstsq<float>(small, trial);
  }

  TEST_CASE("the factors are LAPACK's") {
    if (!can_run<double>(context())) return;
    for (const auto& [m, n] : {std::pair{7, 5}, {5, 7}, {50, 41}}) {
      std::vector<double> values = random_values<double>(Index{m} * n);
      const weft::Qr<double> qr = weft::qr(context().batch<double>(1, {m, n}, values));
      std::vector<double> taus(std::min(m, n));
      reference::geqrf(m, n, values.data(), m, taus.data());
      const auto are_close = [](double a, double b) { return std::abs(a - b) < 1e-11; };
      CHECK(std::ranges::equal(qr.factors().to_host(), values, are_close));
      CHECK(std::ranges::equal(qr.taus().to_host(), taus, are_close));
    }
  }

  TEST_CASE_TEMPLATE("norms whose squares are out of range", T, float, std::complex<float>) {
    for_each_dense_target([](const weft::Context& context) {
      for (const Index rows : {2, 40}) {
        for (const float unit : {1e20F, 1e-30F}) {
          std::vector<T> values(rows);
          values.front() = 3 * unit;
          values.back() = 4 * unit;
          const T r = weft::qr(context.batch<T>(1, {rows, 1}, values)).factors().to_host()[0];
          CHECK(std::abs(r) / unit == doctest::Approx(5));
        }
      }
    });
  }

  TEST_CASE("rank deficiency is flagged, however the columns are scaled") {
    for_each_dense_target([](const weft::Context& context) {
      for (const Index rows : {3, 40}) {
        const std::vector<std::vector<float>> tops = {{1, 2, 3, 4, 5, 6, 7, 8, 9},
                                                      {1, 4, 7, 2e9, 5e9, 8e9, 3, 6, 9},
                                                      {1e-20, 0, 0, 1, 1, 0, 0, 1e20, 1e20},
                                                      {1, 2, 3, 0, 0, 0, 7, 8, 0}};
        std::vector<float> values(rows * 3 * 4);
        for (Index at = 0; at < 36; ++at) values[at / 3 * rows + at % 3] = tops[at / 9][at % 9];
        const auto b = context.batch<float>(4, {rows, 1}, std::vector<float>(4 * rows, 1));
        const auto x = context.batch<float>(4, {3, 1});
        const weft::Status status = weft::lstsq(context.batch<float>(4, {rows, 3}, values), b, x);
        check_error(ErrorCode::singular, {"weft::lstsq", "entry 0 is rank deficient"},
                    [&] { x.to_host(); });
        const Codes codes = status.to_host();
        CHECK(Codes{std::abs(codes[0]), std::abs(codes[1]), codes[2], codes[3]} ==
              Codes{3, 3, 0, 2});
        CHECK(std::isnan(x.to_host()[9]));
      }
    });
  }

  TEST_CASE("bad operands are refused at the call, by name") {
    const auto make = [](Shape shape) {
      return context().batch<float>(1, shape, random_values<float>(shape.rows * shape.cols));
    };
    check_error(ErrorCode::shape_mismatch, {"weft::lstsq", "x must be 3 x 1, but it is 5 x 1"},
                [&] { weft::lstsq(make({5, 3}), make({5, 1}), make({5, 1})); });
    const weft::Qr<float> wide = weft::qr(make({3, 5}));
    check_error(ErrorCode::shape_mismatch, {"3 x 5", "use lstsq"},
                [&] { weft::solve(wide, make({3, 1}), make({5, 1})); });
    check_error(ErrorCode::shape_mismatch,
                {"weft::apply_q", "Q is 3 x 3 and c is 3 x 2", "columns"},
                [&] { weft::apply_q(Side::right, wide, make({3, 2})); });
    check_error(ErrorCode::shape_mismatch, {"weft::form_q", "no more columns"},
                [&] { weft::form_q(wide, make({3, 4})); });
    check_error(ErrorCode::invalid_argument, {"q overlaps the input qr"},
                [&] { weft::form_q(wide, wide.factors().block(0, 0, {3, 3})); });
  }
}

}  // namespace
}  // namespace testing
