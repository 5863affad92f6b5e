#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <bit>
#include <vector>

#include "weft/context.hpp"
#include "weft/interop/native.hpp"

/// weft within a program's own OpenCL objects, with no copies.
namespace weft::opencl {

/// A context with a device for each queue. It works within their `cl_context`s, and retains them.
inline Context context_on(std::span<const cl_command_queue> queues,
                          SourceLocation where = SourceLocation::current()) {
  return Context(detail::open_on_queues(std::vector<void*>(queues.begin(), queues.end()), where));
}
/// The same for one queue.
inline Context context_on(cl_command_queue queue,
                          SourceLocation where = SourceLocation::current()) {
  return context_on({&queue, 1}, where);
}

/// The first `size` elements of `memory`, in place. A call on them runs as if it were enqueued on
/// `queue`, which must share its `cl_context` and device with one of the context's. Both are
/// retained.
template <Element T>
Buffer<T> lend(const Context& context, cl_command_queue queue, cl_mem memory, Index size,
               SourceLocation where = SourceLocation::current()) {
  return Buffer<T>(detail::lend_memory(context.runtime(),
                                       {detail::Api::opencl, queue, detail::element_type<T>},
                                       memory, size, where));
}

/// What a native task gets for an access, as CLBlast takes it.
struct Array {
  cl_mem memory = nullptr;  ///< Null if it has no elements.
  std::size_t offset = 0;   ///< Of its first element, in elements.
};

}  // namespace weft::opencl

namespace weft::detail {

template <class Argument>
struct OpenClView;

template <Element T, Mode Use>
struct OpenClView<Access<T, Use>> {
  static_assert(std::has_single_bit(sizeof(T)) && sizeof(T) <= 128,
                "an offset in elements needs a size that is a power of two, up to 128");

  static opencl::Array of(NativeArray array) {
    return {static_cast<cl_mem>(array.memory), static_cast<std::size_t>(array.offset) / sizeof(T)};
  }
};

}  // namespace weft::detail

namespace weft::opencl {

/// Calls `function` with an in-order queue of `device` and an `Array` for each access, to enqueue
/// work on that queue alone. It runs on any thread, and must not wait or call weft.
template <class... Accesses>
Event task(
    Device device,
    std::type_identity_t<detail::NativeFunction<cl_command_queue, detail::OpenClView, Accesses...>>
        function,
    const Accesses&... accesses) {
  return std::move(function).submit(detail::Api::opencl, device, accesses...);
}

/// Makes later commands in `queue` wait for `work`, through native events. It blocks only while
/// that waits for a host task, or involves another device.
inline void enqueue_wait(cl_command_queue queue, const Event& work,
                         SourceLocation where = SourceLocation::current()) {
  detail::enqueue_wait(detail::Api::opencl, queue, work, where);
}

}  // namespace weft::opencl
