#include "runtime/recording/cells.hpp"

#include <map>

namespace weft::detail {
namespace {

/// How one storage is cut into cells.
struct Cuts {
  explicit Cuts(const Box& whole) : pieces(whole) {}

  bool is_written = false;
  bool is_numbered = false;
  RegionMap<int> pieces;
  std::map<Box, int> boxes;  ///< Instead, if it is never written.
};

void number_pieces(Storage& storage, Cuts& cuts, std::vector<Cell>& cells) {
  const Box whole = storage.geometry.whole();
  cuts.pieces.update(whole, [&](int& cell) {
    cell = static_cast<int>(cells.size());
    cells.push_back({&storage});
  });
  cuts.pieces.visit(whole, [&](const Box& part, int cell) { cells[cell].box = part; });
}

using Uses = std::vector<std::pair<const Use*, Cuts*>>;

/// Every use of `items`, with its entry in `storages` unless it is empty.
Uses uses_of(std::span<const Recorded> items, std::unordered_map<const Storage*, Cuts>& storages) {
  Uses uses;
  for (const Recorded& item : items) {
    for (const Use& use : item.task.uses) {
      Cuts* cuts = nullptr;
      if (!use.region.empty()) {
        cuts = &storages.try_emplace(use.storage, use.storage->geometry.whole()).first->second;
        cuts->is_written = cuts->is_written || use.writes();
      }
      uses.emplace_back(&use, cuts);
    }
  }
  return uses;
}

/// Pieces with different values never join, so every edge of a box stays.
void cut_written_storages(const Uses& uses, Index most_boxes) {
  int different = 0;
  for (const auto& [use, cuts] : uses) {
    if (cuts == nullptr || !cuts->is_written) continue;
    for (const Box& box : use->region.boxes())
      cuts->pieces.update(box, [&](int& value) { value = --different; });
    if (-different > most_boxes) throw TooEntangled();
  }
}

}  // namespace

Cells::Cells(std::span<const Recorded> items) {
  std::unordered_map<const Storage*, Cuts> storages;
  const Uses uses = uses_of(items, storages);
  const auto most_touches = static_cast<Index>((1U << 18) + 32 * uses.size());
  cut_written_storages(uses, most_touches);

  const auto add_touches = [&](const Use& use, int number, Cuts& cuts) {
    if (cuts.is_written && !std::exchange(cuts.is_numbered, true))
      number_pieces(*use.storage, cuts, cells_);
    const auto touch = [&](const Box&, int cell) { touches_.push_back({cell, number, use.mode}); };
    for (const Box& box : use.region.boxes()) {
      if (cuts.is_written) {
        cuts.pieces.visit(box, touch);
        continue;
      }
      const auto [known, is_new] = cuts.boxes.try_emplace(box, static_cast<int>(cells_.size()));
      if (is_new) cells_.push_back({use.storage, box});
      touch(box, known->second);
    }
  };
  auto next = uses.begin();
  for (const Recorded& item : items) {
    for (int number = 0; number < std::ssize(item.task.uses); ++number, ++next) {
      if (next->second != nullptr) add_touches(*next->first, number, *next->second);
    }
    starts_.push_back(touches_.size());
    if (std::ssize(touches_) > most_touches) throw TooEntangled();
  }
}

}  // namespace weft::detail
