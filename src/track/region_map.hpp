#pragma once

#include <iterator>
#include <map>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/box.hpp"

namespace weft::detail {

/// Gives every point of a box a value, as runs along `Axis` of maps for the faster axes.
/// Work is proportional to the pieces touched. A box that nothing has cut is one piece, kept
/// inline.
template <class Value, std::size_t Axis = 2>
class RegionMap {
 public:
  explicit RegionMap(const Box& whole) : content_(uncut(whole)), end_(whole[Axis].end) {}

  /// Calls `visitor(part, value)` for each piece that meets `box`, cut to it, in memory order.
  template <class Visitor>
  void visit(const Box& box, const Visitor& visitor) const {
    if (const auto* only = std::get_if<Inner>(&content_)) return visit_inner(*only, box, visitor);
    const Runs& runs = std::get<Runs>(content_);
    Box part = box;
    for (auto run = run_at(runs, box[Axis].begin);
         run != runs.end() && run->first < box[Axis].end;) {
      const auto& [begin, inner] = *run++;
      part[Axis] = intersection(box[Axis], {begin, run == runs.end() ? end_ : run->first});
      visit_inner(inner, part, visitor);
    }
  }

  /// Calls `change(value)` for the points of `box` alone, then joins pieces that became equal.
  template <class Change>
  void update(const Box& box, const Change& change) {
    if (std::holds_alternative<Inner>(content_) && box[Axis].size() == end_)
      return update_inner(std::get<Inner>(content_), box, change);
    Runs& runs = as_runs();
    auto run = split(runs, box[Axis].begin);
    const auto stop = split(runs, box[Axis].end);
    for (; run != stop; run = join(runs, run)) update_inner(run->second, box, change);
    if (stop != runs.end()) join(runs, stop);
    if (runs.size() == 1) content_ = Inner(std::move(runs.begin()->second));
  }

  /// The value of the piece that is exactly `box`, or null.
  Value* exactly(const Box& box) {
    auto* inner = std::get_if<Inner>(&content_);
    if (inner == nullptr) {
      inner = run_over(box[Axis]);
    } else if (box[Axis].size() != end_) {
      return nullptr;
    }
    if constexpr (Axis == 0) {
      return inner;
    } else {
      return inner != nullptr ? inner->exactly(box) : nullptr;
    }
  }

  bool operator==(const RegionMap&) const = default;

 private:
  using Inner = std::conditional_t<Axis == 0, Value, RegionMap<Value, Axis == 0 ? 0 : Axis - 1>>;
  using Runs = std::map<Index, Inner>;  ///< By where each begins.

  static Inner uncut(const Box& whole) {
    if constexpr (Axis == 0) {
      return {};
    } else {
      return Inner(whole);
    }
  }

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

  Runs& as_runs() {
    if (auto* only = std::get_if<Inner>(&content_)) {
      Runs runs;
      runs.emplace(0, std::move(*only));
      content_ = std::move(runs);
    }
    return std::get<Runs>(content_);
  }

  static auto run_at(auto& runs, Index point) { return std::prev(runs.upper_bound(point)); }

  Inner* run_over(Interval points) {
    Runs& runs = std::get<Runs>(content_);
    const auto run = runs.find(points.begin);
    if (run == runs.end()) return nullptr;
    const auto next = std::next(run);
    return (next == runs.end() ? end_ : next->first) == points.end ? &run->second : nullptr;
  }

  /// Makes a run begin at `point`.
  Runs::iterator split(Runs& runs, Index point) const {
    if (point == end_) return runs.end();
    const auto run = run_at(runs, point);
    return run->first == point ? run : runs.emplace_hint(std::next(run), point, run->second);
  }

  /// Lets the run before take `run` over if they are equal. Returns the run after.
  static Runs::iterator join(Runs& runs, Runs::iterator run) {
    const bool equal = run != runs.begin() && std::prev(run)->second == run->second;
    return equal ? runs.erase(run) : std::next(run);
  }

  std::variant<Inner, Runs> content_;
  Index end_;
};

}  // namespace weft::detail
