#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "backend/backend.hpp"

namespace weft::detail {

/// What both back ends found.
struct Machine {
  backend::Discovery cuda;
  backend::Discovery opencl;

  static Machine discover();
  /// CUDA's first.
  std::vector<const backend::Offer*> offers() const;
};

/// A device to open, whole or as sub-devices.
struct Choice {
  const backend::Offer* offer = nullptr;
  std::vector<int> units;  ///< The compute units of each.
};

/// The devices that a list of selectors names, or the best ones if it is blank.
/// Throws an error that quotes the selector, lists the devices and says what to install.
std::vector<Choice> choose(const Machine& machine, std::string_view selectors);

std::vector<std::unique_ptr<backend::Device>> open_devices(std::string_view selectors);

}  // namespace weft::detail
