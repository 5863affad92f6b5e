#include "runtime/runtime.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <utility>

#include "runtime/recording/recorder.hpp"

namespace weft::detail {
namespace {

Ticket ticket_of(const EventState& event) { return {{event.lane, event.sequence}, event.promise}; }

TicketSet work_in(const EventState& event) {
  if (event.work) return *event.work;
  TicketSet work;
  work.add(ticket_of(event));
  return work;
}

}  // namespace

StorageHandle::StorageHandle(std::shared_ptr<Runtime> runtime, ElementType type, Geometry geometry)
    : runtime_(std::move(runtime)),
      storage_(std::in_place, *this, type, geometry, runtime_->executor_.tracked_progress()) {}

StorageHandle::~StorageHandle() {
  if (!runtime_->partials_.empty()) {
    const std::scoped_lock guard(runtime_->partials_mutex_);
    runtime_->partials_.drop(*storage_);
  }
  Lock lock(runtime_->mutex_);
  runtime_->memories_.release(*storage_);
  if (storage_->loan) runtime_->end_loan(*storage_, lock);
  storage_.reset();
}

Runtime::Runtime(std::vector<std::unique_ptr<backend::Device>> devices, const Settings& settings)
    : has_memory_limit_(settings.memory_limit != 0),
      provider_(settings.provider),
      devices_(std::move(devices)),
      tracer_(Tracer::open(settings.trace_path, settings.graph_path, devices_)),
      executor_(devices_, mutex_, counters_, tracer_.get()),
      memories_(devices_, settings.memory_limit, executor_, counters_),
      checks_(devices_.size(), executor_, memories_) {
  for (int device = 0; device < device_count(); ++device) {
    const auto on_compile = [this, device](const std::string& name, backend::Period period) {
      const Lock lock(mutex_);
      ++counters_.compiles;
      if (tracer_) tracer_->compiled(device, name, period);
    };
    kernels_.emplace_back(*devices_[device], jit::DiskCache(jit::DiskCache::default_folder()),
                          on_compile);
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

void Runtime::check_capacity(Index bytes) const {
  static const Index on_host = [] {
    struct sysinfo system{};
    sysinfo(&system);
    return static_cast<Index>((system.totalram + system.totalswap) * system.mem_unit);
  }();
  if (bytes <= on_host) return;
  Index capacity = on_host;
  for (int device = 0; device < device_count(); ++device)
    capacity += info(device).description.kind == DeviceKind::cpu ? 0 : budget(device);
  if (bytes <= capacity) return;
  fail(ErrorCode::out_of_memory, "an operand has {}, and the host and all devices together {}",
       format_bytes(bytes), format_bytes(capacity));
}

bool Runtime::lost(int device) {
  if (!executor_.has_ever_failed()) return false;
  const Lock lock(mutex_);
  return executor_.lost(device);
}

void Runtime::refuse_if_lost(int device) {
  const Lock lock(mutex_);
  executor_.refuse_if_lost(device);
}

void Runtime::poison(std::span<const Use> uses, const Call& call) {
  const Lock lock(mutex_);
  poison_locked(uses, call);
}

void Runtime::poison_locked(std::span<const Use> uses, const Call& call) {
  const auto cause = executor_.broken_promise(current_error(call));
  for (const Use& use : uses) {
    if (use.writes() && !use.region.empty()) use.storage->tracker.poison(use.region, cause);
  }
}

Counters Runtime::counters() {
  refuse_in_native_task();
  const Lock lock(mutex_);
  return counters_;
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

void Runtime::refuse(const std::shared_ptr<StorageHandle>& foreign, const char* name) {
  runtime_of(foreign, name);
  fail(ErrorCode::invalid_argument, "{} belongs to another context", name);
}

bool Runtime::is_recording() const { return Recorder::of(*this) != nullptr; }

std::vector<Box> Runtime::unwritten(const Storage& storage, const Region& region) {
  const Lock lock(mutex_);
  return storage.tracker.unwritten(region);
}

bool Runtime::may_cover(const Storage& storage, const Region& region, Mode mode) {
  const Lock lock(mutex_);
  Tracker::Survey survey;
  storage.tracker.survey(region, survey);
  return survey.written && !executor_.may_poison() && !executor_.has_ever_failed() &&
         (mode != Mode::overwrite || std::ranges::none_of(survey.suspects, Checks::may_throw));
}

void Runtime::dispose(std::shared_ptr<void> object) {
  const Lock lock(mutex_);
  object.reset();
}

void Runtime::exchange(Storage& a, Storage& b) {
  if (!partials_.empty()) {
    const std::scoped_lock guard(partials_mutex_);
    for (Storage* storage : {&a, &b}) partials_.drop(*storage);
  }
  const Lock lock(mutex_);
  std::swap<Contents>(a, b);
  for (Storage* storage : {&a, &b}) {
    for (auto& [key, replica] : storage->replicas) replica.storage = storage;
  }
}

void Runtime::unite(TicketSet& work, const TicketSet& more) {
  const Lock lock(mutex_);
  work.add(more);
}

Event Runtime::event_for(TicketSet work) {
  return Event(
      {.runtime = shared_from_this(), .work = std::make_shared<TicketSet>(std::move(work))});
}

void Runtime::complete(Completion& completion, std::shared_ptr<Failure> failure) {
  const Lock lock(mutex_);
  executor_.complete(completion, std::move(failure));
}

bool Runtime::ended(const EventState& event) {
  refuse_in_native_task();
  const Lock lock(mutex_);
  return event.work ? executor_.ended(*event.work) : executor_.ended(ticket_of(event));
}

void Runtime::wait(const EventState& event) {
  refuse_in_native_task();
  Lock lock(mutex_);
  report(event.work ? executor_.await(*event.work, lock) : executor_.await(ticket_of(event), lock));
}

void Runtime::hand_over(const EventState& event, int device, backend::Queue& queue) {
  Lock lock(mutex_);
  executor_.hand_over(work_in(event), device, queue, lock);
}

void Runtime::outlast(const TicketSet& work) {
  Lock lock(mutex_);
  if (!executor_.is_in_host_task()) executor_.await(work, lock);
}

void Runtime::wait() {
  refuse_in_native_task();
  Lock lock(mutex_);
  if (executor_.is_in_host_task())
    throw Error(ErrorCode::invalid_argument, "a host task would wait for itself", "Context::wait");
  executor_.drain(lock);
  restart_turns();
  report(executor_.unreported_failure());
}

void Runtime::drain() {
  Lock lock(mutex_);
  if (!executor_.is_in_host_task()) executor_.drain(lock);
}

}  // namespace weft::detail
