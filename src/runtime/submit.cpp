// How a task enters the graph: room for its data, copies, waits, and a record of what it did.
#include <algorithm>

#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

/// Uses of one task that overlap must see the same memory, so they share a replica.
Interval range_for(const Task& task, const Use& use) {
  Interval range = use.region.hull;
  for (bool grew = task.uses.size() > 1; std::exchange(grew, false);) {
    for (const Use& other : task.uses) {
      const Interval hull_of_other = other.region.hull;
      if (other.storage == use.storage && overlap(range, hull_of_other) &&
          !range.contains(hull_of_other)) {
        range = hull(range, hull_of_other);
        grew = true;
      }
    }
  }
  return range;
}

/// The suspects of all that a task reads.
std::vector<SuspectsPtr> survey_inputs(const Task& task) {
  Tracker::Survey survey;
  for (const Use& use : task.uses) {
    if (!use.reads() || use.region.empty()) continue;
    use.storage->tracker.survey(use.region, survey);
    if (!survey.written) {
      fail(ErrorCode::unwritten_data,
           "its buffer argument {} is read, but some of its {} elements have never been written",
           &use - task.uses.data() + 1, use.region.size());
    }
  }
  return std::move(survey.suspects);
}

}  // namespace

void Runtime::with_room(const std::function<void()>& allocate, Lock& lock) {
  try {
    allocate();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    executor_.drain(lock);
    memories_.trim();
    allocate();
  }
}

/// Leaves each use's replica in `replicas_`.
void Runtime::reserve(Task& task, const Call& call) {
  // A new replica can take over one that an earlier use had found.
  for (bool grew = true; std::exchange(grew, false);) {
    replicas_.clear();
    for (const Use& use : task.uses) {
      replicas_.push_back(nullptr);
      if (use.region.empty()) continue;
      const ReplicaId before = use.storage->next_id;
      replicas_.back() = &memories_.reserve(*use.storage, task.device, range_for(task, use), call);
      grew = grew || use.storage->next_id != before;
    }
  }
}

void Runtime::fetch(Task& task, const Call& call) {
  reserve(task, call);
  for (std::size_t index = 0; index < task.uses.size(); ++index) {
    const Use& use = task.uses[index];
    if (use.reads() && replicas_[index] != nullptr) {
      memories_.fetch(*use.storage, use.region, *replicas_[index], call);
    }
  }
}

Ticket Runtime::commit(Task& task, const Call& call, Lock& lock) {
  const FlagPage* flags = task.check ? checks_.open_page(task.device, call, lock).get() : nullptr;
  std::vector<SuspectsPtr> suspects = survey_inputs(task);
  fetch(task, call);

  dependencies_.clear();
  auto argument = task.launch.arguments.begin();
  for (std::size_t index = 0; index < task.uses.size(); ++index, ++argument) {
    const Use& use = task.uses[index];
    while (argument->size != 0) ++argument;
    if (replicas_[index] == nullptr) continue;
    const Replica& replica = *replicas_[index];
    *argument = {replica.lease.block.memory.get(),
                 replica.origin + use.region.hull.begin * use.storage->type.bytes};
    for (const Box& box : use.region.boxes) {
      if (use.reads()) use.storage->tracker.before_read(box, replica.id, dependencies_);
      if (use.writes()) use.storage->tracker.before_write(box, replica.id, dependencies_);
    }
  }
  if (flags != nullptr) {
    task.launch.arguments.push_back(
        {flags->flags.block.memory.get(), std::ssize(flags->slots) * Index{sizeof(std::uint32_t)}});
    dependencies_.inputs.add(flags->cleared);
  }

  Operation operation{task.device, std::move(task.launch), call};
  Ticket ticket = executor_.submit(operation, dependencies_);
  ++counters_.launches;

  if (flags != nullptr) {
    suspects.push_back(checks_.fill_slot(task.device, {task.check, task.first_entry, ticket}));
  }
  const SuspectsPtr stain = Checks::merged(suspects);
  for (const bool writing : {false, true}) {
    for (std::size_t index = 0; index < task.uses.size(); ++index) {
      const Use& use = task.uses[index];
      if (use.writes() != writing) continue;
      for (const Box& box : use.region.boxes) {
        if (writing) {
          use.storage->tracker.record_write(box, replicas_[index]->id, ticket, stain);
        } else {
          use.storage->tracker.record_read(box, replicas_[index]->id, ticket);
        }
      }
    }
  }
  return ticket;
}

void Runtime::submit(std::span<Task> tasks, const Call& call, TicketSet& work) {
  Lock lock(mutex_);
  executor_.throttle(lock);
  with_room(
      [&] {
        for (Task& task : tasks) {
          survey_inputs(task);
          reserve(task, call);
        }
      },
      lock);
  // Copies go first, or those from one device would queue behind its share of this call.
  if (tasks.size() > 1) {
    for (Task& task : tasks) fetch(task, call);
  }
  for (Task& task : tasks) {
    if (&task != tasks.data()) executor_.throttle(lock);
    work.add(commit(task, call, lock));
  }
}

Event Runtime::submit(std::span<Task> tasks, const Call& call) {
  TicketSet work;
  submit(tasks, call, work);
  return event_for(std::move(work));
}

}  // namespace weft::detail
