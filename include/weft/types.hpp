#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/export.h"

namespace weft {

/// Every size, count and position.
using Index = std::int64_t;

/// What a grid can hold.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// `std::complex` of those. Include <complex> to use it, which alone takes a second to compile.
template <class T>
concept Complex = Real<typename T::value_type> && sizeof(T) == 2 * sizeof(typename T::value_type) &&
                  requires(T number) { number.imag(); };

/// The four types of linear algebra.
template <class T>
concept Scalar = Real<T> || Complex<T>;

/// What a buffer can hold: anything that may be copied as bytes.
template <class T>
concept Element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

namespace detail {

class Runtime;
class StorageHandle;

struct ElementType {
  enum class Kind : std::uint8_t { other, integer, real, complex };

  Kind kind = Kind::other;
  Index bytes = 0;

  bool operator==(const ElementType&) const = default;
};

template <Element T>
inline constexpr ElementType element_type = {std::is_integral_v<T> ? ElementType::Kind::integer
                                             : Real<T>             ? ElementType::Kind::real
                                             : Complex<T>          ? ElementType::Kind::complex
                                                                   : ElementType::Kind::other,
                                             sizeof(T)};

/// An alpha or a beta, of any of the four types.
struct Number {
  constexpr Number(double real_part, double imaginary_part = 0)
      : real(real_part), imag(imaginary_part) {}
  template <Complex T>
  constexpr Number(T number) : Number(number.real(), number.imag()) {}
  template <Complex T>
  constexpr operator T() const {
    return T(real, imag);
  }

  bool operator==(const Number&) const = default;

  double real;
  double imag;
};

/// A size of any integer type, so that braces take it without narrowing.
struct Count {
  template <std::integral Integer>
  constexpr Count(Integer count) : value(static_cast<Index>(count)) {}

  Index value;
};

}  // namespace detail
}  // namespace weft
