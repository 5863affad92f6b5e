#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "exec/lanes.hpp"
#include "exec/pipes.hpp"
#include "exec/workers.hpp"

namespace weft::detail {

/// Runs operations in dependency order. Call it under the context's lock.
///
/// An operation is issued from the caller's thread if native waits on its own device suffice.
/// Otherwise it is held until they do. Whatever follows held work is held too, which is how a
/// failure finds its readers.
class Executor {
 public:
  /// `tracer` may be null.
  Executor(std::span<const std::unique_ptr<backend::Device>> devices, std::mutex& mutex,
           Counters& counters, Tracer* tracer);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  /// Without the lock, after `drain`.
  ~Executor();

  const Progress& progress() const { return lanes_.progress(); }
  /// The progress that trackers go by. A trace keeps it at zero, so that they forget no edge.
  const Progress& tracked_progress() const {
    return tracer_ != nullptr ? no_progress_ : progress();
  }
  /// Any thread may ask this, without the lock.
  bool has_ever_failed() const { return has_ever_failed_; }
  /// Whether a host task or a failure that is still spreading may yet poison something.
  bool may_poison() const { return poisoners_ > 0 || (failure_is_spreading_ && held_count_ > 0); }
  bool lost(int device) const { return device != host && devices_[device].loss != nullptr; }

  /// Whether a copy between `device` and `memory` takes a worker thread and a pipe.
  bool is_piped(int device, const backend::Memory& memory) const;

  /// Never blocks, and takes from `operation` only if it holds it. Throws if it can't be issued.
  Ticket submit(Operation& operation, Dependencies& dependencies);
  /// `failure` may be null.
  void complete(Completion& completion, std::shared_ptr<Failure> failure);

  /// Blocks while the window of work in flight is full.
  void throttle(Lock& lock);
  /// Whether the work has ended, well or not. Never blocks.
  bool ended(const Ticket& ticket);
  bool ended(const TicketSet& work);
  /// Whether this thread is in one of this context's host tasks.
  bool is_in_host_task() const { return workers_.running_here() != nullptr; }
  /// Throws if so, and the work could only end after that task.
  void refuse_deadlock(const TicketSet& work) { const Workers::Pause check(workers_, work); }
  /// Does that, and then blocks until the work has ended. Returns its failure, if any.
  std::shared_ptr<Failure> await(const Ticket& ticket, Lock& lock);
  std::shared_ptr<Failure> await(const TicketSet& work, Lock& lock);
  /// Makes a user's `queue` on `device` wait for the work. Blocks while any of that is held, or
  /// runs on another device.
  void hand_over(const TicketSet& work, int device, backend::Queue& queue, Lock& lock);
  /// Blocks until everything that was submitted before has ended. Not in a host task.
  void drain(Lock& lock);

  /// A promise that is broken from the start, by an error that its caller has been given.
  std::shared_ptr<Promise> broken_promise(const Error& cause);
  /// Throws why a device is lost, if it is.
  void refuse_if_lost(int device) const;

  /// The oldest failure that has not been reported, if any.
  std::shared_ptr<Failure> unreported_failure();

 private:
  struct DeviceState {
    backend::Device* device = nullptr;
    std::shared_ptr<Failure> loss;
    std::optional<Pipes> pipes;
  };

  /// Held operations that wait for a lane, and the thread that blocks on it for them.
  struct Watch {
    std::multimap<Sequence, std::shared_ptr<Held>> waiting;
    std::condition_variable wake;
    std::thread thread;
    Sequence polled = 0;  ///< How far the lane had been filled at its last routine poll.
  };

  void move_to_host_if_blocking(Operation& operation);
  bool can_issue(const Operation& operation, const TicketSet& work) const;
  void trace(Operation& operation, const Dependencies& dependencies);
  Position issue(const Operation& operation, const Dependencies& dependencies);
  void await_resolution(Promise& promise, Lock& lock);
  std::shared_ptr<Failure> await_one(Ticket ticket, Lock& lock);
  /// `block_on`, for a caller.
  void wait_for(Position position, Lock& lock);
  Ticket hold(Operation& operation, Dependencies& dependencies);
  void advance(const std::shared_ptr<Held>& held);
  bool must_wait(const std::shared_ptr<Held>& held, Position position);
  void resolve(Held& held, Position position);
  void finish_on_host(const std::shared_ptr<Held>& held);
  void run_ready();

  void watch(LaneId lane);
  void release_watchers(LaneId lane);
  /// Whether `position` is over, which it is too if its device is lost.
  bool poll(Position position);
  void block_on(Position position, Lock& lock);
  /// Takes the exception being handled as the end of a lane's device.
  void lose_device(LaneId lane);
  void remember(const std::shared_ptr<Failure>& failure);

  std::mutex* mutex_;
  Counters* counters_;
  Tracer* tracer_;
  std::vector<DeviceState> devices_;
  Lanes lanes_;
  Progress no_progress_;
  std::vector<Watch> watches_;
  std::deque<std::shared_ptr<Held>> ready_;    ///< To be looked at again.
  std::deque<std::shared_ptr<Held>> backlog_;  ///< In order of submission; the front is held.
  std::size_t held_count_ = 0;
  Sequence ever_held_ = 0;
  std::condition_variable resolved_;
  std::deque<std::shared_ptr<Failure>> failures_;
  Position window_edge_;  ///< The next submission waits for this.
  std::size_t poisoners_ = 0;
  bool failure_is_spreading_ = false;
  std::atomic<bool> has_ever_failed_ = false;
  bool stopping_ = false;
  int threads_started_ = 0;
  Workers workers_;
  Workers copiers_;  ///< Apart, so that users' host tasks never hold up a copy.
};

/// Marks `failure` as seen and throws it; does nothing for null.
void report(const std::shared_ptr<Failure>& failure);

}  // namespace weft::detail
