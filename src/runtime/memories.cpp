#include "runtime/memories.hpp"

#include <algorithm>
#include <limits>

#include "backend/host/memory.hpp"
#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

using backend::alignment;

constexpr Index unlimited = std::numeric_limits<Index>::max() / 2;
constexpr Index host_spare = 256 * mebibyte;
constexpr Index largest_slab = 64 * mebibyte;

/// A smaller storage is allocated whole wherever any of it is needed.
constexpr Index small_on_device = 64 * mebibyte;
constexpr Index small_on_host = mebibyte;

/// Page-locked memory is slow to get and scarce, so only replicas the size of halos have it.
constexpr Index largest_pinned = 16 * mebibyte;
constexpr Index pinned_budget = 256 * mebibyte;

Index bytes_for(const Storage& storage, Interval range) {
  return range.begin * storage.type.bytes % alignment + range.size() * storage.type.bytes;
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

Region region_of(const Replica& replica) { return replica.storage->geometry.region(replica.range); }

/// The parts of a replica that `tracker.sources` would take from it at this cost, others being 0.
std::vector<Box> parts_from(const Replica& replica, int cost) {
  std::vector<Box> parts;
  const auto cost_of = [&](ReplicaId id) { return id == replica.id ? cost : 0; };
  const Region region = region_of(replica);
  for (const Box& box : region.boxes()) {
    for (const Source& source : replica.storage->tracker.sources(box, cost_of)) {
      if (source.replica == replica.id) parts.push_back(source.box);
    }
  }
  return parts;
}

std::vector<Box> valid_parts(const Replica& replica) { return parts_from(replica, -1); }
std::vector<Box> only_copies(const Replica& replica) { return parts_from(replica, 1); }

bool is_evictable(const Replica& replica) { return replica.device != host && !replica.is_lent; }

/// Takes a replica out of the tracker, and leaves its pending uses with its memory.
void forget(Replica& replica) {
  replica.lease.block.users = replica.storage->tracker.forget(region_of(replica), replica.id);
}

}  // namespace

Memories::Memories(std::span<const std::unique_ptr<backend::Device>> devices, Index limit,
                   Executor& executor, Counters& counters)
    : executor_(&executor),
      counters_(&counters),
      heap_({"the host", backend::allocate_on_host, unlimited, unlimited, host_spare}, executor),
      heap_staging_({"the host", backend::allocate_on_host, pinned_budget, unlimited, host_spare},
                    executor) {
  pools_.reserve(devices.size());
  for (const auto& owned : devices) {
    backend::Device* device = owned.get();
    const backend::DeviceInfo& info = device->info;
    // The driver needs some too, and NVIDIA's OpenCL finds out only at a launch.
    const Index usable = info.description.memory_bytes - info.description.memory_bytes / 32;
    const Index budget = limit != 0 ? std::min(limit, usable) : usable;
    const std::string name = fmt::format("device {} ({})", pools_.size(), info.description.name);
    const auto on_device = [device](Index bytes) { return device->allocate(bytes); };
    const auto on_host = [device](Index bytes) {
      return device->info.needs_pinning ? device->allocate_pinned(bytes)
                                        : backend::allocate_on_host(bytes);
    };
    // A simulator finds overruns only at the ends of allocations.
    const Index slab = info.description.kind == DeviceKind::simulator
                           ? 0
                           : std::min({budget / 256, largest_slab, info.max_allocation});
    const Pool::Source own = {name,       on_device, budget, std::min(info.max_allocation, budget),
                              usable / 8, slab};
    const Pool::Source pinned = {"the host", on_host, pinned_budget, largest_pinned, pinned_budget};
    pools_.push_back({device,
                      {own, executor},
                      {{name, on_device, unlimited, unlimited, mebibyte}, executor},
                      {pinned, executor},
                      {pinned, executor},
                      EvictionOrder(budget)});
  }
}

Index Memories::largest_replica(int device) const {
  return pools_[device].own.source().largest - alignment;
}

Index Memories::cost_of(const Storage& storage, int device, Interval range) const {
  return storage.lender() == device ? 0 : pools_[device].own.rounded(bytes_for(storage, range));
}

bool Memories::has_room(const Storage& storage, int device, Interval range) const {
  return device == host || pools_[device].own.has_room(bytes_for(storage, range));
}

Lease Memories::allocate(int device, int partner, Index bytes) {
  if (device == host) {
    const bool pins =
        partner != host && !executor_->lost(partner) && pools_[partner].pinned.can_take(bytes);
    return (pins ? pools_[partner].pinned : heap_).take(bytes);
  }
  try {
    return pools_[device].own.take(bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || bytes > pools_[device].own.source().largest)
      throw;
    throw Shortage(error, device, bytes);
  }
}

Interval Memories::range_to_allocate(Storage& storage, int device, Interval range) const {
  const Interval whole{0, storage.geometry.size()};
  const Index bytes = whole.end * storage.type.bytes;
  if (storage.loan || (device != host && bytes > budget(device) / 4)) return range;
  const bool is_small = bytes <= (device == host ? small_on_host : small_on_device);
  const bool has_one_home = device != host && pools_.size() == 1;
  // Shifting windows would otherwise take more room than the whole.
  const bool is_outgrown = storage.replicated[device] + range.size() > whole.end + whole.end / 2;
  return (is_small || has_one_home || is_outgrown) && has_room(storage, device, whole) ? whole
                                                                                       : range;
}

Replica* Memories::find(Storage& storage, int device, Interval range) {
  const auto covers = [&](const Replica& replica) {
    return replica.device == device && replica.range.contains(range);
  };
  Replica* replica = storage.replicas.empty() ? nullptr : &storage.replicas.begin()->second;
  if (storage.replicas.size() > 1) {
    const auto after = storage.replicas.upper_bound({device, range.begin});
    if (after != storage.replicas.begin()) replica = &std::prev(after)->second;
  }
  if (replica == nullptr || !covers(*replica)) return nullptr;
  replica->last_use = now_;
  if (is_evictable(*replica)) pools_[device].order.touch(*replica);
  return replica;
}

Replica& Memories::reserve(Storage& storage, int device, Interval range, const Call& call,
                           Wish wish) {
  if (Replica* known = find(storage, device, range)) return *known;
  if (!wish.exact) range = range_to_allocate(storage, device, range);
  const Index skipped = range.begin * storage.type.bytes;
  Replica made{.id = replica_id(next_id_++, device),
               .storage = &storage,
               .device = device,
               .range = range,
               .lease = allocate(device, wish.partner, bytes_for(storage, range)),
               .last_use = now_};
  made.origin = made.lease.block.offset + skipped % alignment - skipped;
  storage.tracker.inherit(region_of(made), made.id, made.lease.block.users);

  const std::vector<Replica*> contained = within(storage, device, range);
  try {
    for (Replica* old : contained) absorb(*old, made, call);
  } catch (...) {
    forget(made);
    throw;
  }
  for (Replica* old : contained) free(*old);
  return add(std::move(made));
}

Replica& Memories::add(Replica made) {
  Storage& storage = *made.storage;
  const ReplicaKey key{made.device, made.range.begin};
  if (const auto before = storage.evicted.extract(key)) made.period = now_ - before.mapped();
  Replica& replica = storage.replicas[key] = std::move(made);
  storage.by_id[replica.id] = &replica;
  storage.replicated[replica.device] += replica.range.size();
  if (is_evictable(replica)) pools_[replica.device].order.add(replica);
  return replica;
}

Replica& Memories::adopt(Storage& storage, int device, std::shared_ptr<backend::Memory> array,
                         Index origin) {
  Replica& replica = add({.id = replica_id(next_id_++, device),
                          .storage = &storage,
                          .device = device,
                          .range = {0, storage.geometry.size()},
                          .origin = origin,
                          .is_lent = true});
  replica.lease.block.memory = std::move(array);
  storage.tracker.record_write(storage.geometry.whole(), replica.id, {}, nullptr);
  return replica;
}

void Memories::absorb(Replica& old, Replica& replica, const Call& call) {
  for (const Box& box : valid_parts(old)) {
    old.storage->tracker.record_move(box, old.id, replica.id, submit_copy(box, old, replica, call));
  }
}

void Memories::evict(Replica& replica, const Call& call) {
  Storage& storage = *replica.storage;
  for (const Box& box : only_copies(replica)) {
    replicate(box, replica,
              reserve(storage, host, storage.geometry.hull(box), call, {replica.device}), call);
    count(storage, box, replica.device, host);
  }
  storage.evicted[{replica.device, replica.range.begin}] = replica.last_use;
  ++counters_->evictions;
  free(replica);
}

bool Memories::relieve(const Shortage& shortage, const Call& call, Lock& lock) {
  Pools& pools = pools_[shortage.device];
  if (pools.own.has_room(shortage.bytes) && pools.own.shed(lock)) return true;
  Replica* victim = pools.order.victim(now_);
  // Free blocks that are still in use can keep whole slabs alive.
  if (victim == nullptr) return pools.own.shed(lock);
  evict(*victim, call);
  return true;
}

void Memories::clear(int device, const Call& call) {
  tick();
  while (Replica* victim = pools_[device].order.victim(now_)) evict(*victim, call);
}

void Memories::free(Replica& replica) {
  Storage& storage = *replica.storage;
  forget(replica);
  if (replica.device != host) pools_[replica.device].order.remove(replica);
  storage.replicated[replica.device] -= replica.range.size();
  storage.by_id.erase(replica.id);
  storage.replicas.erase({replica.device, replica.range.begin});
}

void Memories::release(Storage& storage) {
  for (auto next = storage.replicas.begin(); next != storage.replicas.end();) {
    if (Replica& replica = next++->second; !replica.is_lent) free(replica);
  }
}

}  // namespace weft::detail
