#pragma once

#include <complex>

#include "weft/types.hpp"

namespace weft::detail {

/// An alpha or a beta.
using Factor = std::complex<double>;

constexpr bool is_complex(ElementType type) { return type.kind == ElementType::Kind::complex; }

/// The size of one real part.
constexpr Index real_bytes(ElementType type) {
  return is_complex(type) ? type.bytes / 2 : type.bytes;
}

constexpr bool needs_double(ElementType type) {
  return (type.kind == ElementType::Kind::real || is_complex(type)) && real_bytes(type) == 8;
}

inline const char* plural_of(ElementType type) {
  if (is_complex(type)) return needs_double(type) ? "complex doubles" : "complex floats";
  if (type.kind != ElementType::Kind::real) return "elements";
  return needs_double(type) ? "doubles" : "floats";
}

}  // namespace weft::detail
