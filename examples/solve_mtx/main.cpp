// Solves A X = B for two Matrix Market files, in double precision, and prints X as one.
#include <fmt/format.h>

#include <algorithm>
#include <complex>
#include <iostream>
#include <weft/weft.hpp>

#include "matrix_market.hpp"

namespace {

template <class T>
weft::Batch<T> upload(const weft::Context& context, weft::Shape shape,
                      const std::vector<std::complex<double>>& values) {
  std::vector<T> own;
  for (const std::complex<double> value : values) {
    if constexpr (weft::Complex<T>) {
      own.push_back(value);
    } else {
      own.push_back(value.real());
    }
  }
  return context.batch<T>(1, shape, own);
}

template <class T>
void solve_and_print(const matrix_market::Matrix& a, const matrix_market::Matrix& b) {
  const weft::Context context;
  const weft::SparsePattern pattern(a.shape, a.starts, a.columns);
  const weft::SparseQr<T> qr(context, pattern);
  const auto x = context.batch<T>(1, {a.shape.cols, b.shape.cols});
  const int code = qr.solve(upload<T>(context, {pattern.size(), 1}, a.values),
                            upload<T>(context, b.shape, b.dense()), x)
                       .to_host()
                       .front();
  if (code != 0) {
    throw std::runtime_error(fmt::format("A is rank deficient: {} {} depends on others",
                                         a.shape.rows < a.shape.cols ? "row" : "column",
                                         std::abs(code)));
  }
  const std::vector<T> values = x.to_host();
  if (!std::ranges::all_of(values, [](T value) { return std::isfinite(std::abs(value)); }))
    throw std::runtime_error("the solution overflows");
  fmt::print("%%MatrixMarket matrix array {} general\n{} {}\n",
             weft::Complex<T> ? "complex" : "real", a.shape.cols, b.shape.cols);
  for (const T value : values) {
    fmt::print(fmt::runtime(weft::Complex<T> ? "{} {}\n" : "{}\n"), std::real(value),
               std::imag(value));
  }
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "the output");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("Usage: solve_mtx A.mtx B.mtx > X.mtx\n", stderr);
    return 2;
  }
  const matrix_market::Matrix a = matrix_market::read(argv[1]);
  const matrix_market::Matrix b = matrix_market::read(argv[2]);
  if (a.shape.rows != b.shape.rows)
    throw std::runtime_error(
        fmt::format("A has {} rows, but B has {}", a.shape.rows, b.shape.rows));
  a.is_complex || b.is_complex ? solve_and_print<std::complex<double>>(a, b)
                               : solve_and_print<double>(a, b);
} catch (const std::exception& error) {
  std::cerr << "solve_mtx: " << error.what() << '\n';
  return 1;
}
