// Users' kernels, tasks, recordings, and their own drivers' objects.
#include "c/handles.hpp"

namespace weft::c {
namespace {

KernelArgument argument_from(const weft_argument& given, bool takes_values) {
  KernelArgument argument;
  if (given.buffer == nullptr && takes_values) {
    if (given.value == nullptr)
      fail(ErrorCode::invalid_argument, "an argument has no buffer and no value");
    argument.type = any_type(given.type);
    argument.value = given.value;
  } else {
    argument.buffer = &open(given.buffer, "an argument's buffer");
    argument.type = type_in(*argument.buffer);
    argument.mode = checked<Mode>(given.mode, WEFT_READ, WEFT_ACCUMULATE, "weft_mode");
  }
  return argument;
}

/// Valid until this thread's next call, so that a launch allocates nothing.
std::span<const KernelArgument> arguments_from(const weft_argument* given, Index count,
                                               bool takes_values) {
  thread_local std::vector<KernelArgument> kept;
  std::vector<KernelArgument>& arguments = kept;
  arguments.clear();
  for (const weft_argument& one : array_of(given, count, "the array of arguments"))
    arguments.push_back(argument_from(one, takes_values));
  return arguments;
}

void check_result(int result) {
  if (result != 0) fail(ErrorCode::task_failed, "the function returned {}", result);
}

Api api_for(weft_api api) { return checked<Api>(api, WEFT_OPENCL, WEFT_CUDA, "weft_api"); }

}  // namespace

extern "C" {

WEFT_API weft_code weft_kernel_new(weft_context* context, const char* source, const char* name,
                                   bool opencl_only, weft_kernel** kernel) {
  return making(__func__, kernel, [&] {
    return open(context, "context")
        .kernel(&needed(source, "source"), &needed(name, "name"), {opencl_only}, {});
  });
}

WEFT_API weft_code weft_launch(weft_context* context, weft_kernel* kernel, int dimensions,
                               const int64_t* items, const int64_t* group, int64_t count,
                               const weft_argument* arguments, int device) {
  return guarded(__func__, [&] {
    Runtime& runtime = runtime_in(context);
    needed(items, "items");
    Range range(1, 1, 1, {});
    range.has_group = group != nullptr;
    if (range.has_group) range.group.fill(1);
    for (int axis = 0; axis < checked_dimensions(dimensions); ++axis) {
      range.items[axis] = items[axis];
      if (range.has_group) range.group[axis] = group[axis];
    }
    range.placement = on(runtime, device);
    launch(runtime, open(kernel, "kernel"), range, arguments_from(arguments, count, true));
  });
}

WEFT_API weft_code weft_host_task(weft_context* context,
                                  int (*function)(void* data, void* const* arrays), void* data,
                                  int64_t count, const weft_argument* buffers) {
  return guarded(__func__, [&] {
    needed(function, "function");
    const auto body = make_host_body([=](HostArrays arrays) {
      std::vector<void*> firsts(arrays.size());
      std::ranges::transform(arrays, firsts.begin(), [](auto array) { return array.data(); });
      check_result(function(data, firsts.data()));
    });
    host_task(runtime_in(context), body, arguments_from(buffers, count, false), {});
  });
}

WEFT_API weft_code weft_record(weft_context* context, weft_code (*calls)(void* data), void* data,
                               weft_recording** recording) {
  return making(__func__, recording, [&] {
    needed(calls, "calls");
    const auto body = make_host_body([&](HostArrays) {
      const weft_code code = calls(data);
      if (code == WEFT_OK) return;
      const int number = checked<int>(code, WEFT_OK, WEFT_DEVICE_FAILED, "weft_code");
      fail(static_cast<ErrorCode>(number - 1), "the calls returned {}; the last error was: {}",
           number, weft_last_error());
    });
    return record(runtime_in(context), *body, {});
  });
}

WEFT_API weft_code weft_replay(weft_recording* recording, int64_t times) {
  return guarded(__func__, [&] { open(recording, "recording").run(times, {}); });
}

WEFT_API weft_code weft_context_on(int64_t count, void* const* queues, weft_context** context) {
  return making(__func__, context,
                [&] { return open_on_queues(array_of(queues, count, "queues"), {}); });
}

WEFT_API weft_code weft_lend_memory(weft_context* context, weft_api api, void* queue,
                                    weft_type type, int64_t size, void* memory,
                                    weft_buffer** buffer) {
  return making(__func__, buffer, [&] {
    return lend_memory(runtime_in(context), {api_for(api), queue, any_type(type)}, memory, size,
                       {});
  });
}

WEFT_API weft_code weft_lend_matrices(weft_context* context, void* stream, weft_type type,
                                      const void* pointers, int64_t count, int64_t rows,
                                      int64_t cols, int64_t leading, weft_batch** batch) {
  return making(__func__, batch, [&] {
    return lend_matrices(runtime_in(context), {Api::cuda, stream, scalar_type(any_type(type))},
                         pointers, count, {rows, cols}, leading, {});
  });
}

WEFT_API weft_code weft_lend_ragged(weft_context* context, void* stream, weft_type type,
                                    const void* pointers, int64_t count,
                                    const weft_matrix_at* matrices, weft_batch** batch) {
  return making(__func__, batch, [&] {
    return lend_matrices(runtime_in(context), {Api::cuda, stream, scalar_type(any_type(type))},
                         pointers, matrices_from(matrices, count), {});
  });
}

WEFT_API weft_code weft_native_task(weft_context* context, weft_api api, int device,
                                    int (*function)(void* data, void* queue,
                                                    const weft_native_array* arrays),
                                    void* data, int64_t count, const weft_argument* buffers) {
  return guarded(__func__, [&] {
    needed(function, "function");
    auto body = make_native_body([=](void* queue, std::span<const NativeArray> arrays) {
      std::vector<weft_native_array> given;
      for (const auto [memory, offset] : arrays) given.push_back({memory, offset});
      check_result(function(data, queue, given.data()));
    });
    native_task(api_for(api), open(context, "context").device(device, {}), std::move(body),
                arguments_from(buffers, count, false), {});
  });
}

}  // extern "C"
}  // namespace weft::c
