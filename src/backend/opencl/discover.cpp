#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "backend/opencl/clblast.hpp"
#include "base/text.hpp"

namespace weft::backend {
namespace {

/// Some drivers count the terminator, or pad with spaces.
std::string clean(std::string_view text) {
  return std::string(detail::trimmed(text.substr(0, text.find('\0'))));
}

bool has_extension(const cl::Device& device, const char* name) {
  return device.getInfo<CL_DEVICE_EXTENSIONS>().contains(name);
}

DeviceKind kind_of(const cl::Device& device, const std::string& names) {
  const auto named = [&](const char* part) { return names.contains(part); };
  // llvmpipe ends a work-item's loops after 65,535 turns in all, and so is for tests only.
  if (named("oclgrind") || named("llvmpipe") || named("simulat") || named("emulat"))
    return DeviceKind::simulator;
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::cpu;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return DeviceKind::accelerator;
  cl_bool shares_host_memory = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &shares_host_memory);
  return shares_host_memory != 0 ? DeviceKind::integrated_gpu : DeviceKind::discrete_gpu;
}

DeviceInfo describe(const cl::Platform& platform, const cl::Device& device, std::string selector) {
  DeviceInfo info;
  DeviceDescription& description = info.description;
  description.selector = std::move(selector);
  description.name = clean(device.getInfo<CL_DEVICE_NAME>());
  description.platform = clean(platform.getInfo<CL_PLATFORM_NAME>());
  if (description.platform == "Portable Computing Language") description.platform += " (POCL)";
  description.kind = kind_of(device, detail::folded(description.name + description.platform));
  description.compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  description.memory_bytes = static_cast<Index>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  description.has_double = has_extension(device, "cl_khr_fp64");

  info.compiler = fmt::format(
      "{}|{}|{}|{}", description.name, clean(platform.getInfo<CL_PLATFORM_VERSION>()),
      clean(device.getInfo<CL_DEVICE_VERSION>()), clean(device.getInfo<CL_DRIVER_VERSION>()));
  info.library = opencl::library_name();
  info.max_allocation = static_cast<Index>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  info.local_bytes = static_cast<Index>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  info.cache_bytes = static_cast<Index>(device.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>());
  info.vector_bytes = Index{4} * device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>();
  info.has_avx512 = info.vector_bytes == 64 && description.platform.ends_with("(POCL)") &&
                    description.name.contains("avx512");
  info.clock_megahertz = device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>();
  info.max_group = static_cast<Index>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
  std::copy_n(device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().begin(), 3,
              info.max_group_extents.begin());
  info.max_groups.fill(std::numeric_limits<std::int32_t>::max());
  info.needs_pinning = description.kind == DeviceKind::discrete_gpu;
  info.shares_struct_arguments = description.platform == "rusticl";

  // A software GPU may call itself a CPU, but runs its work-items as vector lanes.
  if (description.kind == DeviceKind::cpu && info.vector_bytes >= 16) info.mapping = Mapping::cpu;
  if (has_extension(device, "cl_nv_device_attribute_query")) {
    info.nvidia_arch =
        static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                         device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
    if (info.nvidia_arch >= 70) info.mapping = Mapping::nvidia;
    // The driver reports 48 KiB, but from this release on it is known to grant more.
    if (info.nvidia_arch == 90 &&
        std::strtol(device.getInfo<CL_DRIVER_VERSION>().c_str(), nullptr, 10) >= 580)
      info.extended_local_bytes = Index{128} * 1024;
    info.max_groups[1] = info.max_groups[2] = 65535;
  }
  if (has_extension(device, "cl_khr_device_uuid")) {
    std::array<unsigned char, CL_UUID_SIZE_KHR> uuid{};
    device.getInfo(CL_DEVICE_UUID_KHR, &uuid);
    info.card = fmt::format("{:02x}", fmt::join(uuid, ""));
  }
  return info;
}

/// Made once for the process and never released: POCL's threads use a sub-device after its last
/// command has been reported complete.
const std::vector<cl::Device>& sub_devices(cl::Device device, const std::vector<int>& units) {
  static std::mutex mutex;
  static auto& made =
      *new std::map<std::pair<cl_device_id, std::vector<int>>, std::vector<cl::Device>>;
  const std::scoped_lock lock(mutex);
  std::vector<cl::Device>& devices = made[{device(), units}];
  if (devices.empty()) {
    std::vector<cl_device_partition_property> counts = {CL_DEVICE_PARTITION_BY_COUNTS};
    counts.insert(counts.end(), units.begin(), units.end());
    counts.insert(counts.end(), {CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0});
    opencl::check(device.createSubDevices(counts.data(), &devices), "clCreateSubDevices");
  }
  return devices;
}

Offer offer(const cl::Device& device, const DeviceInfo& info) {
  const auto open = [device, info](const std::vector<int>& units) {
    const bool is_whole = units.front() == info.description.compute_units;
    std::vector<std::unique_ptr<Device>> opened(units.size());
    for (std::size_t index = 0; index < units.size(); ++index) {
      opened[index] = opencl::open(is_whole ? device : sub_devices(device, units).at(index),
                                   part_of(info, units[index]));
    }
    return opened;
  };
  const auto max_parts = static_cast<int>(device.getInfo<CL_DEVICE_PARTITION_MAX_SUB_DEVICES>());
  return {info, open, std::max(max_parts, 1)};
}

}  // namespace

Discovery discover_opencl() {
  // POCL's first clGetDeviceIDs is not safe from two threads.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);

  // With no platform, or no device on one, these calls fail and leave their lists empty.
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  Discovery found;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (device.getInfo<CL_DEVICE_AVAILABLE>() == 0) continue;
      if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == 0) continue;
      const std::string selector = fmt::format("opencl:{}", found.offers.size());
      found.offers.push_back(offer(device, describe(platform, device, selector)));
    }
  }
  if (found.offers.empty()) {
    found.why_none = fmt::format(
        "{}. Install your GPU vendor's OpenCL driver, or POCL for the CPU (on Debian and Ubuntu: "
        "apt install pocl-opencl-icd).",
        platforms.empty() ? "There is no OpenCL platform" : "No OpenCL platform has a device");
  }
  return found;
}

std::unique_ptr<Device> open_opencl_on(void* queue) {
  const cl::CommandQueue users(static_cast<cl_command_queue>(queue), true);
  cl::Device device;
  opencl::check(users.getInfo(CL_QUEUE_DEVICE, &device), "clGetCommandQueueInfo");
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return opencl::open(device, describe(platform, device, ""), users.getInfo<CL_QUEUE_CONTEXT>());
}

}  // namespace weft::backend
