#include "exec/pipes.hpp"

#include <utility>

#include "backend/host/memory.hpp"

namespace weft::detail {

Pipes::Pipe Pipes::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return {device_->allocate_pinned(width), device_->make_queue(false)};
  }
  Pipe pipe = std::move(idle_.back());
  idle_.pop_back();
  return pipe;
}

void Pipes::copy(const backend::Copy& copy) {
  Pipe pipe = take();
  const auto on_device = [&](const backend::Copy& leg) {
    pipe.queue->issue(backend::simplified(leg));
    pipe.queue->mark()->wait();
  };
  const auto on_host = [](const backend::Copy& leg) {
    backend::copy_on_host(leg, leg.from.memory->host, leg.to.memory->host);
  };
  const backend::Place staged = backend::packed(pipe.buffer.get(), 0, copy.extents);
  if (copy.bytes() > width) {
    on_device(copy);
  } else if (copy.from.memory->host != nullptr) {
    on_host({copy.from, staged, copy.extents});
    on_device({staged, copy.to, copy.extents});
  } else {
    on_device({copy.from, staged, copy.extents});
    on_host({staged, copy.to, copy.extents});
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(pipe));
}

}  // namespace weft::detail
