#include "backend/opencl/widening.hpp"

#include <cstdlib>
#include <utility>

namespace weft::backend::opencl {
namespace {

bool has_ended(const cl::Event& event) {
  return event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE;
}

/// Through a user event, as `event` may belong to another context. That never carries a failure.
void hold_until(const cl::CommandQueue& queue, cl::Event& event) {
  const cl::Context context = queue.getInfo<CL_QUEUE_CONTEXT>();
  cl_int status = CL_SUCCESS;
  cl_event gate = clCreateUserEvent(context(), &status);
  check(status, "clCreateUserEvent");
  const auto open_gate = [](cl_event /*ended*/, cl_int /*status*/, void* held) {
    clSetUserEventStatus(static_cast<cl_event>(held), CL_COMPLETE);
    clReleaseEvent(static_cast<cl_event>(held));
  };
  status = clEnqueueBarrierWithWaitList(queue(), 1, &gate, nullptr);
  if (status == CL_SUCCESS) status = event.setCallback(CL_COMPLETE, open_gate, gate);
  if (status != CL_SUCCESS) open_gate(nullptr, status, gate);
  check(status, "clEnqueueBarrierWithWaitList or clSetEventCallback");
}

}  // namespace

bool aborts_on_widening(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return platform.getInfo<CL_PLATFORM_NAME>().starts_with("Portable Computing Language") &&
         std::strtol(device.getInfo<CL_DRIVER_VERSION>().c_str(), nullptr, 10) < 6;
}

bool Widths::widen(const Launch& launch) {
  // POCL's width is the longer of the first two axes.
  const Index width =
      std::max(launch.groups[0] * launch.group[0], launch.groups[1] * launch.group[1]);
  Index& widest = widest_[launch.group];
  return width > std::exchange(widest, std::max(widest, width));
}

std::shared_ptr<WideningOrder> WideningOrder::of(const std::string& name) {
  static std::mutex mutex;
  static auto& orders = *new std::map<std::string, std::weak_ptr<WideningOrder>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<WideningOrder> order = orders[name].lock();
  if (!order) orders[name] = order = std::make_shared<WideningOrder>();
  return order;
}

void WideningOrder::enqueue(const cl::CommandQueue& queue, bool widens,
                            const std::function<cl::Event()>& issue) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pending_, [](const Pending& earlier) { return has_ended(earlier.end); });
  const auto is_here = [&](const Pending& earlier) { return earlier.queue == queue(); };
  // What is pending here has already been put behind the newest launch that widened.
  const auto widened = std::ranges::find_if(pending_, &Pending::widens);
  if (widens) {
    for (Pending& earlier : pending_) {
      if (!is_here(earlier)) hold_until(queue, earlier.end);
    }
  } else if (widened != pending_.end() && std::ranges::none_of(pending_, is_here)) {
    hold_until(queue, widened->end);
  }
  cl::Event end = issue();
  std::erase_if(pending_, [&](const Pending& earlier) {
    return widens || (is_here(earlier) && !earlier.widens);
  });
  pending_.push_back({queue(), std::move(end), widens});
}

}  // namespace weft::backend::opencl
