#pragma once

#include <span>
#include <vector>

#include "runtime/recording/cells.hpp"

namespace weft::detail {

/// Recorded launches on one device that enter the graph as one task. That task reads what they
/// read before writing it, and writes what they write, so it costs by regions, not by launches.
struct Segment {
  struct Step {
    const Task* task = nullptr;
    std::vector<std::size_t> producers;  ///< The steps that wrote what it reads.
    std::vector<std::size_t> inputs;     ///< The task's uses that hold the rest of what it reads.
  };
  /// One step, or independent ones that a batched kernel runs together.
  struct Group {
    std::size_t first = 0;
    std::size_t end = 0;
    backend::Kernel* batched = nullptr;
    std::vector<std::size_t> after;  ///< The groups that it waits for.
  };
  /// What was made for the replicas that the data was last in. Under the context's lock.
  struct Baking {
    std::vector<ReplicaId> replicas;
    std::shared_ptr<const backend::Graph> graph;
    Index launches = 0;
    Memories::Constant table;
    std::shared_ptr<FlagPage> flags;
  };

  std::vector<Step> steps;
  std::vector<Group> groups;
  std::vector<std::size_t> last_writer;  ///< For each of the task's uses that writes, a step.
  std::vector<std::size_t> checked;      ///< The steps that have a check.
  /// Moves their flags from the fixed words that are baked in to fresh slots. It lacks those two.
  backend::Launch collector;

  std::shared_ptr<Baking> baking = std::make_shared<Baking>();
};

/// A recorded launch, as a segment takes it.
struct Member {
  std::size_t item = 0;
  backend::Kernel* batched = nullptr;
  bool joins_previous = false;  ///< It may run in one launch with the member before.
};

/// Makes segments from the items of one program, which must outlive them.
class SegmentMaker {
 public:
  SegmentMaker(Runtime& runtime, std::span<Recorded> items, const Cells& cells)
      : runtime_(&runtime), items_(items), cells_(&cells), seen_(cells.size()) {}

  /// The task for `members`, which are on one device, in an order that they may run in.
  /// Blocks if a kernel must be compiled.
  Task fuse(std::span<const Member> members);

 private:
  static constexpr std::size_t branches = 4;
  /// The newest of some groups on each branch, counted from 1.
  using Newest = std::array<std::size_t, branches>;

  /// What the segment being made has done to a cell.
  struct Seen {
    std::size_t segment = 0;
    std::size_t use = 0;
    std::optional<std::size_t> writer;
    Newest written{};
    Newest touched{};
  };

  void add_step(std::size_t item, Segment& segment, std::vector<Use>& uses);
  void add_edges(std::span<const Member> members, Segment& segment);

  Runtime* runtime_;
  std::span<Recorded> items_;
  const Cells* cells_;
  std::vector<Seen> seen_;
  std::size_t made_ = 0;
};

}  // namespace weft::detail
