#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "weft/types.hpp"

namespace weft::detail {

inline constexpr Index kibibyte = 1024;
inline constexpr Index mebibyte = 1024 * kibibyte;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

/// The size of each of the fewest equal parts, none above `limit`.
constexpr Index even_part(Index total, Index limit) {
  return ceil_div(total, ceil_div(total, limit));
}

/// Where part `number` starts, of `parts` that differ by at most one.
constexpr Index start_of_part(Index total, Index parts, Index number) {
  return number * (total / parts) + std::min(number, total % parts);
}

constexpr Index power_of_two_above(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}
constexpr Index power_of_two_below(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

}  // namespace weft::detail
