#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "backend/backend.hpp"

namespace weft::backend {

/// Ordinary host memory, aligned to a cache line pair.
std::unique_ptr<Memory> allocate_on_host(Index bytes);

/// A box of these extents, packed tight from `offset` bytes into `memory`.
inline Place packed(Memory* memory, Index offset, const std::array<Index, 3>& extents) {
  return {memory, offset, {extents[0], extents[0] * extents[1]}};
}

/// The same bytes in as few dimensions as their pitches allow.
Copy simplified(Copy copy);

/// Copies between two places in host memory, whose own `memory` is not looked at.
void copy_on_host(const Copy& copy, const std::byte* from, std::byte* to);

}  // namespace weft::backend
