// Pothen and Fan's search for augmenting paths: in each round, no column is visited twice.
#include "ops/sparse/matching.hpp"

#include <algorithm>
#include <numeric>

namespace weft::detail {
namespace {

class Matching {
 public:
  static constexpr int none = -1;

  explicit Matching(const SortedRows& matrix) : matrix_(&matrix) {}

  const std::vector<int>& owners() const { return owners_; }

  /// Gives `row` a column, if others can make way for it.
  bool place(int row, int round) {
    path_.assign(1, {row});
    while (!path_.empty()) {
      Link& last = path_.back();
      if (const int free = free_column_of(last.row); free != none) {
        last.col = free;
        for (const Link& link : path_) owners_[link.col] = link.row;
        return true;
      }
      const auto entries = matrix_->row(last.row);
      if (last.tried == entries.size()) {
        path_.pop_back();
        continue;
      }
      // Taking turns with the direction avoids the worst cases.
      const std::size_t turn = last.tried++;
      last.col = entries[round % 2 == 0 ? turn : entries.size() - 1 - turn].col;
      if (std::exchange(visited_in_[last.col], round) != round)
        path_.push_back({owners_[last.col]});
    }
    return false;
  }

 private:
  struct Link {
    int row = 0;
    int col = none;
    std::size_t tried = 0;
  };

  /// A column never becomes free again, so each row looks at each of its own once.
  int free_column_of(int row) {
    for (int& at = looked_to_[row]; at < matrix_->starts[row + 1]; ++at) {
      if (const int col = matrix_->entries[at].col; owners_[col] == none) return col;
    }
    return none;
  }

  const SortedRows* matrix_;
  std::vector<int> owners_ = std::vector<int>(matrix_->cols(), none);
  std::vector<int> visited_in_ = std::vector<int>(matrix_->cols(), none);
  std::vector<int> looked_to_ = matrix_->starts;
  std::vector<Link> path_;
};

}  // namespace

std::optional<int> unmatched_column(const SortedRows& matrix) {
  Matching matching(matrix);
  std::vector<int> waiting(matrix.rows());
  std::ranges::iota(waiting, 0);
  for (int round = 0;; ++round) {
    if (std::erase_if(waiting, [&](int row) { return matching.place(row, round); }) == 0) break;
  }
  const auto free = std::ranges::find(matching.owners(), Matching::none);
  if (free == matching.owners().end()) return std::nullopt;
  return free - matching.owners().begin();
}

}  // namespace weft::detail
