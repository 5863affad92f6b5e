#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/device.hpp"
#include "weft/error.hpp"
#include "weft/types.hpp"

namespace weft {

namespace detail {

/// Consecutive elements of a storage.
struct BufferView {
  std::shared_ptr<StorageHandle> storage;
  Index first = 0;
  Index size = 0;
};

WEFT_API BufferView slice(const BufferView& view, Index first, Index size, SourceLocation where);
WEFT_API void assign(const BufferView& view, std::span<const std::byte> values, Placement placement,
                     SourceLocation where);
WEFT_API void to_host(const BufferView& view, std::span<std::byte> values, SourceLocation where);
WEFT_API void wait(const BufferView& view, SourceLocation where);
WEFT_API Device home_of(const BufferView& view);

template <Element T>
std::vector<T> room_on_host(Index size, SourceLocation where) try {
  return std::vector<T>(static_cast<std::size_t>(size));
} catch (const std::bad_alloc&) {
  throw Error(ErrorCode::out_of_memory,
              "the host has no room for " + std::to_string(size) + " values", "to_host", where);
}

}  // namespace detail

/// An array whose values are on whichever devices need them.
/// This is a handle: copies and slices share the values, which live as long as any handle or work.
template <Element T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(detail::BufferView view) : view_(std::move(view)) {}

  /// In elements.
  Index size() const { return view_.size; }

  /// `size` elements from `first`. Work on slices that don't overlap is independent.
  Buffer slice(Index first, Index size, SourceLocation where = SourceLocation::current()) const {
    return Buffer(detail::slice(view_, first, size, where));
  }

  /// Replaces all values, after earlier calls have used the old ones. `values` is copied first.
  void assign(std::span<const T> values, Placement placement = {},
              SourceLocation where = SourceLocation::current()) const {
    detail::assign(view_, std::as_bytes(values), placement, where);
  }

  /// Waits for the values and copies them out. Throws if they stem from a failure.
  void to_host(std::span<T> values, SourceLocation where = SourceLocation::current()) const {
    detail::to_host(view_, std::as_writable_bytes(values), where);
  }
  /// The same into a new vector.
  std::vector<T> to_host(SourceLocation where = SourceLocation::current()) const {
    std::vector<T> values = detail::room_on_host<T>(size(), where);
    to_host(values, where);
    return values;
  }

  /// Waits for the values, which a lent array then holds. Throws if they stem from a failure.
  void wait(SourceLocation where = SourceLocation::current()) const { detail::wait(view_, where); }

  /// The device that the first values belong on, and that work on them goes to; or none yet.
  Device home() const { return detail::home_of(view_); }

  const detail::BufferView& view() const { return view_; }

 private:
  detail::BufferView view_;
};

}  // namespace weft
