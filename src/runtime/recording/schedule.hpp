#pragma once

#include <compare>
#include <vector>

#include "runtime/recording/cells.hpp"

namespace weft::detail {

/// When an item runs. Items in this order have the recording's result, and those with equal times
/// are independent.
struct Time {
  /// The first stage whose transfers need it. So work that feeds a transfer comes first.
  int deadline = 0;
  /// How many transfers or host tasks must happen one after another before it can start.
  int stage = 0;
  /// Within a stage. Tasks that add into one place have different levels, and need no more order.
  int level = 0;

  auto operator<=>(const Time&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

/// With `in_program_order`, only stages reorder the items, which keeps the locality they have.
std::vector<Time> schedule(std::span<const Recorded> items, const Cells& cells,
                           bool in_program_order);

}  // namespace weft::detail
