#pragma once

#include <string>
#include <string_view>

#include "backend/backend.hpp"

namespace weft::jit {

/// One kernel in OpenCL C, as its author wrote it.
struct Source {
  std::string text;
  std::string name;
  /// Work-items past the end of the range return at once. Its launches must have a `range`.
  bool guarded = false;
  /// Statements to put first in the kernel's body.
  std::string preamble;
  bool is_portable = true;  ///< It keeps to the subset, so that it can be rewritten freely.
};

/// The name that a kernel has after `translate`.
std::string entry_name(std::string_view name);

/// Source for one API's compiler. Lines keep their numbers.
std::string translate(const Source& source, backend::Api api);

/// OpenCL C in which each function starts by copying the structs that it is given by value and
/// assigns to, or takes the address of. Mesa 22 crashes on copies of some others.
std::string with_copied_structs(std::string_view text);

}  // namespace weft::jit
