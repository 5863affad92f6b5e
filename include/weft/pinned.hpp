#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/types.hpp"

namespace weft {

/// A host array in page-locked memory, from `Context::pinned`. A GPU copies it at the full speed of
/// its link. It starts with no values. This is a handle: copies share the values.
template <Element T>
class PinnedArray {
 public:
  PinnedArray() = default;
  PinnedArray(std::shared_ptr<std::byte> memory, Index size)
      : memory_(std::move(memory)), size_(static_cast<std::size_t>(size)) {}

  /// As for a span.
  T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

}  // namespace weft
