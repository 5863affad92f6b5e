#include "runtime/recorder.hpp"

namespace weft::detail {
namespace {
thread_local Recorder* innermost = nullptr;
}

Recorder::Recorder(const Runtime& runtime) : runtime_(&runtime), outer_(innermost) {
  innermost = this;
}

Recorder::~Recorder() { innermost = outer_; }

Recorder* Recorder::of(const Runtime& runtime) {
  Recorder* recorder = innermost;
  while (recorder != nullptr && recorder->runtime_ != &runtime) recorder = recorder->outer_;
  return recorder;
}

void Recorder::add(Recorded item) {
  const int device = item.device ? item.device.index() : item.task.device;
  for (const Use& use : item.task.uses) {
    if (use.region.empty()) continue;
    if (!storages.contains(use.storage))
      storages[use.storage] = use.storage->handle->shared_from_this();
    if (!use.writes() || device == host) continue;
    auto& writers = writers_.try_emplace(use.storage, use.storage->geometry.whole()).first->second;
    for (const Box& box : use.region.boxes())
      writers.update(box, [&](auto& writer) { writer = device; });
  }
  items.push_back(std::move(item));
}

std::vector<Home> Recorder::homes(const Storage& storage, const Region& region) const {
  std::vector<Home> found;
  const auto writers = writers_.find(&storage);
  if (writers == writers_.end()) return found;
  for (const Box& box : region.boxes()) {
    writers->second.visit(box, [&](const Box& part, std::optional<int> writer) {
      if (writer) found.push_back({storage.geometry.hull(part).begin, *writer});
    });
  }
  return found;
}

}  // namespace weft::detail
