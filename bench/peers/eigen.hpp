#pragma once

#include <cstdint>

#include "case.hpp"

namespace bench {

/// One entry of each of a problem's arrays.
template <class T>
struct Entry {
  T* a;
  const T* b;
  T* out;
  std::int32_t* pivots;
  T* taus;
};

template <class T>
using EntryFunction = void (*)(Entry<T>);

/// Eigen's code for a plain square case of 4, 8, 16 or 32 columns; otherwise null.
template <class T>
EntryFunction<T> fixed_size_eigen(const Case& task);

}  // namespace bench
