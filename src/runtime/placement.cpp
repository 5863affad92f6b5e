#include "runtime/placement.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

/// Below this for each device, the hand-overs cost more than the help saves.
constexpr Index least_share_bytes = 4 * mebibyte;

/// A rough memory rate. Only its ratios count.
Index speed(const backend::DeviceInfo& info) {
  const DeviceDescription& device = info.description;
  return Index{device.compute_units} * (device.kind == DeviceKind::discrete_gpu ? 16 : 1);
}

}  // namespace

std::vector<int> capable_devices(Runtime& runtime, bool needs_double, Placement placement) {
  std::vector<int> devices;
  if (placement.on) {
    devices.push_back(runtime.index_of(placement.on));
  } else {
    for (int device = 0; device < runtime.device_count(); ++device) devices.push_back(device);
  }
  const int first = devices.front();
  std::erase_if(devices, [&](int device) {
    return needs_double && !runtime.info(device).description.has_double;
  });
  if (devices.empty()) {
    fail(ErrorCode::unsupported, "the work is in double precision, which {} lacks{}",
         runtime.info(first).description.name,
         placement.on || runtime.device_count() == 1 ? "" : ", as do all of the context's devices");
  }
  const auto is_lost = [&](int device) { return runtime.lost(device); };
  if (devices.size() > 1 && !std::ranges::all_of(devices, is_lost)) std::erase_if(devices, is_lost);
  return devices;
}

int fastest(const Runtime& runtime, std::span<const int> devices) {
  return std::ranges::max(devices, {}, [&](int device) { return speed(runtime.info(device)); });
}

std::vector<Share> spread(const Runtime& runtime, std::span<const int> devices, Index items,
                          Index bytes) {
  const Index best = speed(runtime.info(fastest(runtime, devices)));
  std::vector<int> helpers;
  for (const int device : devices) {
    const bool has_enough =
        helpers.empty() || (std::ssize(helpers) + 1) * least_share_bytes <= bytes;
    if (4 * speed(runtime.info(device)) >= 3 * best && has_enough) helpers.push_back(device);
  }
  return equal_shares(helpers, items);
}

std::vector<Share> equal_shares(std::span<const int> devices, Index items) {
  const Index count = std::ssize(devices);
  std::vector<Share> shares;
  for (Index index = 0; index < count; ++index) {
    const Interval share{ceil_div(items * index, count), ceil_div(items * (index + 1), count)};
    if (!share.empty()) shares.push_back({devices[index], share});
  }
  return shares;
}

}  // namespace weft::detail
