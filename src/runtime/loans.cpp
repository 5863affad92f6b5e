// Users' own arrays as storages, and page-locked memory for them.
#include "backend/host/memory.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {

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
  Loan loan{.array = array, .is_const = is_const};
  auto memory = std::make_shared<backend::Memory>();
  memory->host = array.data();
  memory->pinned_for = pinned_for(array, loan.pinned_array);

  const Lock lock(mutex_);
  // weft orders work by storage, so it would not see that two of these share memory.
  for (const Loan* other : loans_) {
    const std::less<> before;
    if (!(is_const && other->is_const) &&
        before(array.data(), other->array.data() + other->array.size()) &&
        before(other->array.data(), array.data() + array.size())) {
      fail(ErrorCode::invalid_argument,
           "the array overlaps one that is still lent; lend it once and take slices, or lend both "
           "as const");
    }
  }
  loan.replica = &memories_.adopt(storage, std::move(memory));
  loans_.insert(&storage.loan.emplace(std::move(loan)));
  has_loans_ = true;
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

/// A host task that holds the last handle would wait for itself.
void Runtime::end_loan(Storage& storage, Lock& lock) {
  loans_.erase(&*storage.loan);
  has_loans_ = !loans_.empty();
  const TicketSet users = storage.tracker.forget(
      storage.geometry.region(storage.loan->replica->range), storage.loan->replica->id);
  if (!Workers::is_this_thread()) executor_.await(users, lock);
}

}  // namespace detail

std::shared_ptr<std::byte> Context::allocate_pinned(Index size, Index element_bytes,
                                                    SourceLocation where) const {
  return detail::as_call({"Context::pinned", where}, [&] {
    return runtime_->allocate_pinned(detail::checked_product(size, element_bytes));
  });
}

void Context::lend_to(const std::shared_ptr<detail::StorageHandle>& handle,
                      std::span<const std::byte> array, bool is_const, SourceLocation where) const {
  detail::as_call({"Context::lend", where}, [&] {
    detail::Storage& storage = handle->storage();
    detail::check_size(array.size(), storage.geometry.size(), storage);
    runtime_->lend(storage, {const_cast<std::byte*>(array.data()), array.size()}, is_const);
  });
}

}  // namespace weft
