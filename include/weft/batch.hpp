#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/buffer.hpp"

namespace weft {

/// The size of a matrix. Either side may be 0.
struct Shape {
  constexpr Shape() = default;
  constexpr Shape(detail::Count row_count, detail::Count col_count)
      : rows(row_count.value), cols(col_count.value) {}

  bool operator==(const Shape&) const = default;

  Index rows = 0;
  Index cols = 0;
};

/// The part of a matrix that starts at (`row`, `col`).
struct Submatrix {
  Index row = 0;
  Index col = 0;
  Shape shape;
};

/// Where matrices of one shape lie in an array: element (i, j) of entry e is at
/// `i * row + j * col + e * entry`.
struct Layout {
  /// BLAS's leading dimension and stride.
  static constexpr Layout column_major(Index leading, Index stride) { return {1, leading, stride}; }
  /// The same with `leading` from one row to the next.
  static constexpr Layout row_major(Index leading, Index stride) { return {leading, 1, stride}; }

  Index row = 0;
  Index col = 0;
  Index entry = 0;
};

/// Where one column-major matrix lies in an array.
struct MatrixAt {
  Shape shape;
  Index offset = 0;   ///< Of its first element.
  Index leading = 0;  ///< From one column to the next.
};

namespace detail {

class RaggedShapes;

/// Matrices within a storage. Shapes and distances describe them as stored: column-major.
struct BatchView {
  std::shared_ptr<StorageHandle> storage;
  Index count = 0;

  // Uniform batches only.
  Shape shape;
  Index offset = 0;
  Index leading = 0;  ///< From one column to the next.
  Index stride = 0;   ///< From one entry to the next; 0 in a broadcast.

  // Ragged batches and picks only.
  std::shared_ptr<const RaggedShapes> ragged;
  Index first_entry = 0;

  bool transposed = false;
  bool conjugated = false;

  bool operator==(const BatchView&) const = default;
};

WEFT_API Shape shape_of(const BatchView& view, Index entry, SourceLocation where);
WEFT_API Index size_of(const BatchView& view);
WEFT_API BatchView as_batch(const BufferView& values, Index count, Shape shape,
                            SourceLocation where);
WEFT_API BatchView as_batch(const BufferView& values, std::span<const Shape> shapes,
                            SourceLocation where);
WEFT_API BatchView as_batch(const BufferView& values, Index count, Shape shape, Layout layout,
                            SourceLocation where);
WEFT_API BatchView as_batch(const BufferView& values, std::span<const MatrixAt> matrices,
                            SourceLocation where);
WEFT_API BufferView as_buffer(const BatchView& view, SourceLocation where);
WEFT_API BatchView slice(const BatchView& view, Index first, Index count, SourceLocation where);
WEFT_API BatchView block(const BatchView& view, Index row, Index col, Shape shape,
                         SourceLocation where);
WEFT_API BatchView blocks(const BatchView& view, std::span<const Submatrix> parts,
                          SourceLocation where);
WEFT_API BatchView pick(const BatchView& view, std::span<const Index> entries,
                        SourceLocation where);
WEFT_API BatchView pick(const BatchView& view, std::span<const std::int32_t> entries,
                        SourceLocation where);
WEFT_API BatchView broadcast(const BatchView& view, Index count, SourceLocation where);
WEFT_API void assign(const BatchView& view, std::span<const std::byte> values, Placement placement,
                     SourceLocation where);
WEFT_API void to_host(const BatchView& view, std::span<std::byte> values, SourceLocation where);
WEFT_API void assign(const BatchView& view, std::span<const std::byte> values, Layout layout,
                     Placement placement, SourceLocation where);
WEFT_API void to_host(const BatchView& view, std::span<std::byte> values, Layout layout,
                      SourceLocation where);
WEFT_API void wait(const BatchView& view, SourceLocation where);
WEFT_API Device home_of(const BatchView& view);

}  // namespace detail

/// Matrices of one shape (uniform) or of a shape each (ragged). On the host they are column-major
/// and packed tight. This is a handle: copies and views share the values.
template <Scalar T>
class Batch {
 public:
  Batch() = default;
  explicit Batch(detail::BatchView view) : view_(std::move(view)) {}
  /// Views a buffer of exactly `count` packed matrices, with no copy.
  Batch(const Buffer<T>& values, Index count, Shape shape,
        SourceLocation where = SourceLocation::current())
      : view_(detail::as_batch(values.view(), count, shape, where)) {}

  /// The same for a matrix of each shape.
  Batch(const Buffer<T>& values, std::span<const Shape> shapes,
        SourceLocation where = SourceLocation::current())
      : view_(detail::as_batch(values.view(), shapes, where)) {}

  /// Views `count` matrices anywhere in a buffer. The layout's `row` or `col` must be 1.
  Batch(const Buffer<T>& values, Index count, Shape shape, Layout layout,
        SourceLocation where = SourceLocation::current())
      : view_(detail::as_batch(values.view(), count, shape, layout, where)) {}
  /// The same for matrices that each have a shape and a place of their own.
  Batch(const Buffer<T>& values, std::span<const MatrixAt> matrices,
        SourceLocation where = SourceLocation::current())
      : view_(detail::as_batch(values.view(), matrices, where)) {}

  /// The number of matrices.
  Index count() const { return view_.count; }
  /// The number of values in all matrices.
  Index size() const { return detail::size_of(view_); }
  /// Of one entry, as this view shows it.
  Shape shape(Index entry = 0, SourceLocation where = SourceLocation::current()) const {
    return detail::shape_of(view_, entry, where);
  }

  /// `count` entries from `first`.
  Batch slice(Index first, Index count, SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::slice(view_, first, count, where));
  }
  /// The part of every entry that starts at (`row`, `col`).
  Batch block(Index row, Index col, Shape shape,
              SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::block(view_, row, col, shape, where));
  }
  /// A part of its own of each entry.
  Batch blocks(std::span<const Submatrix> parts,
               SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::blocks(view_, parts, where));
  }
  /// The entries with these indices, in any order and any number of times.
  Batch pick(std::span<const Index> entries,
             SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::pick(view_, entries, where));
  }
  Batch pick(std::span<const std::int32_t> entries,
             SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::pick(view_, entries, where));
  }
  /// This batch's only entry, `count` times over. For inputs.
  Batch broadcast(Index count, SourceLocation where = SourceLocation::current()) const {
    return Batch(detail::broadcast(view_, count, where));
  }
  /// These three view each entry so changed, and copy nothing.
  Batch transposed() const {
    Batch result = *this;
    result.view_.transposed = !view_.transposed;
    return result;
  }
  Batch conjugated() const {
    Batch result = *this;
    result.view_.conjugated = Complex<T> && !view_.conjugated;
    return result;
  }
  Batch adjoint() const { return transposed().conjugated(); }

  /// The same values as one array, for kernels. Not for views with gaps or another order.
  Buffer<T> values(SourceLocation where = SourceLocation::current()) const {
    return Buffer<T>(detail::as_buffer(view_, where));
  }

  /// Replaces all values, after earlier calls have used the old ones. `values` is copied first.
  void assign(std::span<const T> values, Placement placement = {},
              SourceLocation where = SourceLocation::current()) const {
    detail::assign(view_, std::as_bytes(values), placement, where);
  }
  /// The same from an array with any layout, if all entries have one shape.
  void assign(std::span<const T> values, Layout layout, Placement placement = {},
              SourceLocation where = SourceLocation::current()) const {
    detail::assign(view_, std::as_bytes(values), layout, placement, where);
  }

  /// Waits for the values and copies them out. Throws if they stem from a failure.
  void to_host(std::span<T> values, SourceLocation where = SourceLocation::current()) const {
    detail::to_host(view_, std::as_writable_bytes(values), where);
  }
  /// The same into an array with any layout, whose other elements stay as they are.
  void to_host(std::span<T> values, Layout layout,
               SourceLocation where = SourceLocation::current()) const {
    detail::to_host(view_, std::as_writable_bytes(values), layout, where);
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

  const detail::BatchView& view() const { return view_; }

 private:
  detail::BatchView view_;
};

}  // namespace weft
