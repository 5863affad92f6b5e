#pragma once

#include <map>
#include <memory>
#include <utility>

#include "exec/pool.hpp"
#include "track/tracker.hpp"

namespace weft::detail {

/// An allocation for a range of a storage, on a device or on the host.
struct Replica {
  ReplicaId id = 0;
  int device = host;
  Interval range;
  Lease lease;
  /// The byte at which offset 0 would lie. It is aligned, so an element is as aligned in every
  /// replica as its offset says.
  Index origin = 0;
};

/// The values behind buffers, batches and grids. Its type and geometry are fixed; all else is
/// guarded by the context's lock.
struct Storage {
  Storage(ElementType element, Geometry shape, const Progress& progress)
      : type(element), geometry(shape), tracker(shape, progress) {}

  /// Where a box of this storage starts in one of its replicas.
  backend::Place place(const Replica& replica, const Box& box) const {
    return {replica.lease.block.memory.get(),
            replica.origin + geometry.hull(box).begin * type.bytes,
            {geometry.offset(0, 1, 0) * type.bytes, geometry.offset(0, 0, 1) * type.bytes}};
  }
  std::array<Index, 3> extents(const Box& box) const {
    return {box[0].size() * type.bytes, box[1].size(), box[2].size()};
  }

  const ElementType type;
  const Geometry geometry;
  Tracker tracker;
  /// By device and first offset. Those of one device may overlap, but none contains another.
  std::map<std::pair<int, Index>, Replica> replicas;
  std::map<ReplicaId, Replica*> by_id;
  std::map<int, Index> replicated;  ///< The elements that each device has room for.
  ReplicaId next_id = 0;
};

/// Shared by all views of a storage. The last one frees it, without waiting for its work.
class StorageHandle {
 public:
  StorageHandle(std::shared_ptr<Runtime> runtime, ElementType type, Geometry geometry);
  StorageHandle(const StorageHandle&) = delete;
  StorageHandle& operator=(const StorageHandle&) = delete;
  ~StorageHandle();

  Runtime& runtime() const { return *runtime_; }
  Storage& storage() const { return *storage_; }

 private:
  std::shared_ptr<Runtime> runtime_;
  std::unique_ptr<Storage> storage_;
};

}  // namespace weft::detail
