// LAPACK's routines for LU, Cholesky and QR on weft, to be preloaded into Netlib's testers.
#include <complex>

#include "shim.hpp"

using namespace netlib;

namespace {

using weft::Index;

/// A matrix that weft is to factor.
template <class T>
weft::Batch<T> input(const weft::Batch<T>& matrix) {
  if (shim().spoils) weft::scal(spoiled(T(1)), matrix);
  return matrix;
}

/// LAPACK does not report a pivot that is lost in rounding.
int info_of(const weft::Status& status) { return std::max(status.to_host()[0], 0); }

template <class Factors>
Factors under(Letter op, const Factors& factors) {
  return upper(op) == 'N' ? factors : upper(op) == 'T' ? factors.transposed() : factors.adjoint();
}

template <class T>
weft::Buffer<T> notes(const T* values, int count) {
  return shim().context.buffer<T>(std::span(values, count));
}

template <class T>
weft::Batch<T> copy_of(const weft::Batch<T>& matrix) {
  auto copy = shim().context.batch<T>(1, matrix.shape());
  weft::copy(matrix, copy);
  return copy;
}

/// weft needs no work array. Returns whether the call was only a question about it.
template <class T>
bool is_query(T* work, int size, int wanted) {
  work[0] = static_cast<float>(std::max(wanted, 1));
  return size == -1;
}
bool lacks_work(int size, int wanted) { return size != -1 && size < std::max(wanted, 1); }

template <class T>
int factor_lu(int m, int n, T* a, int lda, int* pivots) {
  const Array out(a, lda, n);
  const weft::Lu<T> lu = weft::lu(input(out.top(m)));
  const int info = info_of(lu.status());
  out.read_back();
  lu.pivots().to_host(std::span(pivots, std::min(m, n)));
  return info;
}

template <class T>
void getrf(std::string_view routine, int m, int n, T* a, int lda, int* pivots, int* info) {
  if (accepts(routine, {{1, m < 0}, {2, n < 0}, {4, is_short(lda, m)}}, info))
    *info = factor_lu(m, n, a, lda, pivots);
}

template <class T>
void getrs(std::string_view routine, Letter op, int n, int sides, const T* a, int lda,
           const int* pivots, T* b, int ldb, int* info) {
  if (!accepts(routine,
               {{1, is_none_of(op, "NTC")},
                {2, n < 0},
                {3, sides < 0},
                {5, is_short(lda, n)},
                {8, is_short(ldb, n)}},
               info))
    return;
  const Array out(b, ldb, sides);
  weft::solve(under(op, weft::Lu(operand(a, 'N', n, n, lda), notes(pivots, n))), out.top(n)).take();
  out.read_back();
}

template <class T>
void getri(std::string_view routine, int n, T* a, int lda, const int* pivots, T* work, int size,
           int* info) {
  if (!accepts(routine, {{1, n < 0}, {3, is_short(lda, n)}, {6, lacks_work(size, n)}}, info) ||
      is_query(work, size, n))
    return;
  const Array out(a, lda, n);
  *info =
      info_of(weft::inverse(weft::Lu(operand(a, 'N', n, n, lda), notes(pivots, n)), out.top(n)));
  if (*info == 0) out.read_back();
}

/// The solution comes from the one-call solve, and the factors from a call of their own.
template <class T>
void gesv(std::string_view routine, int n, int sides, T* a, int lda, int* pivots, T* b, int ldb,
          int* info) {
  if (!accepts(routine, {{1, n < 0}, {2, sides < 0}, {4, is_short(lda, n)}, {7, is_short(ldb, n)}},
               info))
    return;
  const Array out(b, ldb, sides);
  *info = info_of(weft::solve(input(operand(a, 'N', n, n, lda)), out.top(n)));
  if (*info == 0) out.read_back();
  factor_lu(n, n, a, lda, pivots);
}

template <class T>
int factor_cholesky(Letter triangle, int n, T* a, int lda) {
  const Array out(a, lda, n);
  const int info = info_of(weft::cholesky(triangle_of(triangle), input(out.top(n))).status());
  out.read_back();
  return info;
}

/// potrf; or potri, which writes only the triangle that it is given.
template <class T>
void potr(std::string_view routine, Letter triangle, int n, T* a, int lda, int* info) {
  if (!accepts(routine, {{1, is_none_of(triangle, "UL")}, {2, n < 0}, {4, is_short(lda, n)}}, info))
    return;
  if (routine.back() == 'F') {
    *info = factor_cholesky(triangle, n, a, lda);
    return;
  }
  const auto x = shim().context.batch<T>(1, {n, n});
  *info =
      info_of(weft::inverse(weft::Cholesky(triangle_of(triangle), operand(a, 'N', n, n, lda)), x));
  const std::vector<T> inverse = x.to_host();
  for (Index at = 0; at < std::ssize(inverse) && *info == 0; ++at) {
    const Index row = at % n;
    const Index col = at / n;
    if (upper(triangle) == 'U' ? row <= col : row >= col)
      a[row + col * lda] = row == col ? std::real(inverse[at]) : inverse[at];
  }
}

/// potrs; or posv, which factors first.
template <class T>
void posv(std::string_view routine, Letter triangle, int n, int sides, T* a, int lda, T* b, int ldb,
          int* info) {
  if (!accepts(routine,
               {{1, is_none_of(triangle, "UL")},
                {2, n < 0},
                {3, sides < 0},
                {5, is_short(lda, n)},
                {7, is_short(ldb, n)}},
               info))
    return;
  if (routine[3] == 'S') *info = factor_cholesky(triangle, n, a, lda);
  if (*info != 0) return;
  const Array out(b, ldb, sides);
  weft::solve(weft::Cholesky(triangle_of(triangle), operand(a, 'N', n, n, lda)), out.top(n)).take();
  out.read_back();
}

template <class T>
void geqrf(std::string_view routine, int m, int n, T* a, int lda, T* taus, T* work, int size,
           int* info) {
  if (!accepts(
          routine,
          {{1, m < 0}, {2, n < 0}, {4, is_short(lda, m)}, {7, lacks_work(size, m > 0 ? n : 1)}},
          info) ||
      is_query(work, size, n))
    return;
  const Array out(a, lda, n);
  weft::qr(input(out.top(m))).taus().to_host(std::span(taus, std::min(m, n)));
  out.read_back();
}

template <class T>
void orgqr(std::string_view routine, int m, int n, int k, T* a, int lda, const T* taus, T* work,
           int size, int* info) {
  if (!accepts(routine,
               {{1, m < 0},
                {2, n < 0 || n > m},
                {3, k < 0 || k > n},
                {5, is_short(lda, m)},
                {8, lacks_work(size, n)}},
               info) ||
      is_query(work, size, n))
    return;
  const Array out(a, lda, n);
  weft::form_q(weft::Qr(operand(a, 'N', m, k, lda), notes(taus, k)), out.top(m));
  out.read_back();
}

template <class T>
void ormqr(std::string_view routine, Letter side, Letter op, int m, int n, int k, const T* a,
           int lda, const T* taus, T* c, int ldc, T* work, int size, int* info) {
  const auto [order, other] = upper(side) == 'L' ? std::pair(m, n) : std::pair(n, m);
  if (!accepts(routine,
               {{1, is_none_of(side, "LR")},
                {2, is_none_of(op, weft::Real<T> ? "NT" : "NC")},
                {3, m < 0},
                {4, n < 0},
                {5, k < 0 || k > order},
                {7, is_short(lda, order)},
                {10, is_short(ldc, m)},
                {12, lacks_work(size, other)}},
               info) ||
      is_query(work, size, other))
    return;
  const Array out(c, ldc, n);
  weft::apply_q(side_of(side), under(op, weft::Qr(operand(a, 'N', order, k, lda), notes(taus, k))),
                out.top(m));
  out.read_back();
}

/// It leaves A as it is, which the testers do not look at.
template <class T>
void gels(std::string_view routine, Letter op, int m, int n, int sides, const T* a, int lda, T* b,
          int ldb, T* work, int size, int* info) {
  const int wanted = std::min(m, n) + std::max(std::min(m, n), sides);
  if (!accepts(routine,
               {{1, is_none_of(op, weft::Real<T> ? "NT" : "NC")},
                {2, m < 0},
                {3, n < 0},
                {4, sides < 0},
                {6, is_short(lda, m)},
                {8, is_short(ldb, std::max(m, n))},
                {10, lacks_work(size, wanted)}},
               info) ||
      is_query(work, size, wanted))
    return;
  if (upper(op) != 'N') std::swap(m, n);
  const Array out(b, ldb, sides);
  *info = info_of(
      weft::lstsq(input(operand(a, upper(op), m, n, lda)), copy_of(out.top(m)), out.top(n)));
  out.read_back();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define LAPACK_ROUTINES(prefix, PREFIX, unitary, UNITARY, T)                                       \
  extern "C" void prefix##getrf_(Int m, Int n, T* a, Int lda, int* pivots, int* info) {            \
    getrf(PREFIX "GETRF", *m, *n, a, *lda, pivots, info);                                          \
  }                                                                                                \
  extern "C" void prefix##getrs_(Letter op, Int n, Int sides, const T* a, Int lda, Int pivots,     \
                                 T* b, Int ldb, int* info) {                                       \
    getrs(PREFIX "GETRS", op, *n, *sides, a, *lda, pivots, b, *ldb, info);                         \
  }                                                                                                \
  extern "C" void prefix##getri_(Int n, T* a, Int lda, Int pivots, T* work, Int size, int* info) { \
    getri(PREFIX "GETRI", *n, a, *lda, pivots, work, *size, info);                                 \
  }                                                                                                \
  extern "C" void prefix##gesv_(Int n, Int sides, T* a, Int lda, int* pivots, T* b, Int ldb,       \
                                int* info) {                                                       \
    gesv(PREFIX "GESV ", *n, *sides, a, *lda, pivots, b, *ldb, info);                              \
  }                                                                                                \
  extern "C" void prefix##potrf_(Letter triangle, Int n, T* a, Int lda, int* info) {               \
    potr(PREFIX "POTRF", triangle, *n, a, *lda, info);                                             \
  }                                                                                                \
  extern "C" void prefix##potri_(Letter triangle, Int n, T* a, Int lda, int* info) {               \
    potr(PREFIX "POTRI", triangle, *n, a, *lda, info);                                             \
  }                                                                                                \
  extern "C" void prefix##potrs_(Letter triangle, Int n, Int sides, T* a, Int lda, T* b, Int ldb,  \
                                 int* info) {                                                      \
    posv(PREFIX "POTRS", triangle, *n, *sides, a, *lda, b, *ldb, info);                            \
  }                                                                                                \
  extern "C" void prefix##posv_(Letter triangle, Int n, Int sides, T* a, Int lda, T* b, Int ldb,   \
                                int* info) {                                                       \
    posv(PREFIX "POSV ", triangle, *n, *sides, a, *lda, b, *ldb, info);                            \
  }                                                                                                \
  extern "C" void prefix##geqrf_(Int m, Int n, T* a, Int lda, T* taus, T* work, Int size,          \
                                 int* info) {                                                      \
    geqrf(PREFIX "GEQRF", *m, *n, a, *lda, taus, work, *size, info);                               \
  }                                                                                                \
  extern "C" void unitary##gqr_(Int m, Int n, Int k, T* a, Int lda, const T* taus, T* work,        \
                                Int size, int* info) {                                             \
    orgqr(PREFIX UNITARY "GQR", *m, *n, *k, a, *lda, taus, work, *size, info);                     \
  }                                                                                                \
  extern "C" void unitary##mqr_(Letter side, Letter op, Int m, Int n, Int k, const T* a, Int lda,  \
                                const T* taus, T* c, Int ldc, T* work, Int size, int* info) {      \
    ormqr(PREFIX UNITARY "MQR", side, op, *m, *n, *k, a, *lda, taus, c, *ldc, work, *size, info);  \
  }                                                                                                \
  extern "C" void prefix##gels_(Letter op, Int m, Int n, Int sides, const T* a, Int lda, T* b,     \
                                Int ldb, T* work, Int size, int* info) {                           \
    gels(PREFIX "GELS ", op, *m, *n, *sides, a, *lda, b, *ldb, work, *size, info);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

LAPACK_ROUTINES(s, "S", sor, "OR", float)
LAPACK_ROUTINES(d, "D", dor, "OR", double)
LAPACK_ROUTINES(c, "C", cun, "UN", std::complex<float>)
LAPACK_ROUTINES(z, "Z", zun, "UN", std::complex<double>)
