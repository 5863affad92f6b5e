#include "ops/batched.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using Views = std::initializer_list<const BatchView*>;

/// Kernels number a launch's entries in 31 bits.
constexpr Index max_entries_in_launch = Index{1} << 30;

/// The first entry that starts at or after `offset`.
Index entry_from(const BatchView& view, Index offset) {
  Interval open{0, view.count};
  while (!open.empty()) {
    const Index middle = open.begin + open.size() / 2;
    if (offset_at(view, middle) < offset) {
      open.begin = middle + 1;
    } else {
      open.end = middle;
    }
  }
  return open.begin;
}

/// Each entry goes where its first element lives. Empty if the batch has no home to follow.
std::vector<Share> follow(Runtime& runtime, const BatchView& view, std::span<const int> devices) {
  std::vector<Share> shares;
  if (!view.ragged && view.stride == 0) return shares;
  for (const Home& home : runtime.homes(view.storage->storage(), region_of(view))) {
    if (std::ranges::count(devices, home.device) == 0) continue;
    const Index first = shares.empty() ? 0 : entry_from(view, home.first);
    if (!shares.empty()) shares.back().items.end = first;
    shares.push_back({home.device, {first, view.count}});
  }
  return shares;
}

std::vector<Share> share_out(Runtime& runtime, Views operands, Placement placement) {
  const BatchView& first = **operands.begin();
  const auto devices = capable_devices(runtime, needs_double(type_of(first)), placement);
  if (devices.size() == 1) return {{devices.front(), {0, first.count}}};
  Index bytes = 0;
  for (const BatchView* view : operands) {
    if (auto shares = follow(runtime, *view, devices); !shares.empty()) return shares;
    bytes += size_of(*view) * type_of(*view).bytes;
  }
  return spread(runtime, devices, first.count, bytes);
}

/// Where the launch that starts with the first of `entries` must end.
Index end_of_launch(const BatchView& view, Interval entries, Index largest_bytes) {
  const Index stride_bytes = strides_at(view, entries.begin).entry * type_of(view).bytes;
  const Index fitting = stride_bytes == 0 ? entries.size() : largest_bytes / stride_bytes;
  const Index end = std::min(entries.end, entries.begin + std::max<Index>(fitting, 1));
  if (!view.ragged) return end;
  Index next = entries.begin + 1;
  while (next < end && shape_at(view, next) == shape_at(view, entries.begin)) ++next;
  return next;
}

bool any_ragged(std::initializer_list<Operand> operands) {
  return std::ranges::any_of(operands,
                             [](const Operand& one) { return one.view->ragged != nullptr; });
}

}  // namespace

Runtime& common_runtime(std::initializer_list<Operand> operands) {
  const Operand& first = *operands.begin();
  Runtime& runtime = runtime_of(first.view->storage, first.name);
  for (const auto& [name, view] : operands) {
    runtime.storage_of(view->storage, name);
    if (view->count != first.view->count) {
      fail(ErrorCode::shape_mismatch, "{} has {} entries, but {} has {}", first.name,
           first.view->count, name, view->count);
    }
  }
  return runtime;
}

void check_output(const Operand& output, std::initializer_list<Operand> inputs) {
  if (repeats(*output.view)) {
    fail(ErrorCode::invalid_argument, "the output {} is a broadcast, so its entries overlap",
         output.name);
  }
  for (const auto& [name, view] : inputs) {
    if (view->storage == output.view->storage &&
        overlap(region_of(*view), region_of(*output.view))) {
      fail(ErrorCode::invalid_argument, "the output {} overlaps the input {}", output.name, name);
    }
  }
}

Index distinct_entries(std::initializer_list<Operand> operands) {
  return any_ragged(operands) ? operands.begin()->view->count : 1;
}

std::string in_entry(std::initializer_list<Operand> operands, Index entry) {
  return any_ragged(operands) ? fmt::format(" in entry {}", entry) : "";
}

std::vector<Share> launches_for(Runtime& runtime, Views operands, Placement placement) {
  std::vector<Share> launches;
  for (auto [device, entries] : share_out(runtime, operands, placement)) {
    // A launch takes at most half of the budget, so that the next one's data can come meanwhile.
    const Index largest = std::min(runtime.largest_replica(device),
                                   runtime.budget(device) / (2 * std::ssize(operands)));
    while (!entries.empty()) {
      Interval launch = intersection(entries, {0, entries.begin + max_entries_in_launch});
      for (const BatchView* view : operands) {
        launch.end = end_of_launch(*view, launch, largest);
      }
      launches.push_back({device, launch});
      entries.begin = launch.end;
    }
  }
  return launches;
}

}  // namespace weft::detail
