#include "ops/batched.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

using Views = std::initializer_list<const BatchView*>;

/// Kernels number a launch's entries in 31 bits.
constexpr Index max_entries_in_launch = Index{1} << 30;

/// The most of an operand in one launch on lent arrays. Uploads, work and downloads then overlap.
constexpr Index streamed_bytes = 16 * mebibyte;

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

/// Each entry goes where its first element lives. Empty if most of the batch has no home.
std::vector<Share> follow(Runtime& runtime, const BatchView& view, std::span<const int> devices) {
  std::vector<Share> shares;
  if (!view.ragged && view.stride == 0) return shares;
  const Region region = region_of(view);
  const Whereabouts found = runtime.whereabouts(view.storage->storage(), region);
  if (found.device == host) return shares;
  if (found.is_whole && std::ranges::count(devices, found.device) != 0)
    return {{found.device, {0, view.count}}};
  Index at_home = 0;
  for (const Stretch& home : runtime.homes(view.storage->storage(), region)) {
    if (std::ranges::count(devices, home.device) == 0) continue;
    const Index first = shares.empty() ? 0 : entry_from(view, home.first);
    if (!shares.empty()) shares.back().items.end = first;
    shares.push_back({home.device, {first, view.count}});
    at_home += home.size;
  }
  if (2 * at_home < size_of(view)) shares.clear();
  return shares;
}

Workload workload_of(Views operands, const Operations& operations) {
  const BatchView& first = **operands.begin();
  const auto work_of = [&](Index entry) {
    double work = operations(entry) * (is_complex(type_of(first)) ? 4 : 1) / operations_in_a_byte;
    for (const BatchView* view : operands) {
      const Shape shape = shape_at(*view, entry);
      work += static_cast<double>(shape.rows * shape.cols * type_of(*view).bytes);
    }
    return work;
  };
  Workload workload{first.count, work_of(0)};
  if (std::ranges::any_of(operands,
                          [](const BatchView* view) { return view->ragged != nullptr; })) {
    double sum = 0;
    for (Index entry = 0; entry < first.count; ++entry)
      workload.ends.push_back(sum += work_of(entry));
  }
  return workload;
}

std::vector<Share> share_out(Runtime& runtime, Views operands, const Operations& operations,
                             Placement placement) {
  const BatchView& first = **operands.begin();
  const bool in_double = needs_double(type_of(first));
  const auto devices = capable_devices(runtime, in_double, placement);
  if (devices.size() == 1 || first.count == 0) return {{devices.front(), {0, first.count}}};
  for (const BatchView* view : operands) {
    if (auto shares = follow(runtime, *view, devices); !shares.empty()) return shares;
  }
  const std::vector<Helper> helpers = helpers_among(runtime, devices, in_double);
  const Workload workload = workload_of(operands, operations);
  std::vector<Share> shares = spread(helpers, workload);
  if (shares.size() == 1) {
    shares.front().device = runtime.take_turn(twins_of_fastest(runtime, helpers),
                                              launch_work + workload.total(), false);
  }
  return shares;
}

/// Where the launch that starts with the first of `entries` must end.
Index end_of_launch(const BatchView& view, Interval entries, Index most_elements, bool any_shapes) {
  Index end = entries.end;
  if (view.ragged) {
    const Index limit = offset_at(view, entries.begin) + most_elements;
    if (offset_at(view, end) > limit) end = entry_from(view, limit + 1) - 1;
  } else if (view.stride != 0) {
    end = std::min(end, entries.begin + most_elements / view.stride);
  }
  Index next = entries.begin + 1;
  if (!view.ragged || any_shapes) return std::max(end, next);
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

std::vector<Share> launches_for(Runtime& runtime, Views operands, const Operations& operations,
                                Placement placement, Reach reach) {
  const bool streams = std::ranges::any_of(
      operands, [](const BatchView* view) { return view->storage->storage().loan.has_value(); });
  std::vector<Share> launches;
  for (Share share : share_out(runtime, operands, operations, placement)) {
    const int device = share.device;
    Interval& entries = share.items;
    // A launch takes at most half of the budget, so that the next one's data can come meanwhile.
    Index largest = std::min(runtime.largest_replica(device),
                             runtime.budget(device) / (2 * std::ssize(operands)));
    if (streams) largest = std::min(largest, streamed_bytes);
    while (!entries.empty()) {
      Interval launch = intersection(entries, {0, entries.begin + max_entries_in_launch});
      for (const BatchView* view : operands) {
        launch.end = end_of_launch(*view, launch,
                                   std::min(largest / type_of(*view).bytes, reach.most_elements),
                                   reach.any_shapes);
      }
      launches.push_back({device, launch});
      entries.begin = launch.end;
    }
  }
  if (launches.size() == 1) launches.front().is_movable = runtime.may_move(placement);
  return launches;
}

}  // namespace weft::detail
