#include "ops/plan.hpp"

#include <algorithm>

namespace weft::detail {

Index vector_width(const backend::DeviceInfo& device, ElementType type) {
  return std::min<Index>(device.vector_bytes / real_bytes(type), 16);
}

void add_scalar(Task& task, ElementType type, std::complex<double> value) {
  const std::complex<float> single(value);
  task.add_bytes(needs_double(type) ? static_cast<const void*>(&value) : &single, type.bytes);
}

jit::Variant typed_variant(const char* name, ElementType type, Index width) {
  jit::Variant variant{.name = name};
  variant.macros.reserve(24);
  variant.define({{"REAL_BITS", 8 * real_bytes(type)},
                  {"COMPLEX", static_cast<Index>(is_complex(type))},
                  {"WIDTH", width}});
  return variant;
}

bool repays_exact_kernel(Index bytes) { return bytes >= mebibyte; }

void aim(Runtime& runtime, Task& task, int device, const Plan& plan) {
  task.launch.kernel = &runtime.kernels(device).get(plan.variant);
  task.launch.groups = plan.groups;
  task.launch.group = {plan.group_size, 1, 1};
  task.device = device;
}

Task task_for(Runtime& runtime, int device, const Plan& plan) {
  Task task;
  task.reserve_arguments();
  aim(runtime, task, device, plan);
  return task;
}

}  // namespace weft::detail
