#include "ops/blas/tiles.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Up to this depth, tiles stay in memory order.
constexpr Index short_depth = 128;

/// Where an entry starts, counted from the first of a launch, and its strides.
struct Operand {
  Operand(const BatchView& view, Index entry, Index first_offset)
      : start(offset_at(view, entry) - first_offset),
        step(strides_at(view, entry)),
        leading(view.transposed ? step.row : step.col) {}

  std::uint32_t at(Index row, Index col) const {
    return static_cast<std::uint32_t>(start + row * step.row + col * step.col);
  }

  Index start;
  Strides step;
  std::uint32_t leading;
};

}  // namespace

std::vector<Tile> tiles_of(const BatchView& a, const BatchView& b, const BatchView& c,
                           Interval entries, Shape largest, bool deepest_first) {
  std::vector<Tile> tiles;
  std::vector<Tile> deep;
  tiles.reserve(entries.size());
  const std::array firsts = {offset_at(a, entries.begin), offset_at(b, entries.begin),
                             offset_at(c, entries.begin)};
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    const Operand left(a, entry, firsts[0]);
    const Operand right(b, entry, firsts[1]);
    const Operand out(c, entry, firsts[2]);
    const auto [m, n] = shape_at(c, entry);
    const Index k = shape_at(a, entry).cols;
    for (Index col = 0; col < n; col += largest.cols) {
      for (Index row = 0; row < m; row += largest.rows) {
        (k > short_depth && deepest_first ? deep : tiles)
            .push_back({left.at(row, 0), right.at(0, col), out.at(row, col), left.leading,
                        right.leading, out.leading, static_cast<std::uint32_t>(k),
                        static_cast<std::uint16_t>(std::min(m - row, largest.rows)),
                        static_cast<std::uint16_t>(std::min(n - col, largest.cols))});
      }
    }
  }
  std::ranges::stable_sort(deep, std::greater(), &Tile::k);
  tiles.insert(tiles.begin(), deep.begin(), deep.end());
  return tiles;
}

}  // namespace weft::detail
