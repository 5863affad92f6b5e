#include "exec/workers.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace weft::detail {
namespace {
thread_local const Workers* employer = nullptr;
thread_local Held* running = nullptr;

constexpr std::chrono::microseconds back_off{50};
}  // namespace

bool Workers::is_this_thread() { return employer != nullptr; }

Held* Workers::running_here() const { return employer == this ? running : nullptr; }

/// Through dependencies, and through the waits of other calls.
bool Workers::follows(const TicketSet& work, const Held& call) const {
  const auto has = [](const TicketSet& set, const Held* held) {
    return std::ranges::contains(set.promises(), held, &std::shared_ptr<Promise>::get);
  };
  std::set<const Held*> seen;
  for (std::vector<const Held*> open = {&call}; !open.empty();) {
    const Held* next = open.back();
    open.pop_back();
    if (next == nullptr || !seen.insert(next).second) continue;
    if (has(work, next)) return true;
    open.push_back(next->first_successor.held.get());
    for (const Held::Successor& later : next->other_successors) open.push_back(later.held.get());
    for (const auto& [waiter, awaited] : paused_) {
      if (has(*awaited, next)) open.push_back(waiter);
    }
  }
  return false;
}

Workers::Pause::Pause(Workers& workers, const TicketSet& work) {
  const Held* call = workers.running_here();
  if (call == nullptr || std::ranges::none_of(work.promises(), &Promise::held)) return;
  if (workers.follows(work, *call))
    fail(ErrorCode::invalid_argument, "a host task would wait for work that waits for that task");
  workers.paused_[call] = &work;
  workers_ = &workers;
  workers.find_thread();
}

Workers::Pause::~Pause() {
  if (workers_ != nullptr) workers_->paused_.erase(running);
}

Workers::~Workers() {
  {
    const Lock lock(*mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::run(std::shared_ptr<Held> held) {
  queue_.push_back(std::move(held));
  find_thread();
}

void Workers::find_thread() {
  // More threads than cores, because a call may be waiting for a copy or for a file.
  static const std::size_t limit = std::max(8U, std::thread::hardware_concurrency());
  if (queue_.size() <= available_) return;
  if (asleep_ > 0) {
    --asleep_;
    ++wake_ups_;
    ++available_;
    wake_.notify_one();
  } else if (threads_.size() < limit + paused_.size()) {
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
  employer = this;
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
    running = held.get();
    call(*held, number, lock);
    running = nullptr;
    ++available_;
    finish_(held);
  }
}

}  // namespace weft::detail
