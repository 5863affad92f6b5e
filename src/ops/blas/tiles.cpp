#include "ops/blas/tiles.hpp"

#include <algorithm>

#include "runtime/scattered.hpp"

namespace weft::detail {
namespace {

/// Up to this depth, tiles stay in memory order.
constexpr Index short_depth = 128;

/// Finds places in an operand, counted from the first element of a launch.
class Cursor {
 public:
  Cursor(const BatchView& view, Interval entries)
      : view_(&view), first_(span_of(view, entries).begin) {}

  void move_to(Index entry) {
    start_ = offset_at(*view_, entry) - first_;
    leading_ = leading_at(*view_, entry);
  }
  std::uint32_t leading() const { return leading_; }
  std::uint32_t at(Index row, Index col) const {
    return start_ + (view_->transposed ? row * leading_ + col : row + col * leading_);
  }

 private:
  const BatchView* view_;
  Index first_;
  Index start_ = 0;
  Index leading_ = 0;
};

/// Cuts entries into tiles.
class Cutter {
 public:
  Cutter(const Job& job, Interval entries, Shape largest)
      : job_(&job), largest_(largest), a_(job.a, entries), b_(job.b, entries), c_(job.c, entries) {}

  Index depth(Index entry) const {
    return is_product(job_->routine) ? shape_at(job_->a, entry).cols : 1;
  }

  /// Calls `visit(tile, row, col)`. A reduction has a tile for an empty entry too.
  void cut(Index entry, const auto& visit) {
    const bool reduces = is_reduction(job_->routine);
    const auto [m, n] = shape_at(reduces ? job_->a : job_->c, entry);
    const auto k = static_cast<std::uint32_t>(depth(entry));
    const Index across = is_product(job_->routine) ? 0 : 1;
    for (Cursor* cursor : {&a_, &b_, &c_}) cursor->move_to(entry);
    for (Index col = 0; col < std::max<Index>(n, reduces ? 1 : 0); col += largest_.cols) {
      for (Index row = 0; row < std::max<Index>(m, reduces ? 1 : 0); row += largest_.rows) {
        visit(Tile{a_.at(row, across * col), b_.at(across * row, col),
                   reduces ? c_.at(row / largest_.rows, col / largest_.cols) : c_.at(row, col),
                   a_.leading(), b_.leading(), c_.leading(), k,
                   static_cast<std::uint16_t>(std::min(m - row, largest_.rows)),
                   static_cast<std::uint16_t>(std::min(n - col, largest_.cols))},
              row, col);
      }
    }
  }

 private:
  const Job* job_;
  Shape largest_;
  Cursor a_, b_, c_;
};

/// Calls `visit(entry)` for each entry that starts a chain, or is in none.
void for_each_head(const Job& job, const Cutter& cutter, Interval entries, bool deepest_first,
                   const auto& visit) {
  const auto is_head = [&](Index entry) {
    return !job.is_chained || entry == entries.begin || !coincide(job.c, entry - 1, entry);
  };
  std::vector<Index> deep;
  for (Index entry = entries.begin; deepest_first && entry < entries.end; ++entry) {
    if (cutter.depth(entry) > short_depth && is_head(entry)) deep.push_back(entry);
  }
  std::ranges::stable_sort(deep, std::greater(), [&](Index entry) { return cutter.depth(entry); });
  for (const Index entry : deep) visit(entry);
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if ((deep.empty() || cutter.depth(entry) <= short_depth) && is_head(entry)) visit(entry);
  }
}

/// Appends the entries that follow `head` in its chain. `before` is the head's first tile.
void add_links(const Job& job, Cutter& cutter, Index head, Index end, std::size_t before,
               Tiles& list) {
  for (Index entry = head + 1; entry < end && coincide(job.c, head, entry); ++entry) {
    std::size_t previous = std::exchange(before, list.tiles.size());
    cutter.cut(entry, [&](const Tile& tile, Index, Index) {
      list.notes[previous++] = static_cast<std::int32_t>(list.tiles.size());
      list.tiles.push_back(tile);
      list.notes.push_back(0);
    });
  }
}

}  // namespace

Tiles tiles_of(const Job& job, Interval entries, Shape largest, bool deepest_first) {
  Cutter cutter(job, entries, largest);
  const bool has_symmetric_c = job.forms[2].one_triangle != 0;
  const bool has_diagonals = has_symmetric_c || job.forms[0].one_triangle != 0;
  Tiles list;
  list.tiles.reserve(2 * entries.size());
  std::vector<std::pair<Index, std::size_t>> chains;
  for_each_head(job, cutter, entries, deepest_first, [&](Index entry) {
    if (job.is_chained) chains.emplace_back(entry, list.tiles.size());
    cutter.cut(entry, [&](const Tile& tile, Index row, Index col) {
      list.tiles.push_back(tile);
      if (has_diagonals) list.notes.push_back(has_symmetric_c ? col - row : -row);
    });
  });
  list.heads = std::ssize(list.tiles);
  if (job.is_chained) list.notes.resize(list.tiles.size());
  for (const auto& [head, first_tile] : chains)
    add_links(job, cutter, head, entries.end, first_tile, list);
  return list;
}

}  // namespace weft::detail
