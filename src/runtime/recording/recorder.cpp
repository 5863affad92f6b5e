#include "runtime/recording/recorder.hpp"

namespace weft::detail {
namespace {
thread_local Recorder* innermost = nullptr;
}

void Program::add(Recorded item) {
  for (const Use& use : item.task.uses) {
    if (use.region.empty()) continue;
    std::shared_ptr<StorageHandle>& kept = storages[use.storage];
    if (!kept) kept = use.storage->handle->shared_from_this();
  }
  items.push_back(std::move(item));
}

Recorder::Recorder(Runtime& runtime) : runtime_(&runtime), outer_(innermost) { innermost = this; }

Recorder::~Recorder() { innermost = outer_; }

Recorder* Recorder::of(const Runtime& runtime) {
  Recorder* recorder = innermost;
  while (recorder != nullptr && recorder->runtime_ != &runtime) recorder = recorder->outer_;
  return recorder;
}

void Recorder::add(Recorded item) {
  runtime_->settle_as_if_run(item.task, item.device ? item.device.index() : item.task.device);
  program.add(std::move(item));
}

}  // namespace weft::detail
