#pragma once

#include <string>
#include <vector>

namespace weft::backend::cuda {

/// Compiles CUDA C++ to a cubin for sm_`arch`, with any further NVRTC `arguments`. Needs no device
/// and no driver.
std::string compile(const std::string& source, int arch, std::vector<const char*> arguments = {});

/// Whether this NVRTC can compile for sm_`arch`.
bool supports(int arch);

/// Names the compiler and its options.
std::string compiler_identity(int arch);

}  // namespace weft::backend::cuda
