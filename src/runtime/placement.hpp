#pragma once

#include <span>
#include <vector>

#include "runtime/runtime.hpp"

namespace weft::detail {

/// The items, such as entries or planes, that one device works on.
struct Share {
  int device = 0;
  Interval items;
};

/// The devices that work may run on, in order, none of them lost unless all are.
/// Throws if there is none, or if `placement` names one that can't do it.
std::vector<int> capable_devices(Runtime& runtime, bool needs_double, Placement placement = {});

/// The first of the fastest.
int fastest(const Runtime& runtime, std::span<const int> devices);

/// Shares out work whose data has no home yet. Little work stays whole, and so does work that the
/// other devices are too slow to help with. Stored figures decide, so the result always repeats.
std::vector<Share> spread(const Runtime& runtime, std::span<const int> devices, Index items,
                          Index bytes);

/// Equal shares; a device that would get no item is left out.
std::vector<Share> equal_shares(std::span<const int> devices, Index items);

}  // namespace weft::detail
