#pragma once

#include "jit/tokens.hpp"

namespace weft::jit {

/// Rewrites what macros can't carry from OpenCL C to CUDA C++: address spaces, vector literals,
/// shifts, and names that C++ reserves. Throws, naming the line, where the meaning is in doubt.
void rewrite_for_cuda(Tokens& tokens);

}  // namespace weft::jit
