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

/// Each entry goes where its first element lives; those of a scattered view stay together. Empty if
/// most of the batch has no home.
std::vector<Share> follow(Runtime& runtime, const BatchView& view, std::span<const int> devices) {
  std::vector<Share> shares;
  if (!view.ragged && view.stride == 0) return shares;
  const Interval all{0, view.count};
  Storage& storage = view.storage->storage();
  const Region region =
      is_fragmented(view, all) ? storage.geometry.region(span_of(view, all)) : region_of(view);
  const Whereabouts found = runtime.whereabouts(storage, region);
  if (found.device == host) return shares;
  if ((found.is_whole || is_scattered(view)) && std::ranges::contains(devices, found.device))
    return {{found.device, {0, view.count}}};
  if (is_scattered(view)) return shares;
  Index at_home = 0;
  for (const Stretch& home : runtime.homes(storage, region)) {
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
  // Shares of a scattered output would pass its storage to and fro.
  std::vector<Share> shares =
      spread(std::span(helpers).first(is_scattered(first) ? 1 : helpers.size()), workload);
  if (shares.size() == 1) {
    shares.front().device = runtime.take_turn(twins_of_fastest(runtime, helpers),
                                              launch_work + workload.total(), false);
  }
  return shares;
}

/// Work goes to the device that lends an operand. It can't go elsewhere if that has gaps, which are
/// not weft's to copy.
Placement on_lenders_device(const Runtime& runtime, Views operands, Placement placement) {
  for (const BatchView* view : operands) {
    const int lender = view->storage->storage().lender();
    if (lender == host) continue;
    if (!placement.on) placement.on = {&runtime, lender};
    if (placement.on.index() != lender && is_fragmented(*view, {0, view->count})) {
      fail(ErrorCode::unsupported,
           "an operand lies with gaps in memory that device {} lends, so the call can't run on "
           "device {}; copy it to a batch of weft's own first",
           lender, placement.on.index());
    }
  }
  return placement;
}

Index end_of_scattered_launch(const BatchView& view, Interval entries, Index most_elements) {
  if (span_of(view, entries).size() <= most_elements) return entries.end;
  Interval span;
  Index end = entries.begin;
  while ((span = hull_of_filled(span, span_at(view, end))).size() <= most_elements) ++end;
  return std::max(end, entries.begin + 1);
}

/// Where the launch that starts with the first of `entries` must end.
Index end_of_launch(const BatchView& view, Interval entries, Index most_elements, bool any_shapes) {
  if (is_scattered(view))
    return any_shapes ? end_of_scattered_launch(view, entries, most_elements) : entries.begin + 1;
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

/// Different views of one storage share an allocation if their ranges meet.
Index most_in_one_storage(Views operands) {
  Index most = 1;
  for (const BatchView* view : operands) {
    most = std::max(most, 1 + std::ranges::count_if(operands, [&](const BatchView* other) {
                            return other->storage == view->storage && *other != *view;
                          }));
  }
  return most;
}

/// How many elements after `a` the storage `b` starts, if both are in one memory.
std::optional<Index> distance_between(const Storage& a, const Storage& b) {
  if (&a == &b) return 0;
  if (a.lender() == host || a.lender() != b.lender() || a.loan->space != b.loan->space ||
      a.type != b.type)
    return std::nullopt;
  return (b.loan->bytes.begin - a.loan->bytes.begin) / a.type.bytes;
}

bool overlap(const BatchView& a, const BatchView& b) {
  if (!a.storage || !b.storage) return false;
  const auto distance = distance_between(a.storage->storage(), b.storage->storage());
  if (!distance) return false;
  const auto shifted = [&](Interval of_b) {
    return Interval{of_b.begin + *distance, of_b.end + *distance};
  };
  if (!overlap(span_of(a, {0, a.count}), shifted(span_of(b, {0, b.count})))) return false;
  return remembered({&a, &b}, {a.offset, b.offset, *distance}, [&] {
    const Region of_b = region_of(b);
    // Only loans have a distance, and those have one axis.
    std::vector<Box> boxes(std::from_range, of_b.boxes());
    for (Box& box : boxes) box[0] = shifted(box[0]);
    return overlap(region_of(a), Region(std::move(boxes), shifted(of_b.hull)));
  });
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

std::shared_ptr<const Arrangement> check_summed_output(const Operand& output,
                                                       std::initializer_list<Operand> inputs) {
  const BatchView& out = *output.view;
  if (repeats(out)) {
    fail(ErrorCode::invalid_argument, "the output {} is a broadcast, so its entries overlap",
         output.name);
  }
  for (const auto& [name, view] : inputs) {
    if (overlap(*view, out))
      fail(ErrorCode::invalid_argument, "the output {} overlaps the input {}", output.name, name);
  }
  if (!is_scattered(out)) return nullptr;
  auto arrangement = remembered(
      {&out}, {}, [&] { return std::make_shared<const Arrangement>(arrangement_of(out)); });
  if (arrangement->overlaps)
    fail(ErrorCode::invalid_argument, "entries of the output {} partly overlap", output.name);
  return arrangement;
}

void check_output(const Operand& output, std::initializer_list<Operand> inputs) {
  const auto arrangement = check_summed_output(output, inputs);
  if (arrangement && arrangement->repeats) {
    fail(ErrorCode::invalid_argument,
         "the output {} has one matrix several times, which only gemm and gemv allow", output.name);
  }
}

std::string in_entry(std::initializer_list<Operand> operands, Index entry) {
  return std::ranges::any_of(operands, &Operand::is_ragged) ? fmt::format(" in entry {}", entry)
                                                            : "";
}

void check_square(const Operand& operand) {
  check_entries({operand}, [&](Index entry, const auto& where) {
    if (const Shape shape = shape_at(*operand.view, entry); shape.rows != shape.cols) {
      fail(ErrorCode::shape_mismatch, "{} is {}{}: it must be square", operand.name,
           to_string(shape), where());
    }
  });
}

void check_same_shapes(const Operand& x, const Operand& y) {
  if (x.view == y.view) return;
  check_entries({x, y}, [&](Index entry, const auto& where) {
    if (shape_at(*x.view, entry) != shape_at(*y.view, entry)) {
      fail(ErrorCode::shape_mismatch, "{} is {} and {} is {}{}: they need the same shape", x.name,
           to_string(shape_at(*x.view, entry)), y.name, to_string(shape_at(*y.view, entry)),
           where());
    }
  });
}

Use use_of(const BatchView& view, Interval entries, Mode mode) {
  Storage& storage = view.storage->storage();
  if (is_fragmented(view, entries)) {
    Region all = storage.geometry.region(span_of(view, entries));
    if (view.storage->runtime().may_cover(storage, all, mode))
      return {&storage, std::move(all), mode == Mode::read ? mode : Mode::update};
  }
  return {&storage, region_of(view, entries), mode};
}

std::vector<Share> launches_for(Runtime& runtime, Views operands, const Operations& operations,
                                Placement placement, Reach reach) {
  const bool streams = std::ranges::any_of(
      operands, [](const BatchView* view) { return view->storage->storage().is_lent_on_host(); });
  for (const BatchView* view : operands) {
    if (!view->storage->storage().loan && !is_scattered(*view))
      runtime.check_capacity(std::min(size_of(*view), view->storage->storage().geometry.size()) *
                             type_of(*view).bytes);
  }
  placement = on_lenders_device(runtime, operands, placement);
  std::vector<Share> launches;
  for (Share share : share_out(runtime, operands, operations, placement)) {
    const int device = share.device;
    Interval& entries = share.items;
    // A launch takes at most half of the budget, so that the next one's data can come meanwhile.
    Index largest = std::min(runtime.largest_replica(device) / most_in_one_storage(operands),
                             runtime.budget(device) / (2 * std::ssize(operands)));
    if (streams) largest = std::min(largest, streamed_bytes);
    // A search looks little further than the last launch reached, so many small ones stay cheap.
    for (Index window = max_entries_in_launch; !entries.empty();) {
      Interval launch = intersection(entries, {0, entries.begin + window});
      for (const BatchView* view : operands) {
        launch.end = end_of_launch(*view, launch,
                                   std::min(largest / type_of(*view).bytes, reach.most_elements),
                                   reach.any_shapes);
        // A broadcast takes no more room for more entries, but it too must be within reach.
        if (span_at(*view, launch.begin).size() > reach.most_elements)
          launch.end = launch.begin + 1;
      }
      const bool may_go_on =
          launch.size() == window && launch.end < entries.end && window < max_entries_in_launch;
      window = std::min(2 * launch.size(), max_entries_in_launch);
      if (may_go_on) continue;
      launches.push_back({device, launch});
      entries.begin = launch.end;
    }
  }
  if (launches.size() == 1) launches.front().is_movable = runtime.may_move(placement);
  return launches;
}

}  // namespace weft::detail
