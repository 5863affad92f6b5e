// What the shims share, which put weft's routines under Netlib's testers. At exit a shim prints how
// many calls of each reached weft. With WEFT_SHIM_SPOIL set it gives weft wrong input, which the
// testers must notice.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "weft/weft.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): Fortran names it.
extern "C" void xerbla_(const char* routine, const int* argument, std::size_t length);

namespace netlib {

struct Shim {
  Shim() = default;
  Shim(const Shim&) = delete;
  Shim& operator=(const Shim&) = delete;
  ~Shim() {
    for (const auto& [routine, count] : calls)
      std::printf("weft: %s %ld calls\n", std::string(routine).c_str(), count);
    std::printf("weft: %ld launches\n", context.counters().launches);
  }

  weft::Context context;
  std::map<std::string_view, long> calls;
  bool spoils = std::getenv("WEFT_SHIM_SPOIL") != nullptr;
};

inline Shim& shim() {
  static Shim instance;
  return instance;
}

/// A character argument.
using Letter = const char*;
inline char upper(Letter letter) { return static_cast<char>(std::toupper(*letter)); }
inline bool is_none_of(Letter letter, std::string_view allowed) {
  return !allowed.contains(upper(letter));
}
inline weft::Side side_of(Letter side) {
  return upper(side) == 'L' ? weft::Side::left : weft::Side::right;
}
inline weft::Triangle triangle_of(Letter triangle) {
  return upper(triangle) == 'U' ? weft::Triangle::upper : weft::Triangle::lower;
}
inline bool is_short(int leading, int rows) { return leading < std::max(1, rows); }

/// Reports the first wrong argument, by its number, or else counts the call.
inline bool accepts(std::string_view routine, std::initializer_list<std::pair<int, bool>> faults,
                    int* info = nullptr) {
  if (info != nullptr) *info = 0;
  for (const auto& [argument, is_wrong] : faults) {
    if (!is_wrong) continue;
    if (info != nullptr) *info = -argument;
    xerbla_(routine.data(), &argument, routine.size());
    return false;
  }
  ++shim().calls[routine];
  return true;
}

template <class T>
T spoiled(T alpha) {
  return shim().spoils ? alpha * T(1.125) : alpha;
}

/// The whole array goes to the device and back, so that the testers see any write between the
/// columns.
template <class T>
class Array {
 public:
  Array(const T* values, int leading, int cols)
      : values_(const_cast<T*>(values), static_cast<std::size_t>(leading) * cols),
        whole_(shim().context.batch<T>(1, {leading, cols}, values_)) {}

  weft::Batch<T> top(int rows) const { return whole_.block(0, 0, {rows, whole_.shape().cols}); }
  void read_back() const { whole_.to_host(values_); }

 private:
  std::span<T> values_;
  weft::Batch<T> whole_;
};

/// op(A), which has this many rows and columns.
template <class T>
weft::Batch<T> operand(const T* values, char operation, int rows, int cols, int leading) {
  if (operation == 'N') return Array(values, leading, cols).top(rows);
  const auto stored = Array(values, leading, rows).top(cols);
  return operation == 'T' ? stored.transposed() : stored.adjoint();
}

using Int = const int*;

}  // namespace netlib
