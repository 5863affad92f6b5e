#include "runtime/eviction.hpp"

#include <utility>

namespace weft::detail {
namespace {

/// The newest replicas, up to this many or an eighth of the budget, may still be in a burst of
/// use. Evicting one would also make the next copy wait for a kernel that has only just started.
constexpr int spared = 32;

/// One that is long overdue, or has no period, is taken to stay unused for as long again.
Tick until_next_use(const Replica& replica, Tick now) {
  const Tick age = now - replica.last_use;
  return age > 2 * replica.period ? age : replica.period - age;
}

}  // namespace

Replica* EvictionOrder::victim(Tick now) {
  if (!std::exchange(is_kept_, true)) {
    order_.sort([](const Replica* a, const Replica* b) { return a->last_use > b->last_use; });
  }
  if (order_.empty() || order_.back()->last_use == now) return nullptr;
  Replica* chosen = order_.back();
  if (chosen->period == 0) return chosen;

  int passed = 0;
  Index passed_bytes = 0;
  int candidates = 4;
  for (Replica* recent : order_) {
    if (recent->last_use == now || (passed < spared && passed_bytes < budget_ / 8)) {
      ++passed;
      passed_bytes += recent->lease.block.bytes;
      continue;
    }
    if (until_next_use(*recent, now) > until_next_use(*chosen, now)) chosen = recent;
    if (--candidates == 0) break;
  }
  return chosen;
}

}  // namespace weft::detail
