#pragma once

#include "runtime/task.hpp"

/// Launches that move values within a device. Regions are contiguous, and `to` is at least as
/// large as `from`. Each blocks if its kernel must be compiled.
namespace weft::detail {

/// Whether `add_task` takes elements of this type.
bool is_addable(ElementType type);

Task zero_task(Runtime& runtime, int device, const Use& to);
/// `to` must be aligned as well as the size of `from` is.
Task copy_task(Runtime& runtime, int device, const Use& from, const Use& to);
Task add_task(Runtime& runtime, int device, const Use& from, const Use& to);

}  // namespace weft::detail
