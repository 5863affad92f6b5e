// The ways from a call to `commit`: through a recorder, through partial sums, or straight.
#include <algorithm>

#include "runtime/recording/recorder.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {

bool Runtime::accumulates(std::span<const Task> tasks) const {
  return device_count() > 1 && tasks.size() == 1 && tasks.front().device != host &&
         std::ranges::contains(tasks.front().uses, Mode::accumulate, &Use::mode);
}

/// Calls `rewrite`, which must bear being called again. A host task may need `partials_mutex_`, so
/// it is given up before any wait for memory.
void Runtime::with_partials(const Call& call, TicketSet& work,
                            const std::function<void(const Partials::Emit&)>& rewrite) {
  for (bool can_wait = true;;) {
    try {
      const std::scoped_lock guard(partials_mutex_);
      return rewrite([&](const Task& task) {
        Lock lock(mutex_);
        if (can_wait) find_replicas(task.uses, task.device, call, false);
        commit(task, call, lock, work);
      });
    } catch (const Shortage& shortage) {
      if (!can_wait) throw;
      Lock lock(mutex_);
      can_wait = memories_.relieve(shortage, call, lock);
    }
  }
}

void Runtime::submit_accumulating(const Task& task, const Call& call, TicketSet& work) {
  footprint(task, task.device);
  {
    Lock lock(mutex_);
    executor_.throttle(lock);
    survey_inputs(task.uses);
  }
  with_partials(call, work, [&](const Partials::Emit& emit) {
    partials_.merge_before(task.uses, emit);
    Task redirected = task;
    partials_.redirect(redirected, emit);
    emit(redirected);
  });
}

void Runtime::merge_partials(std::span<const Use> uses, const Call& call) {
  if (partials_.empty()) return;
  TicketSet merges;
  with_partials(call, merges,
                [&](const Partials::Emit& emit) { partials_.merge_before(uses, emit); });
}

void Runtime::submit(std::span<const Task> tasks, const Call& call, TicketSet& work) {
  for (const Task& task : tasks) {
    if (has_loans_) std::ranges::for_each(task.uses, refuse_if_lent_as_const);
  }
  if (Recorder* recorder = Recorder::of(*this)) {
    for (const Task& task : tasks) footprint(task, task.device);
    for (const Task& task : tasks) recorder->add({task, call});
    return;
  }
  in_lenders_order(tasks, call, [&] { submit_now(tasks, call, work); });
}

void Runtime::submit_now(std::span<const Task> tasks, const Call& call, TicketSet& work) {
  if (accumulates(tasks)) return submit_accumulating(tasks.front(), call, work);
  for (const Task& task : tasks) merge_partials(task.uses, call);
  Lock lock(mutex_);
  if (tasks.size() > 1) {
    for (const Task& task : tasks) survey_inputs(task.uses);
    // Copies go first: those from one device would otherwise queue behind its own share.
    if (fit_together(tasks)) prefetch(tasks, call, lock);
  }
  for (std::size_t done = 0; done < tasks.size(); ++done) {
    try {
      executor_.throttle(lock);
      commit(tasks[done], call, lock, work);
    } catch (...) {
      for (const Task& task : tasks.first(done)) poison_locked(task.uses, call);
      throw;
    }
  }
}

Event Runtime::submit(std::span<const Task> tasks, const Call& call) {
  if (tasks.size() != 1 || has_loans_ || !partials_.empty() || accumulates(tasks) ||
      is_recording()) {
    TicketSet work;
    submit(tasks, call, work);
    return event_for(std::move(work));
  }
  Lock lock(mutex_);
  executor_.throttle(lock);
  auto [position, promise] = commit(tasks.front(), call, lock);
  return Event({shared_from_this(), position.lane, position.sequence, std::move(promise)});
}

void Runtime::keep_while_held(const TicketSet& work, std::shared_ptr<void> object) {
  const Lock lock(mutex_);
  if (work.all_of([](const Ticket& ticket) { return !ticket.held(); })) return;
  Operation keeper{host, HostCall{make_host_body([kept = std::move(object)](HostArrays) {})}};
  Dependencies after{.order = work};
  executor_.submit(keeper, after);
}

void Runtime::submit_unchecked(std::span<const Task> tasks, const Call& call, TicketSet& work) {
  in_lenders_order(tasks, call, [&] {
    for (const Task& task : tasks) {
      merge_partials(task.uses, call);
      Lock lock(mutex_);
      executor_.throttle(lock);
      commit(task, call, lock, work);
    }
  });
}

void Runtime::deliver(std::span<const Task> tasks, const Call& call) {
  if (tasks.empty()) return;
  Lock lock(mutex_);
  prefetch(tasks, call, lock);
}

bool Runtime::inspect(std::span<const Use> inputs, bool may_be_unwritten, const Call& call) {
  merge_partials(inputs, call);
  const Lock lock(mutex_);
  if (may_be_unwritten) survey_inputs(inputs);
  const auto is_poisoned = [](const Use& use) {
    return !use.region.empty() && use.storage->tracker.is_poisoned(use.region);
  };
  return executor_.may_poison() ||
         (executor_.has_ever_failed() && std::ranges::any_of(inputs, is_poisoned));
}

}  // namespace weft::detail
