#pragma once

#include <string>

#include "runtime/ragged_shapes.hpp"
#include "runtime/runtime.hpp"
#include "weft/batch.hpp"

namespace weft::detail {

inline Region region_of(const BufferView& view) {
  return view.storage->storage().geometry.region(Interval{view.first, view.first + view.size});
}
/// The elements of some of a batch's entries.
Region region_of(const BatchView& view, Interval entries);
inline Region region_of(const BatchView& view) { return region_of(view, {0, view.count}); }

/// A buffer argument, which must belong to `runtime`.
inline Use use_of(const Runtime& runtime, const KernelArgument& access) {
  Storage& storage = runtime.storage_of(access.buffer->storage, "a buffer");
  return {&storage, region_of(*access.buffer), access.mode};
}

/// Whether `region_of` would take many boxes, or a sort.
bool is_fragmented(const BatchView& view, Interval entries);

/// Whether it is a broadcast of a matrix that has elements.
bool repeats(const BatchView& view);
/// Whether its entries follow each other in memory, with no gaps.
bool is_one_array(const BatchView& view);
inline bool is_scattered(const BatchView& view) {
  return view.ragged && view.ragged->is_scattered();
}
inline Shape stored_shape(const BatchView& view, Index entry) {
  if (!view.ragged) return view.shape;
  entry += view.first_entry;
  return {view.ragged->rows()[entry], view.ragged->cols()[entry]};
}
/// An entry's shape as the view shows it.
inline Shape shape_at(const BatchView& view, Index entry) {
  const Shape stored = stored_shape(view, entry);
  return view.transposed ? Shape(stored.cols, stored.rows) : stored;
}

inline Sides stored_sides(const BatchView& view, bool cols) {
  if (!view.ragged) return {.all = cols ? view.shape.cols : view.shape.rows};
  return (cols ? view.ragged->cols() : view.ragged->rows()).from(view.first_entry);
}
inline Sides rows_of(const BatchView& view) { return stored_sides(view, view.transposed); }
inline Sides cols_of(const BatchView& view) { return stored_sides(view, !view.transposed); }
/// The first of `count` entries in which they differ, or `count`.
Index first_difference(Sides a, Sides b, Index count);

/// The storage offset of an entry's first element.
inline Index offset_at(const BatchView& view, Index entry) {
  return view.ragged ? view.ragged->offset(view.first_entry + entry)
                     : view.offset + entry * view.stride;
}

inline Index leading_at(const BatchView& view, Index entry) {
  return view.ragged ? view.ragged->leading(view.first_entry + entry) : view.leading;
}
/// From an entry's first element to past its last.
inline Interval span_at(const BatchView& view, Index entry) {
  const auto [rows, cols] = stored_shape(view, entry);
  const Index first = offset_at(view, entry);
  return {first, first + (rows * cols == 0 ? 0 : (cols - 1) * leading_at(view, entry) + rows)};
}
/// The same for several.
Interval span_of(const BatchView& view, Interval entries);

/// The distances between elements as the view shows them. Kernels take this struct.
struct Strides {
  Index entry = 0;
  Index row = 0;
  Index col = 0;

  bool operator==(const Strides&) const = default;
};

/// The strides of the entries from `entry` on that share its shape.
inline Strides strides_at(const BatchView& view, Index entry) {
  const Shape stored = stored_shape(view, entry);
  Strides strides{view.ragged ? stored.rows * stored.cols : view.stride, 1,
                  leading_at(view, entry)};
  if (view.transposed) std::swap(strides.row, strides.col);
  return strides;
}

/// A new uniform batch, or a ragged one, with no values.
BatchView make_batch(Runtime& runtime, ElementType type, Index count, Shape shape);
BatchView make_batch(Runtime& runtime, ElementType type, std::span<const Shape> shapes);
BufferView make_buffer(Runtime& runtime, ElementType type, Index size);

/// A view of matrices that have been checked to lie within `values`.
BatchView scattered_batch(const BufferView& values, std::span<const MatrixAt> matrices);
/// The elements that an array needs for matrices with this layout. Refuses a negative distance.
Index size_for(Index count, Shape shape, Layout layout);
/// The same for one matrix, with its offset. Refuses columns that overlap.
Index end_of(const MatrixAt& matrix, Index entry);

/// Refuses a host array of `bytes` that does not hold `size` of the storage's elements.
void check_size(std::size_t bytes, Index size, const Storage& storage);

/// "3 x 4"
std::string to_string(Shape shape);

}  // namespace weft::detail
