#pragma once

#include "runtime/recording/recorder.hpp"

namespace weft::detail {

/// Gives a recording's data homes, as a whole, and moves each movable task to the home of its
/// output. Returns whether tasks then share data across devices, which makes the placement one
/// that later recordings should keep to. Blocks if a kernel must be compiled.
bool place(Runtime& runtime, std::span<Recorded> items);

}  // namespace weft::detail
