#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "weft/error.hpp"

namespace weft::detail {

/// The host's place among the device numbers.
inline constexpr int host = -1;

using LaneId = std::uint32_t;
using Sequence = std::uint64_t;

/// A place in an in-order queue. Sequences start at 1, so the default names no work.
struct Position {
  LaneId lane = 0;
  Sequence sequence = 0;

  bool operator==(const Position&) const = default;
};

/// The root cause of failed work, shared with everything that was skipped because of it.
struct Failure {
  explicit Failure(Error cause) : error(std::move(cause)) {}

  Error error;
  bool reported = false;
};

/// The fate of work that had no lane when it was submitted.
struct Promise {
  Sequence number = 0;  ///< In order of submission.
  bool held = true;
  Position position;                 ///< Once it is issued.
  std::shared_ptr<Failure> failure;  ///< Set only after all that it depends on has ended.
};

/// Names one piece of work: by its position, or by a promise of one.
struct Ticket {
  Position position;
  std::shared_ptr<Promise> promise;

  bool held() const { return promise && promise->held; }
  bool failed() const { return promise && promise->failure; }
  /// Trades a promise that was kept for its position.
  void settle() {
    if (!promise || held() || failed()) return;
    position = promise->position;
    promise.reset();
  }

  bool operator==(const Ticket&) const = default;
};

/// The last sequence that each lane is known to have finished.
struct Progress {
  std::vector<Sequence> finished;

  bool reached(Position position) const { return position.sequence <= finished[position.lane]; }
};

/// Work to wait for. It keeps only the newest position of each lane, so a million readers of one
/// table take the space of one for each lane.
class TicketSet {
 public:
  void add(const Ticket& ticket) {
    if (ticket.promise) {
      add(ticket.promise);
    } else if (ticket.position.sequence != 0) {
      add(ticket.position);
    }
  }
  void add(const TicketSet& other) {
    for (const Position position : other.positions_) add(position);
    for (const auto& promise : other.promises_) add(promise);
  }
  /// Forgets the work that has ended, failures included.
  void prune(const Progress& progress);
  void clear() {
    positions_.clear();
    if (!promises_.empty()) promises_.clear();
  }
  void erase_if(const auto& unwanted) { std::erase_if(positions_, unwanted); }

  bool all_of(const auto& holds) const {
    return std::ranges::all_of(positions_, [&](Position at) { return holds(Ticket{at, {}}); }) &&
           std::ranges::all_of(promises_, [&](const auto& of) { return holds(Ticket{{}, of}); });
  }
  bool empty() const { return positions_.empty() && promises_.empty(); }
  const std::vector<Position>& positions() const { return positions_; }
  const std::vector<std::shared_ptr<Promise>>& promises() const { return promises_; }

  bool operator==(const TicketSet&) const = default;

 private:
  void add(Position position);
  void add(const std::shared_ptr<Promise>& promise);
  void settle();

  std::vector<Position> positions_;
  std::vector<std::shared_ptr<Promise>> promises_;  ///< By number, each once.
};

/// What an operation must wait for.
struct Dependencies {
  TicketSet inputs;  ///< The work that wrote what it reads. If any failed, it is skipped.
  TicketSet order;   ///< The work that uses what it writes. Failures there don't concern it.

  void clear() {
    inputs.clear();
    order.clear();
  }
};

}  // namespace weft::detail
