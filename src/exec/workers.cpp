#include "exec/workers.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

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
  if (busy_ + queue_.size() > threads_.size() && threads_.size() < limit) {
    threads_.emplace_back([this] { work(); });
  }
  wake_.notify_one();
}

void Workers::work() {
  Lock lock(*mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::shared_ptr<Held> held = std::move(queue_.front());
    queue_.pop_front();
    ++busy_;
    lock.unlock();
    try {
      const HostCall call = std::exchange(std::get<HostCall>(held->operation.work), nullptr);
      if (!held->cause) call();
    } catch (...) {
      held->cause = std::make_shared<Failure>(current_error(held->operation.call));
    }
    lock.lock();
    --busy_;
    finish_(*held);
  }
}

}  // namespace weft::detail
