#include "ops/sparse/fronts.hpp"

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

struct FrontSize {
  /// In updates of one element by one reflector.
  double cost() const {
    constexpr Index idle_cols = 16;
    constexpr Index to_move_a_row = 4;
    constexpr Index to_make_a_reflector = 4;
    constexpr Index to_start_a_tile = 1000;
    const Index tiles = ceil_div(std::max<Index>(rows - pivots, 1), most_tile_rows - pivots);
    return static_cast<double>(cols + idle_cols) *
               static_cast<double>(reflected + to_move_a_row * (rows + (tiles - 1) * pivots) +
                                   to_make_a_reflector * tiles * pivots) +
           static_cast<double>(to_start_a_tile * tiles);
  }

  Index rows = 0;
  Index cols = 0;
  Index pivots = 1;
  Index reflected = 0;  ///< The lengths of its reflectors.
  int parent = 0;       ///< The column that its rows go on to.
};

/// The rows that have come to a column.
struct Arrivals {
  std::set<int> columns;
  Index rows = 0;
  Index independent = 0;  ///< As many as are left if each front is made triangular.
};

/// A front for each column. The smaller of two sets moves into the larger, so no column moves
/// often.
std::vector<FrontSize> single_pivots(const SortedRows& matrix) {
  std::vector<std::vector<int>> starting(matrix.cols());
  for (int row = 0; row < matrix.rows(); ++row) {
    if (!matrix.row(row).empty()) starting[matrix.row(row).front().col].push_back(row);
  }
  std::vector<Arrivals> arrivals(matrix.cols());
  std::vector<FrontSize> fronts;
  for (int col = 0; col < matrix.cols(); ++col) {
    Arrivals here = std::move(arrivals[col]);
    for (const int row : starting[col]) {
      for (const auto& entry : matrix.row(row)) here.columns.insert(entry.col);
    }
    here.columns.erase(col);
    here.rows += std::ssize(starting[col]);
    const Index rows = std::max<Index>(here.independent + std::ssize(starting[col]), 1);
    const Index others = std::ssize(here.columns);
    const bool goes_on = here.rows > 1 && others > 0;
    fronts.push_back({rows, others + 1, 1, rows, goes_on ? *here.columns.begin() : matrix.cols()});
    if (!goes_on) continue;
    Arrivals& next = arrivals[fronts.back().parent];
    if (next.columns.size() < here.columns.size()) std::swap(next.columns, here.columns);
    next.columns.merge(here.columns);
    next.rows += here.rows - 1;
    next.independent += std::min(rows - 1, others);
  }
  return fronts;
}

FrontSize joined(const FrontSize& child, const FrontSize& parent) {
  const Index passed_on = std::min(child.rows, child.cols) - child.pivots;
  return {parent.rows + child.rows - std::max<Index>(passed_on, 0), parent.cols + child.pivots,
          parent.pivots + child.pivots, parent.reflected + child.reflected, parent.parent};
}

bool repays_joining(const FrontSize& child, const FrontSize& parent) {
  const FrontSize both = joined(child, parent);
  const bool spills = std::max(child.rows, parent.rows) <= most_tile_rows &&
                      both.rows > most_tile_rows && 3 * child.pivots > most_tile_steps;
  return both.pivots <= most_tile_steps && !spills && both.cost() <= child.cost() + parent.cost();
}

}  // namespace

Fronts fronts_of(const SortedRows& matrix) {
  Fronts found;
  std::vector<FrontSize> fronts;
  int end = 0;
  for (FrontSize front : single_pivots(matrix)) {
    // Each row that a triangle leaves over has been reflected in all of its columns.
    const Index dropped = std::max<Index>(front.rows - front.cols, 0) * (front.cols - 1);
    found.fill += front.cols + front.rows + dropped;
    found.cost += static_cast<double>(dropped) * static_cast<double>(front.cols) / 2;
    ++end;
    while (!fronts.empty() && fronts.back().parent < end && repays_joining(fronts.back(), front)) {
      front = joined(fronts.back(), front);
      fronts.pop_back();
    }
    fronts.push_back(front);
  }
  end = 0;
  for (const FrontSize& front : fronts) {
    found.ends.push_back(end += static_cast<int>(front.pivots));
    found.cost += front.cost();
  }
  return found;
}

}  // namespace weft::detail
