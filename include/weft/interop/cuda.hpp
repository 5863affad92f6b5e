#pragma once

#include <cuda_runtime_api.h>

#include "weft/context.hpp"
#include "weft/interop/native.hpp"

/// weft on a program's own CUDA memory and streams, with no copies. Any context with a `cuda`
/// device will do, as both share its primary CUDA context.
namespace weft::detail {

/// `T` may be const.
template <class T>
Lender cuda_lender(cudaStream_t stream) {
  return {Api::cuda, stream, element_type<std::remove_const_t<T>>, std::is_const_v<T>};
}

template <class Argument>
struct CudaView;

template <Element T, Mode Use>
struct CudaView<Access<T, Use>> {
  static auto* of(NativeArray array) {
    return static_cast<HostView<Access<T, Use>>::Value*>(array.memory);
  }
};

}  // namespace weft::detail

namespace weft::cuda {

/// `size` elements of device memory, in place. A call on them runs as if it were launched on
/// `stream`. Both must be alive at each call. Memory that is lent as const can't be written.
template <Element T>
Buffer<std::remove_const_t<T>> lend(const Context& context, cudaStream_t stream, T* values,
                                    Index size, SourceLocation where = SourceLocation::current()) {
  return Buffer<std::remove_const_t<T>>(
      detail::lend_memory(context.runtime(), detail::cuda_lender<T>(stream), values, size, where));
}

/// The same for `count` matrices, from an array of pointers to them as cuBLAS and MAGMA take it.
/// The array is read now: unless it is in ordinary host memory, that waits for the stream.
template <Element T>
Batch<std::remove_const_t<T>> lend(const Context& context, cudaStream_t stream, T* const* pointers,
                                   Index count, Shape shape, Index leading,
                                   SourceLocation where = SourceLocation::current()) {
  return Batch<std::remove_const_t<T>>(detail::lend_matrices(
      context.runtime(), detail::cuda_lender<T>(stream), pointers, count, shape, leading, where));
}

/// The same for a ragged batch: matrix i starts `matrices[i].offset` elements after `pointers[i]`.
template <Element T>
Batch<std::remove_const_t<T>> lend(const Context& context, cudaStream_t stream, T* const* pointers,
                                   std::span<const MatrixAt> matrices,
                                   SourceLocation where = SourceLocation::current()) {
  return Batch<std::remove_const_t<T>>(detail::lend_matrices(
      context.runtime(), detail::cuda_lender<T>(stream), pointers, matrices, where));
}

/// Calls `function` with a stream of `device`, which is current, and a pointer for each access, to
/// launch work on that stream alone. It runs on any thread, and must not wait or call weft.
template <class... Accesses>
Event task(Device device,
           std::type_identity_t<detail::NativeFunction<cudaStream_t, detail::CudaView, Accesses...>>
               function,
           const Accesses&... accesses) {
  return std::move(function).submit(detail::Api::cuda, device, accesses...);
}

/// Makes later work in `stream` wait for `work`, through native events. It blocks only while that
/// waits for a host task, or involves another device.
inline void enqueue_wait(cudaStream_t stream, const Event& work,
                         SourceLocation where = SourceLocation::current()) {
  detail::enqueue_wait(detail::Api::cuda, stream, work, where);
}

}  // namespace weft::cuda
