#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "base/ticket.hpp"
#include "exec/operation.hpp"
#include "exec/tracer.hpp"
#include "weft/context.hpp"

namespace weft::detail {

/// The in-order queues of all devices, and how far each has got. Call it under the context's lock.
/// Native events are made only where something waits. Drivers' errors are thrown.
class Lanes {
 public:
  /// `tracer` may be null.
  Lanes(std::span<const std::unique_ptr<backend::Device>> devices, Counters& counters,
        Tracer* tracer);

  /// A mark, and the last sequence before it.
  struct Checkpoint {
    Sequence sequence = 0;
    std::shared_ptr<backend::Mark> mark;
  };

  LaneId count() const { return static_cast<LaneId>(lanes_.size()); }
  /// One past the real ones, and always finished. A trace names host calls by positions on it.
  LaneId host_lane() const { return count(); }
  int device_of(LaneId lane) const { return lanes_[lane].device; }
  Position tail(LaneId lane) const { return {lane, lanes_[lane].issued}; }
  const Progress& progress() const { return progress_; }

  /// Issues any operation but a host call behind `dependencies`, which are all finished or on its
  /// device.
  Position issue(const Operation& operation, const Dependencies& dependencies);

  /// The first mark at or after an unfinished `position`; a new one if there is none.
  const Checkpoint& checkpoint(Position position);
  /// Asks the driver which of the lane's marks have been passed.
  void poll(LaneId lane);
  /// Notes that `position` has been seen to finish.
  void reach(Position position);

 private:
  struct Lane {
    int device = 0;
    std::unique_ptr<backend::Queue> queue;
    Sequence issued = 0;
    std::deque<Checkpoint> checkpoints;
    std::vector<Sequence> awaited;  ///< What it already waits for on each lane of its device.
  };

  /// The compute lane of a device that takes independent work, and for how many more tasks.
  struct Turn {
    LaneId lane = 0;
    Sequence left = 0;
  };

  Sequence queued(LaneId lane) const { return lanes_[lane].issued - progress_.finished[lane]; }
  LaneId choose_for_launch(int device, const Dependencies& dependencies);
  LaneId choose_for_copy(int device, const backend::Copy& copy, const Dependencies& dependencies);
  /// The compute lane of an unfinished member of `work`, or `count()`.
  LaneId busy_lane(const TicketSet& work, bool at_tail) const;
  void wait_natively(LaneId lane, Position position);

  std::vector<Lane> lanes_;
  std::vector<Turn> turns_;
  Progress progress_;
  Counters* counters_;
  Tracer* tracer_;
};

}  // namespace weft::detail
