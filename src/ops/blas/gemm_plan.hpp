#pragma once

#include "ops/plan.hpp"
#include "runtime/views.hpp"

namespace weft::detail {

/// `Problem` in gemm.cl. C's rows are consecutive.
struct GemmProblem {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Strides a;
  Strides b;
  Strides c;
  Index conjugate_a = 0;
  Index conjugate_b = 0;
  Index reads_c = 0;
};

struct GemmLaunch {
  ElementType type;
  GemmProblem problem;
  Index count = 0;
  std::array<Index, 3> offsets{};  ///< Of A, B and C in their storages, for their alignment.
};

Plan plan_gemm(const GemmLaunch& launch, const backend::DeviceInfo& device);

/// The largest tile of a ragged product.
Shape tile_shape(ElementType type, const backend::DeviceInfo& device);
/// `launch` counts tiles. Its problem has no sizes but a `k` of 0 if A and B are not to be read,
/// and 0 for each leading dimension.
Plan plan_ragged_gemm(const GemmLaunch& launch, const backend::DeviceInfo& device);

}  // namespace weft::detail
