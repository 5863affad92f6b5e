// Copies between users' arrays and storages, in chunks, so that the host and the device overlap.
#include <deque>

#include "backend/host/memory.hpp"
#include "base/arithmetic.hpp"
#include "runtime/recording/recorder.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

constexpr Index chunk_bytes = Pipes::width;

/// A small array goes through a staging block that the caller's thread fills or empties, which is
/// the quickest to start. A large one is shared among the copying threads.
bool is_large(const Use& use) { return use.bytes() >= 4 * chunk_bytes; }
std::size_t chunks_in_flight(const Use& use) { return is_large(use) ? 32 : 4; }

using backend::packed;

/// The place of `part`, given that of the box around it.
backend::Place inside(backend::Place place, const Box& box, const Box& part, Index element_bytes) {
  place.offset += (part[0].begin - box[0].begin) * element_bytes +
                  (part[1].begin - box[1].begin) * place.pitches[0] +
                  (part[2].begin - box[2].begin) * place.pitches[1];
  return place;
}

/// Calls `visit(chunk, place)` for each chunk of `region`, with its place in the user's array.
void for_each_chunk(const Storage& storage, const Region& region, const auto& visit) {
  const Index element_bytes = storage.type.bytes;
  Index start = 0;
  for (const Box& box : region.boxes()) {
    const backend::Place place = packed(nullptr, start, storage.extents(box));
    for (const Box& chunk : cut(box, chunk_bytes / element_bytes)) {
      visit(chunk, inside(place, box, chunk, element_bytes));
    }
    start += volume(box) * element_bytes;
  }
}

void copy_unlocked(const backend::Copy& copy, const std::byte* from, std::byte* to, Lock& lock) {
  lock.unlock();
  backend::copy_on_host(copy, from, to);
  lock.lock();
}

/// The parts of a download that are under way. It waits for them all, as they write to `values`.
class Downloads {
 public:
  Downloads(Executor& executor, backend::Memory& array, Lock& lock)
      : executor_(&executor), lock_(&lock), array_(&array) {}
  Downloads(const Downloads&) = delete;
  Downloads& operator=(const Downloads&) = delete;
  ~Downloads() {
    for (const Part& part : parts_) executor_->await(part.ticket, *lock_);
  }

  /// Submits a copy whose `to` is a place in the user's array, through `staging` if that is set.
  Ticket add(Operation operation, Dependencies& dependencies, Lease staging) {
    auto& copy = std::get<backend::Copy>(operation.work);
    backend::Copy unstage = copy;
    copy.to.memory = array_;
    if (staging.block.memory) {
      unstage.from = copy.to = packed(staging.block.memory.get(), 0, copy.extents);
    }
    Ticket ticket = executor_->submit(operation, dependencies);
    staging.block.users.add(ticket);
    parts_.push_back({ticket, std::move(staging), unstage});
    return ticket;
  }

  void finish_all_but(std::size_t newest) {
    for (; parts_.size() > newest; parts_.pop_front()) {
      const Part& part = parts_.front();
      report(executor_->await(part.ticket, *lock_));
      if (const auto& staging = part.staging.block.memory) {
        copy_unlocked(part.unstage, staging->host, array_->host, *lock_);
      }
    }
  }

 private:
  struct Part {
    Ticket ticket;
    Lease staging;
    backend::Copy unstage;
  };

  Executor* executor_;
  Lock* lock_;
  backend::Memory* array_;
  std::deque<Part> parts_;
};

/// Copies of an upload that wait for nothing else. It outlasts those that read the user's array.
class Unhindered {
 public:
  Unhindered(Executor& executor, bool read_array, Lock& lock)
      : executor_(&executor), read_array_(read_array), lock_(&lock) {}
  Unhindered(const Unhindered&) = delete;
  Unhindered& operator=(const Unhindered&) = delete;
  ~Unhindered() {
    if (read_array_) finish_all_but(0);
  }

  void add(const Ticket& copy) { copies_.push_back(copy); }
  void finish_all_but(std::size_t newest) {
    for (; copies_.size() > newest; copies_.pop_front()) executor_->await(copies_.front(), *lock_);
  }

 private:
  Executor* executor_;
  bool read_array_;
  Lock* lock_;
  std::deque<Ticket> copies_;
};

}  // namespace

/// New data waits on the host until a call shows where it is needed, unless there is one device
/// and no limit. It never evicts anything.
int Runtime::upload_target(Storage& storage, const Region& region) {
  const bool has_one_place = device_count() == 1 && !has_memory_limit_;
  const Whereabouts home = has_one_place ? Whereabouts{0, true} : whereabouts(storage, region);
  if (!home.is_whole) return host;
  const int device = home.device;
  const Lock lock(mutex_);
  const bool fits = memories_.find(storage, device, region.hull) != nullptr ||
                    memories_.has_room(storage, device, region.hull);
  return fits ? device : host;
}

/// A user's array as one end of copies. `owner` keeps it page-locked.
void Runtime::describe(backend::Memory& array, const std::byte* values, const Use& use,
                       std::shared_ptr<const backend::Memory>& owner) {
  array.host = const_cast<std::byte*>(values);
  if (is_large(use))
    array.pinned_for = pinned_for({values, static_cast<std::size_t>(use.bytes())}, owner);
}

TicketSet Runtime::upload(Storage& storage, const Region& region, const std::byte* values,
                          Device device, const Call& call) {
  const int named = device ? index_of(device) : host;
  if (region.empty()) return {};
  Task task{.device = host, .uses = {{&storage, region, Mode::overwrite}}};
  const Use& use = task.uses.front();
  refuse_if_lent_as_const(use);
  if (Recorder* recorder = Recorder::of(*this)) {
    recorder->add({task, call,
                   std::make_shared<std::vector<std::byte>>(values, values + use.bytes()), device});
    return {};
  }
  merge_partials(task.uses, call);
  if (!device && use.is_contiguous() && device_count() > 1) {
    if (const std::vector<Stretch> stretches = homes(storage, region); stretches.size() > 1)
      return upload_in_stretches(storage, region.hull, stretches, values, call);
  }
  if (!storage.loan) task.device = device ? named : upload_target(storage, region);
  TicketSet copies = copy_in(task, values, call);
  if (device) settle(storage, region, {named, true});
  return copies;
}

TicketSet Runtime::upload_in_stretches(Storage& storage, Interval all,
                                       std::span<const Stretch> stretches, const std::byte* values,
                                       const Call& call) {
  TicketSet copies;
  Index begin = all.begin;
  for (std::size_t next = 1; next <= stretches.size(); ++next) {
    const Index end = next < stretches.size() ? stretches[next].first : all.end;
    const Region part = storage.geometry.region(Interval{begin, end});
    const Task task{.device = upload_target(storage, part),
                    .uses = {{&storage, part, Mode::overwrite}}};
    unite(copies, copy_in(task, values + (begin - all.begin) * storage.type.bytes, call));
    begin = end;
  }
  return copies;
}

TicketSet Runtime::copy_in(const Task& task, const std::byte* values, const Call& call) {
  const Use& use = task.uses.front();
  Storage& storage = *use.storage;
  backend::Memory array;
  std::shared_ptr<const backend::Memory> owner;
  describe(array, values, use, owner);
  Lock lock(mutex_);
  Pool& stagings = memories_.staging_pool(task.device);
  stagings.throttle(lock);

  TicketSet copies;
  // Waiting for these keeps the staging small and in the cache, and never waits for a kernel.
  Unhindered unhindered(executor_, is_large(use), lock);
  for_each_chunk(storage, use.region, [&](const Box& chunk, backend::Place from) {
    executor_.throttle(lock);
    unhindered.finish_all_but(chunks_in_flight(use));
    Dependencies dependencies;
    const auto can_start = [&] {
      reserve(task, call, lock);
      storage.tracker.before_write(chunk, replicas_.front()->id, dependencies);
      dependencies.order.prune(executor_.progress());
      return dependencies.order.empty();
    };
    const Index bytes = volume(chunk) * storage.type.bytes;
    Lease staging;
    from.memory = &array;
    if (!is_large(use) || !can_start()) {
      staging = stagings.take_idle(bytes);
      const backend::Place staged = packed(staging.block.memory.get(), 0, storage.extents(chunk));
      copy_unlocked({std::exchange(from, staged), staged, storage.extents(chunk)}, values,
                    staged.memory->host, lock);
    }
    const bool is_unhindered = can_start();
    const Replica& replica = *replicas_.front();
    Operation copy{task.device,
                   backend::Copy{from, storage.place(replica, chunk), storage.extents(chunk)},
                   call};
    const Ticket ticket = executor_.submit(copy, dependencies);
    staging.block.users.add(ticket);
    copies.add(ticket);
    storage.tracker.record_write(chunk, replica.id, ticket, nullptr);
    if (task.device != host) counters_.bytes_from_host += bytes;
    if (is_unhindered) unhindered.add(ticket);
  });
  return copies;
}

void Runtime::before_reading(const Use& input, const Call& call) {
  if (is_recording()) {
    fail(ErrorCode::invalid_argument,
         "values can't be read while recording, because nothing runs; read them in a host task");
  }
  merge_partials({&input, 1}, call);
}

void Runtime::await_values(Storage& storage, const Region& region, const Call& call) {
  const Use input{&storage, region};
  before_reading(input, call);
  Lock lock(mutex_);
  Checks::Inquiry inquiry = checks_.inquire(Checks::merged(survey_inputs({&input, 1})), call);
  Dependencies earlier;
  for (const Box& box : region.boxes()) {
    for (const auto& [part, id] : memories_.sources(storage, box, host)) {
      storage.tracker.before_read(part, id, earlier);
      // The owner of a lent array may change it next.
      if (storage.loan) storage.tracker.before_write(part, id, earlier);
    }
  }
  executor_.await(earlier.order, lock);
  report(executor_.await(earlier.inputs, lock));
  checks_.conclude(inquiry, lock);
}

void Runtime::download(Storage& storage, const Region& region, std::byte* values,
                       const Call& call) {
  const Use input{&storage, region};
  before_reading(input, call);
  const Index element_bytes = storage.type.bytes;
  backend::Memory array;
  std::shared_ptr<const backend::Memory> owner;
  describe(array, values, input, owner);
  Lock lock(mutex_);
  Checks::Inquiry inquiry = checks_.inquire(Checks::merged(survey_inputs({&input, 1})), call);

  Downloads downloads(executor_, array, lock);
  for_each_chunk(storage, region, [&](const Box& chunk, const backend::Place& in_array) {
    for (const auto& [part, id] : memories_.sources(storage, chunk, host)) {
      const Replica& replica = *storage.by_id.at(id);
      const Index bytes = volume(part) * element_bytes;
      Lease staging;
      if (replica.device != host) {
        counters_.bytes_to_host += bytes;
        if (info(replica.device).needs_pinning && !is_large(input)) {
          staging = memories_.staging_pool(replica.device).take_idle(bytes);
        }
      }
      const backend::Place to = inside(in_array, chunk, part, element_bytes);
      Dependencies dependencies;
      storage.tracker.before_read(part, id, dependencies);
      const backend::Copy copy{storage.place(replica, part), to, storage.extents(part)};
      storage.tracker.record_read(
          part, id, downloads.add({replica.device, copy, call}, dependencies, std::move(staging)));
    }
    downloads.finish_all_but(chunks_in_flight(input));
  });
  downloads.finish_all_but(0);
  restart_turns();
  checks_.conclude(inquiry, lock);
}

}  // namespace weft::detail
