#include "runtime/segment.hpp"

#include <algorithm>
#include <set>

namespace weft::detail {
namespace {

/// A segment is issued under the lock and as one, so it must not be too long for the window.
constexpr std::size_t longest_segment = 1024;
constexpr LaneId branches = 4;

/// The dependencies between tasks, as if all memory were one.
class Hazards {
 public:
  explicit Hazards(std::size_t lanes) : progress_{std::vector<Sequence>(lanes)} {}

  /// The newest on each lane that `task` must follow.
  std::vector<Position> before(const Task& task) {
    Dependencies found;
    each_box(task, [&](Tracker& tracker, const Use& use, const Box& box) {
      if (use.reads()) tracker.before_read(box, 0, found);
      if (use.writes()) tracker.before_write(box, 0, found);
    });
    found.order.add(found.inputs);
    return found.order.positions();
  }

  void record(const Task& task, Position position) {
    each_box(task, [&](Tracker& tracker, const Use& use, const Box& box) {
      if (use.writes()) {
        tracker.record_write(box, 0, {position}, nullptr);
      } else {
        tracker.record_read(box, 0, {position});
      }
    });
  }

 private:
  void each_box(const Task& task, const auto& visit) {
    for (const Use& use : task.uses) {
      if (use.region.empty()) continue;
      const Geometry& geometry = use.storage->geometry;
      const auto [known, is_new] = trackers_.try_emplace(use.storage, geometry, progress_);
      if (is_new) known->second.record_write(geometry.whole(), 0, {}, nullptr);
      for (const Box& box : use.region.boxes()) visit(known->second, use, box);
    }
  }

  Progress progress_;
  std::map<const Storage*, Tracker> trackers_;
};

/// Where the values that a run of tasks reads come from, and which of its writes are the last.
class Dataflow {
 public:
  /// `task` must outlive this. Adds to `step` where its inputs come from.
  void add(const Task& task, std::size_t number, Segment::Step& step) {
    for (const Use& use : task.uses) {
      if (!use.reads()) continue;
      for (const Box& box : use.region.boxes()) {
        writers_of(use).visit(box, [&](const Box& part, const Writer& writer) {
          if (writer.use != nullptr) {
            step.producers.push_back(writer.step);
          } else {
            step.inputs.push_back(input_for(use, part));
          }
        });
      }
    }
    for (const Use& use : task.uses) {
      if (!use.writes()) continue;
      for (const Box& box : use.region.boxes()) {
        writers_of(use).update(box, [&](Writer& writer) { writer = {&use, number}; });
      }
    }
  }

  /// Appends a use for each part that is written, and its step to `last_writer`.
  void add_outputs(std::vector<std::size_t>& last_writer) {
    last_writer.resize(uses.size());
    for (const Storage* storage : in_order_) {
      writers_.at(storage).visit(storage->geometry.whole(),
                                 [&](const Box& part, const Writer& writer) {
                                   if (writer.use == nullptr) return;
                                   uses.push_back(part_of(*writer.use, part, Mode::overwrite));
                                   last_writer.push_back(writer.step);
                                 });
    }
  }

  std::vector<Use> uses;

 private:
  struct Writer {
    const Use* use = nullptr;
    std::size_t step = 0;

    bool operator==(const Writer&) const = default;
  };

  static Use part_of(const Use& use, const Box& part, Mode mode) {
    return {use.storage, {part, use.storage->geometry.hull(part)}, mode, use.range};
  }

  RegionMap<Writer>& writers_of(const Use& use) {
    const auto [known, is_new] = writers_.try_emplace(use.storage, use.storage->geometry.whole());
    if (is_new) in_order_.push_back(use.storage);
    return known->second;
  }

  std::size_t input_for(const Use& use, const Box& part) {
    const auto [known, is_new] = inputs_.try_emplace({use.storage, part}, uses.size());
    if (is_new) uses.push_back(part_of(use, part, Mode::read));
    return known->second;
  }

  std::map<const Storage*, RegionMap<Writer>> writers_;
  std::vector<const Storage*> in_order_;
  std::map<std::pair<const Storage*, Box>, std::size_t> inputs_;
};

/// A chain stays on one branch, and other steps take the branches in turn.
void add_edges(std::vector<Segment::Step>& steps) {
  Hazards hazards(branches);
  std::array<Sequence, branches> tails{};  // A step's sequence is its number plus 1.
  for (std::size_t number = 0; number < steps.size(); ++number) {
    Segment::Step& step = steps[number];
    const std::vector<Position> earlier = hazards.before(step.task);
    const auto chain =
        std::ranges::find_if(earlier, [&](Position at) { return tails[at.lane] == at.sequence; });
    const LaneId branch = chain != earlier.end() ? chain->lane : number % branches;
    if (tails[branch] != 0) step.after.push_back(tails[branch] - 1);
    for (const Position at : earlier) {
      if (at.lane != branch) step.after.push_back(at.sequence - 1);
    }
    tails[branch] = number + 1;
    hazards.record(step.task, {branch, tails[branch]});
  }
}

backend::Launch collector_for(Runtime& runtime, int device, std::size_t flags) {
  const Index group = std::min<Index>(runtime.info(device).max_group, 32);
  Task task;
  task.launch.kernel = &runtime.kernels(device).get({"collect_flags", {{"GROUP_SIZE", group}}});
  task.launch.group = {group, 1, 1};
  task.add_value(static_cast<std::int32_t>(flags));
  return task.launch;
}

Task fused(Runtime& runtime, std::span<const Task* const> tasks) {
  if (tasks.size() == 1) return *tasks.front();
  auto segment = std::make_shared<Segment>();
  segment->steps.reserve(tasks.size());
  std::vector<Use*> all_uses;
  for (const Task* task : tasks) {
    if (task->check) segment->checked.push_back(segment->steps.size());
    segment->steps.push_back({*task});
    for (Use& use : segment->steps.back().task.uses) all_uses.push_back(&use);
  }
  share_ranges(std::move(all_uses));
  add_edges(segment->steps);
  Dataflow flow;
  for (std::size_t number = 0; number < tasks.size(); ++number) {
    flow.add(segment->steps[number].task, number, segment->steps[number]);
  }
  flow.add_outputs(segment->last_writer);
  const int device = tasks.front()->device;
  if (!segment->checked.empty())
    segment->collector = collector_for(runtime, device, segment->checked.size());
  return {.device = device, .uses = std::move(flow.uses), .segment = std::move(segment)};
}

/// How many of `tasks` go into the next segment. Its data must fit the device with room to spare.
std::size_t segment_length(const Runtime& runtime, std::span<const Task* const> tasks) {
  const int device = tasks.front()->device;
  const Index room = std::min(runtime.budget(device) / 2, runtime.largest_replica(device));
  std::set<std::pair<const Storage*, Interval>> counted;
  Index bytes = 0;
  std::size_t flags = 0;
  const std::size_t most = std::min(tasks.size(), longest_segment);
  for (std::size_t length = 0; length < most; ++length) {
    for (const Use& use : tasks[length]->uses) {
      if (use.region.empty() || !counted.emplace(use.storage, use.range).second) continue;
      bytes += runtime.cost_of(use, device);
    }
    flags += tasks[length]->check ? 1 : 0;
    if (bytes > room || flags > FlagPage::size) return std::max<std::size_t>(length, 1);
  }
  return most;
}

/// Items that need nothing from each other across devices.
struct Stage {
  std::map<int, std::vector<const Task*>> launches;
  std::vector<const Recorded*> others;
};

/// Here a lane stands for a device, and a sequence for a stage.
std::vector<Stage> stages_of(const Runtime& runtime, std::span<const Recorded> items) {
  const auto host_lane = static_cast<LaneId>(runtime.device_count());
  Hazards hazards(host_lane + 1);
  std::vector<Stage> stages;
  for (const Recorded& item : items) {
    const bool is_launch = item.task.device != host;
    Position position{is_launch ? item.task.device : host_lane, 1};
    for (const Position earlier : hazards.before(item.task)) {
      const bool fuses = is_launch && earlier.lane == position.lane;
      position.sequence = std::max(position.sequence, earlier.sequence + (fuses ? 0 : 1));
    }
    hazards.record(item.task, position);
    if (stages.size() < position.sequence) stages.emplace_back();
    Stage& stage = stages[position.sequence - 1];
    if (is_launch) {
      stage.launches[item.task.device].push_back(&item.task);
    } else {
      stage.others.push_back(&item);
    }
  }
  return stages;
}

}  // namespace

std::vector<Wave> plan_waves(Runtime& runtime, std::span<const Recorded> items) {
  std::vector<Wave> waves;
  for (const Stage& stage : stages_of(runtime, items)) {
    const std::size_t first = waves.size();
    waves.push_back({.others = stage.others});
    for (const auto& [device, tasks] : stage.launches) {
      std::span rest = tasks;
      for (std::size_t wave = first; !rest.empty(); ++wave) {
        const std::size_t length = segment_length(runtime, rest);
        if (wave == waves.size()) waves.emplace_back();
        waves[wave].tasks.push_back(fused(runtime, rest.first(length)));
        rest = rest.subspan(length);
      }
    }
  }
  return waves;
}

std::vector<Use> inputs_of(std::span<const Recorded> items) {
  Dataflow flow;
  for (const Recorded& item : items) {
    Segment::Step unused;
    flow.add(item.task, 0, unused);
  }
  return std::move(flow.uses);
}

std::vector<SuspectsPtr> suspects_of_steps(const Segment& segment,
                                           std::span<const SuspectsPtr> inputs,
                                           std::span<const SuspectsPtr> slots) {
  std::vector<SuspectsPtr> stains;
  if (inputs.empty() && slots.empty()) return stains;
  std::vector<SuspectsPtr> parts;
  const auto add = [&](const SuspectsPtr& part) {
    if (part && std::ranges::count(parts, part) == 0) parts.push_back(part);
  };
  auto slot = slots.begin();
  for (const Segment::Step& step : segment.steps) {
    parts.clear();
    for (const std::size_t producer : step.producers) add(stains[producer]);
    for (const std::size_t input : step.inputs) add(inputs.empty() ? nullptr : inputs[input]);
    if (step.task.check) add(*slot++);
    stains.push_back(Checks::merged(parts));
  }
  return stains;
}

}  // namespace weft::detail
