#pragma once

#include <random>
#include <vector>

#include "weft/context.hpp"

namespace weft::cli {

using Random = std::mt19937_64;

struct Trial {
  const char* name;
  /// Throws if a result is wrong.
  void (*run)(const Context& context, Device device, Random& random);
};

/// One for each family of kernels, in double where the device has it.
std::vector<Trial> trials_for(const DeviceDescription& device);

}  // namespace weft::cli
