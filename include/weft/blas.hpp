#pragma once

#include <complex>
#include <type_traits>

#include "weft/batch.hpp"
#include "weft/event.hpp"

namespace weft {

namespace detail {
Event gemm(std::complex<double> alpha, const BatchView& a, const BatchView& b,
           std::complex<double> beta, const BatchView& c, Placement placement,
           SourceLocation where);
}

/// C = alpha A B + beta C, for each entry. Pass `a.transposed()` or `a.adjoint()` as needed.
/// C is not read if beta is 0, nor A and B if alpha is 0. C must not overlap A or B.
template <Scalar T>
Event gemm(std::type_identity_t<T> alpha, const Batch<T>& a, const Batch<T>& b,
           std::type_identity_t<T> beta, const Batch<T>& c, Placement placement = {},
           SourceLocation where = SourceLocation::current()) {
  return detail::gemm(alpha, a.view(), b.view(), beta, c.view(), placement, where);
}

}  // namespace weft
