#pragma once

#include <complex>
#include <cstring>

#include "backend/backend.hpp"

namespace weft::backend {

/// What a launch of `Device::load_product` takes after the buffers A, B and C: BLAS's strided
/// batched gemm.
struct Product {
  enum class Operation : Index { none, transpose, adjoint };

  struct Operand {
    Operation operation = Operation::none;
    Index leading = 0;
    Index stride = 0;
  };

  static Product of(const Launch& launch) {
    Product product;
    std::memcpy(&product, &launch.values[launch.arguments.back().offset], sizeof(product));
    return product;
  }

  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index count = 0;
  std::complex<double> alpha;
  std::complex<double> beta;
  Operand a;
  Operand b;
  Operand c;
};

/// A `Product`'s alpha or beta, for elements of type T.
template <Scalar T>
T factor_as(std::complex<double> factor) {
  if constexpr (Complex<T>) {
    return T(factor);
  } else {
    return static_cast<T>(factor.real());
  }
}

/// A new `Loaded<T>`, for the T that `type` stands for.
template <template <class> class Loaded>
std::unique_ptr<Kernel> make_for_type(detail::ElementType type, const auto&... arguments) {
  using detail::element_type;
  if (type == element_type<float>) return std::make_unique<Loaded<float>>(arguments...);
  if (type == element_type<double>) return std::make_unique<Loaded<double>>(arguments...);
  if (type == element_type<std::complex<float>>)
    return std::make_unique<Loaded<std::complex<float>>>(arguments...);
  return std::make_unique<Loaded<std::complex<double>>>(arguments...);
}

}  // namespace weft::backend
