#pragma once

#include <stdexcept>
#include <string>

#include "weft/export.h"

namespace weft {

/// A place in the caller's source. Calls fill it in by default, so that errors can name it.
struct SourceLocation {
  const char* file = "";
  int line = 0;

  static constexpr SourceLocation current(const char* file = __builtin_FILE(),
                                          int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// The kind of a failure.
enum class ErrorCode {
  invalid_argument,  ///< A value, a type, a range or an overlap that the call can't take.
  shape_mismatch,    ///< Operands whose shapes or counts don't fit together.
  unwritten_data,    ///< A read of values that nothing has written.
  no_device,         ///< A selector that is malformed or matches nothing.
  unsupported,       ///< Past a documented limit, or beyond what the device can do.
  compile_failed,    ///< A kernel outside the subset, or one that its compiler rejects.
  out_of_memory,     ///< More data than the device or the host can hold.
  singular,          ///< A read of results that stem from a singular entry.
  task_failed,       ///< A host task that threw.
  device_failed,     ///< An error from a driver.
};

/// The one exception type. `what()` gives the operation, the cause and the caller's location.
class WEFT_API Error : public std::runtime_error {
 public:
  /// `operation` and the file of `where` are not copied, so they must be literals.
  Error(ErrorCode code, const std::string& cause, const char* operation = "",
        SourceLocation where = {});

  ErrorCode code() const noexcept { return code_; }
  /// What went wrong, with the offending values.
  const char* cause() const noexcept { return cause_.what(); }
  /// The call at fault. For work that failed later, this is the call that submitted it.
  const char* operation() const noexcept { return operation_; }
  /// Of that call. Its line is 0 if it is unknown.
  SourceLocation where() const noexcept { return where_; }

 private:
  ErrorCode code_;
  std::runtime_error cause_;  // A string whose copy can't throw.
  const char* operation_;
  SourceLocation where_;
};

}  // namespace weft
