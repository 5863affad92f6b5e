#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/export.h"

namespace weft {

/// Every size, count and position.
using Index = std::int64_t;

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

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

/// A size of any integer type, so that braces take it without narrowing.
struct Count {
  template <std::integral Integer>
  constexpr Count(Integer count) : value(static_cast<Index>(count)) {}

  Index value;
};

}  // namespace detail
}  // namespace weft
