#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/types.hpp"

namespace weft::detail {

/// [begin, end)
struct Interval {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(Interval other) const { return begin <= other.begin && other.end <= end; }
  auto operator<=>(const Interval&) const =
      default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

inline Interval intersection(Interval a, Interval b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}
inline bool overlap(Interval a, Interval b) { return !intersection(a, b).empty(); }
inline Interval hull(Interval a, Interval b) {
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// The same, but an empty interval does not count.
inline Interval hull_of_filled(Interval a, Interval b) {
  if (b.empty()) return a;
  return a.empty() ? b : hull(a, b);
}

/// An interval on each axis; axis 0 varies fastest in memory.
using Box = std::array<Interval, 3>;

inline Index volume(const Box& box) { return box[0].size() * box[1].size() * box[2].size(); }
inline Box intersection(const Box& a, const Box& b) {
  return {intersection(a[0], b[0]), intersection(a[1], b[1]), intersection(a[2], b[2])};
}

/// Appends `box`, or extends the last box if the two form one.
void append_merging(std::vector<Box>& boxes, const Box& box);

/// Cuts `box` into boxes of at most `limit` elements, in memory order.
std::vector<Box> cut(const Box& box, Index limit);

/// Elements of one storage: disjoint boxes, none empty, in memory order.
class Region {
 public:
  Region() = default;
  Region(const Box& box, Interval offsets) : hull(offsets), only_(box) {}
  Region(std::vector<Box> boxes, Interval offsets) : hull(offsets), several_(std::move(boxes)) {}

  bool empty() const { return hull.empty(); }
  std::span<const Box> boxes() const {
    return several_.empty() ? std::span(&only_, empty() ? 0 : 1) : several_;
  }
  Index size() const;

  Interval hull;  ///< From the first element's offset to past the last one's.

 private:
  Box only_{};  // The usual case allocates nothing.
  std::vector<Box> several_;
};

bool overlap(const Region& a, const Region& b);

/// `runs[1]` groups of `runs[0]` runs, each of `length` consecutive elements.
struct Strided {
  Index offset = 0;
  Index length = 0;
  std::array<Index, 2> runs = {1, 1};
  std::array<Index, 2> pitches = {0, 0};
};

/// How a storage's linear offsets fold into three axes.
struct Geometry {
  std::array<Index, 3> extents{};

  Index size() const { return extents[0] * extents[1] * extents[2]; }
  Box whole() const { return {{{0, extents[0]}, {0, extents[1]}, {0, extents[2]}}}; }
  Index offset(Index x, Index y, Index z) const { return x + extents[0] * (y + extents[1] * z); }
  Interval hull(const Box& box) const;

  /// At most five boxes.
  Region region(Interval offsets) const {
    if (offsets.empty()) return {};
    if (extents[1] * extents[2] == 1) return {Box{{offsets, {0, 1}, {0, 1}}}, offsets};
    return folded(offsets);
  }
  /// Few boxes, unless there are gaps and the pitches are not this geometry's: then none.
  std::optional<Region> folded(const Strided& elements) const;
  /// The same, or else boxes for every run.
  Region region(const Strided& elements) const;
  /// The union of runs, which may overlap and come in any order.
  Region region(std::vector<Interval> runs) const;

 private:
  Region folded(Interval offsets) const;
};

}  // namespace weft::detail
