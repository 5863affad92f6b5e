// How a task enters the graph: room for its data, copies, waits, and a record of what it did.
#include <algorithm>
#include <set>

#include "runtime/recorder.hpp"
#include "runtime/runtime.hpp"
#include "runtime/segment.hpp"

namespace weft::detail {

/// Throws if the task can't fit its device even alone.
Index Runtime::footprint(const Task& task) const {
  if (task.device == host) return 0;
  std::set<std::pair<const Storage*, Index>> counted;
  Index bytes = 0;
  for (const Use& use : task.uses) {
    if (use.region.empty() || !counted.emplace(use.storage, use.range.begin).second) continue;
    bytes += cost_of(use, task.device);
  }
  if (bytes > budget(task.device)) {
    fail(ErrorCode::out_of_memory, "one task needs {} on device {} ({}), whose budget is {}{}",
         format_bytes(bytes), task.device, info(task.device).description.name,
         format_bytes(budget(task.device)), has_memory_limit_ ? " by WEFT_MEMORY_LIMIT" : "");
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
      footprint(task);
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

/// Checks all tasks of a call before any runs. If they fit together, their copies go first too:
/// those from one device would otherwise queue behind its own share of the call.
void Runtime::prefetch(std::span<const Task> tasks, const Call& call, Lock& lock) {
  std::map<int, Index> totals;
  bool fit = true;
  for (const Task& task : tasks) {
    survey_inputs(task.uses);
    const Index total = totals[task.device] += footprint(task);
    fit = fit && (task.device == host || total <= budget(task.device));
  }
  if (!fit) return;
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
    if (use.region.empty()) continue;
    if (replica == nullptr) return false;
    Tracker& tracker = use.storage->tracker;
    residents_.emplace_back(&tracker, tracker.before_use(use.region, replica->id, use.reads(),
                                                         use.writes(), dependencies_, suspects));
    if (residents_.back().second.piece == nullptr) return false;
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

/// `suspects_of` gives the suspects of what the use with a given number writes.
void Runtime::record(const Task& task, const Ticket& ticket, const auto& suspects_of) {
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

void Runtime::record(const Task& task, bool is_resident, const Ticket& ticket,
                     const SuspectsPtr& suspects) {
  if (!is_resident) {
    return record(task, ticket, [&](std::size_t) -> const SuspectsPtr& { return suspects; });
  }
  for (const auto& [tracker, use] : residents_) tracker->record(use, ticket, suspects);
}

Ticket Runtime::commit_launch(const Task& task, const Call& call, Lock& lock) {
  std::vector<SuspectsPtr> suspects;
  const bool is_resident = prepare(task, suspects, call, lock);
  const FlagPage* page = page_for(task, task.check ? 1 : 0, call, lock);
  launch_.device = task.device;
  launch_.call = call;
  auto& launch = std::get<backend::Launch>(launch_.work) = task.launch;
  bind(task, launch, [&](std::size_t number) { return replicas_[number]; });
  if (page != nullptr) launch.arguments.push_back(page->address(page->slots.size()));
  Ticket ticket = executor_.submit(launch_, dependencies_);
  ++counters_.launches;

  if (page != nullptr) {
    suspects.push_back(
        checks_.fill_slot(task.device, {task.check->state(), task.first_entry, ticket}));
  }
  record(task, is_resident, ticket, suspects.empty() ? nullptr : Checks::merged(suspects));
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
  return make_host_body([this, body = std::move(body), open = std::move(open)](HostArrays arrays) {
    {
      Lock lock(mutex_);
      checks_.conclude(*open, lock);
    }
    body->run(arrays);
  });
}

Ticket Runtime::commit_host_call(const Task& task, const Call& call, Lock& lock) {
  std::vector<SuspectsPtr> suspects;
  const bool is_resident = prepare(task, suspects, call, lock);
  HostCall work{.arrays = std::vector<std::span<std::byte>>(task.uses.size()),
                .may_poison = task.may_poison()};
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
  record(task, is_resident, ticket, nullptr);
  return ticket;
}

/// Again whenever the segment's data is no longer in the replicas that it was baked for.
void Runtime::bake(Segment& segment, int device, const Call& call) {
  if (!segment.checked.empty() && (!segment.flags || segment.flags->cleared.failed())) {
    segment.flags = checks_.new_page(device, call);
    segment.graph = nullptr;
  }
  if (segment.graph && std::ranges::equal(replicas_, segment.baked_for, {}, &Replica::id)) return;
  std::vector<backend::Node> nodes;
  std::size_t flag = 0;
  for (const Segment::Step& step : segment.steps) {
    backend::Launch launch = step.task.launch;
    bind(step.task, launch, [&](std::size_t number) {
      const Use& use = step.task.uses[number];
      return memories_.find(*use.storage, device, use.range);
    });
    if (step.task.check) launch.arguments.push_back(segment.flags->address(flag++));
    nodes.push_back({std::move(launch), step.after});
  }
  segment.graph = devices_[device]->bake(std::move(nodes));
  segment.baked_for.resize(replicas_.size());
  std::ranges::transform(replicas_, segment.baked_for.begin(), &Replica::id);
}

Ticket Runtime::commit_segment(const Task& task, const Call& call, Lock& lock) {
  Segment& segment = *task.segment;
  std::vector<SuspectsPtr> inputs;
  for (std::size_t number = 0; number < task.uses.size(); ++number) {
    const auto suspects = survey_inputs({&task.uses[number], 1});
    if (suspects.empty()) continue;
    inputs.resize(task.uses.size());
    inputs[number] = Checks::merged(suspects);
  }
  prepare(task, call, lock);
  const FlagPage* page = page_for(task, segment.checked.size(), call, lock);
  bake(segment, task.device, call);

  Baked work{segment.graph, std::ssize(segment.steps)};
  if (page != nullptr) {
    work.last = segment.collector;
    work.last->arguments.push_back(segment.flags->address(0));
    work.last->arguments.push_back(page->address(page->slots.size()));
    dependencies_.inputs.add(segment.flags->cleared);
    dependencies_.order.add(segment.flags->flags.block.users);
  }
  Operation operation{task.device, std::move(work), call};
  Ticket ticket = executor_.submit(operation, dependencies_);
  counters_.launches += std::ssize(segment.steps);

  std::vector<SuspectsPtr> slots;
  for (const std::size_t step : segment.checked) {
    const Task& checked = segment.steps[step].task;
    slots.push_back(
        checks_.fill_slot(task.device, {checked.check->state(), checked.first_entry, ticket}));
  }
  if (page != nullptr) {
    segment.flags->flags.block.users.clear();
    segment.flags->flags.block.users.add(ticket);
  }
  const std::vector<SuspectsPtr> stains = suspects_of_steps(segment, inputs, slots);
  record(task, ticket, [&](std::size_t number) {
    return stains.empty() ? nullptr : stains[segment.last_writer[number]];
  });
  return ticket;
}

Ticket Runtime::commit(const Task& task, const Call& call, Lock& lock) {
  executor_.throttle(lock);
  if (task.segment) return commit_segment(task, call, lock);
  return task.body ? commit_host_call(task, call, lock) : commit_launch(task, call, lock);
}

void Runtime::submit(std::span<const Task> tasks, const Call& call, TicketSet& work) {
  if (Recorder* recorder = Recorder::of(*this)) {
    for (const Task& task : tasks) footprint(task);
    for (const Task& task : tasks) recorder->add({task, call});
    return;
  }
  Lock lock(mutex_);
  if (tasks.size() > 1) prefetch(tasks, call, lock);
  for (const Task& task : tasks) work.add(commit(task, call, lock));
}

Event Runtime::submit(std::span<const Task> tasks, const Call& call) {
  if (tasks.size() != 1 || is_recording()) {
    TicketSet work;
    submit(tasks, call, work);
    return event_for(std::move(work));
  }
  Lock lock(mutex_);
  auto [position, promise] = commit(tasks.front(), call, lock);
  return Event({shared_from_this(), position.lane, position.sequence, std::move(promise)});
}

bool Runtime::inspect(std::span<const Use> inputs) {
  const Lock lock(mutex_);
  survey_inputs(inputs);
  const auto is_poisoned = [](const Use& use) {
    return use.storage->tracker.is_poisoned(use.region);
  };
  return executor_.may_poison() ||
         (executor_.has_ever_failed() && std::ranges::any_of(inputs, is_poisoned));
}

}  // namespace weft::detail
