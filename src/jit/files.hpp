#pragma once

#include <string>
#include <string_view>

namespace weft::jit {

/// A file of cl_kernels/, as embedded at build time.
std::string_view embedded_file(std::string_view path);

/// The same, with each `#include "path"` replaced by that file.
std::string with_includes(std::string_view path);

}  // namespace weft::jit
