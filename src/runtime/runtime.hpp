#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "jit/kernel_cache.hpp"
#include "runtime/checks.hpp"
#include "runtime/memories.hpp"
#include "runtime/settings.hpp"
#include "runtime/task.hpp"

namespace weft::detail {

/// From `first` up to the next home, a storage's elements are valid on `device`.
struct Home {
  Index first = 0;
  int device = 0;
};

/// What a context and all its handles share. Any thread may call it; it takes the lock itself.
/// While a thread records, what it submits or uploads goes to its Recorder instead.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  explicit Runtime(std::vector<std::unique_ptr<backend::Device>> devices,
                   const Settings& settings = Settings::from_environment());
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  int device_count() const { return static_cast<int>(devices_.size()); }
  const backend::DeviceInfo& info(int device) const { return devices_[device]->info; }
  /// The number of one of this context's devices.
  int index_of(Device device) const;
  jit::KernelCache& kernels(int device) { return kernels_[device]; }
  Index budget(int device) const { return memories_.budget(device); }
  Index cost_of(const Use& use, int device) const {
    return memories_.cost_of(*use.storage, device, use.range);
  }
  Index largest_replica(int device) const { return memories_.largest_replica(device); }
  bool lost(int device);
  Counters counters();

  std::shared_ptr<StorageHandle> make_storage(ElementType type, Geometry geometry);
  /// The storage behind a handle, which must be one of this context's.
  Storage& storage_of(const std::shared_ptr<StorageHandle>& handle, const char* name) const {
    if (!handle || &handle->runtime() != this) refuse(handle, name);
    return handle->storage();
  }
  /// Where `region` lives, in memory order; empty if it is on no device.
  std::vector<Home> homes(const Storage& storage, const Region& region);

  /// Adds the independent tasks of one call to the graph, and their tickets to `work`. Nothing has
  /// changed if it throws because one is too large, or reads what was never written.
  void submit(std::span<const Task> tasks, const Call& call, TicketSet& work);
  Event submit(std::span<const Task> tasks, const Call& call);
  Event event_for(TicketSet work);

  bool is_recording() const;
  /// Throws if one of these reads what was never written. Returns whether any of them is poisoned,
  /// or anything at all may yet be.
  bool inspect(std::span<const Use> inputs);
  /// Destroys something that needs the lock for that.
  void dispose(std::shared_ptr<void> object);
  /// Exchanges the values of two storages of one type and geometry, without moving any.
  /// Not while recording.
  void exchange(Storage& a, Storage& b);

  /// Copies packed `values` into a region, on `device` or else where the region lives.
  /// Returns the copies, which need `values` no longer.
  TicketSet upload(Storage& storage, const Region& region, const std::byte* values, Device device,
                   const Call& call);
  /// Waits for a region and packs it into `values`. Throws if it stems from a failure.
  void download(Storage& storage, const Region& region, std::byte* values, const Call& call);

  bool ended(const EventState& event);
  /// Throws the first failure among the event's work, once all of it has ended.
  void wait(const EventState& event);
  /// Adds `more` to `work`.
  void unite(TicketSet& work, const TicketSet& more);
  /// Waits for `work`, however it ends.
  void outlast(const TicketSet& work);
  /// Waits for all work, then throws the first failure that has not been reported.
  void wait();
  /// Waits for all work.
  void drain();

 private:
  friend class StorageHandle;

  [[noreturn]] static void refuse(const std::shared_ptr<StorageHandle>& foreign, const char* name);

  Index footprint(const Task& task) const;
  void prefetch(std::span<const Task> tasks, const Call& call, Lock& lock);
  void find_replicas(std::span<const Use> uses, int device, const Call& call, bool exact);
  void reserve(const Task& task, const Call& call, Lock& lock);
  void fetch(const Task& task, const Call& call);
  void prepare(const Task& task, const Call& call, Lock& lock);
  bool prepare_resident(const Task& task, std::vector<SuspectsPtr>& suspects);
  bool prepare(const Task& task, std::vector<SuspectsPtr>& suspects, const Call& call, Lock& lock);
  FlagPage* page_for(const Task& task, std::size_t flags, const Call& call, Lock& lock);
  void record(const Task& task, bool is_resident, const Ticket& ticket,
              const SuspectsPtr& suspects);
  void record(const Task& task, const Ticket& ticket, const auto& suspects_of);

  Ticket commit(const Task& task, const Call& call, Lock& lock);
  Ticket commit_launch(const Task& task, const Call& call, Lock& lock);
  Ticket commit_host_call(const Task& task, const Call& call, Lock& lock);
  Ticket commit_segment(const Task& task, const Call& call, Lock& lock);
  std::shared_ptr<HostBody> guarded(std::shared_ptr<HostBody> body, Checks::Inquiry inquiry);
  void bake(Segment& segment, int device, const Call& call);

  int upload_target(Storage& storage, const Region& region);

  std::mutex mutex_;
  Counters counters_;
  bool has_memory_limit_;
  std::vector<std::unique_ptr<backend::Device>> devices_;
  std::unique_ptr<Tracer> tracer_;
  std::deque<jit::KernelCache> kernels_;
  Executor executor_;
  Memories memories_;
  Checks checks_;

  // Of the task being committed; kept so that a launch allocates nothing.
  std::vector<Replica*> replicas_;
  std::vector<std::pair<const Tracker*, Tracker::Resident>> residents_;
  Dependencies dependencies_;
  Operation launch_;
};

/// The runtime that a handle belongs to.
Runtime& runtime_of(const std::shared_ptr<StorageHandle>& handle, const char* name);

}  // namespace weft::detail
