// BLAS's routines on weft, to be preloaded into Netlib's testers.
#include <complex>
#include <optional>

#include "shim.hpp"

using namespace netlib;

namespace {

template <class T>
void gemm(std::string_view routine, Letter op_a, Letter op_b, int m, int n, int k, T alpha,
          const T* a, int lda, const T* b, int ldb, T beta, T* c, int ldc) {
  if (!accepts(routine, {{1, is_none_of(op_a, "NTC")},
                         {2, is_none_of(op_b, "NTC")},
                         {3, m < 0},
                         {4, n < 0},
                         {5, k < 0},
                         {8, is_short(lda, upper(op_a) == 'N' ? m : k)},
                         {10, is_short(ldb, upper(op_b) == 'N' ? k : n)},
                         {13, is_short(ldc, m)}}))
    return;
  const Array out(c, ldc, n);
  weft::gemm(spoiled(alpha), operand(a, upper(op_a), m, k, lda), operand(b, upper(op_b), k, n, ldb),
             beta, out.top(m));
  out.read_back();
}

/// A vector as the first row of a matrix. A negative step is served by reversing the array.
template <class T>
class Vector {
 public:
  Vector(const T* values, int size, int step)
      : values_(const_cast<T*>(values), size == 0 ? 0 : (size - 1) * std::abs(step) + 1),
        padded_(values_.begin(), values_.end()),
        is_reversed_(step < 0) {
    if (is_reversed_) std::ranges::reverse(padded_);
    padded_.resize(static_cast<std::size_t>(size) * std::abs(step));
    array_.emplace(padded_.data(), std::abs(step), size);
  }

  weft::Batch<T> column() const { return array_->top(1).transposed(); }
  void read_back() {
    array_->read_back();
    std::copy_n(padded_.begin(), values_.size(), values_.begin());
    if (is_reversed_) std::ranges::reverse(values_);
  }

 private:
  std::span<T> values_;
  std::vector<T> padded_;
  bool is_reversed_;
  std::optional<Array<T>> array_;
};

template <class T>
void gemv(std::string_view routine, Letter op, int m, int n, T alpha, const T* a, int lda,
          const T* x, int incx, T beta, T* y, int incy) {
  if (!accepts(routine, {{1, is_none_of(op, "NTC")},
                         {2, m < 0},
                         {3, n < 0},
                         {6, is_short(lda, m)},
                         {8, incx == 0},
                         {11, incy == 0}}))
    return;
  if (upper(op) != 'N') std::swap(m, n);
  Vector out(y, m, incy);
  // Unlike its gemm, BLAS's gemv leaves y unscaled if x is empty.
  weft::gemv(spoiled(alpha), operand(a, upper(op), m, n, lda), Vector(x, n, incx).column(),
             n == 0 ? T(1) : beta, out.column());
  out.read_back();
}

template <class T>
void symm(std::string_view routine, Letter side, Letter triangle, int m, int n, T alpha, const T* a,
          int lda, const T* b, int ldb, T beta, T* c, int ldc) {
  const int order = upper(side) == 'L' ? m : n;
  if (!accepts(routine, {{1, is_none_of(side, "LR")},
                         {2, is_none_of(triangle, "UL")},
                         {3, m < 0},
                         {4, n < 0},
                         {7, is_short(lda, order)},
                         {9, is_short(ldb, m)},
                         {12, is_short(ldc, m)}}))
    return;
  const Array out(c, ldc, n);
  (routine[1] == 'H' ? weft::hemm<T> : weft::symm<T>)(side_of(side), triangle_of(triangle),
                                                      spoiled(alpha),
                                                      operand(a, 'N', order, order, lda),
                                                      operand(b, 'N', m, n, ldb), beta, out.top(m),
                                                      {}, weft::SourceLocation::current());
  out.read_back();
}

/// herk, if its `Factor` is not T.
template <class T, class Factor>
void syrk(std::string_view routine, Letter triangle, Letter op, int n, int k, Factor alpha,
          const T* a, int lda, Factor beta, T* c, int ldc) {
  constexpr bool hermitian = !std::is_same_v<T, Factor>;
  const char* complex_operations = hermitian ? "NC" : "NT";
  if (!accepts(routine, {{1, is_none_of(triangle, "UL")},
                         {2, is_none_of(op, weft::Real<T> ? "NTC" : complex_operations)},
                         {3, n < 0},
                         {4, k < 0},
                         {7, is_short(lda, upper(op) == 'N' ? n : k)},
                         {10, is_short(ldc, n)}}))
    return;
  const Array out(c, ldc, n);
  const weft::Batch<T> factor = operand(a, upper(op), n, k, lda);
  if constexpr (hermitian) {
    weft::herk(triangle_of(triangle), spoiled(alpha), factor, beta, out.top(n));
  } else {
    weft::syrk(triangle_of(triangle), spoiled(alpha), factor, beta, out.top(n));
  }
  out.read_back();
}

template <class T>
void triangular(std::string_view routine, Letter side, Letter triangle, Letter op, Letter diagonal,
                int m, int n, T alpha, const T* a, int lda, T* b, int ldb) {
  const int order = upper(side) == 'L' ? m : n;
  if (!accepts(routine, {{1, is_none_of(side, "LR")},
                         {2, is_none_of(triangle, "UL")},
                         {3, is_none_of(op, "NTC")},
                         {4, is_none_of(diagonal, "UN")},
                         {5, m < 0},
                         {6, n < 0},
                         {9, is_short(lda, order)},
                         {11, is_short(ldb, m)}}))
    return;
  const Array out(b, ldb, n);
  const bool shows_upper = (upper(triangle) == 'U') == (upper(op) == 'N');
  (routine[3] == 'S'
       ? weft::trsm<T>
       : weft::trmm<T>)(side_of(side), triangle_of(shows_upper ? "U" : "L"),
                        upper(diagonal) == 'U' ? weft::Diagonal::unit : weft::Diagonal::stored,
                        spoiled(alpha), operand(a, upper(op), order, order, lda), out.top(m), {},
                        weft::SourceLocation::current());
  out.read_back();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T and Factor are types.
#define SYMM(symbol, routine, T)                                                                 \
  extern "C" void symbol(Letter side, Letter triangle, Int m, Int n, const T* alpha, const T* a, \
                         Int lda, const T* b, Int ldb, const T* beta, T* c, Int ldc) {           \
    symm(routine, side, triangle, *m, *n, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);             \
  }
#define SYRK(symbol, routine, T, Factor)                                                \
  extern "C" void symbol(Letter triangle, Letter op, Int n, Int k, const Factor* alpha, \
                         const T* a, Int lda, const Factor* beta, T* c, Int ldc) {      \
    syrk(routine, triangle, op, *n, *k, *alpha, a, *lda, *beta, c, *ldc);               \
  }
#define TRIANGULAR(symbol, routine, T)                                                           \
  extern "C" void symbol(Letter side, Letter triangle, Letter op, Letter diagonal, Int m, Int n, \
                         const T* alpha, const T* a, Int lda, T* b, Int ldb) {                   \
    triangular(routine, side, triangle, op, diagonal, *m, *n, *alpha, a, *lda, b, *ldb);         \
  }
#define ROUTINES(prefix, PREFIX, T)                                                            \
  extern "C" void prefix##gemm_(Letter op_a, Letter op_b, Int m, Int n, Int k, const T* alpha, \
                                const T* a, Int lda, const T* b, Int ldb, const T* beta, T* c, \
                                Int ldc) {                                                     \
    gemm(PREFIX "GEMM ", op_a, op_b, *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);    \
  }                                                                                            \
  extern "C" void prefix##gemv_(Letter op, Int m, Int n, const T* alpha, const T* a, Int lda,  \
                                const T* x, Int incx, const T* beta, T* y, Int incy) {         \
    gemv(PREFIX "GEMV ", op, *m, *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);              \
  }                                                                                            \
  SYMM(prefix##symm_, PREFIX "SYMM ", T)                                                       \
  SYRK(prefix##syrk_, PREFIX "SYRK ", T, T)                                                    \
  TRIANGULAR(prefix##trmm_, PREFIX "TRMM ", T)                                                 \
  TRIANGULAR(prefix##trsm_, PREFIX "TRSM ", T)
// NOLINTEND(bugprone-macro-parentheses)

ROUTINES(s, "S", float)
ROUTINES(d, "D", double)
ROUTINES(c, "C", std::complex<float>)
ROUTINES(z, "Z", std::complex<double>)
// NOLINTBEGIN(readability-identifier-naming): Fortran names them.
SYMM(chemm_, "CHEMM ", std::complex<float>)
SYMM(zhemm_, "ZHEMM ", std::complex<double>)
SYRK(cherk_, "CHERK ", std::complex<float>, float)
SYRK(zherk_, "ZHERK ", std::complex<double>, double)
// NOLINTEND(readability-identifier-naming)
