#include "runtime/memories.hpp"

#include <algorithm>
#include <limits>

#include "backend/host/memory.hpp"
#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

constexpr Index alignment = 128;
constexpr Index unlimited = std::numeric_limits<Index>::max() / 2;
constexpr Index host_spare = 256 * mebibyte;

/// A smaller storage is allocated whole wherever any of it is needed.
constexpr Index small_on_device = 64 * mebibyte;
constexpr Index small_on_host = mebibyte;

/// Page-locked memory is slow to get and scarce, so only replicas the size of halos have it.
constexpr Index largest_pinned = 16 * mebibyte;
constexpr Index pinned_budget = 256 * mebibyte;

Replica* covering(Storage& storage, int device, Interval range) {
  auto after = storage.replicas.upper_bound({device, range.begin});
  if (after == storage.replicas.begin()) return nullptr;
  Replica& replica = std::prev(after)->second;
  return replica.device == device && replica.range.contains(range) ? &replica : nullptr;
}

std::vector<Replica*> within(Storage& storage, int device, Interval range) {
  std::vector<Replica*> found;
  for (auto next = storage.replicas.lower_bound({device, range.begin});
       next != storage.replicas.end() && next->second.device == device &&
       range.contains(next->second.range);
       ++next) {
    found.push_back(&next->second);
  }
  return found;
}

/// Takes a replica out of the tracker, and leaves its pending uses with its memory.
void forget(Storage& storage, Replica& replica) {
  replica.lease.block.users =
      storage.tracker.forget(storage.geometry.region(replica.range), replica.id);
}

void free(Storage& storage, Replica& replica) {
  forget(storage, replica);
  storage.replicated[replica.device] -= replica.range.size();
  storage.by_id.erase(replica.id);
  storage.replicas.erase({replica.device, replica.range.begin});
}

}  // namespace

Memories::Memories(std::span<const std::unique_ptr<backend::Device>> devices, Executor& executor,
                   Counters& counters)
    : executor_(&executor),
      counters_(&counters),
      heap_({"the host", backend::allocate_on_host, unlimited, unlimited, host_spare}, executor) {
  for (const auto& device : devices) {
    const backend::DeviceInfo& info = device->info;
    const Index budget = info.description.memory_bytes;
    const Pool::Source own = {
        fmt::format("device {} ({})", pools_.size(), info.description.name),
        [device = device.get()](Index bytes) { return device->allocate(bytes); }, budget,
        std::min(info.max_allocation, budget), budget / 8};
    const Pool::Source pinned = {"the host",
                                 [device = device.get()](Index bytes) {
                                   return device->info.needs_pinning
                                              ? device->allocate_pinned(bytes)
                                              : backend::allocate_on_host(bytes);
                                 },
                                 pinned_budget, largest_pinned, pinned_budget};
    pools_.push_back({{own, executor}, {pinned, executor}, {pinned, executor}});
  }
}

Index Memories::largest_replica(int device) const {
  return pools_[device].own.source().largest - alignment;
}

bool Memories::has_room(const Storage& storage, int device, Index elements) const {
  return device == host || pools_[device].own.has_room(elements * storage.type.bytes + alignment);
}

Pool& Memories::pool_for(int device, int partner, Index bytes) {
  if (device != host) return pools_[device].own;
  if (partner == host || executor_->lost(partner)) return heap_;
  return pools_[partner].pinned.can_take(bytes) ? pools_[partner].pinned : heap_;
}

Interval Memories::range_to_allocate(Storage& storage, int device, Interval range) const {
  const Index size = storage.geometry.size();
  const bool is_small =
      size * storage.type.bytes <= (device == host ? small_on_host : small_on_device);
  const bool has_one_home = device != host && pools_.size() == 1;
  // Shifting windows would otherwise take more room than the whole.
  const bool is_outgrown = storage.replicated[device] + range.size() > size + size / 2;
  const bool whole = (is_small || has_one_home || is_outgrown) && has_room(storage, device, size);
  return whole ? Interval{0, size} : range;
}

Replica& Memories::reserve(Storage& storage, int device, Interval range, const Call& call,
                           int partner) {
  if (Replica* known = covering(storage, device, range)) return *known;
  range = range_to_allocate(storage, device, range);
  const Index skipped = range.begin * storage.type.bytes;
  const Index bytes = skipped % alignment + range.size() * storage.type.bytes;
  Replica made{storage.next_id++, device, range, pool_for(device, partner, bytes).take(bytes),
               skipped % alignment - skipped};
  storage.tracker.inherit(storage.geometry.region(range), made.id, made.lease.block.users);

  const std::vector<Replica*> contained = within(storage, device, range);
  try {
    for (Replica* old : contained) absorb(storage, *old, made, call);
  } catch (...) {
    forget(storage, made);
    throw;
  }
  for (Replica* old : contained) free(storage, *old);
  Replica& replica = storage.replicas[{device, range.begin}] = std::move(made);
  storage.by_id[replica.id] = &replica;
  storage.replicated[device] += range.size();
  return replica;
}

void Memories::absorb(Storage& storage, Replica& old, Replica& replica, const Call& call) {
  const auto prefer_old = [&](ReplicaId id) { return static_cast<int>(id != old.id); };
  for (const Box& box : storage.geometry.region(old.range).boxes) {
    for (const Source& source : storage.tracker.sources(box, prefer_old)) {
      if (source.replica != old.id) continue;
      const Ticket copy = submit_copy(storage, source.box, old, replica, call);
      storage.tracker.record_move(source.box, old.id, replica.id, copy);
    }
  }
}

std::vector<Source> Memories::sources(const Storage& storage, const Box& box, int device) const {
  return storage.tracker.sources(box, [&](ReplicaId id) {
    const int holder = storage.by_id.at(id)->device;
    if (executor_->lost(holder)) return 3;
    return holder == device ? 0 : holder == host ? 1 : 2;
  });
}

void Memories::fetch(Storage& storage, const Region& region, Replica& target, const Call& call) {
  if (storage.tracker.holds(region, target.id)) return;
  const auto bring = [&](const Source& source, Replica& to) {
    Replica& from = *storage.by_id.at(source.replica);
    const Ticket copy = submit_copy(storage, source.box, from, to, call);
    if (to.device == target.device) count(storage, source.box, from.device, to.device);
    storage.tracker.record_fetch(source.box, to.id, copy);
  };
  const auto prefer_target = [&](ReplicaId id) { return static_cast<int>(id != target.id); };
  for (const Box& box : region.boxes) {
    for (const auto& [missing, holder] : storage.tracker.sources(box, prefer_target)) {
      if (holder == target.id) continue;
      for (const Source& source : sources(storage, missing, target.device)) {
        const auto from = storage.by_id.find(source.replica);  // The host's may just have grown.
        if (from == storage.by_id.end() || target.device == host) continue;
        const int device = from->second->device;
        if (device == host || device == target.device) continue;
        bring(source, reserve(storage, host, storage.geometry.hull(source.box), call, device));
      }
      for (const Source& source : sources(storage, missing, target.device)) bring(source, target);
    }
  }
}

Ticket Memories::submit_copy(Storage& storage, const Box& box, Replica& from, Replica& to,
                             const Call& call) {
  Dependencies dependencies;
  storage.tracker.before_read(box, from.id, dependencies);
  storage.tracker.before_write(box, to.id, dependencies);
  Operation operation{
      from.device != host ? from.device : to.device,
      backend::Copy{storage.place(from, box), storage.place(to, box), storage.extents(box)}, call};
  Ticket copy = executor_->submit(operation, dependencies);
  storage.tracker.record_read(box, from.id, copy);
  return copy;
}

/// What reaches a device from the host counts by where it was written.
void Memories::count(const Storage& storage, const Box& box, int from, int to) {
  if (from == to) return;
  if (to == host) {
    counters_->bytes_to_host += volume(box) * storage.type.bytes;
    return;
  }
  for (const Source& first : storage.tracker.sources(box, [](ReplicaId) { return 0; })) {
    const bool is_input = storage.by_id.at(first.replica)->device == host;
    (is_input ? counters_->bytes_from_host : counters_->bytes_between_devices) +=
        volume(first.box) * storage.type.bytes;
  }
}

void Memories::release(Storage& storage) {
  while (!storage.replicas.empty()) free(storage, storage.replicas.begin()->second);
}

void Memories::trim() {
  heap_.trim(0);
  for (Pools& pools : pools_) {
    for (Pool* pool : {&pools.own, &pools.pinned, &pools.staging}) pool->trim(0);
  }
}

}  // namespace weft::detail
