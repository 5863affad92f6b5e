#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "jit/kernel_cache.hpp"
#include "runtime/checks.hpp"
#include "runtime/memories.hpp"
#include "runtime/task.hpp"

namespace weft::detail {

struct EventState {
  std::shared_ptr<Runtime> runtime;
  TicketSet work;
};

/// From `first` up to the next home, a storage's elements are valid on `device`.
struct Home {
  Index first = 0;
  int device = 0;
};

/// What a context and all its handles share. Any thread may call it; it takes the lock itself.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  explicit Runtime(std::vector<std::unique_ptr<backend::Device>> devices);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  int device_count() const { return static_cast<int>(devices_.size()); }
  const backend::DeviceInfo& info(int device) const { return devices_[device]->info; }
  /// The number of one of this context's devices.
  int index_of(Device device) const;
  jit::KernelCache& kernels(int device) { return kernels_[device]; }
  Index largest_replica(int device) const { return memories_.largest_replica(device); }
  bool lost(int device);
  Counters counters();

  std::shared_ptr<StorageHandle> make_storage(ElementType type, Geometry geometry);
  /// The storage behind a handle, which must be one of this context's.
  Storage& storage_of(const std::shared_ptr<StorageHandle>& handle, const char* name) const;
  /// Where `region` lives, in memory order; empty if it is on no device.
  std::vector<Home> homes(const Storage& storage, const Region& region);

  /// Adds the tasks of one call to the graph, in order, and their tickets to `work`. Nothing has
  /// changed if it throws for want of memory, or because a task reads what was never written.
  void submit(std::span<Task> tasks, const Call& call, TicketSet& work);
  Event submit(std::span<Task> tasks, const Call& call);
  Event event_for(TicketSet work);

  /// Exchanges the values of two storages of one type and geometry, without moving any.
  void exchange(Storage& a, Storage& b);

  /// Copies packed `values` into a region, on `device` or else where the region lives.
  void upload(Storage& storage, const Region& region, const std::byte* values, Device device,
              const Call& call);
  /// Waits for a region and packs it into `values`. Throws if it stems from a failure.
  void download(Storage& storage, const Region& region, std::byte* values, const Call& call);

  bool ended(const TicketSet& work);
  /// Throws the first failure among `work`.
  void wait(const TicketSet& work);
  /// Waits for all work, then throws the first failure that has not been reported.
  void wait();
  /// Waits for all work.
  void drain();

 private:
  friend class StorageHandle;

  void reserve(Task& task, const Call& call);
  void fetch(Task& task, const Call& call);
  Ticket commit(Task& task, const Call& call, Lock& lock);
  /// Runs `allocate`; if memory is short, once more when everything freed has been released.
  void with_room(const std::function<void()>& allocate, Lock& lock);
  int upload_target(const Storage& storage, const Region& region);

  std::mutex mutex_;
  Counters counters_;
  std::vector<std::unique_ptr<backend::Device>> devices_;
  std::deque<jit::KernelCache> kernels_;
  Executor executor_;
  Memories memories_;
  Checks checks_;

  // Scratch space of `commit`.
  Dependencies dependencies_;
  std::vector<Replica*> replicas_;
};

/// The runtime that a handle belongs to.
Runtime& runtime_of(const std::shared_ptr<StorageHandle>& handle, const char* name);

}  // namespace weft::detail
