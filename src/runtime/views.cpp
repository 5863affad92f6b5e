#include "runtime/views.hpp"

#include "runtime/runtime.hpp"
#include "runtime/scattered.hpp"

namespace weft::detail {
namespace {

Index area(Shape shape) { return checked_product(shape.rows, shape.cols); }

BatchView packed_batch(std::shared_ptr<StorageHandle> storage, Index offset, Index count,
                       Shape shape) {
  return {.storage = std::move(storage),
          .count = count,
          .shape = shape,
          .offset = offset,
          .leading = shape.rows,
          .stride = area(shape)};
}

/// With no storage yet.
BatchView ragged_batch(std::span<const Shape> shapes, Index start) {
  return {.count = std::ssize(shapes), .ragged = std::make_shared<RaggedShapes>(shapes, start)};
}

void check_range(Index first, Index count, Index size, const char* items) {
  if (first < 0 || count < 0 || first > size || count > size - first) {
    fail(ErrorCode::invalid_argument, "{} {} from {} are not among the {} that there are", count,
         items, first, size);
  }
}

template <class View>
void wait_for(const View& view, const char* name, SourceLocation where) {
  const Call call{"wait", where};
  as_call(call, [&] {
    Runtime& runtime = runtime_of(view.storage, name);
    runtime.await_values(view.storage->storage(), region_of(view), call);
  });
}

template <class View>
Device first_home(const View& view) {
  if (!view.storage) return {};
  Runtime& runtime = view.storage->runtime();
  const int device = runtime.whereabouts(view.storage->storage(), region_of(view)).device;
  return device == host ? Device() : Device(&runtime, device);
}

/// The runs of a uniform view's entries, or of one entry of a scattered one.
Strided runs_of(const BatchView& view, Interval entries) {
  const Index first = entries.begin;
  const Shape shape = stored_shape(view, first);
  const Index count =
      view.ragged || view.stride == 0 ? std::min<Index>(entries.size(), 1) : entries.size();
  return {offset_at(view, first),
          shape.rows,
          {shape.cols, count},
          {leading_at(view, first), view.stride}};
}

}  // namespace

void check_size(std::size_t bytes, Index size, const Storage& storage) {
  if (const Index given = static_cast<Index>(bytes) / storage.type.bytes; given != size) {
    fail(ErrorCode::shape_mismatch, "the host array has {} values, but {} are needed", given, size);
  }
}

void wait(const BufferView& view, SourceLocation where) { wait_for(view, "the buffer", where); }
void wait(const BatchView& view, SourceLocation where) { wait_for(view, "the batch", where); }
Device home_of(const BufferView& view) { return first_home(view); }
Device home_of(const BatchView& view) { return first_home(view); }

std::string to_string(Shape shape) { return fmt::format("{} x {}", shape.rows, shape.cols); }

Index first_difference(Sides a, Sides b, Index count) {
  if (a.is_narrow() && b.is_narrow() && std::equal(a.low, a.low + count, b.low)) return count;
  Index entry = 0;
  while (entry < count && a[entry] == b[entry]) ++entry;
  return entry;
}

Region region_of(const BatchView& view, Interval entries) {
  const Geometry& geometry = view.storage->storage().geometry;
  if (entries.empty()) return {};
  if (view.ragged && !is_scattered(view)) return geometry.region(span_of(view, entries));
  if (view.ragged && entries.size() > 1) return scattered_region(view, entries);
  return geometry.region(runs_of(view, entries));
}

bool is_fragmented(const BatchView& view, Interval entries) {
  constexpr Index few_runs = 64;
  if (view.ragged && (!is_scattered(view) || entries.empty())) return false;
  if (view.ragged && entries.size() > 1) return true;
  const Strided runs = runs_of(view, entries);
  return runs.runs[0] * runs.runs[1] > few_runs && !view.storage->storage().geometry.folded(runs);
}

Interval span_of(const BatchView& view, Interval entries) {
  if (entries.empty()) return {};
  if (!is_scattered(view))
    return {offset_at(view, entries.begin), span_at(view, entries.end - 1).end};
  const auto search = [&] {
    Interval span;
    for (Index entry = entries.begin; entry < entries.end; ++entry)
      span = hull_of_filled(span, span_at(view, entry));
    return span;
  };
  constexpr Index few_entries = 64;
  if (entries.size() <= few_entries) return search();
  return view.ragged->remembered({view.first_entry + entries.begin, entries.size()}, search);
}

bool is_one_array(const BatchView& view) {
  return !is_scattered(view) && span_of(view, {0, view.count}).size() == size_of(view) &&
         !repeats(view);
}

bool repeats(const BatchView& view) {
  return !view.ragged && view.stride == 0 && view.count > 1 && area(view.shape) != 0;
}

BufferView make_buffer(Runtime& runtime, ElementType type, Index size) {
  return {runtime.make_storage(type, {{size, 1, 1}}), 0, size};
}

BatchView make_batch(Runtime& runtime, ElementType type, Index count, Shape shape) {
  return packed_batch(runtime.make_storage(type, {{shape.rows, shape.cols, count}}), 0, count,
                      shape);
}

BatchView make_batch(Runtime& runtime, ElementType type, std::span<const Shape> shapes) {
  BatchView batch = ragged_batch(shapes, 0);
  batch.storage = make_buffer(runtime, type, size_of(batch)).storage;
  return batch;
}

BufferView slice(const BufferView& view, Index first, Index size, SourceLocation where) {
  as_call({"Buffer::slice", where}, [&] { check_range(first, size, view.size, "elements"); });
  return {view.storage, view.first + first, size};
}

void assign(const BufferView& view, std::span<const std::byte> values, Placement placement,
            SourceLocation where) {
  const Call call{"assign", where};
  as_call(call, [&] {
    Runtime& runtime = runtime_of(view.storage, "the buffer");
    check_size(values.size(), view.size, view.storage->storage());
    runtime.upload(view.storage->storage(), region_of(view), values.data(), placement.on, call);
  });
}

void to_host(const BufferView& view, std::span<std::byte> values, SourceLocation where) {
  const Call call{"to_host", where};
  as_call(call, [&] {
    Runtime& runtime = runtime_of(view.storage, "the buffer");
    check_size(values.size(), view.size, view.storage->storage());
    runtime.download(view.storage->storage(), region_of(view), values.data(), call);
  });
}

Shape shape_of(const BatchView& view, Index entry, SourceLocation where) {
  if (view.ragged || entry != 0) {
    as_call({"Batch::shape", where}, [&] { check_range(entry, 1, view.count, "entries"); });
  }
  return shape_at(view, entry);
}

Index size_of(const BatchView& view) {
  if (!view.ragged) return view.count * area(view.shape);
  if (!is_scattered(view)) return offset_at(view, view.count) - offset_at(view, 0);
  Index size = 0;
  for (Index entry = 0; entry < view.count; ++entry) size += area(stored_shape(view, entry));
  return size;
}

BatchView as_batch(const BufferView& values, Index count, Shape shape, SourceLocation where) {
  return as_call({"Batch", where}, [&] {
    if (checked_product(area(shape), count) != values.size) {
      fail(ErrorCode::shape_mismatch, "{} matrices of {} don't make up a buffer of {} values",
           count, to_string(shape), values.size);
    }
    return packed_batch(values.storage, values.first, count, shape);
  });
}

BatchView as_batch(const BufferView& values, std::span<const Shape> shapes, SourceLocation where) {
  return as_call({"Batch", where}, [&] {
    BatchView batch = ragged_batch(shapes, values.first);
    if (size_of(batch) != values.size) {
      fail(ErrorCode::shape_mismatch, "the {} matrices have {} values, but the buffer has {}",
           batch.count, size_of(batch), values.size);
    }
    batch.storage = values.storage;
    return batch;
  });
}

BufferView as_buffer(const BatchView& view, SourceLocation where) {
  return as_call({"Batch::values", where}, [&] {
    runtime_of(view.storage, "the batch");
    if (view.transposed || view.conjugated || !is_one_array(view)) {
      fail(ErrorCode::invalid_argument,
           "a block, a pick, a broadcast, or a transposed or conjugated view is not one array");
    }
    return BufferView{view.storage, offset_at(view, 0), size_of(view)};
  });
}

BatchView slice(const BatchView& view, Index first, Index count, SourceLocation where) {
  as_call({"Batch::slice", where}, [&] { check_range(first, count, view.count, "entries"); });
  BatchView part = view;
  part.count = count;
  if (view.ragged) {
    part.first_entry += first;
  } else {
    part.offset += first * view.stride;
  }
  return part;
}

BatchView block(const BatchView& view, Index row, Index col, Shape shape, SourceLocation where) {
  if (view.ragged) return blocks(view, std::vector(view.count, Submatrix{row, col, shape}), where);
  as_call({"Batch::block", where}, [&] {
    check_range(row, shape.rows, shape_at(view, 0).rows, "rows");
    check_range(col, shape.cols, shape_at(view, 0).cols, "columns");
  });
  const Strides strides = strides_at(view, 0);
  BatchView part = view;
  part.shape = view.transposed ? Shape(shape.cols, shape.rows) : shape;
  part.offset += row * strides.row + col * strides.col;
  return part;
}

BatchView broadcast(const BatchView& view, Index count, SourceLocation where) {
  return as_call({"Batch::broadcast", where}, [&] {
    if (view.count != 1) {
      fail(ErrorCode::shape_mismatch, "the batch has {} entries, not one", view.count);
    }
    checked_product(count, area(stored_shape(view, 0)));
    BatchView repeated = view;
    if (view.ragged) {
      repeated.shape = stored_shape(view, 0);
      repeated.offset = offset_at(view, 0);
      repeated.leading = leading_at(view, 0);
      repeated.ragged = nullptr;
    }
    repeated.count = count;
    repeated.stride = 0;
    return repeated;
  });
}

}  // namespace weft::detail
