// Copies between users' arrays and storages, in chunks, so that the host and the device overlap.
#include <deque>

#include "backend/host/memory.hpp"
#include "base/arithmetic.hpp"
#include "runtime/recorder.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

constexpr Index chunk_bytes = 4 * mebibyte;
constexpr std::size_t chunks_in_flight = 4;

/// A box of these extents, packed tight from `offset` bytes into `memory`.
backend::Place packed(backend::Memory* memory, Index offset, const std::array<Index, 3>& extents) {
  return {memory, offset, {extents[0], extents[0] * extents[1]}};
}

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
  Downloads(Executor& executor, std::byte* values, Lock& lock)
      : executor_(&executor), lock_(&lock) {
    array_.host = values;
  }
  Downloads(const Downloads&) = delete;
  Downloads& operator=(const Downloads&) = delete;
  ~Downloads() {
    for (const Part& part : parts_) executor_->await(part.ticket, *lock_);
  }

  /// Submits a copy whose `to` is a place in the user's array, through `staging` if that is set.
  Ticket add(Operation operation, Dependencies& dependencies, Lease staging) {
    auto& copy = std::get<backend::Copy>(operation.work);
    backend::Copy unstage = copy;
    copy.to.memory = &array_;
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
        copy_unlocked(part.unstage, staging->host, array_.host, *lock_);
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
  backend::Memory array_;
  std::deque<Part> parts_;
};

}  // namespace

/// New data waits on the host until a call shows where it is needed, unless there is one device
/// and no limit. It never evicts anything.
int Runtime::upload_target(Storage& storage, const Region& region) {
  const bool has_one_place = device_count() == 1 && !has_memory_limit_;
  const std::vector<Home> found = has_one_place ? std::vector<Home>(1) : homes(storage, region);
  if (found.size() != 1) return host;
  const int device = found.front().device;
  const Lock lock(mutex_);
  const bool fits = memories_.find(storage, device, region.hull) != nullptr ||
                    memories_.has_room(storage, device, region.hull);
  return fits ? device : host;
}

TicketSet Runtime::upload(Storage& storage, const Region& region, const std::byte* values,
                          Device device, const Call& call) {
  const int target = device ? index_of(device) : upload_target(storage, region);
  if (region.empty()) return {};
  const Index element_bytes = storage.type.bytes;
  Task task{.device = target, .uses = {{&storage, region, Mode::overwrite}}};
  if (Recorder* recorder = Recorder::of(*this)) {
    task.device = host;
    recorder->add(
        {std::move(task), call,
         std::make_shared<std::vector<std::byte>>(values, values + region.size() * element_bytes),
         device});
    return {};
  }
  Lock lock(mutex_);
  memories_.staging_pool(target).throttle(lock);

  TicketSet copies;
  std::deque<Ticket> unhindered;
  for_each_chunk(storage, region, [&](const Box& chunk, const backend::Place& in_array) {
    executor_.throttle(lock);
    if (unhindered.size() == chunks_in_flight) {
      executor_.await(unhindered.front(), lock);
      unhindered.pop_front();
    }
    const Index bytes = volume(chunk) * element_bytes;
    Lease staging = memories_.staging_pool(target).take_idle(bytes);
    const backend::Place staged = packed(staging.block.memory.get(), 0, storage.extents(chunk));
    copy_unlocked({in_array, staged, storage.extents(chunk)}, values, staged.memory->host, lock);

    reserve(task, call, lock);
    const Replica& replica = *replicas_.front();
    Dependencies dependencies;
    storage.tracker.before_write(chunk, replica.id, dependencies);
    dependencies.order.prune(executor_.progress());
    Operation copy{
        target, backend::Copy{staged, storage.place(replica, chunk), storage.extents(chunk)}, call};
    const Ticket ticket = executor_.submit(copy, dependencies);
    staging.block.users.add(ticket);
    copies.add(ticket);
    storage.tracker.record_write(chunk, replica.id, ticket, nullptr);
    if (target != host) counters_.bytes_from_host += bytes;
    // Waiting for these keeps the staging small and in the cache, and never waits for a kernel.
    if (dependencies.order.empty()) unhindered.push_back(ticket);
  });
  return copies;
}

void Runtime::download(Storage& storage, const Region& region, std::byte* values,
                       const Call& call) {
  if (is_recording()) {
    fail(ErrorCode::invalid_argument,
         "values can't be read while recording, because nothing runs; read them in a host task");
  }
  const Index element_bytes = storage.type.bytes;
  Lock lock(mutex_);
  const Use input{&storage, region};
  Checks::Inquiry inquiry = checks_.inquire(Checks::merged(survey_inputs({&input, 1})), call);

  Downloads downloads(executor_, values, lock);
  for_each_chunk(storage, region, [&](const Box& chunk, const backend::Place& in_array) {
    for (const auto& [part, id] : memories_.sources(storage, chunk, host)) {
      const Replica& replica = *storage.by_id.at(id);
      const Index bytes = volume(part) * element_bytes;
      Lease staging;
      if (replica.device != host) {
        counters_.bytes_to_host += bytes;
        if (info(replica.device).needs_pinning) {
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
    downloads.finish_all_but(chunks_in_flight);
  });
  downloads.finish_all_but(0);
  checks_.conclude(inquiry, lock);
}

}  // namespace weft::detail
