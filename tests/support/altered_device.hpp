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
  /// `device` is its loss, at a launch.
  enum class Kind { allocation, compile, launch, copy, device };

  /// Lets `count` of a kind pass, and fails the next.
  void fail_after(Kind kind, weft::Index count) { countdown(kind) = count + 1; }
  /// Returns whether that one has failed.
  bool disarm(Kind kind) { return countdown(kind).exchange(0) <= 0; }
  bool is_due(Kind kind) { return --countdown(kind) == 0; }

  std::atomic<bool> launches_fail = false;
  std::atomic<bool> lost = false;  ///< Every wait on it fails.
  std::atomic<weft::Index> live_allocations = 0;
  std::atomic<weft::Index> live_marks = 0;

 private:
  std::atomic<weft::Index>& countdown(Kind kind) { return countdowns_[static_cast<int>(kind)]; }

  std::array<std::atomic<weft::Index>, 5> countdowns_{};
};

/// A runtime on real devices whose facts have been changed by `alter`. Device i obeys `faults[i]`.
std::shared_ptr<weft::detail::Runtime> altered_runtime(
    std::string_view selectors, const std::function<void(weft::backend::DeviceInfo&)>& alter,
    std::vector<std::shared_ptr<Faults>> faults = {},
    const weft::detail::Settings& settings = weft::detail::Settings::from_environment());

}  // namespace testing
