// Where data belongs, which is where the work on it goes.
#include <algorithm>

#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

/// The most work by which a run of launches may put one device ahead.
constexpr double longest_lead = 4 * mebibyte;

}  // namespace

/// Calls `visit(part, home)` for the parts whose home is a device that works. A lent host array has
/// none.
void Runtime::visit_homes(const Storage& storage, const Region& region, const auto& visit) const {
  if (storage.is_lent_on_host()) return;
  for (const Box& box : region.boxes()) {
    storage.tracker.visit_homes(box, [&](const Box& part, Home home) {
      if (home.device != host && !executor_.lost(home.device)) visit(part, home);
    });
  }
}

std::vector<Stretch> Runtime::homes(const Storage& storage, const Region& region) {
  std::vector<Stretch> found;
  {
    const Lock lock(mutex_);
    visit_homes(storage, region, [&](const Box& part, Home home) {
      found.push_back({storage.geometry.hull(part).begin, volume(part), home.device});
    });
  }
  std::ranges::sort(found, {}, &Stretch::first);
  std::vector<Stretch> joined;
  for (const Stretch& stretch : found) {
    if (joined.empty() || joined.back().device != stretch.device) {
      joined.push_back(stretch);
    } else {
      joined.back().size += stretch.size;
    }
  }
  return joined;
}

Whereabouts Runtime::whereabouts(const Storage& storage, const Region& region) {
  refuse_in_native_task();
  const Lock lock(mutex_);
  Whereabouts found;
  Index there = 0;
  visit_homes(storage, region, [&](const Box& part, Home home) {
    if (found.device == host) found.device = home.device;
    if (home.device == found.device) there += volume(part);
    found.is_pinned = found.is_pinned || home.is_pinned;
  });
  found.is_whole = found.device != host && there == region.size();
  found.is_claimed = !std::ranges::all_of(storage.claims, &std::weak_ptr<void>::expired);
  return found;
}

void Runtime::settle(Storage& storage, const Region& region, Home home) {
  const Lock lock(mutex_);
  storage.tracker.change_homes(region, [&](Home& old) { old = home; });
}

void Runtime::settle_as_if_run(const Task& task, int device) {
  if (device == host || device_count() == 1) return;
  const Lock lock(mutex_);
  for (const Use& use : task.uses) {
    if (use.region.empty()) continue;
    const bool moves = use.writes() && use.mode != Mode::accumulate && !task.move_to;
    use.storage->tracker.change_homes(use.region, [&](Home& home) {
      if ((moves && !home.is_pinned) || home.device == host) home.device = device;
    });
  }
}

void Runtime::claim(Storage& storage, const std::shared_ptr<void>& owner) {
  const Lock lock(mutex_);
  std::erase_if(storage.claims, [](const auto& old) { return old.expired(); });
  storage.claims.push_back(owner);
  ++claims_made_;
}

/// Under the lock, once the program has caught up with its work.
void Runtime::restart_turns() {
  std::ranges::fill(turns_taken_, 0);
  last_turn_ = host;
}

int Runtime::take_turn(std::span<const int> twins, double work, bool in_runs) {
  const Lock lock(mutex_);
  const auto load = [&](int device) { return turns_taken_[device]; };
  const int idlest = std::ranges::min(twins, {}, load);
  const bool goes_on = in_runs && std::ranges::contains(twins, last_turn_) &&
                       load(last_turn_) - load(idlest) <= std::min(load(idlest) / 2, longest_lead);
  if (!goes_on) last_turn_ = idlest;
  turns_taken_[last_turn_] += work;
  return last_turn_;
}

}  // namespace weft::detail
