#pragma once

#include <type_traits>

#include "weft/batch.hpp"
#include "weft/event.hpp"

/// Each routine works on every entry of its batches, uniform or ragged. Transposes and conjugates
/// are views, such as `a.adjoint()`. An output is not read if beta is 0, nor are inputs if alpha is
/// 0. An output must not overlap an input, unless the routine says so.
namespace weft {

/// Where the square matrix A stands in a product.
enum class Side { left, right };
/// The triangle that is used, of the matrix as its view shows it. The other one may hold anything.
enum class Triangle { lower, upper };
/// A unit diagonal counts as ones, whatever is stored there.
enum class Diagonal { stored, unit };

namespace detail {

template <Real T>
T real_part(T number);
template <Complex T>
T::value_type real_part(T number);
template <Scalar T>
using RealOf = decltype(real_part(T{}));

WEFT_API Event gemm(Number alpha, const BatchView& a, const BatchView& b, Number beta,
                    const BatchView& c, Placement placement, SourceLocation where);
WEFT_API Event gemv(Number alpha, const BatchView& a, const BatchView& x, Number beta,
                    const BatchView& y, Placement placement, SourceLocation where);
WEFT_API Event symm(bool hermitian, Side side, Triangle triangle, Number alpha, const BatchView& a,
                    const BatchView& b, Number beta, const BatchView& c, Placement placement,
                    SourceLocation where);
WEFT_API Event syrk(bool hermitian, Triangle triangle, Number alpha, const BatchView& a,
                    Number beta, const BatchView& c, Placement placement, SourceLocation where);
WEFT_API Event triangular(bool solves, Side side, Triangle triangle, Diagonal diagonal,
                          Number alpha, const BatchView& a, const BatchView& b, Placement placement,
                          SourceLocation where);
WEFT_API Event axpy(Number alpha, const BatchView& x, const BatchView& y, Placement placement,
                    SourceLocation where);
WEFT_API Event scal(Number alpha, const BatchView& x, Placement placement, SourceLocation where);
WEFT_API Event copy(const BatchView& x, const BatchView& y, Placement placement,
                    SourceLocation where);
/// These make `result` if `is_new`.
WEFT_API Event dot(const BatchView& x, const BatchView& y, BatchView& result, bool is_new,
                   Placement placement, SourceLocation where);
WEFT_API Event nrm2(const BatchView& x, BatchView& result, bool is_new, Placement placement,
                    SourceLocation where);

}  // namespace detail

/// C = alpha A B + beta C. Where `c` picks one matrix several times, it gets the sum of those
/// products, in their order, and beta applies once.
template <Scalar T>
Event gemm(std::type_identity_t<T> alpha, const Batch<T>& a, const Batch<T>& b,
           std::type_identity_t<T> beta, const Batch<T>& c, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::gemm(alpha, a.view(), b.view(), beta, c.view(), placement, where);
}

/// y = alpha A x + beta y, where x and y have one column. A repeated y is summed as in `gemm`.
template <Scalar T>
Event gemv(std::type_identity_t<T> alpha, const Batch<T>& a, const Batch<T>& x,
           std::type_identity_t<T> beta, const Batch<T>& y, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::gemv(alpha, a.view(), x.view(), beta, y.view(), placement, where);
}

/// C = alpha A B + beta C, or alpha B A + beta C, for a symmetric A.
template <Scalar T>
Event symm(Side side, Triangle triangle, std::type_identity_t<T> alpha, const Batch<T>& a,
           const Batch<T>& b, std::type_identity_t<T> beta, const Batch<T>& c,
           Placement placement = {}, SourceLocation where = SourceLocation::current()) {
  return detail::symm(false, side, triangle, alpha, a.view(), b.view(), beta, c.view(), placement,
                      where);
}

/// The same for a Hermitian A, whose diagonal counts as real.
template <Scalar T>
Event hemm(Side side, Triangle triangle, std::type_identity_t<T> alpha, const Batch<T>& a,
           const Batch<T>& b, std::type_identity_t<T> beta, const Batch<T>& c,
           Placement placement = {}, SourceLocation where = SourceLocation::current()) {
  return detail::symm(true, side, triangle, alpha, a.view(), b.view(), beta, c.view(), placement,
                      where);
}

/// One triangle of C = alpha A A^T + beta C. The other keeps its values, or is zero if it had none.
template <Scalar T>
Event syrk(Triangle triangle, std::type_identity_t<T> alpha, const Batch<T>& a,
           std::type_identity_t<T> beta, const Batch<T>& c, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::syrk(false, triangle, alpha, a.view(), beta, c.view(), placement, where);
}

/// The same for C = alpha A A^H + beta C, whose diagonal becomes real.
template <Scalar T>
Event herk(Triangle triangle, detail::RealOf<T> alpha, const Batch<T>& a, detail::RealOf<T> beta,
           const Batch<T>& c, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::syrk(true, triangle, alpha, a.view(), beta, c.view(), placement, where);
}

/// B = alpha A B, or alpha B A, for a triangular A.
template <Scalar T>
Event trmm(Side side, Triangle triangle, Diagonal diagonal, std::type_identity_t<T> alpha,
           const Batch<T>& a, const Batch<T>& b, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::triangular(false, side, triangle, diagonal, alpha, a.view(), b.view(), placement,
                            where);
}

/// Solves A X = alpha B, or X A = alpha B, for a triangular A. X takes the place of B.
/// As in BLAS, a zero on the diagonal gives infinities or NaN in that entry, and no error.
template <Scalar T>
Event trsm(Side side, Triangle triangle, Diagonal diagonal, std::type_identity_t<T> alpha,
           const Batch<T>& a, const Batch<T>& b, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::triangular(true, side, triangle, diagonal, alpha, a.view(), b.view(), placement,
                            where);
}

/// Y = alpha X + Y, for matrices of any shape. X may be Y itself.
template <Scalar T>
Event axpy(std::type_identity_t<T> alpha, const Batch<T>& x, const Batch<T>& y,
           Placement placement = {}, SourceLocation where = SourceLocation::current()) {
  return detail::axpy(alpha, x.view(), y.view(), placement, where);
}

/// X = alpha X. An alpha of 0 writes zeros, whatever X held.
template <Scalar T>
Event scal(std::type_identity_t<T> alpha, const Batch<T>& x, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::scal(alpha, x.view(), placement, where);
}

/// Y = X. `copy(x.transposed(), y)` transposes. X may be Y itself, or its conjugate.
template <Scalar T>
Event copy(const Batch<T>& x, const Batch<T>& y, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::copy(x.view(), y.view(), placement, where);
}

/// The sum of X times Y, element by element, into 1 x 1 matrices. For the inner product of complex
/// vectors, pass `x.conjugated()`.
template <Scalar T>
Event dot(const Batch<T>& x, const Batch<T>& y, const Batch<T>& result, Placement placement = {},
          SourceLocation where = SourceLocation::current()) {
  detail::BatchView view = result.view();
  return detail::dot(x.view(), y.view(), view, false, placement, where);
}
/// The same into a new batch.
template <Scalar T>
Batch<T> dot(const Batch<T>& x, const Batch<T>& y, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  detail::BatchView result;
  detail::dot(x.view(), y.view(), result, true, placement, where);
  return Batch<T>(std::move(result));
}

/// The Euclidean norm of all of an entry's elements, into 1 x 1 matrices. It overflows or
/// underflows only if the norm itself does.
template <Scalar T>
Event nrm2(const Batch<T>& x, const Batch<detail::RealOf<T>>& result, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  detail::BatchView view = result.view();
  return detail::nrm2(x.view(), view, false, placement, where);
}
/// The same into a new batch.
template <Scalar T>
Batch<detail::RealOf<T>> nrm2(const Batch<T>& x, Placement placement = {},
                              SourceLocation where = SourceLocation::current()) {
  detail::BatchView result;
  detail::nrm2(x.view(), result, true, placement, where);
  return Batch<detail::RealOf<T>>(std::move(result));
}

}  // namespace weft
