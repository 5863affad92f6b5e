#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "jit/kernel_cache.hpp"
#include "runtime/checks.hpp"
#include "runtime/memories.hpp"
#include "runtime/partials.hpp"
#include "runtime/settings.hpp"
#include "runtime/task.hpp"

namespace weft::detail {

/// From `first` up to the next stretch, `size` of a storage's elements belong on `device`.
struct Stretch {
  Index first = 0;
  Index size = 0;
  int device = 0;
};

/// Where a region belongs.
struct Whereabouts {
  int device = host;        ///< The first home in it, if it has any.
  bool is_whole = false;    ///< All of it has that home.
  bool is_pinned = false;   ///< The user has placed some of it.
  bool is_claimed = false;  ///< A recording has placed its storage, and still lives.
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
  backend::Device& driver(int device) { return *devices_[device]; }
  /// The number of one of this context's devices.
  int index_of(Device device) const;
  jit::KernelCache& kernels(int device) { return kernels_[device]; }
  Index budget(int device) const { return memories_.budget(device); }
  Index cost_of(const Use& use, int device) const {
    return memories_.cost_of(*use.storage, device, use.range);
  }
  Index largest_replica(int device) const { return memories_.largest_replica(device); }
  /// Refuses data of more bytes than the host and all devices have together.
  void check_capacity(Index bytes) const;
  Provider provider() const { return provider_; }
  bool lost(int device);
  /// Throws why it is lost, if it is.
  void refuse_if_lost(int device);
  Counters counters();

  std::shared_ptr<StorageHandle> make_storage(ElementType type, Geometry geometry);
  /// The storage behind a handle, which must be one of this context's.
  Storage& storage_of(const std::shared_ptr<StorageHandle>& handle, const char* name) const {
    if (!handle || &handle->runtime() != this) refuse(handle, name);
    return handle->storage();
  }
  /// Makes `array` the place of a new storage's values.
  void lend(Storage& storage, std::span<std::byte> array, bool is_const);
  /// The same for the loan's `bytes` of a user's `memory` on `device`.
  void lend(Storage& storage, int device, std::shared_ptr<backend::Memory> memory, Loan loan);
  std::shared_ptr<std::byte> allocate_pinned(Index bytes);
  /// Makes a user's queue wait for an event's work.
  void hand_over(const EventState& event, int device, backend::Queue& queue);

  /// The parts of `region` that no call so far has written.
  std::vector<Box> unwritten(const Storage& storage, const Region& region);
  /// Whether a use of scattered parts of `region` may stand for all of it: it has values, no
  /// failure could spread to them, and an overwrite has no status to clear.
  bool may_cover(const Storage& storage, const Region& region, Mode mode);
  /// The homes of `region`, in memory order.
  std::vector<Stretch> homes(const Storage& storage, const Region& region);
  Whereabouts whereabouts(const Storage& storage, const Region& region);
  /// Gives a region a home. Its values move when they are next needed.
  void settle(Storage& storage, const Region& region, Home home);
  /// Gives a task's data the homes that running it on `device` would.
  void settle_as_if_run(const Task& task, int device);
  void claim(Storage& storage, const std::shared_ptr<void>& owner);
  Index claims_made() const { return claims_made_; }
  /// The one of `twins` that is next for work on data with no home.
  int take_turn(std::span<const int> twins, double work, bool in_runs);
  /// Whether a recording will choose the device of a task that is made now.
  bool may_move(Placement placement) const {
    return device_count() > 1 && !placement.on && is_recording();
  }
  /// What a task takes of a device's budget. Throws if it can't fit there even alone.
  Index footprint(const Task& task, int device) const;

  /// Adds the independent tasks of one call to the graph, and their tickets to `work`. Nothing has
  /// changed if it throws because one is too large, or reads what was never written. If a driver
  /// fails midway, what has changed is poisoned.
  void submit(std::span<const Task> tasks, const Call& call, TicketSet& work);
  Event submit(std::span<const Task> tasks, const Call& call);
  /// The same for segments, in order, whose inputs have been inspected.
  void submit_unchecked(std::span<const Task> tasks, const Call& call, TicketSet& work);
  /// Starts the copies that these tasks would need, and no more.
  void deliver(std::span<const Task> tasks, const Call& call);
  Event event_for(TicketSet work);
  /// For a call that fails when it has changed some values: reading what `uses` write will throw
  /// the exception being handled.
  void poison(std::span<const Use> uses, const Call& call);
  /// `failure` may be null.
  void complete(Completion& completion, std::shared_ptr<Failure> failure);

  bool is_recording() const;
  /// Whether any of these is poisoned, or anything at all may yet be. With `may_be_unwritten`, it
  /// throws if one reads what was never written.
  bool inspect(std::span<const Use> inputs, bool may_be_unwritten, const Call& call);
  /// Destroys something that needs the lock for that.
  void dispose(std::shared_ptr<void> object);
  /// Exchanges the values of two storages of one type and geometry, without moving any.
  /// Accumulations that nothing has read since are dropped. Not while recording.
  void exchange(Storage& a, Storage& b);

  /// Copies packed `values` into a region, on `device` or else where the region lives.
  /// Returns the copies, which need `values` no longer.
  TicketSet upload(Storage& storage, const Region& region, const std::byte* values, Device device,
                   const Call& call);
  /// A new storage of `bytes` > 0, made now even while recording. `write` fills the memory that it
  /// is uploaded from, without the lock.
  std::shared_ptr<StorageHandle> table(Index bytes, const std::function<void(std::byte*)>& write,
                                       int device, const Call& call);
  /// Waits for a region and packs it into `values`. Throws if it stems from a failure.
  void download(Storage& storage, const Region& region, std::byte* values, const Call& call);

  /// Waits for a region's values. Throws if they stem from a failure.
  void await_values(Storage& storage, const Region& region, const Call& call);

  bool ended(const EventState& event);
  /// Throws the first failure among the event's work, once all of it has ended.
  void wait(const EventState& event);
  /// Adds `more` to `work`.
  void unite(TicketSet& work, const TicketSet& more);
  /// Keeps `object` until `work` has been issued or skipped. A worker then drops it, as it may own
  /// handles, which take the lock.
  void keep_while_held(const TicketSet& work, std::shared_ptr<void> object);
  /// Waits for `work`, however it ends; but not in a host task.
  void outlast(const TicketSet& work);
  /// Waits for all work, then throws the first failure that has not been reported.
  void wait();
  /// Waits for all work; but not in a host task.
  void drain();

 private:
  friend class StorageHandle;

  [[noreturn]] static void refuse(const std::shared_ptr<StorageHandle>& foreign, const char* name);

  void visit_homes(const Storage& storage, const Region& region, const auto& visit) const;

  void restart_turns();
  void poison_locked(std::span<const Use> uses, const Call& call);

  const backend::Device* pinned_for(std::span<const std::byte> array,
                                    std::shared_ptr<const backend::Memory>& owner);
  static void refuse_if_lent_as_const(const Use& use);
  void return_to_lenders(const Task& task, const Call& call, TicketSet& work);
  void abandon_loans(const Task& task, const Call& call);
  void end_loan(Storage& storage, Lock& lock);
  /// Calls `submit`, whose work then has its turn in the queues that `tasks` have borrowed from.
  template <std::invocable Submit>
  void in_lenders_order(std::span<const Task> tasks, const Call& call, const Submit& submit) {
    if (device_loans_ == 0) return submit();
    take_turns(tasks, call, submit);
  }
  void take_turns(std::span<const Task> tasks, const Call& call,
                  const std::function<void()>& submit);

  void submit_now(std::span<const Task> tasks, const Call& call, TicketSet& work);
  bool accumulates(std::span<const Task> tasks) const;
  void with_partials(const Call& call, TicketSet& work,
                     const std::function<void(const Partials::Emit&)>& rewrite);
  void submit_accumulating(const Task& task, const Call& call, TicketSet& work);
  void merge_partials(std::span<const Use> uses, const Call& call);
  bool fit_together(std::span<const Task> tasks) const;
  void prefetch(std::span<const Task> tasks, const Call& call, Lock& lock);
  void find_replicas(std::span<const Use> uses, int device, const Call& call, bool exact);
  void reserve(const Task& task, const Call& call, Lock& lock);
  void fetch(const Task& task, const Call& call);
  void prepare(const Task& task, const Call& call, Lock& lock);
  bool prepare_resident(const Task& task, std::vector<SuspectsPtr>& suspects);
  bool prepare(const Task& task, std::vector<SuspectsPtr>& suspects, const Call& call, Lock& lock);
  FlagPage* page_for(const Task& task, std::size_t flags, const Call& call, Lock& lock);
  void record(const Task& task, bool is_resident, const Ticket& ticket,
              std::span<const SuspectsPtr> suspects);

  Ticket commit(const Task& task, const Call& call, Lock& lock);
  void commit(const Task& task, const Call& call, Lock& lock, TicketSet& work);
  Ticket submit_in_parts(const Task& task, Operation& operation);
  Ticket commit_launch(const Task& task, const Call& call, Lock& lock);
  Ticket commit_host_call(const Task& task, const Call& call, Lock& lock);
  Ticket commit_segment(const Task& task, const Call& call, Lock& lock);
  std::shared_ptr<HostBody> guarded(std::shared_ptr<HostBody> body, Checks::Inquiry inquiry);
  void bake(const Segment& segment, int device, const Call& call);

  int upload_target(Storage& storage, const Region& region);
  std::vector<Task> upload_tasks(Storage& storage, const Region& region, Device device);
  void describe(backend::Memory& array, const std::byte* values, Index bytes,
                std::shared_ptr<const backend::Memory>& owner);
  bool can_start_upload(const Task& task, const Call& call, Lock& lock);
  TicketSet copy_in(std::span<const Task> tasks, const std::byte* values, const Call& call);
  void issue_uploads(std::span<const Task> tasks, backend::Memory& array, TicketSet& copies,
                     const Call& call, Lock& lock);
  void copy_out(const Use& input, std::byte* values, const Call& call);
  Dependencies writers_of(const Use& input) const;
  void before_reading(const Use& input, const Call& call);

  std::mutex mutex_;
  Counters counters_;
  bool has_memory_limit_;
  Provider provider_;
  std::vector<std::unique_ptr<backend::Device>> devices_;
  std::unique_ptr<Tracer> tracer_;
  std::deque<jit::KernelCache> kernels_;
  Executor executor_;
  Memories memories_;
  Checks checks_;

  std::recursive_mutex partials_mutex_;  ///< Taken before the lock.
  Partials partials_{*this};

  struct PinnedArray {
    std::weak_ptr<backend::Memory> memory;
    Index bytes = 0;
  };
  std::map<const std::byte*, PinnedArray> pinned_arrays_;
  std::set<const Loan*> host_loans_;
  std::atomic<Index> device_loans_ = 0;
  std::atomic<bool> has_loans_ = false;

  std::atomic<Index> claims_made_ = 0;
  std::vector<double> turns_taken_ = std::vector<double>(devices_.size());
  int last_turn_ = host;

  // Of the task being committed; kept so that a launch allocates nothing.
  std::vector<Replica*> replicas_;
  std::vector<Tracker::Resident> residents_;
  Dependencies dependencies_;
  Operation launch_;
};

/// The runtime that a handle belongs to.
Runtime& runtime_of(const std::shared_ptr<StorageHandle>& handle, const char* name);

}  // namespace weft::detail
