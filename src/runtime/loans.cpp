// Users' own arrays as storages, and page-locked memory for them.
#include "backend/host/memory.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft::detail {

std::shared_ptr<std::byte> Runtime::allocate_pinned(Index bytes) {
  const auto pins =
      std::ranges::find_if(devices_, [](const auto& device) { return device->info.needs_pinning; });
  bytes = std::max<Index>(bytes, 1);
  // The memory must go before its device.
  struct Owner {
    std::shared_ptr<Runtime> runtime;
    std::unique_ptr<backend::Memory> memory;
  };
  const auto owner = std::make_shared<Owner>(
      Owner{shared_from_this(), pins != devices_.end() ? (*pins)->allocate_pinned(bytes)
                                                       : backend::allocate_on_host(bytes)});
  const Lock lock(mutex_);
  std::erase_if(pinned_arrays_, [](const auto& array) { return array.second.memory.expired(); });
  pinned_arrays_[owner->memory->host] = {
      std::shared_ptr<backend::Memory>(owner, owner->memory.get()), bytes};
  return {owner, owner->memory->host};
}

/// If `array` is part of one from `allocate_pinned`, `owner` then keeps that alive.
const backend::Device* Runtime::pinned_for(std::span<const std::byte> array,
                                           std::shared_ptr<const backend::Memory>& owner) {
  {
    const Lock lock(mutex_);
    if (const auto after = pinned_arrays_.upper_bound(array.data());
        after != pinned_arrays_.begin()) {
      const auto& [start, own] = *std::prev(after);
      if (array.data() - start + std::ssize(array) <= own.bytes) owner = own.memory.lock();
    }
  }
  if (owner) return owner->pinned_for;
  const auto pinner =
      std::ranges::find_if(devices_, [&](const auto& device) { return device->has_pinned(array); });
  return pinner != devices_.end() ? pinner->get() : nullptr;
}

void Runtime::lend(Storage& storage, std::span<std::byte> array, bool is_const) {
  if (array.empty()) return;
  const auto first = std::bit_cast<std::intptr_t>(array.data());
  Loan loan{.is_const = is_const, .bytes = {first, first + std::ssize(array)}};
  auto memory = std::make_shared<backend::Memory>();
  memory->host = array.data();
  memory->pinned_for = pinned_for(array, loan.pinned_array);

  const Lock lock(mutex_);
  // weft orders work by storage, so it would not see that two of these share memory.
  for (const Loan* other : host_loans_) {
    if (!(is_const && other->is_const) && overlap(loan.bytes, other->bytes)) {
      fail(ErrorCode::invalid_argument,
           "the array overlaps one that is still lent; lend it once and take slices, or lend both "
           "as const");
    }
  }
  loan.replica = &memories_.adopt(storage, host, std::move(memory), 0);
  host_loans_.insert(&storage.loan.emplace(std::move(loan)));
  has_loans_ = true;
}

/// These may overlap, as their queues order the work on them.
void Runtime::lend(Storage& storage, int device, std::shared_ptr<backend::Memory> memory,
                   Loan loan) {
  const Lock lock(mutex_);
  loan.replica = &memories_.adopt(storage, device, std::move(memory), loan.bytes.begin);
  storage.loan = std::move(loan);
  storage.tracker.change_homes(all_of(storage, Mode::read).region,
                               [&](Home& home) { home = {device, true}; });
  ++device_loans_;
  has_loans_ = true;
}

void Runtime::take_turns(std::span<const Task> tasks, const Call& call,
                         const std::function<void()>& submit) {
  std::map<std::pair<int, const void*>, std::vector<const Use*>> queues;
  for (const Task& task : tasks) {
    for (const Use& use : task.uses) {
      if (use.region.empty() || use.storage->lender() == host) continue;
      queues[{use.storage->lender(), use.storage->loan->queue_handle}].push_back(&use);
    }
  }
  if (!queues.empty() && Workers::is_this_thread()) {
    fail(ErrorCode::unsupported,
         "a host task can't call weft on lent device memory, as the call might wait for that task");
  }
  const auto for_each_box = [](std::span<const Use* const> uses, const auto& visit) {
    for (const Use* use : uses) {
      for (const Box& box : use->region.boxes())
        visit(use->storage->tracker, box, use->storage->loan->replica->id);
    }
  };
  const auto users_of = [&](std::span<const Use* const> uses) {
    Dependencies users;
    for_each_box(uses, [&](Tracker& tracker, const Box& box, ReplicaId array) {
      tracker.before_write(box, array, users);
    });
    return users;
  };
  const auto give_back = [&] {
    for (const auto& [queue, uses] : queues) {
      Lock lock(mutex_);
      executor_.hand_over(users_of(uses).order, queue.first, *uses[0]->storage->loan->queue, lock);
    }
  };

  for (const auto& [queue, uses] : queues) {
    const Lock lock(mutex_);
    Operation wait{queue.first, uses[0]->storage->loan->queue->mark(), call};
    Dependencies earlier = users_of(uses);
    const Ticket fence = executor_.submit(wait, earlier);
    for_each_box(uses, [&](Tracker& tracker, const Box& box, ReplicaId array) {
      tracker.record_fence(box, array, fence);
    });
  }
  try {
    submit();
  } catch (...) {
    give_back();
    throw;
  }
  give_back();
}

void Runtime::refuse_if_lent_as_const(const Use& use) {
  if (use.writes() && !use.region.empty() && use.storage->loan && use.storage->loan->is_const) {
    fail(ErrorCode::invalid_argument, "it writes to an array that was lent as const");
  }
}

/// The array is the only place of a loan's values between tasks, so its owner may change it then.
void Runtime::return_to_lenders(const Task& task, const Call& call, TicketSet& work) {
  Dependencies arrivals;
  for (const Use& use : task.uses) {
    if (use.region.empty() || !use.storage->loan || !use.writes()) continue;
    Replica& array = *use.storage->loan->replica;
    memories_.fetch(*use.storage, use.region, array, call);
    for (const Box& box : use.region.boxes())
      use.storage->tracker.before_read(box, array.id, arrivals);
  }
  work.add(arrivals.inputs);
  for (const Use& use : task.uses) {
    if (!use.region.empty() && use.storage->loan) memories_.release(*use.storage);
  }
}

/// For a task whose results could not be returned. The arrays must be their values' place all the
/// same.
void Runtime::abandon_loans(const Task& task, const Call& call) {
  for (const Use& use : task.uses) {
    if (use.region.empty() || !use.storage->loan || !use.writes()) continue;
    const ReplicaId array = use.storage->loan->replica->id;
    Dependencies users;
    for (const Box& box : use.region.boxes()) use.storage->tracker.before_write(box, array, users);
    for (const Box& box : use.region.boxes())
      use.storage->tracker.record_write(box, array, {}, nullptr);
    use.storage->tracker.inherit(use.region, array, users.order);
  }
  for (const Use& use : task.uses) {
    if (!use.region.empty() && use.storage->loan) memories_.release(*use.storage);
  }
  poison_locked(task.uses, call);
}

/// A device's array needs no wait, as its queue is behind all work on it. And a host task that
/// holds the last handle would wait for itself.
void Runtime::end_loan(Storage& storage, Lock& lock) {
  const Loan& loan = *storage.loan;
  host_loans_.erase(&loan);
  if (loan.is_on_device()) --device_loans_;
  has_loans_ = !host_loans_.empty() || device_loans_ > 0;
  const TicketSet users =
      storage.tracker.forget(storage.geometry.region(loan.replica->range), loan.replica->id);
  if (!loan.is_on_device() && !Workers::is_this_thread()) executor_.await(users, lock);
}

std::shared_ptr<std::byte> new_pinned(Runtime& runtime, Index size, Index element_bytes,
                                      SourceLocation where) {
  return as_call({"Context::pinned", where},
                 [&] { return runtime.allocate_pinned(checked_product(size, element_bytes)); });
}

void lend(StorageHandle& handle, std::span<const std::byte> array, bool is_const,
          SourceLocation where) {
  as_call({"Context::lend", where}, [&] {
    Storage& storage = handle.storage();
    check_size(array.size(), storage.geometry.size(), storage);
    handle.runtime().lend(storage, {const_cast<std::byte*>(array.data()), array.size()}, is_const);
  });
}

}  // namespace weft::detail
