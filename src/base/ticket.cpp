#include "base/ticket.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

void TicketSet::add(Position position) {
  if (position.sequence == 0) return;
  for (Position& known : positions_) {
    if (known.lane != position.lane) continue;
    known.sequence = std::max(known.sequence, position.sequence);
    return;
  }
  positions_.push_back(position);
}

void TicketSet::add(const std::shared_ptr<Promise>& promise) {
  if (!promise->held && !promise->failure) return add(promise->position);
  if (promises_.size() == promises_.capacity()) {
    settle();
    promises_.reserve(2 * promises_.size());  // So that the sweeps cost O(1) for each promise.
  }
  const bool is_newest = promises_.empty() || promises_.back()->number < promise->number;
  const auto place =
      is_newest ? promises_.end()
                : std::ranges::lower_bound(promises_, promise->number, {}, &Promise::number);
  if (is_newest || *place != promise) promises_.insert(place, promise);
}

/// Trades kept promises for positions. One failure is enough to skip a reader.
void TicketSet::settle() {
  bool has_failure = false;
  std::erase_if(promises_, [&](const std::shared_ptr<Promise>& promise) {
    if (promise->held) return false;
    if (promise->failure) return std::exchange(has_failure, true);
    add(promise->position);
    return true;
  });
}

void TicketSet::prune(const Progress& progress) {
  settle();
  std::erase_if(promises_, [](const auto& promise) { return !promise->held; });
  std::erase_if(positions_, [&](Position position) { return progress.reached(position); });
}

}  // namespace weft::detail
