#include "exec/workers.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {
thread_local bool is_worker = false;

constexpr std::chrono::microseconds back_off{50};
}  // namespace

bool Workers::is_this_thread() { return is_worker; }

Workers::~Workers() {
  {
    const Lock lock(*mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::run(std::shared_ptr<Held> held) {
  // More threads than cores, because a call may be waiting for a copy or for a file.
  static const std::size_t limit = std::max(8U, std::thread::hardware_concurrency());
  queue_.push_back(std::move(held));
  if (queue_.size() <= available_) return;
  if (asleep_ > 0) {
    --asleep_;
    ++wake_ups_;
    ++available_;
    wake_.notify_one();
  } else if (threads_.size() < limit) {
    threads_.emplace_back([this, number = (*started_)++] { work(number); });
    ++available_;
  }
}

void Workers::call(Held& held, int number, Lock& lock) {
  auto& call = std::get<HostCall>(held.operation.work);
  const bool is_traced = tracer_ != nullptr && !held.cause;
  const bool is_flooded = std::exchange(expected_lately_, 0) > 0;
  lock.unlock();
  const double start = is_traced ? backend::now() : 0;
  try {
    const std::shared_ptr<HostBody> body = std::move(call.body);
    held.cause ? body->skip(held.cause->error) : body->run(call.arrays);
  } catch (...) {
    held.cause = std::make_shared<Failure>(current_error(held.operation.call));
  }
  const double end = is_traced ? backend::now() : 0;
  // While host tasks pour in, passing the lock to and fro for each costs more than the tasks do.
  if (!lock.try_lock()) {
    if (is_flooded) std::this_thread::sleep_for(back_off);
    lock.lock();
  }
  if (is_traced) tracer_->ran_on_host(held.operation.traced, number, {start, end});
}

void Workers::work(int number) {
  is_worker = true;
  Lock lock(*mutex_);
  while (true) {
    --available_;
    if (queue_.empty()) {
      ++asleep_;
      wake_.wait(lock, [&] { return stopping_ || wake_ups_ > 0; });
      if (stopping_) return;
      --wake_ups_;
      continue;
    }
    const std::shared_ptr<Held> held = std::move(queue_.front());
    queue_.pop_front();
    call(*held, number, lock);
    ++available_;
    finish_(held);
  }
}

}  // namespace weft::detail
