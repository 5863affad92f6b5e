#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "exec/lanes.hpp"
#include "exec/workers.hpp"

namespace weft::detail {

/// Runs operations in dependency order. Call it under the context's lock.
///
/// An operation is issued from the caller's thread if native waits on its own device suffice.
/// Otherwise it is held until they do. Whatever follows held work is held too, which is how a
/// failure finds its readers.
class Executor {
 public:
  Executor(std::span<const std::unique_ptr<backend::Device>> devices, std::mutex& mutex);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  /// Without the lock, after `drain`.
  ~Executor();

  const Progress& progress() const { return lanes_.progress(); }
  bool lost(int device) const { return device != host && devices_[device].loss != nullptr; }

  /// Never blocks, and takes from `operation` only if it holds it. Throws if it can't be issued.
  Ticket submit(Operation& operation, Dependencies& dependencies);

  /// Blocks while the window of work in flight is full.
  void throttle(Lock& lock);
  /// Whether the work has ended, well or not. Never blocks.
  bool ended(const Ticket& ticket);
  bool ended(const TicketSet& work);
  /// Blocks until the work has ended. Returns its failure, if any.
  std::shared_ptr<Failure> await(Ticket ticket, Lock& lock);
  std::shared_ptr<Failure> await(const TicketSet& work, Lock& lock);
  /// Blocks until everything that was submitted before has ended.
  void drain(Lock& lock);

  /// The oldest failure that has not been reported, if any.
  std::shared_ptr<Failure> unreported_failure();

 private:
  struct DeviceState {
    backend::Device* device = nullptr;
    std::shared_ptr<Failure> loss;
    /// For copies that block their thread.
    std::unique_ptr<backend::Queue> blocking_queue;
    std::mutex blocking_mutex;
  };

  /// Held operations that wait for a lane, and the thread that blocks on it for them.
  struct Watch {
    std::multimap<Sequence, std::shared_ptr<Held>> waiting;
    std::condition_variable wake;
    std::thread thread;
  };

  void move_to_host_if_blocking(Operation& operation);
  bool can_issue(const Operation& operation, const TicketSet& work) const;
  Ticket hold(Operation& operation, Dependencies& dependencies);
  void advance(const std::shared_ptr<Held>& held);
  bool must_wait(const std::shared_ptr<Held>& held, Position position);
  void resolve(Held& held, Position position);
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
  std::vector<DeviceState> devices_;
  Lanes lanes_;
  std::vector<Watch> watches_;
  std::deque<std::shared_ptr<Held>> ready_;    ///< To be looked at again.
  std::deque<std::shared_ptr<Held>> backlog_;  ///< In order of submission; the front is held.
  std::size_t held_count_ = 0;
  std::condition_variable resolved_;
  std::deque<std::shared_ptr<Failure>> failures_;
  Position window_edge_;  ///< The next submission waits for this.
  bool stopping_ = false;
  Workers workers_;
};

/// Marks `failure` as seen and throws it; does nothing for null.
void report(const std::shared_ptr<Failure>& failure);

}  // namespace weft::detail
