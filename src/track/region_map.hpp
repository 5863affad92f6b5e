#pragma once

#include <iterator>
#include <map>
#include <type_traits>

#include "base/box.hpp"

namespace weft::detail {

/// Gives every point of a box a value, as runs along `Axis` of maps for the faster axes.
/// Work is proportional to the pieces touched, and a box that nothing has cut is one piece.
template <class Value, std::size_t Axis = 2>
class RegionMap {
 public:
  explicit RegionMap(const Box& whole) : end_(whole[Axis].end) {
    if constexpr (Axis == 0) {
      runs_.try_emplace(0);
    } else {
      runs_.try_emplace(0, whole);
    }
  }

  /// Calls `visitor(part, value)` for each piece that meets `box`, cut to it, in memory order.
  template <class Visitor>
  void visit(const Box& outer, const Visitor& visitor) const {
    if (runs_.size() == 1) return visit_inner(runs_.begin()->second, outer, visitor);
    Box box = outer;
    const Interval wanted = box[Axis];
    for (auto run = run_at(runs_, wanted.begin); run != runs_.end() && run->first < wanted.end;) {
      const auto& [begin, inner] = *run++;
      box[Axis] = intersection(wanted, {begin, run == runs_.end() ? end_ : run->first});
      visit_inner(inner, box, visitor);
    }
  }

  /// Calls `change(value)` for the points of `box` alone, then joins pieces that became equal.
  template <class Change>
  void update(const Box& box, const Change& change) {
    if (runs_.size() == 1 && box[Axis].size() == end_)
      return update_inner(runs_.begin()->second, box, change);
    auto run = split(box[Axis].begin);
    const auto stop = split(box[Axis].end);
    while (run != stop) {
      update_inner(run->second, box, change);
      run = join(run);
    }
    if (stop != runs_.end()) join(stop);
  }

  bool operator==(const RegionMap&) const = default;

 private:
  using Inner = std::conditional_t<Axis == 0, Value, RegionMap<Value, Axis == 0 ? 0 : Axis - 1>>;
  using Runs = std::map<Index, Inner>;  ///< By where each begins.

  static void visit_inner(const Inner& inner, const Box& box, const auto& visitor) {
    if constexpr (Axis == 0) {
      visitor(box, inner);
    } else {
      inner.visit(box, visitor);
    }
  }

  static void update_inner(Inner& inner, const Box& box, const auto& change) {
    if constexpr (Axis == 0) {
      change(inner);
    } else {
      inner.update(box, change);
    }
  }

  static auto run_at(auto& runs, Index point) {
    return point == 0 ? runs.begin() : std::prev(runs.upper_bound(point));
  }

  /// Makes a run begin at `point`.
  typename Runs::iterator split(Index point) {
    if (point == end_) return runs_.end();
    const auto run = run_at(runs_, point);
    return run->first == point ? run : runs_.emplace_hint(std::next(run), point, run->second);
  }

  /// Lets the run before take `run` over if they are equal. Returns the run after.
  typename Runs::iterator join(typename Runs::iterator run) {
    const bool equal = run != runs_.begin() && std::prev(run)->second == run->second;
    return equal ? runs_.erase(run) : std::next(run);
  }

  Runs runs_;
  Index end_;
};

}  // namespace weft::detail
