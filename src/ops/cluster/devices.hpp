#pragma once

#include "runtime/selection.hpp"

/// Deals out a node's devices among its ranks.
namespace weft::detail {

/// Equal for ranks that would otherwise work on the same hardware.
std::string hardware_key(std::span<const Choice> choices);

/// The devices of one of `ranks` with the same key. With too few to go round, ranks share them in
/// turns, and split a CPU's cores.
std::vector<std::unique_ptr<backend::Device>> open_share(std::span<const Choice> choices, int rank,
                                                         int ranks);

}  // namespace weft::detail
