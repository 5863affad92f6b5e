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

}  // namespace weft::detail
