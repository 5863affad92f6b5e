#include "runtime/runtime.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail {

StorageHandle::StorageHandle(std::shared_ptr<Runtime> runtime, ElementType type, Geometry geometry)
    : runtime_(std::move(runtime)),
      storage_(std::make_unique<Storage>(type, geometry, runtime_->executor_.progress())) {}

StorageHandle::~StorageHandle() {
  const Lock lock(runtime_->mutex_);
  Memories::release(*storage_);
  storage_.reset();
}

Runtime::Runtime(std::vector<std::unique_ptr<backend::Device>> devices)
    : devices_(std::move(devices)),
      executor_(devices_, mutex_),
      memories_(devices_, executor_, counters_),
      checks_(devices_.size(), executor_, memories_) {
  for (const auto& device : devices_) {
    kernels_.emplace_back(*device, jit::DiskCache(jit::DiskCache::default_folder()));
  }
}

Runtime::~Runtime() { drain(); }

int Runtime::index_of(Device device) const {
  if (!device) fail(ErrorCode::invalid_argument, "the Device names no device");
  if (device.runtime() != this) {
    fail(ErrorCode::invalid_argument, "device {} belongs to another context", device.index());
  }
  return device.index();
}

bool Runtime::lost(int device) {
  const Lock lock(mutex_);
  return executor_.lost(device);
}

Counters Runtime::counters() {
  const Lock lock(mutex_);
  Counters all = counters_;
  for (const jit::KernelCache& kernels : kernels_) all.compiles += kernels.compiles();
  return all;
}

std::shared_ptr<StorageHandle> Runtime::make_storage(ElementType type, Geometry geometry) {
  const auto [x, y, z] = geometry.extents;
  checked_product(checked_product(checked_product(x, y), z), type.bytes);
  return std::make_shared<StorageHandle>(shared_from_this(), type, geometry);
}

Runtime& runtime_of(const std::shared_ptr<StorageHandle>& handle, const char* name) {
  if (!handle) fail(ErrorCode::invalid_argument, "{} was not made by a context", name);
  return handle->runtime();
}

Storage& Runtime::storage_of(const std::shared_ptr<StorageHandle>& handle, const char* name) const {
  if (&runtime_of(handle, name) != this) {
    fail(ErrorCode::invalid_argument, "{} belongs to another context", name);
  }
  return handle->storage();
}

std::vector<Home> Runtime::homes(const Storage& storage, const Region& region) {
  const Lock lock(mutex_);
  const auto is_away = [&](ReplicaId id) {
    const int device = storage.by_id.at(id)->device;
    return static_cast<int>(device == host || executor_.lost(device));
  };
  std::vector<Home> found;
  for (const Box& box : region.boxes) {
    for (const auto& [part, replica] : storage.tracker.sources(box, is_away)) {
      if (is_away(replica) != 0) continue;
      found.push_back({storage.geometry.hull(part).begin, storage.by_id.at(replica)->device});
    }
  }
  std::ranges::sort(found, {}, &Home::first);
  const auto same_device = [](Home a, Home b) { return a.device == b.device; };
  found.erase(std::unique(found.begin(), found.end(), same_device), found.end());
  return found;
}

void Runtime::exchange(Storage& a, Storage& b) {
  const Lock lock(mutex_);
  std::swap(a.tracker, b.tracker);
  a.replicas.swap(b.replicas);
  a.by_id.swap(b.by_id);
  a.replicated.swap(b.replicated);
  std::swap(a.next_id, b.next_id);
}

Event Runtime::event_for(TicketSet work) {
  return Event(std::make_shared<EventState>(EventState{shared_from_this(), std::move(work)}));
}

bool Runtime::ended(const TicketSet& work) {
  const Lock lock(mutex_);
  return executor_.ended(work);
}

void Runtime::wait(const TicketSet& work) {
  Lock lock(mutex_);
  report(executor_.await(work, lock));
}

void Runtime::wait() {
  Lock lock(mutex_);
  executor_.drain(lock);
  report(executor_.unreported_failure());
}

void Runtime::drain() {
  Lock lock(mutex_);
  executor_.drain(lock);
}

}  // namespace weft::detail
