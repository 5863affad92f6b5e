#pragma once

#include <cstdint>
#include <utility>

#include "weft/blas.hpp"
#include "weft/status.hpp"

/// Factorisations of each entry of a batch, uniform or ragged, and the solves that use them.
/// Factors are laid out as LAPACK's are, and stay in the batch that was factored.
namespace weft {

/// The most rows or columns in a matrix. Right-hand sides are unlimited.
inline constexpr Index max_dense_side = Index{1} << 26;

namespace detail {

enum class Method { lu, cholesky, qr };

/// A matrix, or its factors.
struct System {
  BatchView matrix;
  Method method = Method::lu;
  bool is_factored = false;
  Triangle triangle = Triangle::lower;
  BatchView notes;  ///< Pivots or taus.
  Status status;
  bool transposed = false;
  bool conjugated = false;
};

WEFT_API System factor(Method method, Triangle triangle, const BatchView& a, Placement placement,
                       SourceLocation where);
WEFT_API System adopt(Method method, Triangle triangle, const BatchView& factors,
                      const BufferView& notes, SourceLocation where);
WEFT_API Status solve(const System& a, const BatchView& b, const BatchView& x, Placement placement,
                      SourceLocation where);
WEFT_API Status inverse(const System& a, const BatchView& x, Placement placement,
                        SourceLocation where);
WEFT_API Event apply_q(Side side, const System& qr, const BatchView& c, Placement placement,
                       SourceLocation where);
WEFT_API Event form_q(const System& qr, const BatchView& q, Placement placement,
                      SourceLocation where);

}  // namespace detail

/// What `Lu`, `Cholesky` and `Qr` share. Like a batch it is a handle.
template <Scalar T, class Self>
class Factors {
 public:
  Factors() = default;
  explicit Factors(detail::System system) : system_(std::move(system)) {}

  /// The batch that was factored.
  Batch<T> factors() const { return Batch<T>(system_.matrix); }

  /// The same factors, which now stand for that view of A; in `apply_q`, of Q.
  Self transposed() const { return turned(true, false); }
  Self conjugated() const { return turned(false, true); }
  Self adjoint() const { return turned(true, true); }

  const detail::System& system() const { return system_; }

 private:
  Self turned(bool transposes, bool conjugates) const {
    detail::System system = system_;
    system.transposed = system.transposed != transposes;
    system.conjugated = system.conjugated != conjugates;
    return Self(std::move(system));
  }

  detail::System system_;
};

/// P A = L U, as from `getrf`: U, and L below its unit diagonal.
template <Scalar T>
class Lu : public Factors<T, Lu<T>> {
 public:
  using Factors<T, Lu>::Factors;
  /// Factors that were made elsewhere. They have no status.
  Lu(const Batch<T>& factors, const Buffer<std::int32_t>& pivots,
     SourceLocation where = SourceLocation::current())
      : Lu(detail::adopt(detail::Method::lu, {}, factors.view(), pivots.view(), where)) {}

  /// For each entry, min(rows, cols) row numbers from 1: step i exchanged row i with that row.
  Buffer<std::int32_t> pivots(SourceLocation where = SourceLocation::current()) const {
    return Buffer<std::int32_t>(detail::as_buffer(this->system().notes, where));
  }
  /// LAPACK's `info` for each entry.
  const Status& status() const { return this->system().status; }
};

/// A = L L^H or U^H U, as from `potrf`, in the triangle that A was given in.
template <Scalar T>
class Cholesky : public Factors<T, Cholesky<T>> {
 public:
  using Factors<T, Cholesky>::Factors;
  /// Factors that were made elsewhere. They have no status.
  Cholesky(Triangle triangle, const Batch<T>& factors,
           SourceLocation where = SourceLocation::current())
      : Cholesky(detail::adopt(detail::Method::cholesky, triangle, factors.view(), {}, where)) {}

  /// LAPACK's `info` for each entry.
  const Status& status() const { return this->system().status; }
};

/// A = Q R, as from `geqrf`: R, and below its diagonal the reflectors whose product is Q.
template <Scalar T>
class Qr : public Factors<T, Qr<T>> {
 public:
  using Factors<T, Qr>::Factors;
  /// Factors that were made elsewhere.
  Qr(const Batch<T>& factors, const Buffer<T>& taus,
     SourceLocation where = SourceLocation::current())
      : Qr(detail::adopt(detail::Method::qr, {}, factors.view(), taus.view(), where)) {}

  /// For each entry, the scalars of its min(rows, cols) reflectors.
  Buffer<T> taus(SourceLocation where = SourceLocation::current()) const {
    return Buffer<T>(detail::as_buffer(this->system().notes, where));
  }
  /// The work of the factorisation, which can't fail.
  const Event& event() const { return this->system().status.event(); }
};

/// Factors `a` in place, with partial pivoting. Entries may be rectangular.
template <Scalar T>
Lu<T> lu(const Batch<T>& a, Placement placement = {},
         SourceLocation where = SourceLocation::current()) {
  return Lu<T>(detail::factor(detail::Method::lu, {}, a.view(), placement, where));
}

/// Factors a Hermitian positive definite `a` in place. The other triangle stays as it is.
template <Scalar T>
Cholesky<T> cholesky(Triangle triangle, const Batch<T>& a, Placement placement = {},
                     SourceLocation where = SourceLocation::current()) {
  return Cholesky<T>(
      detail::factor(detail::Method::cholesky, triangle, a.view(), placement, where));
}

/// Factors `a` in place, by Householder reflectors. Entries may be tall or wide.
template <Scalar T>
Qr<T> qr(const Batch<T>& a, Placement placement = {},
         SourceLocation where = SourceLocation::current()) {
  return Qr<T>(detail::factor(detail::Method::qr, {}, a.view(), placement, where));
}

/// Solves A X = B by LU, and leaves `a` as it is. X may be B itself; otherwise it must overlap
/// neither input.
template <Scalar T>
Status solve(const Batch<T>& a, const Batch<T>& b, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return detail::solve({a.view()}, b.view(), x.view(), placement, where);
}
/// The same from factors. Those of QR may be tall, and then give what `lstsq` does.
template <Scalar T, class Kind>
Status solve(const Factors<T, Kind>& a, const Batch<T>& b, const Batch<T>& x,
             Placement placement = {}, SourceLocation where = SourceLocation::current()) {
  return detail::solve(a.system(), b.view(), x.view(), placement, where);
}

/// The same in place: `x` holds B before the call and X after it.
template <Scalar T>
Status solve(const Batch<T>& a, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return solve(a, x, x, placement, where);
}
template <Scalar T, class Kind>
Status solve(const Factors<T, Kind>& a, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return solve(a, x, x, placement, where);
}

/// For a tall A, the X that minimises the residual of A X = B; for a wide one, the least X that
/// solves it. A must have full rank, and stays as it is.
template <Scalar T>
Status lstsq(const Batch<T>& a, const Batch<T>& b, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return detail::solve({a.view(), detail::Method::qr}, b.view(), x.view(), placement, where);
}

/// X = A^-1, from A, which stays as it is, or from its factors. X must not overlap them.
template <Scalar T>
Status inverse(const Batch<T>& a, const Batch<T>& x, Placement placement = {},
               SourceLocation where = SourceLocation::current()) {
  return detail::inverse({a.view()}, x.view(), placement, where);
}
template <Scalar T, class Kind>
Status inverse(const Factors<T, Kind>& a, const Batch<T>& x, Placement placement = {},
               SourceLocation where = SourceLocation::current()) {
  return detail::inverse(a.system(), x.view(), placement, where);
}

/// C = Q C, or C Q, with the square Q. For its adjoint, pass `qr.adjoint()`.
template <Scalar T>
Event apply_q(Side side, const Qr<T>& qr, const Batch<T>& c, Placement placement = {},
              SourceLocation where = SourceLocation::current()) {
  return detail::apply_q(side, qr.system(), c.view(), placement, where);
}

/// Writes the first columns of Q, as many as `q` has.
template <Scalar T>
Event form_q(const Qr<T>& qr, const Batch<T>& q, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return detail::form_q(qr.system(), q.view(), placement, where);
}

}  // namespace weft
