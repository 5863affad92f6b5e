#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/box.hpp"
#include "base/ticket.hpp"
#include "track/region_map.hpp"

namespace weft::detail {

/// One allocation that holds part of a storage, on a device or on the host.
using ReplicaId = std::uint64_t;

/// An id has its device in its low bits, counted from the host's -1.
constexpr ReplicaId replica_id(std::uint64_t serial, int device) {
  return serial << 16 | static_cast<std::uint16_t>(device + 1);
}
constexpr int device_of(ReplicaId id) { return static_cast<std::uint16_t>(id) - 1; }

/// The device that values belong on, wherever they are just now: the one that last wrote them, or
/// else the first that read them.
struct Home {
  int device = host;       ///< The host, until there is one.
  bool is_pinned = false;  ///< The user has placed them, so nothing else does.

  bool operator==(const Home&) const = default;
};

/// The checks that values stem from. The tracker only carries them.
struct Suspects;
using SuspectsPtr = std::shared_ptr<const Suspects>;

/// A box, and the replica that holds its values.
struct Source {
  Box box;
  ReplicaId replica;
};

/// Turns the accesses to one storage into copies and waits. It knows no threads and no drivers,
/// and is never told that work has finished: it reads `progress` when it next touches a piece.
class Tracker {
  struct Holding;
  struct Piece;

 public:
  /// What a reader needs to know of a region.
  struct Survey {
    bool written = true;  ///< Every element has been written.
    std::vector<SuspectsPtr> suspects;
  };
  /// Orders the replicas to copy from; the lowest wins, and then the one that became valid first.
  using Cost = std::function<int(ReplicaId)>;

  Tracker(const Geometry& geometry, const Progress& progress)
      : pieces_(geometry.whole()), progress_(&progress) {}

  /// Adds what is known of `region` to `survey`.
  void survey(const Region& region, Survey& survey) const;
  /// The parts of `region` that have never been written.
  std::vector<Box> unwritten(const Region& region) const;
  /// Whether `replica` holds the current values of all of `region`.
  bool holds(const Region& region, ReplicaId replica) const;
  /// Whether any of `region` was written by work that has failed.
  bool is_poisoned(const Region& region) const;
  /// The cheapest holder of each written part of `box`, in as few boxes as come easily.
  std::vector<Source> sources(const Box& box, const Cost& cost) const;

  /// Calls `visit(part, home)` for each piece of `box`.
  void visit_homes(const Box& box, const auto& visit) const {
    pieces_.visit(box, [&](const Box& part, const Piece& piece) { visit(part, piece.home); });
  }
  void change_homes(const Region& region, const auto& change) {
    for (const Box& box : region.boxes())
      pieces_.update(box, [&](Piece& piece) { change(piece.home); });
  }

  /// Adds what a reader of `box` in `replica` must wait for.
  void before_read(const Box& box, ReplicaId replica, Dependencies& dependencies) const;
  /// The same for a copy. It moves poisoned pieces too, or their failure would spread to the rest.
  void before_copy(const Box& box, ReplicaId replica, Dependencies& dependencies) const;
  /// Adds what a writer of `box` in `replica` must wait for.
  void before_write(const Box& box, ReplicaId replica, Dependencies& dependencies) const;

  void record_read(const Box& box, ReplicaId replica, const Ticket& reader);
  /// New values: every other replica goes stale.
  void record_write(const Box& box, ReplicaId replica, const Ticket& writer,
                    const SuspectsPtr& suspects);
  /// A copy of the current values: every other replica stays as it is.
  void record_fetch(const Box& box, ReplicaId replica, const Ticket& copy);
  /// The same for a replica that takes the place of `old`, in the order of holders too.
  void record_move(const Box& box, ReplicaId old, ReplicaId replica, const Ticket& copy);

  /// Makes all later uses of `box` in `replica` wait for `fence`, which follows its writer.
  void record_fence(const Box& box, ReplicaId replica, const Ticket& fence);

  /// A region that is one piece, valid in one replica: the usual operand, which takes no more
  /// searching. It lasts until any call but `record` changes the tracker.
  struct Resident {
    Piece* piece = nullptr;
    ReplicaId replica = 0;
    bool writes = false;
  };
  /// `survey`, `holds`, `before_read` and `before_write` in one. Without a piece, it did nothing.
  Resident before_use(const Region& region, ReplicaId replica, bool reads, bool writes,
                      Dependencies& dependencies, std::vector<SuspectsPtr>& suspects);
  /// `record_read` or `record_write`.
  void record(Resident use, const Ticket& ticket, const SuspectsPtr& suspects) const;

  /// Makes the values of `region` stem from a broken promise.
  void poison(const Region& region, const std::shared_ptr<Promise>& cause);
  /// Takes values whose work has ended as sound, whatever they stem from.
  void forget_failures(const Region& region);

  /// Notes that a new replica's memory is still in use by `work`.
  void inherit(const Region& region, ReplicaId replica, const TicketSet& work);
  /// Drops a replica that covers `region`. Returns the work that still uses its memory.
  TicketSet forget(const Region& region, ReplicaId replica);

 private:
  /// One replica's state for one piece. A stale one stays for as long as work uses it.
  struct Holding {
    ReplicaId replica = 0;
    bool valid = false;
    bool is_copy = false;
    Ticket writer;
    TicketSet readers;

    bool operator==(const Holding&) const = default;
  };

  struct Piece {
    std::vector<Holding> holdings;
    std::shared_ptr<Promise> producer;  ///< Of the values, while it may fail or if it has.
    SuspectsPtr suspects;
    Home home;

    const Holding* find(ReplicaId replica) const;
    Holding& get(ReplicaId replica);
    bool operator==(const Piece&) const = default;
  };

  static void before_read(const Piece& piece, const Holding& holding, Dependencies& dependencies);
  static void before_write(const Holding& holding, Dependencies& dependencies);
  void record_read(Piece& piece, ReplicaId replica, const Ticket& reader) const;
  void record_write(Piece& piece, ReplicaId replica, const Ticket& writer,
                    const SuspectsPtr& suspects) const;
  void forget_if_done(Ticket& writer) const;
  void make_others_stale(Piece& piece, Holding& target) const;

  RegionMap<Piece> pieces_;
  const Progress* progress_;
};

}  // namespace weft::detail
