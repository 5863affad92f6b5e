#include "ops/sparse/schedule.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <set>
#include <string_view>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

using Columns = std::vector<int>;

/// Gives out runs of a system's room for blocks: the first that is free.
class BlockRoom {
 public:
  Index size() const { return size_; }

  Index take(Index cells) {
    const auto gap = std::ranges::find_if(
        gaps_, [&](const auto& run) { return run.second - run.first >= cells; });
    const auto [start, end] = *gap;
    gaps_.erase(gap);
    if (start + cells < end) gaps_[start + cells] = end;
    size_ = std::max(size_, start + cells);
    return start;
  }

  void give_back(Index start, Index cells) {
    const auto after = gaps_.extract(start + cells);
    const auto gap = gaps_.emplace(start, after ? after.mapped() : start + cells).first;
    if (gap == gaps_.begin() || std::prev(gap)->second != start) return;
    std::prev(gap)->second = gap->second;
    gaps_.erase(gap);
  }

 private:
  std::map<Index, Index> gaps_ = {{0, std::numeric_limits<Index>::max()}};
  Index size_ = 0;
};

/// Rows that one tile leaves for others. It has its room for as long as any of them waits.
struct RowBlock {
  RowBlock(BlockRoom& from, Index rows, Columns own)
      : columns(std::move(own)),
        room(&from),
        cells(rows * std::ssize(columns)),
        start(from.take(cells)) {}
  RowBlock(const RowBlock&) = delete;
  RowBlock& operator=(const RowBlock&) = delete;
  ~RowBlock() { room->give_back(start, cells); }

  Columns columns;
  BlockRoom* room;
  Index cells;
  Index start;
};

/// Without a block, it is the row of A with its number; or zeros, if A has no such row.
struct WaitingRow {
  int lead = 0;    ///< It is zero before this column.
  int number = 0;  ///< Of its row in the right-hand sides.
  std::shared_ptr<const RowBlock> block;
  Index place = 0;  ///< Among the block's rows.
};
using WaitingRows = std::vector<WaitingRow>;

void sort_by_lead(WaitingRows& rows) { std::ranges::stable_sort(rows, {}, &WaitingRow::lead); }

template <class Item>
void append(std::vector<Item>& items, const auto& more) {
  items.insert(items.end(), more.begin(), more.end());
}

/// The kernel's `Tile`.
struct TileEntry {
  int rows, cols, steps, is_final;
  int sources, step_table, columns;
  int upper, lower;
};

class Scheduler {
 public:
  Scheduler(const SortedRows& matrix, SizeCheck check_size)
      : matrix_(&matrix),
        check_size_(std::move(check_size)),
        waiting_(matrix.cols()),
        pivot_rows_(matrix.cols()) {
    outline().rows = outline().height = matrix.rows();
    outline().cols = matrix.cols();
    for (int row = 0; row < matrix.rows(); ++row) {
      if (matrix.row(row).empty()) continue;
      const int lead = matrix.row(row).front().col;
      waiting_[lead].push_back({lead, row});
    }
  }

  void add_front(int first, int end) {
    WaitingRows rows;
    Columns pivots;
    for (int col = first; col < end; ++col) {
      append(rows, std::exchange(waiting_[col], {}));
      pivots.push_back(col);
    }
    eliminate(rows, pivots, true);
    if (rows.empty()) return;
    // More rows than columns are worth the steps that leave only a triangle of them.
    const Columns rest = columns_of(rows, {});
    if (rows.size() >= rest.size() + std::max<std::size_t>(rest.size() / 4, 8))
      rows = triangle_of(std::move(rows), rest);
    append(waiting_[rest.front()], rows);
  }

  Schedule finish() {
    std::vector<int>& table = schedule_.table;
    for (const TileEntry& tile : tiles_) {
      for (int& col : std::span(table).subspan(tile.columns, tile.is_final * tile.cols))
        col = pivot_rows_[matrix_->names[col]];
    }
    outline().pivot_rows = add_to_table(pivot_rows_);
    outline().repeats = add_to_table({});
    outline().repeat_count = std::ssize(matrix_->repeats);
    for (const auto [to, from] : matrix_->repeats) add_to_table({to, from});
    outline().tiles = add_to_table({});
    outline().tile_count = std::ssize(tiles_);
    for (const auto& [rows, cols, steps, is_final, sources, step_table, columns, upper, lower] :
         tiles_)
      add_to_table({rows, cols, steps, is_final, sources, step_table, columns, upper, lower});

    return std::move(schedule_);
  }

 private:
  Outline& outline() { return schedule_.outline; }

  int add_to_table(const std::vector<int>& words) {
    append(schedule_.table, words);
    return static_cast<int>(schedule_.table.size() - words.size());
  }

  std::span<const SortedRows::Entry> entries_of(const WaitingRow& row) const {
    if (row.block || row.number < 0 || row.number >= matrix_->rows()) return {};
    return matrix_->row(row.number);
  }

  /// With those that sorted `rows` have.
  Columns columns_of(const WaitingRows& rows, Columns columns) const {
    std::set<const RowBlock*> seen;
    for (const WaitingRow& row : rows) {
      for (const auto& entry : entries_of(row)) columns.push_back(entry.col);
      if (!row.block || !seen.insert(row.block.get()).second) continue;
      const Columns& own = row.block->columns;
      columns.insert(columns.end(), std::ranges::lower_bound(own, row.lead), own.end());
    }
    std::ranges::stable_sort(columns);
    columns.erase(std::ranges::unique(columns).begin(), columns.end());
    return columns;
  }

  WaitingRows triangle_of(WaitingRows rows, const Columns& columns) {
    WaitingRows triangle;
    for (auto first = columns.begin(); first != columns.end();) {
      const auto end = first + std::min<Index>(columns.end() - first, most_tile_steps);
      append(triangle, eliminate(rows, {std::exchange(first, end), end}, false));
    }
    return triangle;
  }

  /// Leaves `rows` sorted, and with nothing in `pivots`, which are their first columns. Returns the
  /// row of each pivot, unless those are final, and so go into R.
  WaitingRows eliminate(WaitingRows& rows, const Columns& pivots, bool is_final) {
    sort_by_lead(rows);
    const auto untouched = std::ranges::upper_bound(rows, pivots.back(), {}, &WaitingRow::lead);
    std::deque<WaitingRow> queue(rows.begin(), untouched);
    rows.erase(rows.begin(), untouched);
    while (queue.size() < pivots.size())
      queue.push_back({pivots.back(), static_cast<int>(outline().height++)});
    // Triangles queue up again, so tiles form a tree. Along a chain, rounding errors would add up.
    for (;;) {
      const auto end = queue.begin() + std::min<Index>(std::ssize(queue), most_tile_rows);
      WaitingRows tile(queue.begin(), end);
      queue.erase(queue.begin(), end);
      sort_by_lead(tile);
      WaitingRows triangle = add_tile(tile, pivots, is_final && queue.empty(), rows);
      outline().blocks_size = room_.size();
      check_size_(outline(), std::ssize(schedule_.table));
      if (queue.empty()) {
        sort_by_lead(rows);
        return triangle;
      }
      queue.insert(queue.end(), triangle.begin(), triangle.end());
    }
  }

  /// Among A's values, or among the blocks.
  Index start_of(const WaitingRow& row) const {
    if (row.block) return row.block->start + row.place * std::ssize(row.block->columns);
    const auto entries = entries_of(row);
    return entries.empty() ? 0 : std::ranges::min(entries, {}, &SortedRows::Entry::value).value;
  }

  /// How far from its start a row has each of `columns`, or -1.
  std::vector<int> map_of(const WaitingRow& row, const Columns& columns) const {
    std::vector<int> map(columns.size(), -1);
    const auto place_of = [&](int col) {
      return std::ranges::lower_bound(columns, col) - columns.begin();
    };
    const auto start = static_cast<int>(start_of(row));
    for (const auto& [col, value] : entries_of(row)) map[place_of(col)] = value - start;
    if (!row.block) return map;
    const Columns& own = row.block->columns;
    for (auto col = std::ranges::lower_bound(own, row.lead); col != own.end(); ++col)
      map[place_of(*col)] = static_cast<int>(col - own.begin());
    return map;
  }

  /// A regular pattern, and the many tiles of a large front, have few different maps.
  int add_once(const std::vector<int>& map) {
    const std::size_t hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(map.data()), map.size() * sizeof(int)});
    const auto [known, is_new] = maps_.try_emplace({map.size(), hash});
    if (is_new || !std::equal(map.begin(), map.end(), schedule_.table.begin() + known->second))
      known->second = add_to_table(map);
    return known->second;
  }

  int add_sources(WaitingRows rows, const Columns& columns) {
    rows.resize(round_up(std::ssize(rows), 8), {.number = -1});
    std::map<const RowBlock*, int> maps;
    std::vector<int> sources;
    for (const WaitingRow& row : rows) {
      const RowBlock* block = row.block.get();
      if (block == nullptr || !maps.contains(block)) maps[block] = add_once(map_of(row, columns));
      sources.insert(sources.end(), {static_cast<int>(block == nullptr),
                                     static_cast<int>(start_of(row)), maps[block], row.number});
    }
    schedule_.table.resize(round_up(std::ssize(schedule_.table), 4));
    return add_to_table(sources);
  }

  int add_steps(const WaitingRows& rows, const Columns& pivots, int cols) {
    std::vector<int> steps;
    schedule_.tiles.steps += std::ssize(pivots);

    for (int step = 0; step < std::ssize(pivots); ++step) {
      // If no row is left that reaches the pivot, the next one has a zero there.
      const Index end = std::max<Index>(
          std::ranges::upper_bound(rows, pivots[step], {}, &WaitingRow::lead) - rows.begin(),
          step + 1);
      steps.insert(steps.end(), {static_cast<int>(end), static_cast<int>(outline().reflectors_size),
                                 matrix_->names[pivots[step]]});
      outline().reflectors_size += end - step + 1;
      schedule_.tiles.reflected[cols] += static_cast<double>(end - step);
    }
    return add_to_table(steps);
  }

  /// Returns its triangle unless that is final, and adds its other rows to `rest`.
  WaitingRows add_tile(const WaitingRows& rows, const Columns& pivots, bool is_final,
                       WaitingRows& rest) {
    const Columns columns = columns_of(rows, pivots);
    const auto height = static_cast<int>(rows.size());
    const auto steps = static_cast<int>(pivots.size());
    const auto cols = static_cast<int>(columns.size());
    schedule_.tiles.most_rows = std::max(schedule_.tiles.most_rows, height);
    TileEntry& tile =
        tiles_.emplace_back(TileEntry{height, cols, steps, static_cast<int>(is_final),
                                      add_sources(rows, columns), add_steps(rows, pivots, cols)});

    if (height > steps && cols > steps) {
      const auto lower = std::make_shared<const RowBlock>(
          room_, height - steps, Columns(columns.begin() + steps, columns.end()));
      tile.lower = static_cast<int>(lower->start);
      for (int at = steps; at < height; ++at)
        rest.push_back({columns[steps], rows[at].number, lower, at - steps});
    }
    if (is_final) {
      tile.columns = add_to_table(columns);
      tile.upper = static_cast<int>(outline().r_size);
      outline().r_size += Index{steps} * cols;
      for (int at = 0; at < steps; ++at) pivot_rows_[matrix_->names[pivots[at]]] = rows[at].number;
      return {};
    }
    const auto upper = std::make_shared<const RowBlock>(room_, steps, columns);
    tile.upper = static_cast<int>(upper->start);
    WaitingRows triangle(steps);
    for (int at = 0; at < steps; ++at) triangle[at] = {pivots[at], rows[at].number, upper, at};
    return triangle;
  }

  const SortedRows* matrix_;
  SizeCheck check_size_;
  BlockRoom room_;                    // Outlives the rows.
  std::vector<WaitingRows> waiting_;  ///< At the front of each column.
  std::vector<int> pivot_rows_;
  std::vector<TileEntry> tiles_;
  std::map<std::pair<std::size_t, std::size_t>, int> maps_;  ///< By length and hash.
  Schedule schedule_;
};

}  // namespace

double TileSizes::operations() const {
  double sum = 0;
  for (const auto& [cols, length] : reflected) sum += 4 * length * cols;
  return sum;
}

Schedule schedule_for(const SortedRows& matrix, const Fronts& fronts, const SizeCheck& check_size) {
  Scheduler scheduler(matrix, check_size);
  int first = 0;
  for (const int end : fronts.ends) scheduler.add_front(std::exchange(first, end), end);
  return scheduler.finish();
}

}  // namespace weft::detail
