#pragma once

#include <list>

#include "runtime/storage.hpp"

namespace weft::detail {

/// Decides which of a device's replicas goes next.
///
/// Usually that is the least recently used. But a loop over more data than fits would then find
/// nothing in place. So a replica that had to come back remembers how long it went unused, and a
/// recent one goes instead if, by that, its next use is further off.
class EvictionOrder {
 public:
  explicit EvictionOrder(Index budget) : budget_(budget) {}

  void add(Replica& replica) { replica.in_order = order_.insert(order_.begin(), &replica); }
  void remove(Replica& replica) { order_.erase(replica.in_order); }
  void touch(Replica& replica) {
    if (is_kept_) order_.splice(order_.begin(), order_, replica.in_order);
  }

  /// Null if all were used at `now`.
  Replica* victim(Tick now);

 private:
  Index budget_;
  std::list<Replica*> order_;  ///< The most recently used first.
  bool is_kept_ = false;       ///< Until the first eviction, launches are spared the work.
};

}  // namespace weft::detail
