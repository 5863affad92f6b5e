#pragma once

#include <string>

#include "backend/opencl/api.hpp"

namespace bench {

/// A queue in a context of its own on the OpenCL device with this name. The same one every time.
const cl::CommandQueue& queue_on(const std::string& name);

}  // namespace bench
