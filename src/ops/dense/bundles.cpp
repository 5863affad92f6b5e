#include "ops/dense/bundles.hpp"

#include <numeric>

#include "ops/dense/blocked.hpp"

namespace weft::detail {
namespace {

using Words = std::vector<std::uint32_t>;

/// What the entries of a bundle share: rows, columns, right-hand sides and leading dimensions.
using Sizes = std::array<std::uint32_t, 7>;
/// A class: its bounds, and whether its matrices are turned. Large ones come first.
using Bounds = std::tuple<Index, Index, bool>;
using Members = std::map<Sizes, std::vector<Index>, std::greater<>>;

/// Writes the table of one launch after another.
class TableWriter {
 public:
  TableWriter(const DenseJob& job, Interval entries)
      : views_(job.operands()), first_entry_(entries.begin) {
    for (std::size_t at = 0; at < views_.size(); ++at)
      firsts_[at] = views_[at]->storage ? span_of(*views_[at], entries).begin : 0;
  }

  Index bundles() const { return bundles_; }

  void add_bundle(const Sizes& sizes, std::span<const Index> entries) {
    words.insert(words.end(), {word(places_.size() / 5), word(entries.size())});
    words.insert(words.end(), sizes.begin(), sizes.end());
    for (const Index entry : entries) {
      for (std::size_t at = 0; at < views_.size(); ++at)
        places_.push_back(views_[at]->storage ? word(offset_at(*views_[at], entry) - firsts_[at])
                                              : 0);
      places_.push_back(word(entry - first_entry_));
    }
    ++bundles_;
  }

  /// Returns its bytes.
  Interval end_launch() {
    words.insert(words.end(), places_.begin(), places_.end());
    places_.clear();
    bundles_ = 0;
    const Index end = std::ssize(words) * Index{sizeof(std::uint32_t)};
    return {std::exchange(start_, end), end};
  }

  Words words;

 private:
  static std::uint32_t word(auto value) { return static_cast<std::uint32_t>(value); }

  std::array<const BatchView*, 4> views_;
  std::array<Index, 4> firsts_{};
  Index first_entry_;
  Words places_;
  Index bundles_ = 0;
  Index start_ = 0;
};

using Classes = std::map<Bounds, Members, std::greater<>>;

Index entries_in(const Members& members) {
  Index count = 0;
  for (const auto& [sizes, entries] : members) count += std::ssize(entries);
  return count;
}

/// A launch that leaves the device part empty takes as long as its largest entry, so it may as well
/// take smaller ones along.
void join_small_classes(Classes& classes, const backend::DeviceInfo& device) {
  const auto is_small = [&](const Members& members) {
    return entries_in(members) < Index{4} * device.description.compute_units;
  };
  const auto covers = [](Bounds large, Bounds small) {
    const auto [rows, cols, is_turned] = small;
    return cols <= std::get<1>(large) && is_turned == std::get<bool>(large) &&
           (std::max(rows, cols) <= most_in_registers) ==
               (std::max(std::get<0>(large), std::get<1>(large)) <= most_in_registers);
  };
  for (auto large = classes.begin(); large != classes.end(); ++large) {
    for (auto next = std::next(large); next != classes.end() && is_small(large->second);) {
      const bool joins = covers(large->first, next->first) && is_small(next->second);
      if (joins) large->second.merge(next->second);
      next = joins ? classes.erase(next) : std::next(next);
    }
  }
}

DenseLaunch launch_for(const DenseJob& job, bool is_turned, const Members& members,
                       const backend::DeviceInfo& device) {
  const DenseJob oriented = job.turned_if(is_turned);
  DenseLaunch launch{job.method, job.work, type_of(job.a), {.parts = oriented.parts}, 0, true};
  for (const auto& [sizes, entries] : members) {
    // A class of thin matrices need not make room for square ones.
    DenseProblem& problem = launch.problem;
    problem.rows = std::max(problem.rows, dense_class({sizes[0], sizes[0]}, device).rows);
    problem.cols = std::max(problem.cols, dense_class({sizes[1], sizes[1]}, device).cols);
    problem.sides = std::max<Index>(problem.sides, sizes[2]);
    launch.count += std::ssize(entries);
  }
  const std::array views = oriented.operands();
  for (std::size_t at = 0; at < views.size(); ++at) {
    const auto by_rows = static_cast<Index>(views[at]->transposed);
    launch.problem.operands[at] = {{0, 1 - by_rows, by_rows},
                                   static_cast<Index>(views[at]->conjugated)};
  }
  return launch;
}

Classes classes_of(const DenseJob& job, Interval entries, const backend::DeviceInfo& device,
                   std::vector<Index>& blocked) {
  const std::array views = job.operands();
  Classes classes;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    auto [rows, cols] = shape_at(job.a, entry);
    const bool is_turned = job.turns({rows, cols});
    if (is_turned) std::swap(rows, cols);
    const Index sides = job.x.storage ? shape_at(job.x, entry).cols : 0;
    if (is_blocked({job.method, job.work, {}, {rows, cols, sides}, entries.size()}, device)) {
      blocked.push_back(entry);
      continue;
    }
    Sizes sizes = {static_cast<std::uint32_t>(rows), static_cast<std::uint32_t>(cols),
                   static_cast<std::uint32_t>(sides)};
    for (std::size_t at = 0; at < views.size(); ++at)
      sizes[3 + at] =
          views[at]->storage ? static_cast<std::uint32_t>(leading_at(*views[at], entry)) : 0;
    const Shape bound = dense_class({rows, cols}, device);
    classes[{bound.rows, bound.cols, is_turned}][sizes].push_back(entry);
  }
  join_small_classes(classes, device);
  return classes;
}

Bundles make_bundles(Runtime& runtime, const Call& call, const DenseJob& job, const Share& share,
                     Index scratch_bytes) {
  const backend::DeviceInfo& device = runtime.info(share.device);
  Bundles made;
  TableWriter writer(job, share.items);
  for (const auto& [bounds, members] : classes_of(job, share.items, device, made.blocked)) {
    const DenseLaunch launch = launch_for(job, std::get<bool>(bounds), members, device);
    const DensePlan plan = plan_dense(launch, device);
    const Index most = entries_within(scratch_bytes, plan, launch.type);
    const auto end_launch = [&] {
      const Index bundles = writer.bundles();
      made.classes.push_back({launch, plan, bundles, writer.end_launch()});
      made.scratch_elements =
          std::max(made.scratch_elements, plan.slot * bundles * plan.plan.groups[1]);
    };
    for (const auto& [sizes, entries] : members) {
      for (Index first = 0; first < std::ssize(entries); first += plan.bundle) {
        if (writer.bundles() == most) end_launch();
        writer.add_bundle(sizes, std::span(entries).subspan(
                                     first, std::min(plan.bundle, std::ssize(entries) - first)));
      }
    }
    end_launch();
  }
  const auto bytes = std::as_bytes(std::span(writer.words));
  if (!bytes.empty()) {
    made.table = runtime.table(
        std::ssize(bytes), [&](std::byte* memory) { std::ranges::copy(bytes, memory); },
        share.device, call);
  }
  return made;
}

}  // namespace

std::shared_ptr<const Bundles> bundles_of(Runtime& runtime, const Call& call, const DenseJob& job,
                                          const Share& share, Index scratch_bytes) {
  const auto bits = [](std::initializer_list<Index> flags) {
    return std::accumulate(flags.begin(), flags.end(), Index{0},
                           [](Index all, Index flag) { return 2 * all + flag; });
  };
  const Parts& parts = job.parts;
  return remembered(
      {&job.a, &job.notes, &job.b, &job.x},
      {share.device, share.items.begin, share.items.end, static_cast<Index>(job.method),
       static_cast<Index>(job.work),
       bits({parts.applies_notes, parts.substitutes, parts.examines, parts.flags_zeros,
             parts.adjoint, parts.from_identity, parts.short_b, parts.short_x,
             static_cast<Index>(job.a.conjugated), static_cast<Index>(job.b.conjugated),
             static_cast<Index>(job.x.conjugated)})},
      [&] {
        return std::make_shared<const Bundles>(
            make_bundles(runtime, call, job, share, scratch_bytes));
      });
}

}  // namespace weft::detail
