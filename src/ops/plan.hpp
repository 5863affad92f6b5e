#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/element_type.hpp"
#include "jit/kernel_cache.hpp"
#include "runtime/placement.hpp"

/// From a problem and a device's facts to a launch of a built-in kernel.
namespace weft::detail {

/// What a work-group on a CPU should read and write, so that scheduling it costs next to nothing.
inline constexpr Index cpu_group_bytes = 128 * kibibyte;

/// The work-group that suits a GPU's batched kernels, and the local memory that they may take.
inline Index gpu_group_size(const backend::DeviceInfo& device) {
  return std::min<Index>(device.max_group, 128);
}
inline Index usable_local_bytes(const backend::DeviceInfo& device) {
  return std::min(device.local_bytes, 48 * kibibyte);
}

/// The lanes of a CPU's vectors.
Index vector_width(const backend::DeviceInfo& device, ElementType type);

/// Passes a scalar as an Element of `type`.
void add_scalar(Task& task, ElementType type, std::complex<double> value);

/// The variant of kernel `name` for a type, in vectors of `width`.
jit::Variant typed_variant(const char* name, ElementType type, Index width);

/// Whether a launch has enough to do to repay a kernel compiled for its exact problem.
bool repays_exact_kernel(Index bytes);

/// Fixes a problem, a struct of Index fields, at compile time.
template <class Problem>
void make_exact(jit::Variant& variant, const Problem& problem) {
  static_assert(std::has_unique_object_representations_v<Problem>);
  variant.exact.resize(sizeof(Problem) / sizeof(Index));
  std::memcpy(variant.exact.data(), &problem, sizeof(Problem));
}

/// A kernel, and how to launch it.
struct Plan {
  jit::Variant variant;
  Index group_size = 1;
  std::array<Index, 3> groups = {1, 1, 1};
};

/// A task with no arguments yet. Blocks if the kernel must be compiled.
Task task_for(Runtime& runtime, int device, const Plan& plan);
/// Gives a task its device and its kernel.
void aim(Runtime& runtime, Task& task, int device, const Plan& plan);

/// The same from `planner(DeviceInfo)`, which is kept if the share is movable.
template <class Planner>
Task task_for(Runtime& runtime, const Share& share, const Planner& planner) {
  Task task = task_for(runtime, share.device, planner(runtime.info(share.device)));
  if (share.is_movable) {
    task.move_to = [&runtime, planner](Task& moved, int device) {
      aim(runtime, moved, device, planner(runtime.info(device)));
    };
  }
  return task;
}

}  // namespace weft::detail
