#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/storage.hpp"
#include "weft/context.hpp"

namespace weft::detail {

/// Gives storages room on devices and on the host, and keeps their replicas coherent.
/// Data between two devices passes through a replica on the host. Call it under the lock.
class Memories {
 public:
  Memories(std::span<const std::unique_ptr<backend::Device>> devices, Executor& executor,
           Counters& counters);

  /// A replica on `device` that covers `range`; a new one if need be, which takes over those that
  /// it contains. On the host, `partner` is the device that it will be copied to or from.
  Replica& reserve(Storage& storage, int device, Interval range, const Call& call,
                   int partner = host);
  /// Submits the copies that make `region` valid in `target`.
  void fetch(Storage& storage, const Region& region, Replica& target, const Call& call);
  /// Frees every replica.
  static void release(Storage& storage);

  /// The cheapest holders of `box` for a reader on `device`.
  std::vector<Source> sources(const Storage& storage, const Box& box, int device) const;
  /// Whether `device` could give `elements` of the storage one allocation now.
  bool has_room(const Storage& storage, int device, Index elements) const;
  /// The most bytes that one replica on `device` can hold.
  Index largest_replica(int device) const;

  Pool& device_pool(int device) { return pools_[device].own; }
  /// Host memory for copies with `device` that don't block.
  Pool& staging_pool(int device) { return pools_[device == host ? 0 : device].staging; }
  /// Returns all free memory that is not in use to the drivers.
  void trim();

 private:
  struct Pools {
    Pool own;
    Pool pinned;
    Pool staging;
  };

  Pool& pool_for(int device, int partner, Index bytes);
  Interval range_to_allocate(Storage& storage, int device, Interval range) const;
  void absorb(Storage& storage, Replica& old, Replica& replica, const Call& call);
  Ticket submit_copy(Storage& storage, const Box& box, Replica& from, Replica& to,
                     const Call& call);
  void count(const Storage& storage, const Box& box, int from, int to);

  Executor* executor_;
  Counters* counters_;
  Pool heap_;
  std::vector<Pools> pools_;
};

}  // namespace weft::detail
