#include "weft/context.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "runtime/views.hpp"
#include "weft/status.hpp"

namespace weft {
namespace {

using detail::as_call;

/// Finishes the work of contexts that are still alive when the program exits. A static context's
/// own destructor would come too late: drivers make statics on first use, which then die first.
/// The main thread's thread-local objects are destroyed before any static is.
class ExitGuard {
 public:
  ExitGuard() = default;
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard() {
    const std::scoped_lock lock(mutex);
    for (const auto& watched : runtimes()) {
      if (const auto runtime = watched.lock()) runtime->drain();
    }
  }

  static void watch(const std::shared_ptr<detail::Runtime>& runtime) {
    const std::scoped_lock lock(mutex);
    std::erase_if(runtimes(), [](const auto& watched) { return watched.expired(); });
    runtimes().push_back(runtime);
  }

 private:
  static std::vector<std::weak_ptr<detail::Runtime>>& runtimes() {
    static auto& all = *new std::vector<std::weak_ptr<detail::Runtime>>;
    return all;
  }

  static inline std::mutex mutex;
};

[[maybe_unused]] const bool main_thread_is_guarded = [] {
  thread_local const ExitGuard guard;
  return true;
}();

std::shared_ptr<detail::Runtime> open_runtime(std::string_view selectors, SourceLocation where) {
  return as_call({"Context", where}, [&] {
    return std::make_shared<detail::Runtime>(detail::open_devices(selectors));
  });
}

}  // namespace

const char* to_string(DeviceKind kind) {
  constexpr std::array names = {"discrete GPU", "integrated GPU", "CPU", "accelerator",
                                "simulator"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<DeviceDescription> available_devices() {
  const auto machine = detail::Machine::discover();
  std::vector<DeviceDescription> devices;
  for (const backend::Offer* offer : machine.offers()) devices.push_back(offer->info.description);
  return devices;
}

std::vector<DeviceDescription> chosen_devices() {
  const auto machine = detail::Machine::discover();
  std::vector<DeviceDescription> devices;
  for (const auto& [offer, parts] : choose(machine, detail::environment("WEFT_DEVICES"))) {
    for (const int units : parts)
      devices.push_back(backend::part_of(offer->info, units).description);
  }
  return devices;
}

const DeviceDescription& Device::description() const {
  if (runtime_ == nullptr) {
    throw Error(ErrorCode::invalid_argument, "the Device names no device", "Device::description");
  }
  return runtime_->info(index_).description;
}

void Event::wait() const {
  if (state_.runtime) state_.runtime->wait(state_);
}

bool Event::finished() const { return !state_.runtime || state_.runtime->ended(state_); }

const Buffer<std::int32_t>& Status::take() const {
  if (check_) check_->take();
  return codes_;
}

Context::Context(SourceLocation where) : Context(detail::environment("WEFT_DEVICES"), where) {}

Context::Context(std::string_view selectors, SourceLocation where)
    : Context(open_runtime(selectors, where)) {}

Context::Context(std::shared_ptr<detail::Runtime> runtime) : runtime_(std::move(runtime)) {
  ExitGuard::watch(runtime_);
}

Context::~Context() { runtime_->drain(); }

std::vector<Device> Context::devices() const {
  std::vector<Device> all;
  all.reserve(runtime_->device_count());
  for (int index = 0; index < runtime_->device_count(); ++index) {
    all.emplace_back(runtime_.get(), index);
  }
  return all;
}

Device Context::device(Index index, SourceLocation where) const {
  if (index < 0 || index >= runtime_->device_count()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("there is no device {}: the context has {}", index, runtime_->device_count()),
        "Context::device", where);
  }
  return {runtime_.get(), static_cast<int>(index)};
}

Counters Context::counters() const { return runtime_->counters(); }

void Context::wait() const { runtime_->wait(); }

namespace detail {

Event host_task(Runtime& runtime, const std::shared_ptr<HostBody>& body,
                std::span<const KernelArgument> accesses, SourceLocation where) {
  const Call call{"Context::host", where};
  return as_call(call, [&] {
    Task task{.device = host, .body = body};
    for (const KernelArgument& access : accesses) task.add(use_of(runtime, access));
    return runtime.submit({&task, 1}, call);
  });
}

void place(StorageHandle& handle, Placement placement, SourceLocation where) {
  if (!placement.on) return;
  Runtime& runtime = handle.runtime();
  as_call({"Context::buffer", where}, [&] {
    runtime.settle(handle.storage(), all_of(handle.storage(), Mode::read).region,
                   {runtime.index_of(placement.on), true});
  });
}

BufferView new_buffer(Runtime& runtime, ElementType type, Index size, SourceLocation where) {
  return as_call({"Context::buffer", where}, [&] { return make_buffer(runtime, type, size); });
}

BatchView new_batch(Runtime& runtime, ElementType type, Index count, Shape shape,
                    SourceLocation where) {
  return as_call({"Context::batch", where},
                 [&] { return make_batch(runtime, type, count, shape); });
}

BatchView new_batch(Runtime& runtime, ElementType type, std::span<const Shape> shapes,
                    SourceLocation where) {
  return as_call({"Context::batch", where}, [&] { return make_batch(runtime, type, shapes); });
}

}  // namespace detail
}  // namespace weft
