// Copies between users' arrays and storages. All copies of one call enter the graph together, so
// that no other thread's call falls between them.
#include <cstring>

#include "backend/host/memory.hpp"
#include "base/arithmetic.hpp"
#include "runtime/recording/recorder.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

using backend::packed;

constexpr Index chunk_bytes = Pipes::width;

/// A small array goes through a staging block that the caller's thread fills or empties, which is
/// the quickest to start. A large one is copied in place, by several threads.
bool is_large(Index bytes) { return bytes > 2 * chunk_bytes; }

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

void copy_unlocked(std::byte* to, const std::byte* from, Index bytes, Lock& lock) {
  lock.unlock();
  std::memcpy(to, from, bytes);
  lock.lock();
}

/// Copies to or from one array. They are waited for if it is the user's, however the call ends.
class ArrayCopies {
 public:
  ArrayCopies(Executor& executor, backend::Memory& users_array, Lock& lock)
      : executor_(&executor), users_array_(&users_array), lock_(&lock) {}
  ArrayCopies(const ArrayCopies&) = delete;
  ArrayCopies& operator=(const ArrayCopies&) = delete;
  ~ArrayCopies() {
    if (!staging.block.memory) executor_->await(tickets(), *lock_);
  }

  backend::Memory* array() const {
    return staging.block.memory ? staging.block.memory.get() : users_array_;
  }
  TicketSet& tickets() { return staging.block.users; }

  Lease staging;  ///< Stands in for the user's array, if it is set.

 private:
  Executor* executor_;
  backend::Memory* users_array_;
  Lock* lock_;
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

/// One for each stretch of a region that has several homes, in order.
std::vector<Task> Runtime::upload_tasks(Storage& storage, const Region& region, Device device) {
  const auto task_for = [&](const Region& part) {
    const int target = storage.loan ? storage.lender()
                       : device     ? device.index()
                                    : upload_target(storage, part);
    return Task{.device = target, .uses = {{&storage, part, Mode::overwrite}}};
  };
  const bool follows = !device && device_count() > 1 && region.size() == region.hull.size();
  const std::vector<Stretch> stretches = follows ? homes(storage, region) : std::vector<Stretch>();
  if (stretches.size() < 2) return {task_for(region)};
  std::vector<Task> tasks;
  Index begin = region.hull.begin;
  for (std::size_t next = 1; next <= stretches.size(); ++next) {
    const Index end = next < stretches.size() ? stretches[next].first : region.hull.end;
    tasks.push_back(task_for(storage.geometry.region(Interval{std::exchange(begin, end), end})));
  }
  return tasks;
}

/// A user's array as one end of copies. `owner` keeps it page-locked.
void Runtime::describe(backend::Memory& array, const std::byte* values, Index bytes,
                       std::shared_ptr<const backend::Memory>& owner) {
  array.host = const_cast<std::byte*>(values);
  if (is_large(bytes))
    array.pinned_for = pinned_for({values, static_cast<std::size_t>(bytes)}, owner);
}

TicketSet Runtime::upload(Storage& storage, const Region& region, const std::byte* values,
                          Device device, const Call& call) {
  if (device) index_of(device);
  if (region.empty()) return {};
  const Use use{&storage, region, Mode::overwrite};
  refuse_if_lent_as_const(use);
  if (Recorder* recorder = Recorder::of(*this)) {
    recorder->add({{.device = host, .uses = {use}},
                   call,
                   std::make_shared<std::vector<std::byte>>(values, values + use.bytes()),
                   device});
    return {};
  }
  merge_partials({&use, 1}, call);
  const std::vector<Task> tasks = upload_tasks(storage, region, device);
  TicketSet copies;
  in_lenders_order(tasks, call, [&] { copies = copy_in(tasks, values, call); });
  if (device && !storage.loan) settle(storage, region, {device.index(), true});
  return copies;
}

std::shared_ptr<StorageHandle> Runtime::table(Index bytes,
                                              const std::function<void(std::byte*)>& write,
                                              int device, const Call& call) {
  auto handle = make_storage(element_type<std::byte>, {{bytes, 1, 1}});
  const Task task{.device = device, .uses = {all_of(handle->storage(), Mode::overwrite)}};
  Lock lock(mutex_);
  executor_.throttle(lock);
  Pool& pool = memories_.staging_pool(device);
  pool.throttle(lock);
  Lease staging = pool.take_idle(bytes);
  std::exception_ptr failure;
  lock.unlock();
  try {
    write(staging.block.memory->host);
  } catch (...) {
    failure = std::current_exception();  // The lease must end under the lock.
  }
  lock.lock();
  if (failure) std::rethrow_exception(failure);
  issue_uploads({&task, 1}, *staging.block.memory, staging.block.users, call, lock);
  return handle;
}

bool Runtime::can_start_upload(const Task& task, const Call& call, Lock& lock) {
  prepare(task, call, lock);
  return executor_.ended(dependencies_.order);
}

/// It waits for copies that can start at once, and never for a kernel.
TicketSet Runtime::copy_in(std::span<const Task> tasks, const std::byte* values, const Call& call) {
  Index bytes = 0;
  for (const Task& task : tasks) bytes += task.uses.front().bytes();
  backend::Memory array;
  std::shared_ptr<const backend::Memory> owner;
  describe(array, values, bytes, owner);
  Lock lock(mutex_);
  executor_.throttle(lock);
  ArrayCopies copies(executor_, array, lock);
  // A host task may be refused a wait, and the copies must not outlive the array.
  if (!is_large(bytes) || executor_.is_in_host_task() ||
      !std::ranges::all_of(tasks,
                           [&](const Task& task) { return can_start_upload(task, call, lock); })) {
    Pool& pool = memories_.staging_pool(is_large(bytes) ? host : tasks.front().device);
    pool.throttle(lock);
    copies.staging = pool.take_idle(bytes);
    copy_unlocked(copies.array()->host, values, bytes, lock);
  }

  try {
    issue_uploads(tasks, *copies.array(), copies.tickets(), call, lock);
  } catch (...) {
    for (const Task& task : tasks) {
      if (!copies.tickets().empty()) poison_locked(task.uses, call);
    }
    throw;
  }
  return copies.tickets();
}

void Runtime::issue_uploads(std::span<const Task> tasks, backend::Memory& array, TicketSet& copies,
                            const Call& call, Lock& lock) {
  Index start = 0;
  for (const Task& task : tasks) {
    const Use& use = task.uses.front();
    Storage& storage = *use.storage;
    reserve(task, call, lock);
    const Replica& replica = *replicas_.front();
    for_each_chunk(storage, use.region, [&](const Box& chunk, const backend::Place& in_array) {
      Dependencies dependencies;
      storage.tracker.before_write(chunk, replica.id, dependencies);
      const backend::Place from{&array, start + in_array.offset, in_array.pitches};
      Operation copy{task.device,
                     backend::Copy{from, storage.place(replica, chunk), storage.extents(chunk)},
                     call};
      const Ticket ticket = executor_.submit(copy, dependencies);
      copies.add(ticket);
      storage.tracker.record_write(chunk, replica.id, ticket, nullptr);
    });
    start += use.bytes();
    if (task.device != host) counters_.bytes_from_host += use.bytes();
  }
}

void Runtime::before_reading(const Use& input, const Call& call) {
  if (is_recording()) {
    fail(ErrorCode::invalid_argument,
         "values can't be read while recording, because nothing runs; read them in a host task");
  }
  merge_partials({&input, 1}, call);
}

/// What a reader on the host waits for; for a loan, with its readers as the order.
Dependencies Runtime::writers_of(const Use& input) const {
  const Storage& storage = *input.storage;
  Dependencies earlier;
  for (const Box& box : input.region.boxes()) {
    for (const auto& [part, id] : memories_.sources(storage, box, host)) {
      storage.tracker.before_read(part, id, earlier);
      if (storage.loan) storage.tracker.before_write(part, id, earlier);
    }
  }
  return earlier;
}

void Runtime::await_values(Storage& storage, const Region& region, const Call& call) {
  const Use input{&storage, region};
  before_reading(input, call);
  Lock lock(mutex_);
  Checks::Inquiry inquiry = checks_.inquire(Checks::merged(survey_inputs({&input, 1})), call);
  const Dependencies earlier = writers_of(input);
  executor_.await(earlier.order, lock);
  const std::shared_ptr<Failure> failure = executor_.await(earlier.inputs, lock);
  // A lent array is its owner's again, who may refill it. So a failure is reported only once.
  if (storage.loan) storage.tracker.forget_failures(region);
  report(failure);
  checks_.conclude(inquiry, lock);
}

void Runtime::download(Storage& storage, const Region& region, std::byte* values,
                       const Call& call) {
  const Task reader{.uses = {{&storage, region}}};
  before_reading(reader.uses.front(), call);
  in_lenders_order({&reader, 1}, call, [&] { copy_out(reader.uses.front(), values, call); });
}

void Runtime::copy_out(const Use& input, std::byte* values, const Call& call) {
  Storage& storage = *input.storage;
  const Index bytes = input.bytes();
  backend::Memory array;
  std::shared_ptr<const backend::Memory> owner;
  describe(array, values, bytes, owner);
  Lock lock(mutex_);
  Checks::Inquiry inquiry = checks_.inquire(Checks::merged(survey_inputs({&input, 1})), call);

  // Once there are copies into the array, it is too late to refuse.
  if (executor_.is_in_host_task()) executor_.refuse_deadlock(writers_of(input).inputs);

  ArrayCopies copies(executor_, array, lock);
  for_each_chunk(storage, input.region, [&](const Box& chunk, const backend::Place& in_array) {
    for (const auto& [part, id] : memories_.sources(storage, chunk, host)) {
      const int device = device_of(id);
      if (device != host) counters_.bytes_to_host += volume(part) * storage.type.bytes;
      if (copies.tickets().empty() && !is_large(bytes) && executor_.is_piped(device, array))
        copies.staging = memories_.staging_pool(device).take_idle(bytes);
      backend::Place to = inside(in_array, chunk, part, storage.type.bytes);
      to.memory = copies.array();
      Dependencies dependencies;
      storage.tracker.before_read(part, id, dependencies);
      Operation copy{
          device,
          backend::Copy{storage.place(*storage.by_id.at(id), part), to, storage.extents(part)},
          call};
      const Ticket ticket = executor_.submit(copy, dependencies);
      copies.tickets().add(ticket);
      storage.tracker.record_read(part, id, ticket);
    }
  });
  report(executor_.await(copies.tickets(), lock));
  if (copies.array() != &array) copy_unlocked(values, copies.array()->host, bytes, lock);
  restart_turns();
  checks_.conclude(inquiry, lock);
}

}  // namespace weft::detail
