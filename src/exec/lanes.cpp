#include "exec/lanes.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

// The lanes of one device.
constexpr LaneId compute_lanes = 4;
constexpr LaneId upload_lane = compute_lanes;
constexpr LaneId download_lane = compute_lanes + 1;
constexpr LaneId lanes_per_device = compute_lanes + 2;

constexpr Sequence longest_turn = 256;

/// A smaller copy ends sooner than an event could hand it to another lane.
constexpr Index large_copy = 256 * kibibyte;

std::string lane_name(LaneId lane) {
  const LaneId own = lane % lanes_per_device;
  if (own < compute_lanes) return fmt::format("compute {}", own);
  return own == upload_lane ? "upload" : "download";
}

/// Returns how many commands that took.
Sequence issue_to(backend::Queue& queue, const Operation& operation) try {
  if (const auto* launch = std::get_if<backend::Launch>(&operation.work)) {
    queue.issue(*launch);
  } else if (const auto* baked = std::get_if<Baked>(&operation.work)) {
    queue.issue(*baked->graph);
    if (baked->last) queue.issue(*baked->last);
    return baked->launches;
  } else if (const auto* fence = std::get_if<Fence>(&operation.work)) {
    queue.wait_for(**fence);
  } else {
    queue.issue(std::get<backend::Copy>(operation.work));
  }
  return 1;
} catch (...) {
  // A graph or a routine may have left commands behind, which nothing tracks.
  const auto* launch = std::get_if<backend::Launch>(&operation.work);
  if (launch != nullptr ? launch->kernel->is_routine
                        : std::holds_alternative<Baked>(operation.work))
    queue.mark()->wait();
  throw;
}

}  // namespace

Lanes::Lanes(std::span<const std::unique_ptr<backend::Device>> devices, Counters& counters,
             Tracer* tracer)
    : lanes_(devices.size() * lanes_per_device),
      turns_(devices.size()),
      counters_(&counters),
      tracer_(tracer) {
  progress_.finished.resize(lanes_.size());
  progress_.finished.push_back(std::numeric_limits<Sequence>::max());
  for (LaneId id = 0; id < count(); ++id) {
    Lane& lane = lanes_[id];
    lane.device = static_cast<int>(id / lanes_per_device);
    lane.queue = devices[lane.device]->make_queue(tracer != nullptr);
    if (tracer != nullptr) tracer->add_lane(lane.device, lane_name(id));
    lane.awaited.resize(lanes_per_device);
  }
}

LaneId Lanes::busy_lane(const TicketSet& work, bool at_tail) const {
  for (const Position position : work.positions()) {
    if (at_tail && position != tail(position.lane)) continue;
    if (!progress_.reached(position) && position.lane % lanes_per_device < compute_lanes) {
      return position.lane;
    }
  }
  return count();
}

/// A chain stays on its lane, where order costs nothing. Other work spreads.
LaneId Lanes::choose_for_launch(int device, const Dependencies& dependencies) {
  LaneId lane = busy_lane(dependencies.order, true);
  if (lane == count()) lane = busy_lane(dependencies.inputs, true);
  if (lane == count()) lane = busy_lane(dependencies.order, false);
  if (lane != count()) return lane;

  // Changing lanes for every task costs a driver time, and gains nothing once all have plenty.
  Turn& turn = turns_[device];
  if (turn.left == 0 || queued(turn.lane) == 0) {
    const LaneId first = turn.lane = device * lanes_per_device;
    for (lane = first + 1; lane < first + compute_lanes; ++lane) {
      if (queued(lane) < queued(turn.lane)) turn.lane = lane;
    }
    turn.left = std::clamp<Sequence>(queued(turn.lane) / 2, 1, longest_turn);
  }
  --turn.left;
  return turn.lane;
}

/// An upload that waited for a kernel on the upload lane would stall all others behind it.
LaneId Lanes::choose_for_copy(int device, const backend::Copy& copy,
                              const Dependencies& dependencies) {
  const LaneId first = device * lanes_per_device;
  if (copy.from.memory->host != nullptr) {
    const LaneId lane = busy_lane(dependencies.order, false);
    return lane != count() ? lane : first + upload_lane;
  }

  LaneId lane = busy_lane(dependencies.inputs, true);
  if (lane == count()) lane = busy_lane(dependencies.order, true);
  return lane != count() && copy.bytes() < large_copy ? lane : first + download_lane;
}

void Lanes::wait_natively(LaneId lane, Position position) {
  Sequence& awaited = lanes_[lane].awaited[position.lane % lanes_per_device];
  if (position.sequence <= awaited) return;
  const Checkpoint& passed = checkpoint(position);
  lanes_[lane].queue->wait_for(*passed.mark);
  awaited = passed.sequence;
  ++counters_->waits;
}

Position Lanes::issue(const Operation& operation, const Dependencies& dependencies) {
  const auto* copy = std::get_if<backend::Copy>(&operation.work);
  const LaneId id = copy != nullptr ? choose_for_copy(operation.device, *copy, dependencies)
                                    : choose_for_launch(operation.device, dependencies);
  Lane& lane = lanes_[id];
  for (const TicketSet* work : {&dependencies.inputs, &dependencies.order}) {
    for (const Position position : work->positions()) {
      if (position.lane != id && !progress_.reached(position)) wait_natively(id, position);
    }
  }
  if (tracer_ == nullptr) {
    lane.issued += issue_to(*lane.queue, operation);
  } else {
    auto timing = lane.queue->time([&] { lane.issued += issue_to(*lane.queue, operation); });
    tracer_->issued(operation.traced, tail(id), std::move(timing));
  }
  // What waits for a large copy, or for the part of a replay that feeds a copy, should not wait
  // for what is issued next too.
  if (operation.is_awaited || (copy != nullptr && copy->bytes() >= large_copy))
    checkpoint(tail(id));
  return tail(id);
}

const Lanes::Checkpoint& Lanes::checkpoint(Position position) {
  Lane& lane = lanes_[position.lane];
  const auto found =
      std::ranges::lower_bound(lane.checkpoints, position.sequence, {}, &Checkpoint::sequence);
  if (found != lane.checkpoints.end()) return *found;
  return lane.checkpoints.emplace_back(Checkpoint{lane.issued, lane.queue->mark()});
}

void Lanes::poll(LaneId lane) {
  const auto& checkpoints = lanes_[lane].checkpoints;
  while (!checkpoints.empty() && checkpoints.front().mark->finished()) {
    reach({lane, checkpoints.front().sequence});
  }
}

void Lanes::reach(Position position) {
  if (progress_.reached(position)) return;
  progress_.finished[position.lane] = position.sequence;
  auto& checkpoints = lanes_[position.lane].checkpoints;
  while (!checkpoints.empty() && checkpoints.front().sequence <= position.sequence) {
    checkpoints.pop_front();
  }
}

}  // namespace weft::detail
