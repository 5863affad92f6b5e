#pragma once

#include "ops/dense/job.hpp"

/// Matrices that are too large for one work-group each. Only their panels go to the dense kernels,
/// and the rest to gemm and trsm.
namespace weft::detail {

bool is_blocked(const DenseLaunch& launch, const backend::DeviceInfo& device);

/// All entries of a uniform job.
void add_blocked(DenseLaunches& launches, const DenseJob& job);

}  // namespace weft::detail
