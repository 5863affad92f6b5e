// How a task enters the graph: room for its data, copies, waits, and a record of what it did.
#include <algorithm>
#include <set>

#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

/// Skips its body if the guard throws.
class GuardedBody final : public HostBody {
 public:
  GuardedBody(std::shared_ptr<HostBody> body, std::move_only_function<void()> guard)
      : body_(std::move(body)), guard_(std::move(guard)) {}

  void run(HostArrays arrays) override {
    try {
      guard_();
    } catch (const Error& error) {
      skip(error);
      throw;
    }
    body_->run(arrays);
  }
  void skip(const Error& cause) override { body_->skip(cause); }

 private:
  std::shared_ptr<HostBody> body_;
  std::move_only_function<void()> guard_;
};

}  // namespace

Index Runtime::footprint(const Task& task, int device) const {
  if (device == host) return 0;
  Index bytes = 0;
  for (const Use& use : task.uses) bytes += use.region.empty() ? 0 : cost_of(use, device);
  if (bytes <= budget(device) / 64) return bytes;  // Too little for uses that repeat to matter.

  std::set<std::pair<const Storage*, Index>> counted;
  for (const Use& use : task.uses) {
    if (!use.region.empty() && !counted.emplace(use.storage, use.range.begin).second)
      bytes -= cost_of(use, device);
  }
  if (bytes > budget(device)) {
    fail(ErrorCode::out_of_memory, "one task needs {} on device {} ({}), whose budget is {}{}",
         format_bytes(bytes), device, info(device).description.name, format_bytes(budget(device)),
         has_memory_limit_ ? " by WEFT_MEMORY_LIMIT" : "");
  }
  return bytes;
}

void Runtime::find_replicas(std::span<const Use> uses, int device, const Call& call, bool exact) {
  memories_.tick();
  // All that are there are found first, so that making room for the others spares them. And they
  // are found again afterwards, because a new replica can take over an old one.
  while (true) {
    replicas_.clear();
    bool complete = true;
    for (const Use& use : uses) {
      replicas_.push_back(use.region.empty() ? nullptr
                                             : memories_.find(*use.storage, device, use.range));
      complete = complete && (use.region.empty() || replicas_.back() != nullptr);
    }
    if (complete) return;
    for (const Use& use : uses) {
      if (!use.region.empty())
        memories_.reserve(*use.storage, device, use.range, call, {.exact = exact});
    }
  }
}

/// Leaves each use's replica in `replicas_`.
void Runtime::reserve(const Task& task, const Call& call, Lock& lock) {
  for (bool exact = false;;) {
    try {
      return find_replicas(task.uses, task.device, call, exact);
    } catch (const Shortage& shortage) {
      footprint(task, task.device);
      if (memories_.relieve(shortage, call, lock)) continue;
      // Only the task's own replicas are left, and they may cover more than it needs.
      if (std::exchange(exact, true)) throw;
      memories_.clear(task.device, call);
    }
  }
}

void Runtime::fetch(const Task& task, const Call& call) {
  for (std::size_t number = 0; number < task.uses.size(); ++number) {
    const Use& use = task.uses[number];
    if (use.reads() && replicas_[number] != nullptr) {
      memories_.fetch(*use.storage, use.region, *replicas_[number], call);
    }
  }
}

/// Lent arrays never do, as they stream. Throws if one task is too large alone.
bool Runtime::fit_together(std::span<const Task> tasks) const {
  std::map<int, Index> totals;
  bool fit = true;
  for (const Task& task : tasks) {
    const Index total = totals[task.device] += footprint(task, task.device);
    fit = fit && (task.device == host || total <= budget(task.device)) &&
          std::ranges::none_of(task.uses, [](const Use& use) {
            return use.storage != nullptr && use.storage->loan;
          });
  }
  return fit;
}

void Runtime::prefetch(std::span<const Task> tasks, const Call& call, Lock& lock) {
  for (const Task& task : tasks) {
    reserve(task, call, lock);
    fetch(task, call);
  }
}

/// Leaves the task's replicas and dependencies in `replicas_` and `dependencies_`. The lock is not
/// released between here and `record`.
void Runtime::prepare(const Task& task, const Call& call, Lock& lock) {
  reserve(task, call, lock);
  fetch(task, call);
  dependencies_.clear();
  for (std::size_t number = 0; number < task.uses.size(); ++number) {
    const Use& use = task.uses[number];
    for (const Box& box : use.region.boxes()) {
      if (use.reads()) use.storage->tracker.before_read(box, replicas_[number]->id, dependencies_);
      if (use.writes())
        use.storage->tracker.before_write(box, replicas_[number]->id, dependencies_);
    }
  }
}

/// `prepare` in one pass, for a task whose operands are all resident; false for any other.
bool Runtime::prepare_resident(const Task& task, std::vector<SuspectsPtr>& suspects) {
  memories_.tick();
  replicas_.clear();
  residents_.clear();
  dependencies_.clear();
  for (const Use& use : task.uses) {
    Replica* replica =
        use.region.empty() ? nullptr : memories_.find(*use.storage, task.device, use.range);
    replicas_.push_back(replica);
    residents_.push_back(replica == nullptr ? Tracker::Resident{}
                                            : use.storage->tracker.before_use(
                                                  use.region, replica->id, use.reads(),
                                                  use.writes(), dependencies_, suspects));
    if (residents_.back().piece == nullptr && !use.region.empty()) return false;
  }
  return true;
}

/// Also gives the suspects of all inputs. Returns whether the operands were resident.
bool Runtime::prepare(const Task& task, std::vector<SuspectsPtr>& suspects, const Call& call,
                      Lock& lock) {
  if (prepare_resident(task, suspects)) return true;
  suspects = survey_inputs(task.uses);
  prepare(task, call, lock);
  return false;
}

/// A page with `flags` free slots, which the task being committed then waits for; null for 0.
FlagPage* Runtime::page_for(const Task& task, std::size_t flags, const Call& call, Lock& lock) {
  if (flags == 0) return nullptr;
  FlagPage& page = checks_.open_page(task.device, flags, call, lock);
  dependencies_.inputs.add(page.cleared);
  return &page;
}

/// `suspects` are those of what the task writes: none, the same for all uses, or one for each.
void Runtime::record(const Task& task, bool is_resident, const Ticket& ticket,
                     std::span<const SuspectsPtr> suspects) {
  const SuspectsPtr none;
  const auto suspects_of = [&](std::size_t number) -> const SuspectsPtr& {
    return suspects.empty() ? none : suspects[std::min(number, suspects.size() - 1)];
  };
  if (is_resident) {
    for (std::size_t number = 0; number < residents_.size(); ++number) {
      if (residents_[number].piece != nullptr)
        task.uses[number].storage->tracker.record(residents_[number], ticket, suspects_of(number));
    }
    return;
  }
  for (const bool writing : {false, true}) {
    for (std::size_t number = 0; number < task.uses.size(); ++number) {
      const Use& use = task.uses[number];
      if (use.writes() != writing) continue;
      for (const Box& box : use.region.boxes()) {
        if (writing) {
          use.storage->tracker.record_write(box, replicas_[number]->id, ticket,
                                            suspects_of(number));
        } else {
          use.storage->tracker.record_read(box, replicas_[number]->id, ticket);
        }
      }
    }
  }
}

/// For an operation of several commands, which may fail after the first.
Ticket Runtime::submit_in_parts(const Task& task, Operation& operation) try {
  return executor_.submit(operation, dependencies_);
} catch (...) {
  poison_locked(task.uses, operation.call);
  throw;
}

Ticket Runtime::commit_launch(const Task& task, const Call& call, Lock& lock) {
  std::vector<SuspectsPtr> suspects;
  const bool is_resident = prepare(task, suspects, call, lock);
  const FlagPage* page = page_for(task, task.check ? 1 : 0, call, lock);
  launch_.device = task.device;
  launch_.call = call;
  launch_.is_awaited = task.is_awaited;
  auto& launch = std::get<backend::Launch>(launch_.work) = task.launch;
  bind(task, launch, [&](std::size_t number) { return replicas_[number]; });
  if (page != nullptr) launch.arguments.push_back(page->address(page->slots.size()));
  Ticket ticket = launch.kernel->is_routine ? submit_in_parts(task, launch_)
                                            : executor_.submit(launch_, dependencies_);
  ++counters_.launches;

  if (page != nullptr) {
    suspects.push_back(
        checks_.fill_slot(task.device, {task.check->state(), task.first_entry, ticket}));
  }
  if (!suspects.empty()) suspects.assign(1, Checks::merged(suspects));
  record(task, is_resident, ticket, suspects);
  return ticket;
}

/// A host task reads its inputs as `to_host` does, so it fails on a singular entry.
std::shared_ptr<HostBody> Runtime::guarded(std::shared_ptr<HostBody> body,
                                           Checks::Inquiry inquiry) {
  if (inquiry.suspects.pages.empty()) return body;
  for (const Checks::Reading& reading : inquiry.readings) dependencies_.inputs.add(reading.copy);
  const auto destroy = [this](Checks::Inquiry* finished) {
    const Lock lock(mutex_);
    delete finished;
  };
  std::unique_ptr<Checks::Inquiry, decltype(destroy)> open(new Checks::Inquiry(std::move(inquiry)),
                                                           destroy);
  return std::make_shared<GuardedBody>(std::move(body), [this, open = std::move(open)] {
    Lock lock(mutex_);
    checks_.conclude(*open, lock);
  });
}

Ticket Runtime::commit_host_call(const Task& task, const Call& call, Lock& lock) {
  std::vector<SuspectsPtr> suspects;
  const bool is_resident = prepare(task, suspects, call, lock);
  HostCall work{.arrays = std::vector<std::span<std::byte>>(task.uses.size()),
                .may_poison = task.may_poison(),
                .completion = task.completion};
  for (std::size_t number = 0; number < task.uses.size(); ++number) {
    const auto& [storage, region, mode, range] = task.uses[number];
    if (region.empty()) continue;
    const backend::Argument start = storage->address(*replicas_[number], region.hull.begin);
    work.arrays[number] = {start.memory->host + start.offset,
                           static_cast<std::size_t>(region.hull.size() * storage->type.bytes)};
  }
  work.body = guarded(task.body, checks_.inquire(Checks::merged(suspects), call));
  Operation operation{host, std::move(work), call};
  Ticket ticket = executor_.submit(operation, dependencies_);
  record(task, is_resident, ticket, {});
  return ticket;
}

Ticket Runtime::commit(const Task& task, const Call& call, Lock& lock) {
  if (task.segment) return commit_segment(task, call, lock);
  return task.body ? commit_host_call(task, call, lock) : commit_launch(task, call, lock);
}

void Runtime::commit(const Task& task, const Call& call, Lock& lock, TicketSet& work) {
  work.add(commit(task, call, lock));
  if (!has_loans_) return;
  try {
    return_to_lenders(task, call, work);
  } catch (...) {
    abandon_loans(task, call);
    throw;
  }
}

}  // namespace weft::detail
