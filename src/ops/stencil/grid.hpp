#pragma once

#include "weft/grid.hpp"

namespace weft::detail {

/// The cells that are reduced together, whatever the devices. Parts are cut between such runs, but
/// in a grid that is a single one.
Index run_length(const GridState& grid);

}  // namespace weft::detail
