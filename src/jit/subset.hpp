#pragma once

#include "jit/tokens.hpp"

namespace weft::jit {

/// Throws, naming the line, if a user's source leaves the part of OpenCL C that CUDA runs too.
/// The check is the same on every device, so that a kernel that passes on POCL is known to port.
void check_subset(const Tokens& tokens);

/// Whether the source can tell how its work-items are grouped, or how many there are.
bool sees_groups(const Tokens& tokens);

}  // namespace weft::jit
