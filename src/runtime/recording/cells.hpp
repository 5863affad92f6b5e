#pragma once

#include <span>
#include <vector>

#include "runtime/recording/recorder.hpp"

namespace weft::detail {

/// A box that each recorded use covers wholly or not at all. Two tasks depend on each other only
/// through a cell that both touch. Cells of a storage that no task writes may overlap.
struct Cell {
  Index bytes() const { return volume(box) * storage->type.bytes; }
  Region region() const { return {box, storage->geometry.hull(box)}; }

  Storage* storage = nullptr;
  Box box{};
};

struct Touch {
  bool reads() const { return mode != Mode::overwrite; }
  bool writes() const { return mode != Mode::read; }

  int cell = 0;
  int use = 0;  ///< Its number in the task.
  Mode mode = Mode::read;
};

/// Many uses cover many cells each, so that the touches would outgrow the recording.
struct TooEntangled : std::exception {};

/// A recording's data as numbered cells, so that each pass over it works on flat arrays.
class Cells {
 public:
  /// Throws TooEntangled.
  explicit Cells(std::span<const Recorded> items);

  std::size_t size() const { return cells_.size(); }
  Cell& operator[](std::size_t cell) { return cells_[cell]; }
  const Cell& operator[](std::size_t cell) const { return cells_[cell]; }
  /// What an item touches, in the order of its uses.
  std::span<const Touch> of(std::size_t item) const {
    return {touches_.data() + starts_[item], touches_.data() + starts_[item + 1]};
  }

 private:
  std::vector<Cell> cells_;
  std::vector<Touch> touches_;
  std::vector<std::size_t> starts_ = {0};
};

}  // namespace weft::detail
