#pragma once

#include <span>
#include <vector>

#include "runtime/recorder.hpp"

namespace weft::detail {

/// Recorded launches on one device that enter the graph as one task. That task reads what they
/// read before writing it, and overwrites what they write, so it costs by regions, not by launches.
struct Segment {
  struct Step {
    Task task;
    std::vector<std::size_t> after;      ///< The steps that it waits for.
    std::vector<std::size_t> producers;  ///< The steps that wrote what it reads.
    std::vector<std::size_t> inputs;     ///< The task's uses that hold the rest of what it reads.
  };

  std::vector<Step> steps;
  std::vector<std::size_t> last_writer;  ///< For each of the task's uses that writes, a step.
  std::vector<std::size_t> checked;      ///< The steps that have a check.
  /// Moves their flags from the fixed words that are baked in to fresh slots. It lacks those two.
  backend::Launch collector;

  // Under the context's lock.
  std::shared_ptr<FlagPage> flags;
  std::shared_ptr<const backend::Graph> graph;
  std::vector<ReplicaId> baked_for;
};

/// Independent work that is submitted together.
struct Wave {
  std::vector<Task> tasks;              ///< Segments, and launches that are alone on their device.
  std::vector<const Recorded*> others;  ///< Uploads and host tasks.
};

/// The recorded items in an order that has the same result, in as few waves as their dependencies
/// between devices allow. Blocks if a kernel must be compiled.
std::vector<Wave> plan_waves(Runtime& runtime, std::span<const Recorded> items);

/// What `items` read before they write it.
std::vector<Use> inputs_of(std::span<const Recorded> items);

/// The suspects of what each step writes, from those of each of the task's uses (or none) and each
/// checked step's own. Empty if there are none at all.
std::vector<SuspectsPtr> suspects_of_steps(const Segment& segment,
                                           std::span<const SuspectsPtr> inputs,
                                           std::span<const SuspectsPtr> slots);

}  // namespace weft::detail
