#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/ticket.hpp"
#include "exec/operation.hpp"

namespace weft::detail {

/// An operation in the backlog. It takes a lane only when it is issued.
struct Held : Promise {
  Operation operation;
  Dependencies dependencies;
  std::shared_ptr<Failure> cause;  ///< Why it is skipped, or how it failed.
  std::size_t unkept = 0;          ///< The promises among its dependencies that are still held.
  std::vector<std::shared_ptr<Held>> successors;
};

/// Threads for host calls, started as they are needed. Call it under the context's lock.
class Workers {
 public:
  /// `finish` is called under the lock, once a call has returned and has been destroyed.
  Workers(std::mutex& mutex, std::function<void(Held&)> finish)
      : mutex_(&mutex), finish_(std::move(finish)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Without the lock, and with no work left.
  ~Workers();

  /// A call with a `cause` is destroyed without being run.
  void run(std::shared_ptr<Held> held);

 private:
  void work();

  std::mutex* mutex_;
  std::function<void(Held&)> finish_;
  std::deque<std::shared_ptr<Held>> queue_;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

}  // namespace weft::detail
