#pragma once

#include "backend/opencl/widening.hpp"

namespace weft::backend::opencl {

/// A library's routine, in the place of a kernel.
class Routine : public Kernel {
 public:
  Routine() { is_routine = true; }

  /// `buffers` are those of the first arguments.
  virtual void call(const cl::CommandQueue& queue, const Launch& launch,
                    const std::array<cl_mem, 3>& buffers) = 0;

  std::shared_ptr<WideningOrder> order;  ///< Null unless the driver needs one.
};

/// "CLBlast", or empty in a build without it.
const char* library_name();

/// It compiles on `idle`, and waits for that.
std::unique_ptr<Kernel> load_clblast_product(detail::ElementType type,
                                             const cl::CommandQueue& idle);

}  // namespace weft::backend::opencl
