#pragma once

#include <cuda_runtime_api.h>

#include "backend/backend.hpp"

namespace weft::backend::cuda {

/// A library's routine, in the place of a kernel.
class Routine : public Kernel {
 public:
  Routine() { is_routine = true; }

  /// With the stream's device current. `buffers` are the addresses of the first arguments.
  virtual void call(cudaStream_t stream, const Launch& launch,
                    const std::array<void*, 3>& buffers) = 0;
};

/// With its device current.
std::unique_ptr<Kernel> load_cublas_product(detail::ElementType type);

}  // namespace weft::backend::cuda
