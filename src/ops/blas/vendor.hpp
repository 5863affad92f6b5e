#pragma once

#include "backend/vendor.hpp"
#include "ops/blas/problem.hpp"

/// Products that go to the library of a device's API: cuBLAS or CLBlast.
namespace weft::detail {

/// By the shape and the device alone, unless WEFT_PROVIDER says otherwise.
bool prefers_vendor(const Runtime& runtime, const BlockLaunch& launch, int device);

/// A task with no arguments yet. Blocks if the library must start or compile.
Task vendor_task(Runtime& runtime, const BlockLaunch& launch, const Share& share);

backend::Product vendor_product(const BlockLaunch& launch, std::complex<double> alpha,
                                std::complex<double> beta);

}  // namespace weft::detail
