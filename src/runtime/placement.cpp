#include "runtime/placement.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

using backend::DeviceInfo;

/// Below this for each device, the hand-overs cost more than the help saves.
constexpr double least_share = 4 * mebibyte;

/// A helper that is given too much holds up the whole job, and one that is given too little only
/// helps less. So another model is trusted for part of its estimate, and not at all if that is
/// small.
constexpr double trust_in_other_models = 0.75;
constexpr double least_speed_of_other_models = 0.2;

/// The arithmetic lanes of a compute unit. Few GPUs say, so doubles are taken to be slow on those.
Index lanes(const DeviceInfo& info, bool in_double) {
  if (info.description.kind == DeviceKind::cpu)
    return std::max<Index>(info.vector_bytes / (in_double ? 4 : 2), 1);
  const int arch = info.nvidia_arch;
  const Index single = arch > 80 ? 128 : 64;
  const bool is_for_doubles = arch == 60 || arch == 70 || arch == 80 || arch == 90 || arch == 100;
  if (!in_double) return single;
  return is_for_doubles ? single / 2 : 2;
}

double operation_rate(const DeviceInfo& info, bool in_double) {
  return static_cast<double>(info.description.compute_units * lanes(info, in_double) *
                             std::max<Index>(info.clock_megahertz, 1));
}

bool is_same_model(const DeviceInfo& a, const DeviceInfo& b) {
  return a.api == b.api && a.description.kind == b.description.kind &&
         a.description.name == b.description.name && a.compiler == b.compiler;
}

/// The least that `other` gives of the speed of `best`, whatever bounds the work. No driver tells
/// its memory's speed portably, so its size stands in.
double relative_speed(const DeviceInfo& other, const DeviceInfo& best, bool in_double) {
  const double operations = operation_rate(other, in_double) / operation_rate(best, in_double);
  if (is_same_model(other, best)) return operations;
  const bool is_same_card = !other.card.empty() && other.card == best.card;
  if (other.description.kind != best.description.kind || is_same_card) return 0;
  const double memory = static_cast<double>(other.description.memory_bytes) /
                        static_cast<double>(best.description.memory_bytes);
  const double speed = trust_in_other_models * std::min(operations, memory);
  return speed < least_speed_of_other_models ? 0 : speed;
}

/// How many items come closest to `work`.
Index items_for(const Workload& workload, double work) {
  const std::vector<double>& ends = workload.ends;
  if (ends.empty()) return std::llround(work / workload.each);
  const auto next = std::lower_bound(ends.begin(), ends.end() - 1, work);
  const double before = next == ends.begin() ? 0 : *(next - 1);
  return (next - ends.begin()) + (*next - work <= work - before ? 1 : 0);
}

}  // namespace

std::vector<int> capable_devices(Runtime& runtime, bool needs_double, Placement placement) {
  std::vector<int> devices;
  devices.reserve(runtime.device_count());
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

std::vector<Helper> helpers_among(const Runtime& runtime, std::span<const int> devices,
                                  bool needs_double) {
  // Kinds are declared from the fastest to the slowest.
  const DeviceInfo& best = runtime.info(std::ranges::min(devices, {}, [&](int device) {
    const DeviceInfo& info = runtime.info(device);
    return std::pair(info.description.kind, -operation_rate(info, needs_double));
  }));
  std::vector<Helper> helpers;
  for (const int device : devices) {
    const double speed = relative_speed(runtime.info(device), best, needs_double);
    if (speed > 0) helpers.push_back({device, speed});
  }
  std::ranges::stable_sort(helpers, std::greater(), &Helper::speed);
  return helpers;
}

std::vector<int> twins_of_fastest(const Runtime& runtime, std::span<const Helper> helpers) {
  std::vector<int> twins;
  for (const auto [device, speed] : helpers) {
    if (speed == 1 && is_same_model(runtime.info(device), runtime.info(helpers.front().device)))
      twins.push_back(device);
  }
  return twins;
}

double work_of(const Task& task) {
  Index bytes = 0;
  for (const Use& use : task.uses) bytes += use.bytes();
  return launch_work + static_cast<double>(bytes);
}

std::vector<Share> spread(std::span<const Helper> helpers, const Workload& workload) {
  const double repaid =
      std::min(workload.total() / least_share, static_cast<double>(workload.items));
  const auto count = std::clamp<Index>(static_cast<Index>(repaid), 1, std::ssize(helpers));
  return shares_of(helpers.first(count), workload);
}

std::vector<Share> shares_of(std::span<const Helper> helpers, const Workload& workload) {
  double all = 0;
  for (const Helper& helper : helpers) all += helper.speed;
  std::vector<Share> shares;
  double so_far = 0;
  Index begin = 0;
  for (const Helper& helper : helpers) {
    so_far += helper.speed;
    const Index end = &helper == &helpers.back()
                          ? workload.items
                          : items_for(workload, workload.total() * so_far / all);
    if (end > begin) shares.push_back({helper.device, {std::exchange(begin, end), end}});
  }
  return shares;
}

}  // namespace weft::detail
