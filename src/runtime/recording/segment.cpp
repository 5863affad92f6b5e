#include "runtime/recording/segment.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

backend::Launch collector_for(Runtime& runtime, int device, std::size_t flags) {
  const Index group = std::min<Index>(runtime.info(device).max_group, 32);
  Task task;
  task.launch.kernel = &runtime.kernels(device).get({"collect_flags", {{"GROUP_SIZE", group}}});
  task.launch.group = {group, 1, 1};
  task.add_value(static_cast<std::int32_t>(flags));
  return task.launch;
}

}  // namespace

/// Gives the segment's task a use for each cell, and the step the sources of what it reads.
void SegmentMaker::add_step(std::size_t item, Segment& segment, std::vector<Use>& uses) {
  const Task& task = items_[item].task;
  const std::size_t number = segment.steps.size();
  if (task.check) segment.checked.push_back(number);
  Segment::Step& step = segment.steps.emplace_back(Segment::Step{&task});
  for (const Touch& touch : cells_->of(item)) {
    Seen& seen = seen_[touch.cell];
    if (seen.segment != made_) {
      const Cell& cell = (*cells_)[touch.cell];
      seen = {made_, uses.size()};
      uses.push_back({cell.storage, cell.region(), Mode::overwrite, task.uses[touch.use].range});
    }
    if (!touch.reads()) continue;
    if (seen.writer) {
      step.producers.push_back(*seen.writer);
    } else {
      step.inputs.push_back(seen.use);
      uses[seen.use].mode = Mode::read;
    }
  }
  segment.last_writer.resize(uses.size());
  for (const Touch& touch : cells_->of(item)) {
    if (!touch.writes()) continue;
    Seen& seen = seen_[touch.cell];
    seen.writer = segment.last_writer[seen.use] = number;
    if (uses[seen.use].mode == Mode::read) uses[seen.use].mode = Mode::update;
  }
}

namespace {

/// The first branch whose last group is among the `earlier` ones.
std::optional<std::size_t> continued_branch(const auto& earlier, const auto& tails) {
  for (std::size_t branch = 0; branch < tails.size(); ++branch) {
    if (earlier[branch] != 0 && earlier[branch] == tails[branch]) return branch;
  }
  return std::nullopt;
}

}  // namespace

/// A chain stays on one branch, and other groups take the branches in turn.
void SegmentMaker::add_edges(std::span<const Member> members, Segment& segment) {
  Newest tails{};
  for (std::size_t number = 0; number < segment.groups.size(); ++number) {
    Segment::Group& group = segment.groups[number];
    const auto each_touch = [&](const auto& visit) {
      for (std::size_t step = group.first; step < group.end; ++step) {
        for (const Touch& touch : cells_->of(members[step].item)) visit(touch, seen_[touch.cell]);
      }
    };
    Newest earlier{};
    each_touch([&](const Touch& touch, const Seen& seen) {
      std::ranges::transform(earlier, touch.writes() ? seen.touched : seen.written, earlier.begin(),
                             std::ranges::max);
    });
    const std::size_t branch = continued_branch(earlier, tails).value_or(number % branches);

    if (tails[branch] != 0) group.after.push_back(tails[branch] - 1);
    for (std::size_t other = 0; other < branches; ++other) {
      if (other != branch && earlier[other] != 0) group.after.push_back(earlier[other] - 1);
    }
    tails[branch] = number + 1;
    each_touch([&](const Touch& touch, Seen& seen) {
      if (touch.writes()) {
        seen.written = seen.touched = {};
        seen.written[branch] = tails[branch];
      }
      seen.touched[branch] = tails[branch];
    });
  }
}

Task SegmentMaker::fuse(std::span<const Member> members) {
  const Task& first = items_[members.front().item].task;
  if (members.size() == 1 && members.front().batched == nullptr) return first;
  std::vector<Use*> all_uses;
  for (const Member& member : members) {
    for (Use& use : items_[member.item].task.uses) all_uses.push_back(&use);
  }
  share_ranges(std::move(all_uses));

  ++made_;
  Task task{.device = first.device, .segment = std::make_shared<Segment>()};
  Segment& segment = *task.segment;
  segment.steps.reserve(members.size());
  for (const Member& member : members) {
    if (segment.groups.empty() || !member.joins_previous)
      segment.groups.push_back({segment.steps.size(), 0, member.batched});
    add_step(member.item, segment, task.uses);
    segment.groups.back().end = segment.steps.size();
  }
  add_edges(members, segment);
  if (!segment.checked.empty())
    segment.collector = collector_for(*runtime_, task.device, segment.checked.size());
  return task;
}

}  // namespace weft::detail
