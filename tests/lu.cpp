#include "support/altered_device.hpp"
#include "support/dense_trials.hpp"

namespace testing {
namespace {

template <class T>
void check_lu(const weft::Context& context, const Trial& trial) {
  Operand<T> a(context, trial.shapes(0, 1), trial.packing, trial.layouts[0],
               Operand<T>::Fill::random);
  const weft::Lu<T> lu = weft::lu(a.view());
  a.read_back();
  const Codes pivots = lu.pivots().to_host();
  const std::vector<Index> starts = note_starts(trial.shapes(0, 1));
  REQUIRE(std::ssize(pivots) == starts.back());
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::lu_error(a.before(i), a.after(i), pivots.data() + starts[i]);
        }) <= 1);
  CHECK(lu.status().to_host() == Codes(trial.count()));
}

/// Factors `values` here and by LAPACK. The pivots and the status must be the same.
template <class T>
void check_like_lapack(const weft::Context& context, int n, std::vector<T> values) {
  const Index count = std::ssize(values) / std::max(n * n, 1);
  const weft::Lu<T> lu = weft::lu(context.batch<T>(count, {n, n}, values));
  Codes pivots(count * n);
  Codes info(count);
  for (Index entry = 0; entry < count; ++entry) {
    info[entry] = reference::getrf(n, n, &values[entry * n * n], n, &pivots[entry * n]);
  }
  CHECK(lu.status().to_host() == info);
  CHECK(lu.pivots().to_host() == pivots);
  const std::vector<T> factors = lu.factors().to_host();
  reference::Worst worst;
  for (std::size_t at = 0; at < values.size(); ++at) {
    worst.add(std::abs(factors[at] - values[at]), 1e4 * reference::epsilon<T>);
  }
  CHECK(worst.ratio() <= 1);
}

/// First columns of equal magnitudes, with one larger by its last bit in all but the last entry.
template <class T>
std::vector<T> close_calls(int n) {
  std::vector<T> values(static_cast<std::size_t>(n + 1) * n * n);
  for (int entry = 0; entry <= n; ++entry) {
    T* a = &values[entry * n * n];
    for (int i = 0; i < n; ++i) a[i] = i % 2 == 0 ? 1 : -1;
    if (entry < n) a[entry] = std::nextafter(a[entry], 2 * a[entry]);
    for (int i = 1; i < n; ++i) a[(i <= entry % n ? i - 1 : i) + i * n] = T(0.5);
  }
  return values;
}

TEST_SUITE("lu") {
  TEST_CASE_TEMPLATE("any shape, layout and size", T, ALL_SCALARS) {
    for_each_dense_trial<T>("dc", [](const weft::Context& context, const Trial& trial) {
      check_lu<T>(context, trial);
    });
  }

  TEST_CASE("an empty batch") {
    CHECK(weft::lu(context().batch<float>(0, {3, 3})).status().to_host().empty());
  }

  TEST_CASE("a device with little local memory and small work-groups") {
    const weft::Context small(altered_runtime(selectors(1), [](auto& info) {
      info.mapping = weft::backend::Mapping::group;
      info.local_bytes = Index{16} * 1024;
      info.max_group = 64;
    }));
    check_lu<std::complex<float>>(small, uniform_trial(5, 32, 32, 0));
  }

  TEST_CASE_TEMPLATE("pivots and status are LAPACK's", T, double, std::complex<double>) {
    for_each_dense_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (const int n : {13, 32, 45}) {
        std::vector<T> values = random_values<T>(Index{9} * n * n);
        std::fill_n(values.begin() + n * n + 4 * n, n, T{});  // Entry 1 has a zero column.
        std::fill_n(values.begin() + 5 * n * n, n * n, T{});
        check_like_lapack(context, n, values);
      }
    });
  }

  TEST_CASE_TEMPLATE("ties go to the first row, and the last bit decides", T, float, double) {
    for_each_dense_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (const int n : {3, 16, 32, 70}) {
        check_like_lapack(context, n, close_calls<T>(n));
      }
    });
  }

  TEST_CASE_TEMPLATE("tiny and huge pivots give finite factors", T, float, std::complex<float>) {
    for_each_dense_target([](const weft::Context& context) {
      const std::vector<T> values = {1e-40F, 5e-41F, 0, 1, 3e37F, 1.5e37F, 0, 1};
      const auto a = context.batch<T>(2, {2, 2}, values);
      const Codes status = weft::lu(a).status().to_host();
      const std::vector<T> factors = a.to_host();
      CHECK(std::abs(factors[5] - T(0.5)) < 1e-6);
      // A device that flushes subnormals sees a zero.
      CHECK((status[0] == 1 || std::abs(factors[1] - T(0.5)) < 1e-4));
      CHECK(factors[3] == T(1));
    });
  }

  TEST_CASE("a NaN stays in its entry") {
    for_each_dense_target([](const weft::Context& context) {
      std::vector<float> values = random_values<float>(Index{9} * 40);
      const auto clean = context.batch<float>(40, {3, 3}, values);
      std::fill_n(values.begin() + Index{9} * 17, 5, NAN);
      const auto a = context.batch<float>(40, {3, 3}, values);
      weft::lu(clean);
      const Codes pivots = weft::lu(a).pivots().to_host();
      CHECK(std::ranges::all_of(pivots, [](int pivot) { return pivot >= 1 && pivot <= 3; }));
      CHECK(a.slice(0, 17).to_host() == clean.slice(0, 17).to_host());
      CHECK(a.slice(18, 22).to_host() == clean.slice(18, 22).to_host());
    });
  }

  TEST_CASE("a blocked matrix has the status of its first zero pivot") {
    std::vector<float> values = random_values<float>(Index{270} * 270);
    for (const Index col : {150, 260}) std::fill_n(values.begin() + col * 270, 270, 0);
    CHECK(weft::lu(context().batch<float>(1, {270, 270}, values)).status().to_host() == Codes{151});
  }

  TEST_CASE("a matrix past the limit is refused") {
    const auto a = context().batch<float>(1, {weft::max_dense_side + 1, 1});
    check_error(ErrorCode::unsupported, {"weft::lu", "67108865 x 1", "limit is 67108864"},
                [&] { weft::lu(a); });
  }
}

}  // namespace
}  // namespace testing
