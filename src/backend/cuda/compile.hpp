#pragma once

#include <string>

namespace weft::backend::cuda {

/// Compiles CUDA C++ to a cubin for sm_`arch`. Needs no device and no driver.
std::string compile(const std::string& source, int arch);

/// Whether this NVRTC can compile for sm_`arch`.
bool supports(int arch);

/// Names the compiler and its options.
std::string compiler_identity(int arch);

}  // namespace weft::backend::cuda
