#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "exec/pool.hpp"
#include "track/tracker.hpp"

namespace weft::detail {

struct Storage;

/// Counts tasks, as the measure of time for eviction.
using Tick = Index;

/// An allocation for a range of a storage, on a device or on the host.
struct Replica {
  ReplicaId id = 0;  ///< Never used twice in a context.
  Storage* storage = nullptr;
  int device = host;
  Interval range;
  Lease lease;
  /// The byte at which offset 0 would lie. It is aligned, so an element is as aligned in every
  /// replica as its offset says.
  Index origin = 0;
  bool is_lent = false;

  Tick last_use = 0;
  Tick period = 0;  ///< How long it went unused before it last had to come back; 0 if it never did.
  std::list<Replica*>::iterator in_order;
};

/// A user's array, on the host or on a device, that serves as a storage's replica there.
struct Loan {
  bool is_on_device() const { return queue != nullptr; }

  bool is_const = false;
  Replica* replica = nullptr;
  const void* space = nullptr;  ///< Equal for the loans of one device whose `bytes` compare.
  Interval bytes;               ///< Addresses, or offsets in a cl_mem.

  std::shared_ptr<const backend::Memory> pinned_array;

  /// The owner's queue on the device, in whose order all work on the array takes its turn.
  std::unique_ptr<backend::Queue> queue;
  const void* queue_handle = nullptr;
};

/// A replica's device and first offset.
using ReplicaKey = std::pair<int, Index>;

/// The part of a storage that changes, under the context's lock.
struct Contents {
  Contents(Geometry geometry, const Progress& progress) : tracker(geometry, progress) {}

  Tracker tracker;
  /// Those of one device may overlap, but none contains another.
  std::map<ReplicaKey, Replica> replicas;
  std::map<ReplicaId, Replica*> by_id;
  std::map<int, Index> replicated;     ///< The elements that each device has room for.
  std::map<ReplicaKey, Tick> evicted;  ///< When each was last used.
};

/// The values behind buffers, batches and grids.
struct Storage : Contents {
  Storage(StorageHandle& owner, ElementType element, Geometry shape, const Progress& progress)
      : Contents(shape, progress), handle(&owner), type(element), geometry(shape) {}

  /// Where an element lies in one of the replicas.
  backend::Argument address(const Replica& replica, Index offset) const {
    return {replica.lease.block.memory.get(), replica.origin + offset * type.bytes};
  }
  /// Where a box starts in one of the replicas.
  backend::Place place(const Replica& replica, const Box& box) const {
    const backend::Argument start = address(replica, geometry.hull(box).begin);
    return {start.memory,
            start.offset,
            {geometry.offset(0, 1, 0) * type.bytes, geometry.offset(0, 0, 1) * type.bytes}};
  }
  std::array<Index, 3> extents(const Box& box) const {
    return {box[0].size() * type.bytes, box[1].size(), box[2].size()};
  }

  /// The device that it is lent on; otherwise `host`.
  int lender() const { return loan ? loan->replica->device : host; }
  bool is_lent_on_host() const { return loan && !loan->is_on_device(); }

  StorageHandle* const handle;
  const ElementType type;
  const Geometry geometry;
  std::optional<Loan> loan;                 ///< From before any work on it.
  std::vector<std::weak_ptr<void>> claims;  ///< Of recordings that have placed it. Under the lock.
};

/// Shared by all views of a storage. The last one frees it, without waiting for its work.
class StorageHandle : public std::enable_shared_from_this<StorageHandle> {
 public:
  StorageHandle(std::shared_ptr<Runtime> runtime, ElementType type, Geometry geometry);
  StorageHandle(const StorageHandle&) = delete;
  StorageHandle& operator=(const StorageHandle&) = delete;
  ~StorageHandle();

  Runtime& runtime() const { return *runtime_; }
  Storage& storage() { return *storage_; }

 private:
  std::shared_ptr<Runtime> runtime_;
  std::optional<Storage> storage_;  ///< So that it can be destroyed under the lock.
};

}  // namespace weft::detail
