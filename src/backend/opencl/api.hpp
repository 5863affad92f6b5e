#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <memory>

#include "backend/backend.hpp"

namespace weft::backend::opencl {

/// Throws unless `status`, which `function` returned, is success.
void check(cl_int status, const char* function);

/// Without a `context`, the device gets its own, so that its memory is separate from every other's.
std::unique_ptr<Device> open(const cl::Device& device, DeviceInfo info,
                             const cl::Context& context = {});

}  // namespace weft::backend::opencl
