#pragma once

#include <string>
#include <vector>

#include "weft/types.hpp"

namespace weft {

/// From the usually fastest to the slowest.
enum class DeviceKind { discrete_gpu, integrated_gpu, cpu, accelerator, simulator };

/// "discrete GPU", "CPU" and so on.
WEFT_API const char* to_string(DeviceKind kind);

/// What a driver reports of a device.
struct DeviceDescription {
  std::string selector;  ///< Picks this device in WEFT_DEVICES, such as "opencl:1".
  std::string name;
  std::string platform;
  DeviceKind kind = DeviceKind::cpu;
  int compute_units = 0;
  Index memory_bytes = 0;
  bool has_double = false;
};

/// Every device on this machine. A card that both back ends reach is listed once for each.
WEFT_API std::vector<DeviceDescription> available_devices();

/// The devices that `Context()` would take, in its order. Throws as that constructor does.
WEFT_API std::vector<DeviceDescription> chosen_devices();

/// One device of a context, valid while that context lives. The default value names no device.
class Device {
 public:
  Device() = default;
  Device(const detail::Runtime* runtime, int index) : runtime_(runtime), index_(index) {}

  /// Whether it names a device.
  explicit operator bool() const { return runtime_ != nullptr; }
  bool operator==(const Device&) const = default;

  /// Its position in `Context::devices()`.
  int index() const { return index_; }
  /// Throws if it names none.
  WEFT_API const DeviceDescription& description() const;
  const detail::Runtime* runtime() const { return runtime_; }

 private:
  const detail::Runtime* runtime_ = nullptr;
  int index_ = 0;
};

/// Where a call runs, or where new data goes. By default weft chooses, and work follows its data.
struct Placement {
  Device on;
};

}  // namespace weft
