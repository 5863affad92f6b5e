#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "backend/backend.hpp"
#include "runtime/settings.hpp"

namespace testing {

/// What a test can make one device do.
struct Faults {
  std::atomic<bool> launches_fail = false;
  std::atomic<bool> lost = false;  ///< Every wait on it fails.
  std::atomic<weft::Index> live_allocations = 0;
};

/// A runtime on real devices whose facts have been changed by `alter`. Device i obeys `faults[i]`.
std::shared_ptr<weft::detail::Runtime> altered_runtime(
    std::string_view selectors, const std::function<void(weft::backend::DeviceInfo&)>& alter,
    std::vector<std::shared_ptr<Faults>> faults = {},
    const weft::detail::Settings& settings = weft::detail::Settings::from_environment());

}  // namespace testing
