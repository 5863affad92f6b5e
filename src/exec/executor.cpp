#include "exec/executor.hpp"

#include <algorithm>
#include <utility>

#include "backend/host/memory.hpp"

namespace weft::detail {
namespace {

/// The window: the most unfinished operations on a lane, and in the backlog.
constexpr Sequence lane_window = 2048;
constexpr std::size_t backlog_window = 8192;
constexpr Sequence poll_interval = 256;

constexpr std::size_t remembered_failures = 64;

/// Tells a successor what became of a promise.
void pass_on(const Promise& promise, Held& successor, bool reads) {
  if (reads && !successor.cause) successor.cause = promise.failure;
  (reads ? successor.dependencies.inputs : successor.dependencies.order)
      .add(Ticket{promise.position});
}

void follow(Promise& promise, const Held::Successor& successor) {
  if (!promise.held) return pass_on(promise, *successor.held, successor.reads);
  auto& earlier = static_cast<Held&>(promise);
  if (earlier.first_successor.held == successor.held) return;  // As a reader, which comes first.
  if (earlier.first_successor.held) {
    earlier.other_successors.push_back(successor);
  } else {
    earlier.first_successor = successor;
  }
  ++successor.held->unkept;
}

bool may_poison_outputs(const Operation& operation) {
  const auto* call = std::get_if<HostCall>(&operation.work);
  return call != nullptr && call->may_poison;
}

}  // namespace

Executor::Executor(std::span<const std::unique_ptr<backend::Device>> devices, std::mutex& mutex,
                   Counters& counters, Tracer* tracer)
    : mutex_(&mutex),
      counters_(&counters),
      tracer_(tracer),
      devices_(devices.size()),
      lanes_(devices, counters, tracer),
      no_progress_{std::vector<Sequence>(lanes_.host_lane() + 1)},
      watches_(lanes_.count()),
      workers_(mutex, tracer, threads_started_, [this](const auto& held) { finish_on_host(held); }),
      copiers_(mutex, tracer, threads_started_,
               [this](const auto& held) { finish_on_host(held); }) {
  for (std::size_t index = 0; index < devices.size(); ++index) {
    devices_[index].device = devices[index].get();
    devices_[index].pipes.emplace(*devices[index]);
  }
}

Executor::~Executor() {
  {
    const Lock lock(*mutex_);
    stopping_ = true;
  }
  for (Watch& watch : watches_) {
    watch.wake.notify_one();
    if (watch.thread.joinable()) watch.thread.join();
  }
}

/// CUDA's page-locked memory serves all of its devices.
bool Executor::is_piped(int device, const backend::Memory& memory) const {
  if (device == host || memory.host == nullptr) return false;
  const backend::Device* own = devices_[device].device;
  const backend::Device* pinned = memory.pinned_for;
  if (!own->info.needs_pinning || pinned == own) return false;
  return pinned == nullptr || own->info.api != backend::Api::cuda ||
         pinned->info.api != backend::Api::cuda;
}

/// A driver would hold the issuing thread for a copy with ordinary memory, so a worker does those.
void Executor::move_to_host_if_blocking(Operation& operation) {
  auto& copy = std::get<backend::Copy>(operation.work);
  copy = backend::simplified(copy);
  ++counters_->copies;
  const int device = operation.device;
  if (device != host && !is_piped(device, *copy.from.memory) && !is_piped(device, *copy.to.memory))
    return;
  Pipes* pipes = device != host ? &*devices_[device].pipes : nullptr;
  auto body = make_host_body([copy, pipes](HostArrays) {
    if (pipes != nullptr) return pipes->copy(copy);
    backend::copy_on_host(copy, copy.from.memory->host, copy.to.memory->host);
  });
  operation.work = HostCall{.body = std::move(body), .is_copy = true};
}

bool Executor::can_issue(const Operation& operation, const TicketSet& work) const {
  return work.promises().empty() && std::ranges::all_of(work.positions(), [&](Position position) {
           return progress().reached(position) ||
                  lanes_.device_of(position.lane) == operation.device;
         });
}

void Executor::trace(Operation& operation, const Dependencies& dependencies) {
  std::vector<Position> positions;
  std::vector<Tracer::Id> held;
  for (const TicketSet* work : {&dependencies.inputs, &dependencies.order}) {
    positions.insert(positions.end(), work->positions().begin(), work->positions().end());
    for (const auto& promise : work->promises())
      held.push_back(static_cast<Held&>(*promise).operation.traced);
  }
  operation.traced = tracer_->submitted(operation, positions, std::move(held));
}

Ticket Executor::submit(Operation& operation, Dependencies& dependencies) {
  if (tracer_ != nullptr) trace(operation, dependencies);
  if (std::holds_alternative<backend::Copy>(operation.work)) move_to_host_if_blocking(operation);
  if (!dependencies.order.promises().empty()) dependencies.order.prune(progress());
  if (std::holds_alternative<HostCall>(operation.work) || lost(operation.device) ||
      !can_issue(operation, dependencies.inputs) || !can_issue(operation, dependencies.order)) {
    return hold(operation, dependencies);
  }
  const Position position = issue(operation, dependencies);
  if (!ready_.empty()) run_ready();
  return {position, nullptr};
}

/// Every so often it looks how far the lane has got, which keeps its counter and the window moving.
Position Executor::issue(const Operation& operation, const Dependencies& dependencies) {
  Position position;
  try {
    position = lanes_.issue(operation, dependencies);
  } catch (...) {
    if (tracer_ != nullptr) tracer_->dropped(operation.traced);
    throw;
  }
  if (Sequence& polled = watches_[position.lane].polled;
      position.sequence >= polled + poll_interval) {
    polled = position.sequence;
    poll(position);
    if (position.sequence > lane_window)
      window_edge_ = {position.lane, position.sequence - lane_window};
  }
  return position;
}

Ticket Executor::hold(Operation& operation, Dependencies& dependencies) {
  auto held = std::make_shared<Held>();
  held->number = ++ever_held_;
  held->operation = std::move(operation);
  for (const bool reads : {true, false}) {
    const TicketSet& work = reads ? dependencies.inputs : dependencies.order;
    TicketSet& positions = reads ? held->dependencies.inputs : held->dependencies.order;
    for (const Position position : work.positions()) positions.add(Ticket{position});
    for (const auto& promise : work.promises()) follow(*promise, {held, reads});
  }
  if (backlog_.size() > 2 * backlog_window) {
    std::erase_if(backlog_, [](const auto& old) { return !old->held; });
  }
  backlog_.push_back(held);
  if (held_count_++ == 0) failure_is_spreading_ = false;
  if (held->cause || lost(held->operation.device)) failure_is_spreading_ = true;
  if (may_poison_outputs(held->operation)) ++poisoners_;
  if (held->operation.device == host) workers_.expect();
  if (held->unkept == 0) {
    ready_.push_back(held);
    run_ready();
  }
  return {{}, std::move(held)};
}

/// Issues an operation whose promises have all been kept or broken, unless a lane keeps it waiting.
void Executor::advance(const std::shared_ptr<Held>& held) {
  auto& [inputs, order] = held->dependencies;

  const int device = held->operation.device;
  if (!held->cause && lost(device)) held->cause = devices_[device].loss;
  inputs.prune(progress());
  order.prune(progress());

  for (const TicketSet* work : {&inputs, &order}) {
    for (const Position position : work->positions()) {
      if (must_wait(held, position)) return;
      const int other = lanes_.device_of(position.lane);
      if (work == &inputs && !held->cause && lost(other) && !progress().reached(position)) {
        held->cause = devices_[other].loss;
        ready_.push_back(held);
        return;
      }
    }
  }
  if (const auto* call = std::get_if<HostCall>(&held->operation.work)) {
    (call->is_copy ? copiers_ : workers_).run(held);
    return;
  }
  Position position;
  if (!held->cause) {
    try {
      order.erase_if([&](Position earlier) { return lost(lanes_.device_of(earlier.lane)); });
      position = issue(held->operation, held->dependencies);
    } catch (...) {
      held->cause = std::make_shared<Failure>(current_error(held->operation.call));
      ready_.push_back(held);
      return;
    }
  }
  resolve(*held, position);
}

/// A skipped operation waits too: later writers rely on it to have outlasted earlier readers.
bool Executor::must_wait(const std::shared_ptr<Held>& held, Position position) {
  const bool native = !held->cause && lanes_.device_of(position.lane) == held->operation.device &&
                      !std::holds_alternative<HostCall>(held->operation.work);
  if (native || poll(position)) return false;
  Watch& watched = watches_[position.lane];
  watched.waiting.emplace(position.sequence, held);
  ++counters_->waits;
  if (!watched.thread.joinable()) {
    watched.thread = std::thread([this, lane = position.lane] { watch(lane); });
  }
  watched.wake.notify_one();
  return true;
}

void Executor::resolve(Held& held, Position position) {
  held.held = false;
  held.position = position;
  held.failure = std::move(held.cause);
  held.dependencies = {};
  if (may_poison_outputs(held.operation)) --poisoners_;
  held.operation.work = {};
  if (held.failure) {
    remember(held.failure);
    if (tracer_ != nullptr) tracer_->dropped(held.operation.traced);
  }
  const auto release = [&](Held::Successor successor) {
    pass_on(held, *successor.held, successor.reads);
    if (--successor.held->unkept == 0) ready_.push_back(std::move(successor.held));
  };
  if (held.first_successor.held) release(std::move(held.first_successor));
  for (auto& successor : std::exchange(held.other_successors, {})) release(std::move(successor));
  while (!backlog_.empty() && !backlog_.front()->held) backlog_.pop_front();
  if (--held_count_ == backlog_window / 2 || held.awaited) resolved_.notify_all();
}

void Executor::complete(Completion& completion, std::shared_ptr<Failure> failure) {
  completion.has_come = true;
  completion.failure = std::move(failure);
  if (completion.waiting) finish_on_host(std::exchange(completion.waiting, {}));
}

void Executor::finish_on_host(const std::shared_ptr<Held>& held) {
  Completion* completion = std::get<HostCall>(held->operation.work).completion.get();
  if (completion != nullptr && !held->cause) {
    if (!completion->has_come) {
      completion->waiting = held;
      return;
    }
    held->cause = completion->failure;
  }
  resolve(*held, {lanes_.host_lane(), held->operation.traced});
  run_ready();
}

void Executor::run_ready() {
  while (!ready_.empty()) {
    const std::shared_ptr<Held> held = std::move(ready_.front());
    ready_.pop_front();
    advance(held);
  }
}

void Executor::watch(LaneId lane) {
  Watch& watched = watches_[lane];
  Lock lock(*mutex_);
  while (true) {
    watched.wake.wait(lock, [&] { return stopping_ || !watched.waiting.empty(); });
    if (watched.waiting.empty()) return;
    // Its oldest mark, because a watcher of earlier work may arrive meanwhile.
    block_on({lane, progress().finished[lane] + 1}, lock);
  }
}

void Executor::release_watchers(LaneId lane) {
  auto& waiting = watches_[lane].waiting;
  const auto end =
      lost(lanes_.device_of(lane)) ? waiting.end() : waiting.upper_bound(progress().finished[lane]);
  for (auto watcher = waiting.begin(); watcher != end; watcher = waiting.erase(watcher)) {
    ready_.push_back(std::move(watcher->second));
  }
}

bool Executor::poll(Position position) {
  if (progress().reached(position) || lost(lanes_.device_of(position.lane))) return true;
  try {
    lanes_.checkpoint(position);
    lanes_.poll(position.lane);
  } catch (...) {
    lose_device(position.lane);
    return true;
  }
  release_watchers(position.lane);
  return progress().reached(position);
}

void Executor::block_on(Position position, Lock& lock) {
  if (progress().reached(position) || lost(lanes_.device_of(position.lane))) return;
  try {
    const Lanes::Checkpoint checkpoint = lanes_.checkpoint(position);
    lock.unlock();
    checkpoint.mark->wait();
    lock.lock();
    lanes_.reach({position.lane, checkpoint.sequence});
    release_watchers(position.lane);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    lose_device(position.lane);
  }
  run_ready();
}

void Executor::lose_device(LaneId lane) {
  const int device = lanes_.device_of(lane);
  if (lost(device)) return;
  DeviceState& state = devices_[device];
  state.loss = std::make_shared<Failure>(
      Error(ErrorCode::device_failed,
            fmt::format("device {} ({}) is lost: {}", device, state.device->info.description.name,
                        current_error({}).cause())));
  remember(state.loss);
  for (LaneId other = 0; other < lanes_.count(); ++other) release_watchers(other);
}

void Executor::wait_for(Position position, Lock& lock) {
  if (progress().reached(position)) return;
  ++counters_->host_waits;
  block_on(position, lock);
}

void Executor::await_resolution(Promise& promise, Lock& lock) {
  if (!promise.held) return;
  ++counters_->host_waits;
  static_cast<Held&>(promise).awaited = true;
  resolved_.wait(lock, [&] { return !promise.held; });
}

void Executor::throttle(Lock& lock) {
  if (window_edge_.sequence != 0) wait_for(std::exchange(window_edge_, {}), lock);
  // A host task that submits work may be what the backlog is waiting for.
  if (held_count_ < backlog_window || Workers::is_this_thread()) return;
  ++counters_->host_waits;
  resolved_.wait(lock, [&] { return held_count_ <= backlog_window / 2; });
}

bool Executor::ended(const Ticket& ticket) {
  if (ticket.held()) return false;
  const bool over = poll(ticket.promise ? ticket.promise->position : ticket.position);
  run_ready();
  return over;
}

bool Executor::ended(const TicketSet& work) {
  return work.all_of([&](const Ticket& ticket) { return ended(ticket); });
}

std::shared_ptr<Failure> Executor::await(const Ticket& ticket, Lock& lock) {
  if (!is_in_host_task()) return await_one(ticket, lock);
  TicketSet work;
  work.add(ticket);
  return await(work, lock);
}

std::shared_ptr<Failure> Executor::await_one(Ticket ticket, Lock& lock) {
  if (ticket.promise) await_resolution(*ticket.promise, lock);
  if (ticket.failed()) return ticket.promise->failure;
  ticket.settle();
  wait_for(ticket.position, lock);
  if (progress().reached(ticket.position)) return nullptr;
  return devices_[lanes_.device_of(ticket.position.lane)].loss;
}

std::shared_ptr<Failure> Executor::await(const TicketSet& work, Lock& lock) {
  const Workers::Pause pause(workers_, work);
  std::shared_ptr<Failure> first;
  work.all_of([&](const Ticket& ticket) {
    auto failure = await_one(ticket, lock);
    if (!first) first = std::move(failure);
    return true;
  });
  return first;
}

void Executor::hand_over(const TicketSet& work, int device, backend::Queue& queue, Lock& lock) {
  const Workers::Pause pause(workers_, work);
  work.all_of([&](const Ticket& ticket) {
    if (ticket.promise) await_resolution(*ticket.promise, lock);
    const Position position = ticket.promise ? ticket.promise->position : ticket.position;
    if (progress().reached(position)) return true;
    if (lanes_.device_of(position.lane) != device) {
      wait_for(position, lock);
    } else if (!lost(device)) {
      queue.wait_for(*lanes_.checkpoint(position).mark);
    }
    return true;
  });
}

void Executor::drain(Lock& lock) {
  // The newest first, as the others have usually ended by then.
  for (const auto& held : std::vector(backlog_.rbegin(), backlog_.rend()))
    await_resolution(*held, lock);
  for (LaneId lane = 0; lane < lanes_.count(); ++lane) wait_for(lanes_.tail(lane), lock);
  if (tracer_ != nullptr) tracer_->flush();
}

void Executor::remember(const std::shared_ptr<Failure>& failure) {
  has_ever_failed_ = failure_is_spreading_ = true;
  std::erase_if(failures_, [](const auto& old) { return old->reported; });
  if (failures_.size() < remembered_failures && std::ranges::count(failures_, failure) == 0) {
    failures_.push_back(failure);
  }
}

std::shared_ptr<Promise> Executor::broken_promise(const Error& cause) {
  auto promise = std::make_shared<Held>();
  promise->number = ++ever_held_;
  promise->held = false;
  promise->failure = std::make_shared<Failure>(cause);
  promise->failure->reported = true;
  has_ever_failed_ = true;
  return promise;
}

void Executor::refuse_if_lost(int device) const {
  if (lost(device)) report(devices_[device].loss);
}

std::shared_ptr<Failure> Executor::unreported_failure() {
  const auto found = std::ranges::find(failures_, false, &Failure::reported);
  return found == failures_.end() ? nullptr : *found;
}

void report(const std::shared_ptr<Failure>& failure) {
  if (!failure) return;
  failure->reported = true;
  throw Error(failure->error);
}

}  // namespace weft::detail
