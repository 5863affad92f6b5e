#pragma once

#include <span>
#include <vector>

#include "runtime/runtime.hpp"

/// Which devices work goes to when its data has no home yet. Only devices' facts and the order of
/// calls decide, never a timing, so the result repeats.
namespace weft::detail {

/// The items, such as entries or planes, that one device works on.
struct Share {
  int device = 0;
  Interval items;
  bool is_movable = false;  ///< A recording may choose another device.
};

/// The devices that work may run on, in order, none of them lost unless all are.
/// Throws if there is none, or if `placement` names one that can't do it.
std::vector<int> capable_devices(Runtime& runtime, bool needs_double, Placement placement = {});

/// A device, and the speed that it can be relied on for; the fastest has 1.
struct Helper {
  int device = 0;
  double speed = 1;
};

/// Those of `devices` that are worth giving a part of one job, the fastest first.
std::vector<Helper> helpers_among(const Runtime& runtime, std::span<const int> devices,
                                  bool needs_double);

/// Work is counted in bytes moved; this many operations take about as long as one.
inline constexpr double operations_in_a_byte = 8;
/// The work that a launch is worth even if it does nothing.
inline constexpr double launch_work = 16 * kibibyte;

/// The work of a task whose kernel is unknown.
double work_of(const Task& task);

/// The work in a row of items.
struct Workload {
  double total() const { return ends.empty() ? each * static_cast<double>(items) : ends.back(); }

  Index items = 0;
  double each = 0;
  std::vector<double> ends;  ///< Instead of `each`: the work up to the end of each item.
};

/// Shares in proportion to speed, over as many helpers as the work repays. None is empty.
std::vector<Share> spread(std::span<const Helper> helpers, const Workload& workload);
/// The same over all `helpers`, however little work there is.
std::vector<Share> shares_of(std::span<const Helper> helpers, const Workload& workload);

/// The helpers that equal the fastest. Results don't depend on which of them does some work.
std::vector<int> twins_of_fastest(const Runtime& runtime, std::span<const Helper> helpers);

}  // namespace weft::detail
