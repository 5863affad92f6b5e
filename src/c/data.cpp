// Contexts, buffers and batches.
#include "base/text.hpp"
#include "c/handles.hpp"
#include "runtime/selection.hpp"

namespace weft::c {
namespace {

template <class View>
View with_values(View view, Index size, const void* values, int device) {
  const Placement placement = on(view.storage->runtime(), device);
  if (values != nullptr) {
    assign(view, bytes_of(values, size, type_in(view)), placement, {});
  } else {
    place(*view.storage, placement, {});
  }
  return view;
}

Layout layout_from(const weft_layout& layout) { return {layout.row, layout.col, layout.entry}; }

}  // namespace

extern "C" {

WEFT_API weft_code weft_context_new(const char* selectors, weft_context** context) {
  return making(__func__, context, [&] {
    return std::make_shared<Runtime>(
        open_devices(selectors != nullptr ? selectors : environment("WEFT_DEVICES")));
  });
}

WEFT_API weft_code weft_context_wait(weft_context* context) {
  return guarded(__func__, [&] { runtime_in(context).wait(); });
}

WEFT_API weft_code weft_device_count(weft_context* context, int* count) {
  return guarded(__func__, [&] { needed(count, "count") = runtime_in(context).device_count(); });
}

WEFT_API weft_code weft_device_name(weft_context* context, int device, const char** name) {
  return guarded(__func__, [&] {
    needed(name, "name") = open(context, "context").device(device, {}).description().name.c_str();
  });
}

WEFT_API weft_code weft_buffer_new(weft_context* context, weft_type type, int64_t size,
                                   const void* values, int device, weft_buffer** buffer) {
  return making(__func__, buffer, [&] {
    return with_values(make_buffer(runtime_in(context), any_type(type), size), size, values,
                       device);
  });
}

WEFT_API weft_code weft_buffer_lend(weft_context* context, weft_type type, int64_t size,
                                    const void* array, bool is_const, weft_buffer** buffer) {
  return making(__func__, buffer, [&] {
    BufferView view = make_buffer(runtime_in(context), any_type(type), size);
    lend(*view.storage, bytes_of(array, size, type_in(view)), is_const, {});
    return view;
  });
}

WEFT_API weft_code weft_buffer_slice(weft_buffer* buffer, int64_t first, int64_t size,
                                     weft_buffer** slice) {
  return making(__func__, slice,
                [&] { return detail::slice(open(buffer, "buffer"), first, size, {}); });
}

WEFT_API weft_code weft_buffer_size(weft_buffer* buffer, int64_t* size) {
  return guarded(__func__, [&] { needed(size, "size") = open(buffer, "buffer").size; });
}

WEFT_API weft_code weft_buffer_assign(weft_buffer* buffer, const void* values, int64_t size) {
  return guarded(__func__, [&] {
    const BufferView& view = open(buffer, "buffer");
    assign(view, bytes_of(values, size, type_in(view)), {}, {});
  });
}

WEFT_API weft_code weft_buffer_to_host(weft_buffer* buffer, void* values, int64_t size) {
  return guarded(__func__, [&] {
    const BufferView& view = open(buffer, "buffer");
    to_host(view, bytes_of(values, size, type_in(view)), {});
  });
}

WEFT_API weft_code weft_buffer_wait(weft_buffer* buffer) {
  return guarded(__func__, [&] { wait(open(buffer, "buffer"), {}); });
}

WEFT_API weft_code weft_batch_new(weft_context* context, weft_type type, int64_t count,
                                  int64_t rows, int64_t cols, const void* values, int device,
                                  weft_batch** batch) {
  return making(__func__, batch, [&] {
    const BatchView view =
        make_batch(runtime_in(context), scalar_type(any_type(type)), count, {rows, cols});
    return with_values(view, size_of(view), values, device);
  });
}

WEFT_API weft_code weft_batch_new_ragged(weft_context* context, weft_type type, int64_t count,
                                         const weft_shape* shapes, const void* values, int device,
                                         weft_batch** batch) {
  return making(__func__, batch, [&] {
    // Programs may make new shapes for each call, so these are not copied.
    static_assert(sizeof(weft_shape) == sizeof(Shape));
    const auto all = array_of(reinterpret_cast<const Shape*>(shapes), count, "shapes");
    const BatchView view = make_batch(runtime_in(context), scalar_type(any_type(type)), all);
    return with_values(view, size_of(view), values, device);
  });
}

WEFT_API weft_code weft_batch_in(weft_buffer* buffer, int64_t count, int64_t rows, int64_t cols,
                                 const weft_layout* layout, weft_batch** batch) {
  return making(__func__, batch, [&] {
    const BufferView& values = open(buffer, "buffer");
    scalar_type(type_in(values));
    return layout != nullptr ? as_batch(values, count, {rows, cols}, layout_from(*layout), {})
                             : as_batch(values, count, {rows, cols}, {});
  });
}

WEFT_API weft_code weft_batch_in_ragged(weft_buffer* buffer, int64_t count,
                                        const weft_matrix_at* matrices, weft_batch** batch) {
  return making(__func__, batch, [&] {
    const BufferView& values = open(buffer, "buffer");
    scalar_type(type_in(values));
    return as_batch(values, matrices_from(matrices, count), {});
  });
}

WEFT_API weft_code weft_batch_slice(weft_batch* batch, int64_t first, int64_t count,
                                    weft_batch** view) {
  return making(__func__, view, [&] { return slice(open(batch, "batch"), first, count, {}); });
}

WEFT_API weft_code weft_batch_block(weft_batch* batch, int64_t row, int64_t col, int64_t rows,
                                    int64_t cols, weft_batch** view) {
  return making(__func__, view,
                [&] { return block(open(batch, "batch"), row, col, {rows, cols}, {}); });
}

WEFT_API weft_code weft_batch_pick(weft_batch* batch, int64_t count, const int64_t* entries,
                                   weft_batch** view) {
  return making(__func__, view, [&] {
    return pick(open(batch, "batch"), array_of(entries, count, "entries"), {});
  });
}

WEFT_API weft_code weft_batch_broadcast(weft_batch* batch, int64_t count, weft_batch** view) {
  return making(__func__, view, [&] { return broadcast(open(batch, "batch"), count, {}); });
}

WEFT_API weft_code weft_batch_turn(weft_batch* batch, weft_turn turn, weft_batch** view) {
  return making(__func__, view, [&] {
    const BatchView& given = open(batch, "batch");
    return turned(given, type_in(given), turn);
  });
}

WEFT_API weft_code weft_batch_values(weft_batch* batch, weft_buffer** values) {
  return making(__func__, values, [&] { return as_buffer(open(batch, "batch"), {}); });
}

WEFT_API weft_code weft_batch_count(weft_batch* batch, int64_t* count) {
  return guarded(__func__, [&] { needed(count, "count") = open(batch, "batch").count; });
}

WEFT_API weft_code weft_batch_shape(weft_batch* batch, int64_t entry, weft_shape* shape) {
  return guarded(__func__, [&] {
    const auto [rows, cols] = shape_of(open(batch, "batch"), entry, {});
    needed(shape, "shape") = {rows, cols};
  });
}

WEFT_API weft_code weft_batch_assign(weft_batch* batch, const void* values, int64_t size,
                                     const weft_layout* layout) {
  return guarded(__func__, [&] {
    const BatchView& view = open(batch, "batch");
    const auto bytes = bytes_of(values, size, type_in(view));
    layout != nullptr ? assign(view, bytes, layout_from(*layout), {}, {})
                      : assign(view, bytes, {}, {});
  });
}

WEFT_API weft_code weft_batch_to_host(weft_batch* batch, void* values, int64_t size,
                                      const weft_layout* layout) {
  return guarded(__func__, [&] {
    const BatchView& view = open(batch, "batch");
    const auto bytes = bytes_of(values, size, type_in(view));
    layout != nullptr ? to_host(view, bytes, layout_from(*layout), {}) : to_host(view, bytes, {});
  });
}

WEFT_API weft_code weft_batch_wait(weft_batch* batch) {
  return guarded(__func__, [&] { wait(open(batch, "batch"), {}); });
}

}  // extern "C"
}  // namespace weft::c
