#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/eviction.hpp"
#include "runtime/storage.hpp"
#include "weft/context.hpp"

namespace weft::detail {

/// A device has no room for an allocation now.
struct Shortage : Error {
  Shortage(const Error& cause, int on, Index wanted) : Error(cause), device(on), bytes(wanted) {}

  int device;
  Index bytes;
};

/// Gives storages room on devices and on the host, and keeps their replicas coherent.
/// Data between two devices passes through the host, unless they are peers. Call it under the lock.
class Memories {
 public:
  /// `limit` is 0, or the most bytes that each device may hold.
  Memories(std::span<const std::unique_ptr<backend::Device>> devices, Index limit,
           Executor& executor, Counters& counters);

  /// Starts a task. The replicas that it finds or reserves are not evicted before the next starts.
  void tick() { ++now_; }
  /// The replica on `device` that covers `range`, or null.
  Replica* find(Storage& storage, int device, Interval range);

  struct Wish {
    /// On the host: the device that it will be copied to or from.
    int partner = host;
    /// No more than the range, even where allocating the whole storage would usually pay.
    bool exact = false;
  };
  /// The same, but makes one if need be, which takes over those that it contains.
  /// Throws a Shortage if the device is full.
  Replica& reserve(Storage& storage, int device, Interval range, const Call& call, Wish wish);
  /// Evicts a replica, or waits for freed memory. False if neither is possible.
  bool relieve(const Shortage& shortage, const Call& call, Lock& lock);
  /// Evicts all replicas from a device.
  void clear(int device, const Call& call);

  /// Submits the copies that make `region` valid in `target`.
  void fetch(Storage& storage, const Region& region, Replica& target, const Call& call);
  /// Makes a user's array, from the byte `origin` on, the replica of a new storage on `device`, and
  /// its values the storage's.
  Replica& adopt(Storage& storage, int device, std::shared_ptr<backend::Memory> array,
                 Index origin);
  /// Frees every replica but a lent one.
  void release(Storage& storage);

  /// The cheapest holders of `box` for a reader on `device`.
  std::vector<Source> sources(const Storage& storage, const Box& box, int device) const;
  /// What a replica of `range` takes of a device's budget.
  Index cost_of(const Storage& storage, int device, Interval range) const;
  /// Whether `device` could give `range` a replica without evicting.
  bool has_room(const Storage& storage, int device, Interval range) const;
  Index budget(int device) const { return pools_[device].own.source().budget; }
  /// The most bytes that one replica on `device` can hold.
  Index largest_replica(int device) const;

  struct Constant {
    Lease lease;
    Ticket upload;
  };
  /// A small block of a device's memory, outside its budget, that gets a copy of `values`.
  Constant constant(int device, std::span<const std::byte> values, const Call& call);
  /// Host memory for copies with `device` that don't block; for the host, ordinary memory.
  Pool& staging_pool(int device) { return device == host ? heap_staging_ : pools_[device].staging; }

 private:
  struct Pools {
    backend::Device* device;
    Pool own;
    Pool internal;
    Pool pinned;
    Pool staging;
    EvictionOrder order;
  };

  Lease allocate(int device, int partner, Index bytes);
  Interval range_to_allocate(Storage& storage, int device, Interval range) const;
  void absorb(Replica& old, Replica& replica, const Call& call);
  void evict(Replica& replica, const Call& call);
  void free(Replica& replica);
  Replica& add(Replica made);
  bool is_direct(int from, int to) const;
  void fetch_missing(const Box& missing, Replica& target, const Call& call);
  void relay(const Box& box, Replica& from, Replica& to, const Call& call);
  Ticket submit_copy(const Box& box, Replica& from, Replica& to, const Call& call);
  /// Submits a copy that leaves `box` valid in both.
  void replicate(const Box& box, Replica& from, Replica& to, const Call& call);
  void count(const Storage& storage, const Box& box, int from, int to);

  Executor* executor_;
  Counters* counters_;
  Pool heap_;
  Pool heap_staging_;
  std::vector<Pools> pools_;
  ReplicaId next_id_ = 0;
  Tick now_ = 1;
};

}  // namespace weft::detail
