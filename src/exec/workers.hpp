#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "base/ticket.hpp"
#include "exec/operation.hpp"
#include "exec/tracer.hpp"

namespace weft::detail {

/// An operation in the backlog. It takes a lane only when it is issued.
struct Held : Promise {
  Operation operation;
  Dependencies dependencies;       ///< Positions only: each promise adds its own when it is kept.
  std::shared_ptr<Failure> cause;  ///< Why it is skipped, or how it failed.
  std::size_t unkept = 0;          ///< The promises among its dependencies that are still held.

  struct Successor {
    std::shared_ptr<Held> held;
    bool reads = false;  ///< It is skipped if this fails.
  };
  Successor first_successor;  // A chain allocates nothing more.
  std::vector<Successor> other_successors;
  bool awaited = false;  ///< A caller is blocked on it.
};

/// Threads for host calls, started as they are needed. Call it under the context's lock.
class Workers {
 public:
  using Finish = std::function<void(const std::shared_ptr<Held>&)>;

  /// `finish` is called under the lock, once a call has returned and has been let go of.
  /// Threads take their numbers in the trace from `started`.
  Workers(std::mutex& mutex, Tracer* tracer, int& started, Finish finish)
      : mutex_(&mutex), tracer_(tracer), started_(&started), finish_(std::move(finish)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Without the lock, and with no work left.
  ~Workers();

  /// Notes that a call has been submitted, which will come to `run` later.
  void expect() { ++expected_lately_; }
  /// A call with a `cause` is let go of without being run.
  void run(std::shared_ptr<Held> held);

  static bool is_this_thread();
  /// The call of these workers that this thread is in, if any.
  Held* running_here() const;

  /// While it lives, this thread's call waits for `work`, and another thread may take its place.
  /// It does nothing outside a call.
  class Pause {
   public:
    /// Throws if the work could only end after that call.
    Pause(Workers& workers, const TicketSet& work);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Workers* workers_ = nullptr;
  };

 private:
  void find_thread();
  bool follows(const TicketSet& work, const Held& call) const;
  void work(int number);
  void call(Held& held, int number, Lock& lock);

  std::mutex* mutex_;
  Tracer* tracer_;
  int* started_;
  Finish finish_;
  std::deque<std::shared_ptr<Held>> queue_;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
  std::map<const Held*, const TicketSet*> paused_;
  std::size_t available_ = 0;  ///< Threads that will look at the queue without being woken.
  std::size_t asleep_ = 0;
  std::size_t wake_ups_ = 0;  ///< Signalled, and not yet taken.
  std::size_t expected_lately_ = 0;
  bool stopping_ = false;
};

}  // namespace weft::detail
