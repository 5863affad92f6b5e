// Real sparse matrices from the folder in WEFT_TEST_MATRICES, and the example that solves one.
#include <fmt/format.h>

#include <fstream>

#include "base/text.hpp"
#include "solve_mtx/matrix_market.hpp"
#include "support/process.hpp"
#include "support/sparse_trials.hpp"

namespace testing {
namespace {

std::string matrices_folder() { return weft::detail::environment("WEFT_TEST_MATRICES"); }

/// Whether LAPACK's singular values say so.
bool lacks_rank(const Csr& csr, const std::vector<std::complex<double>>& values) {
  const auto [rows, cols] = csr.shape;
  if (rows * cols == 0) return false;
  auto dense = for_lapack<std::complex<double>>(csr, {values.data(), csr.size(), 1});
  std::vector<double> sizes(std::min(rows, cols));
  // With this little work it takes the unblocked path, whose rows are all in `dense`.
  const Index work_size = 2 * std::ssize(sizes) + std::max(rows, cols);
  std::vector<std::complex<double>> work(work_size);
  std::vector<double> real_work(5 * sizes.size());
  REQUIRE(LAPACKE_zgesvd_work(LAPACK_COL_MAJOR, 'N', 'N', rows, cols, dense.data(), rows,
                              sizes.data(), nullptr, 1, nullptr, 1, work.data(), work_size,
                              real_work.data()) == 0);
  return sizes.back() <= 1e-14 * sizes.front();
}

template <class T>
void check_perturbed(const weft::Context& context, const Csr& csr,
                     const std::vector<std::complex<double>>& given, bool is_deficient) {
  using Fill = Operand<T>::Fill;
  if (!can_run<T>(context)) return;
  constexpr Index count = 19;
  const Shape shape(csr.size(), 1);
  const Operand<T> values(
      context, std::vector(count, shape), Packing::uniform, {}, Fill::random,
      [&](Shape, Index at, Index, T& value) { value = reference::perturbed(given[at], value); });
  const Operand<T> b(context, count, {csr.shape.rows, 2}, {}, Fill::random);
  Operand<T> x(context, count, {csr.shape.cols, 2}, {}, Fill::poison);
  const weft::SparseQr<T> qr(context, csr.pattern());
  const std::vector<std::int32_t> codes = qr.solve(values.view(), b.view(), x.view()).to_host();
  x.read_back();
  if (is_deficient) {
    CHECK(std::ranges::count(codes, 0) == 0);
    return;
  }
  // A perturbed matrix may by chance be singular to single precision.
  CHECK(std::ranges::count(codes, 0) >= count - (sizeof(reference::RealOf<T>) == 4 ? 4 : 0));
  AgainstLapack<T> errors(csr);
  for (Index i = 0; i < count; i += full() ? 1 : 9)
    errors.add(values.before(i), b.before(i), x.after(i));
  errors.check(0);
}

Outcome solve_files(const std::string& a, const std::string& b) {
  return run(fmt::format(
      R"(printf '%b' '%%MatrixMarket matrix {}' > a.mtx; printf '%b' '%%MatrixMarket matrix {}' > b.mtx
         WEFT_DEVICES={} "$BUILD/examples/solve_mtx" a.mtx b.mtx)",
      a, b, selectors(1)));
}

TEST_SUITE("matrices") {
  TEST_CASE("each real matrix is solved as well as by LAPACK, or flagged") {
    if (matrices_folder().empty()) {
      MESSAGE("Skipped: WEFT_TEST_MATRICES names no folder.");
      return;
    }
    int files = 0;
    for (const auto& file : std::filesystem::directory_iterator(matrices_folder())) {
      if (file.path().extension() != ".mtx") continue;
      INFO(file.path().filename().string());
      ++files;
      const matrix_market::Matrix matrix = matrix_market::read(file.path());
      const Csr csr = reference::csr_of(matrix);
      const bool is_deficient = lacks_rank(csr, matrix.values);
      for_each_dense_target([&](const weft::Context& context) {
        check_perturbed<std::complex<float>>(context, csr, matrix.values, is_deficient);
        check_perturbed<std::complex<double>>(context, csr, matrix.values, is_deficient);
        if (matrix.is_complex) return;
        check_perturbed<float>(context, csr, matrix.values, is_deficient);
        check_perturbed<double>(context, csr, matrix.values, is_deficient);
      });
    }
    CHECK(files > 0);
  }

  TEST_CASE("solve_mtx reads every kind of file") {
    const auto check_solves = [](const char* a, const char* b, const std::string& x) {
      const Outcome outcome = solve_files(a, b);
      INFO(outcome.output);
      REQUIRE(outcome.status == 0);
      const TemporaryFolder folder;
      std::ofstream(folder.path() / "x") << outcome.output;
      std::ofstream(folder.path() / "wanted") << "%%MatrixMarket matrix array " << x;
      const matrix_market::Matrix got = matrix_market::read(folder.path() / "x");
      const matrix_market::Matrix wanted = matrix_market::read(folder.path() / "wanted");
      CHECK(got.shape == wanted.shape);
      CHECK(got.is_complex == wanted.is_complex);
      CHECK(std::ranges::equal(got.dense(), wanted.dense(),
                               [](auto one, auto other) { return std::abs(one - other) < 1e-14; }));
    };
    const char* b = "array real general\n2 1\n4\n5\n";
    check_solves("coordinate real symmetric\n2 2 3\n1 1 2\n2 1 1\n2 2 2\n", b,
                 "real general\n2 1\n1\n2\n");
    check_solves("Coordinate INTEGER skew-symmetric\r\n% note\r\n\r\n 2 2 1\r\n2\t1 1", b,
                 "real general\n2 1\n5\n-4\n");
    check_solves("coordinate pattern general\n2 1 2\n0 0\n1 0\n", b, "real general\n1 1\n4.5\n");
    check_solves("coordinate complex hermitian\n2 2 1\n2 1 0 1\n", b,
                 "complex general\n2 1\n0 -5\n0 4\n");
    check_solves("array real general\n1 2\n1\n1\n", "coordinate real general\n1 2 1\n1 2 4\n",
                 "real general\n2 2\n0\n0\n2\n2\n");
  }

  TEST_CASE("solve_mtx refuses a broken file, or a rank deficient matrix") {
    const auto check_refuses = [](const std::string& a, const char* message) {
      const Outcome outcome = solve_files(a, "array real general\n2 1\n4\n5\n");
      INFO(outcome.output);
      CHECK(outcome.status != 0);
      CHECK(outcome.has(message));
      CHECK(!outcome.has("%%MatrixMarket matrix array"));
    };
    for (const auto& [entries, message] :
         {std::pair{"1 1 1", "a.mtx: line 3: the file ends after 1 of 2"},
          {"1 1 1\n2 2 1\n2 1 1", "line 5: only 2 entries"},
          {"1 1 1\n3 2 1", "line 4: 3 is not an integer from 0 to 2"},
          {"0 0 1\n2 2 1", "out of range"},
          {"1 1 1\n2 2 2,5", "2,5 is not a finite number"},
          {"1 1 1\n2 2 nan", "nan is not"},
          {"1 1\n2 2", "it needs 3 numbers"}})
      check_refuses(std::string("coordinate real general\n2 2 2\n") + entries, message);
    check_refuses("coordinate real general\n2 2 2\n1 1 1e-308\n2 2 1\n", "overflows");
    check_refuses("sparse\n2 2 1\n1 1 1\n", "it needs a banner");
    check_refuses("coordinate real general\n2 2000000000 1\n1 1 1\n", "to 16777216");
    check_refuses("coordinate real general\n3 3 1\n1 1 1\n", "A has 3 rows, but B has 2");
    check_refuses("coordinate real general\n2 2 2\n1 1 1\n2 1 1\n", "rank deficient: column 2");
  }
}

}  // namespace
}  // namespace testing
