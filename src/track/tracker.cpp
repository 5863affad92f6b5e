#include "track/tracker.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace weft::detail {
namespace {

bool is_in_doubt(const std::shared_ptr<Promise>& promise) {
  return promise && (promise->held || promise->failure);
}

}  // namespace

const Tracker::Holding* Tracker::Piece::find(ReplicaId replica) const {
  const auto holding = std::ranges::find(holdings, replica, &Holding::replica);
  return holding == holdings.end() ? nullptr : &*holding;
}

Tracker::Holding& Tracker::Piece::get(ReplicaId replica) {
  const auto holding = std::ranges::find(holdings, replica, &Holding::replica);
  if (holding != holdings.end()) return *holding;
  return holdings.emplace_back(Holding{.replica = replica});
}

void Tracker::survey(const Region& region, Survey& survey) const {
  for (const Box& box : region.boxes()) {
    pieces_.visit(box, [&](const Box&, const Piece& piece) {
      survey.written = survey.written && std::ranges::any_of(piece.holdings, &Holding::valid);
      if (piece.suspects && (survey.suspects.empty() || survey.suspects.back() != piece.suspects)) {
        survey.suspects.push_back(piece.suspects);
      }
    });
  }
}

std::vector<Box> Tracker::unwritten(const Region& region) const {
  std::vector<Box> parts;
  for (const Box& box : region.boxes()) {
    pieces_.visit(box, [&](const Box& part, const Piece& piece) {
      if (std::ranges::none_of(piece.holdings, &Holding::valid)) append_merging(parts, part);
    });
  }
  return parts;
}

bool Tracker::holds(const Region& region, ReplicaId replica) const {
  bool all = true;
  for (const Box& box : region.boxes()) {
    pieces_.visit(box, [&](const Box&, const Piece& piece) {
      const Holding* holding = piece.find(replica);
      all = all && holding != nullptr && holding->valid;
    });
  }
  return all;
}

bool Tracker::is_poisoned(const Region& region) const {
  bool any = false;
  for (const Box& box : region.boxes()) {
    pieces_.visit(box, [&](const Box&, const Piece& piece) {
      any = any || (piece.producer && piece.producer->failure);
      for (const Holding& holding : piece.holdings)
        any = any || (holding.valid && holding.writer.failed());
    });
  }
  return any;
}

std::vector<Source> Tracker::sources(const Box& box, const Cost& cost) const {
  std::map<ReplicaId, std::vector<Box>> boxes;
  pieces_.visit(box, [&](const Box& part, const Piece& piece) {
    const Holding* best = nullptr;
    for (const Holding& holding : piece.holdings) {
      if (holding.valid && (best == nullptr || cost(holding.replica) < cost(best->replica))) {
        best = &holding;
      }
    }
    if (best != nullptr) append_merging(boxes[best->replica], part);
  });
  std::vector<Source> result;
  for (const auto& [replica, parts] : boxes) {
    for (const Box& part : parts) result.push_back({part, replica});
  }
  return result;
}

void Tracker::before_read(const Piece& piece, const Holding& holding, Dependencies& dependencies) {
  dependencies.inputs.add(holding.writer);
  if (is_in_doubt(piece.producer)) dependencies.inputs.add(Ticket{{}, piece.producer});
}

void Tracker::before_read(const Box& box, ReplicaId replica, Dependencies& dependencies) const {
  pieces_.visit(box, [&](const Box&, const Piece& piece) {
    before_read(piece, *piece.find(replica), dependencies);
  });
}

void Tracker::before_copy(const Box& box, ReplicaId replica, Dependencies& dependencies) const {
  pieces_.visit(box, [&](const Box&, const Piece& piece) {
    const Holding& source = *piece.find(replica);
    (source.is_copy ? dependencies.inputs : dependencies.order).add(source.writer);
  });
}

void Tracker::before_write(const Holding& holding, Dependencies& dependencies) {
  dependencies.order.add(holding.writer);
  dependencies.order.add(holding.readers);
}

void Tracker::before_write(const Box& box, ReplicaId replica, Dependencies& dependencies) const {
  pieces_.visit(box, [&](const Box&, const Piece& piece) {
    if (const Holding* holding = piece.find(replica)) before_write(*holding, dependencies);
  });
}

/// Pieces that differ only in finished writers can then join.
void Tracker::forget_if_done(Ticket& writer) const {
  writer.settle();
  if (!writer.promise && progress_->reached(writer.position)) writer.position = {};
}

void Tracker::record_read(Piece& piece, ReplicaId replica, const Ticket& reader) const {
  Holding& holding = piece.get(replica);
  forget_if_done(holding.writer);
  if (piece.producer && !is_in_doubt(piece.producer)) piece.producer.reset();
  holding.readers.add(reader);
  if (piece.home.device == host) piece.home.device = device_of(replica);
}

void Tracker::record_read(const Box& box, ReplicaId replica, const Ticket& reader) {
  pieces_.update(box, [&](Piece& piece) {
    // Pieces that were copied here one by one can then join.
    for (Holding& other : piece.holdings) {
      if (other.replica == replica) continue;
      other.readers.prune(*progress_);
      forget_if_done(other.writer);
    }
    record_read(piece, replica, reader);
  });
}

void Tracker::make_others_stale(Piece& piece, Holding& target) const {
  std::swap(target, piece.holdings.front());
  for (auto stale = piece.holdings.begin() + 1; stale != piece.holdings.end(); ++stale) {
    stale->valid = false;
    stale->readers.add(std::exchange(stale->writer, {}));
    stale->readers.prune(*progress_);
  }
  std::erase_if(piece.holdings,
                [](const Holding& holding) { return !holding.valid && holding.readers.empty(); });
}

void Tracker::record_write(Piece& piece, ReplicaId replica, const Ticket& writer,
                           const SuspectsPtr& suspects) const {
  Holding& target = piece.get(replica);
  target.valid = true;
  target.is_copy = false;
  target.writer.position = writer.position;
  if (writer.promise || target.writer.promise || piece.producer) {
    piece.producer = target.writer.promise = writer.promise;
  }
  if (!target.readers.empty()) target.readers.clear();
  if (piece.suspects != suspects) piece.suspects = suspects;
  if (device_of(replica) != host && !piece.home.is_pinned) piece.home.device = device_of(replica);
  if (piece.holdings.size() > 1) make_others_stale(piece, target);
}

void Tracker::record_write(const Box& box, ReplicaId replica, const Ticket& writer,
                           const SuspectsPtr& suspects) {
  pieces_.update(box, [&](Piece& piece) { record_write(piece, replica, writer, suspects); });
}

Tracker::Resident Tracker::before_use(const Region& region, ReplicaId replica, bool reads,
                                      bool writes, Dependencies& dependencies,
                                      std::vector<SuspectsPtr>& suspects) {
  const std::span<const Box> boxes = region.boxes();
  Piece* piece = boxes.size() == 1 ? pieces_.exactly(boxes.front()) : nullptr;
  const Holding* holding = piece != nullptr ? piece->find(replica) : nullptr;
  if (holding == nullptr || !holding->valid) return {};
  if (reads) before_read(*piece, *holding, dependencies);
  if (reads && piece->suspects) suspects.push_back(piece->suspects);
  if (writes) before_write(*holding, dependencies);
  return {piece, replica, writes};
}

void Tracker::record(Resident use, const Ticket& ticket, const SuspectsPtr& suspects) const {
  if (use.writes) {
    record_write(*use.piece, use.replica, ticket, suspects);
  } else {
    record_read(*use.piece, use.replica, ticket);
  }
}

void Tracker::record_fetch(const Box& box, ReplicaId replica, const Ticket& copy) {
  pieces_.update(box, [&](Piece& piece) {
    std::erase_if(piece.holdings, [&](const Holding& old) { return old.replica == replica; });
    piece.holdings.push_back({.replica = replica, .valid = true, .is_copy = true, .writer = copy});
  });
}

void Tracker::record_move(const Box& box, ReplicaId old, ReplicaId replica, const Ticket& copy) {
  record_fetch(box, replica, copy);
  pieces_.update(box, [&](Piece& piece) { std::swap(piece.get(old), piece.get(replica)); });
}

void Tracker::record_fence(const Box& box, ReplicaId replica, const Ticket& fence) {
  pieces_.update(box, [&](Piece& piece) {
    Holding& holding = piece.get(replica);
    // Readers must still find a failure.
    if (holding.writer.failed()) return holding.readers.add(fence);
    holding.writer = fence;
    holding.readers.clear();
  });
}

void Tracker::poison(const Region& region, const std::shared_ptr<Promise>& cause) {
  for (const Box& box : region.boxes())
    pieces_.update(box, [&](Piece& piece) { piece.producer = cause; });
}

void Tracker::forget_failures(const Region& region) {
  for (const Box& box : region.boxes()) {
    pieces_.update(box, [](Piece& piece) {
      piece.suspects = nullptr;
      if (piece.producer && !piece.producer->held) piece.producer = nullptr;
      for (Holding& holding : piece.holdings) {
        if (holding.writer.failed()) holding.writer = {};
      }
    });
  }
}

void Tracker::inherit(const Region& region, ReplicaId replica, const TicketSet& work) {
  if (work.empty()) return;
  for (const Box& box : region.boxes()) {
    pieces_.update(box, [&](Piece& piece) { piece.get(replica).readers = work; });
  }
}

TicketSet Tracker::forget(const Region& region, ReplicaId replica) {
  Dependencies users;
  for (const Box& box : region.boxes()) {
    before_write(box, replica, users);
    pieces_.update(box, [&](Piece& piece) {
      std::erase_if(piece.holdings, [&](const Holding& old) { return old.replica == replica; });
    });
  }
  users.order.prune(*progress_);
  return std::move(users.order);
}

}  // namespace weft::detail
