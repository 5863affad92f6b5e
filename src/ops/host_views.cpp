// Copies between users' arrays and views of batches.
#include <bit>
#include <cstring>

#include "ops/blas/job.hpp"

namespace weft::detail {
namespace {

/// Moves values between a view's own order and its stored order, both packed.
void rearrange(const BatchView& view, bool to_stored, const std::byte* from, std::byte* to) {
  const ElementType type = view.storage->storage().type;
  Index shown = 0;
  for (Index entry = 0; entry < view.count; ++entry) {
    const Shape shape = shape_at(view, entry);
    const Index start = repeats(view) ? 0 : shown;
    for (Index col = 0; col < shape.cols; ++col) {
      for (Index row = 0; row < shape.rows; ++row, ++shown) {
        const Index stored =
            start + (view.transposed ? col + row * shape.cols : row + col * shape.rows);
        std::byte* element = to + (to_stored ? stored : shown) * type.bytes;
        std::memcpy(element, from + (to_stored ? shown : stored) * type.bytes, type.bytes);
        static_assert(std::endian::native == std::endian::little);
        if (view.conjugated) element[type.bytes - 1] ^= std::byte{0x80};  // The imaginary sign.
      }
    }
  }
}

/// The shape of all entries, whose `layout` must fit an array of `bytes`.
Shape check_layout(const BatchView& view, Layout layout, std::size_t bytes) {
  runtime_of(view.storage, "the batch");
  const Shape shape = view.count == 0 ? Shape() : shape_at(view, 0);
  for (Index entry = 1; view.ragged && entry < view.count; ++entry) {
    if (shape_at(view, entry) != shape) {
      fail(ErrorCode::shape_mismatch,
           "a layout is for one shape, but entry 0 is {} and entry {} is {}", to_string(shape),
           entry, to_string(shape_at(view, entry)));
    }
  }
  const Index needed = size_for(view.count, shape, layout);
  if (const Index given = static_cast<Index>(bytes) / type_of(view).bytes; given < needed) {
    fail(ErrorCode::shape_mismatch, "the host array has {} values, but this layout needs {}", given,
         needed);
  }
  return shape;
}

/// Calls `move(byte in a packed array, byte in the layout, bytes)` for all elements.
void for_each_run(const BatchView& view, Shape shape, Layout layout, const auto& move) {
  const Index size = type_of(view).bytes;
  const Index run = layout.row == 1 ? shape.rows : 1;
  Index packed = 0;
  for (Index entry = 0; entry < view.count && shape.rows * shape.cols != 0; ++entry) {
    for (Index col = 0; col < shape.cols; ++col) {
      for (Index row = 0; row < shape.rows; row += run, packed += run) {
        move(packed * size, (row * layout.row + col * layout.col + entry * layout.entry) * size,
             run * size);
      }
    }
  }
}

/// Refuses a layout in which two elements might share a place.
void check_apart(Index count, Shape shape, Layout layout) {
  std::array<std::pair<Index, Index>, 3> axes = {
      {{layout.row, shape.rows}, {layout.col, shape.cols}, {layout.entry, count}}};
  std::ranges::sort(axes);
  Index span = 1;
  for (const auto [distance, length] : axes) {
    if (length > 1 && distance < span && count * shape.rows * shape.cols != 0) {
      fail(ErrorCode::invalid_argument, "{} matrices of {} overlap in the layout {}, {}, {}", count,
           to_string(shape), layout.row, layout.col, layout.entry);
    }
    span += distance * (length - 1);
  }
}

/// A new packed batch with the shapes that a view shows. A scattered view's values pass through
/// one, as a kernel gathers them far faster than a copy for each column would.
BatchView packed_like(Runtime& runtime, const BatchView& view) {
  std::vector<Shape> shapes(view.count);
  for (Index entry = 0; entry < view.count; ++entry) shapes[entry] = shape_at(view, entry);
  return make_batch(runtime, type_of(view), shapes);
}

void copy_on_device(Runtime& runtime, const Call& call, const BatchView& from, const BatchView& to,
                    Placement placement) {
  run(runtime, call, copying(from, to), placement);
}

}  // namespace

void assign(const BatchView& view, std::span<const std::byte> values, Placement placement,
            SourceLocation where) {
  const Call call{"assign", where};
  as_call(call, [&] {
    Runtime& runtime = runtime_of(view.storage, "the batch");
    check_size(values.size(), size_of(view), view.storage->storage());
    if (repeats(view)) fail(ErrorCode::invalid_argument, "a broadcast can't be written");
    if (is_scattered(view)) {
      check_output({"batch", &view}, {});
      const BatchView packed = packed_like(runtime, view);
      assign(packed, values, placement, where);
      return copy_on_device(runtime, call, packed, view, placement);
    }
    std::vector<std::byte> stored;
    if (view.transposed || view.conjugated) {
      stored.resize(values.size());
      rearrange(view, true, values.data(), stored.data());
      values = stored;
    }
    runtime.upload(view.storage->storage(), region_of(view), values.data(), placement.on, call);
  });
}

void to_host(const BatchView& view, std::span<std::byte> values, SourceLocation where) {
  const Call call{"to_host", where};
  as_call(call, [&] {
    Runtime& runtime = runtime_of(view.storage, "the batch");
    Storage& storage = view.storage->storage();
    check_size(values.size(), size_of(view), storage);
    if (is_scattered(view)) {
      const BatchView packed = packed_like(runtime, view);
      copy_on_device(runtime, call, view, packed, {});
      return to_host(packed, values, where);
    }
    const Region region = region_of(view);
    if (!view.transposed && !view.conjugated && !repeats(view)) {
      runtime.download(storage, region, values.data(), call);
      return;
    }
    std::vector<std::byte> stored(region.size() * storage.type.bytes);
    runtime.download(storage, region, stored.data(), call);
    rearrange(view, false, stored.data(), values.data());
  });
}

void assign(const BatchView& view, std::span<const std::byte> values, Layout layout,
            Placement placement, SourceLocation where) {
  as_call({"assign", where}, [&] {
    const Shape shape = check_layout(view, layout, values.size());
    std::vector<std::byte> packed(size_of(view) * type_of(view).bytes);
    for_each_run(view, shape, layout, [&](Index to, Index from, Index bytes) {
      std::memcpy(&packed[to], &values[from], bytes);
    });
    assign(view, packed, placement, where);
  });
}

void to_host(const BatchView& view, std::span<std::byte> values, Layout layout,
             SourceLocation where) {
  as_call({"to_host", where}, [&] {
    const Shape shape = check_layout(view, layout, values.size());
    check_apart(view.count, shape, layout);
    std::vector<std::byte> packed(size_of(view) * type_of(view).bytes);
    to_host(view, packed, where);
    for_each_run(view, shape, layout, [&](Index from, Index to, Index bytes) {
      std::memcpy(&values[to], &packed[from], bytes);
    });
  });
}

}  // namespace weft::detail
