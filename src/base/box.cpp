#include "base/box.hpp"

namespace weft::detail {
namespace {

std::array<Index, 3> position_of(const Geometry& geometry, Index offset) {
  const Index row = offset / geometry.extents[0];
  return {offset % geometry.extents[0], row % geometry.extents[1], row / geometry.extents[1]};
}

/// Takes the largest box that starts at the front of `offsets`, until nothing is left.
void append_boxes(const Geometry& geometry, Interval offsets, std::vector<Box>& boxes) {
  while (!offsets.empty()) {
    const auto start = position_of(geometry, offsets.begin);
    Box box{};
    Index taken = 1;
    bool whole_so_far = true;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const Index room = geometry.extents[axis] - start[axis];
      const Index steps = whole_so_far ? std::min(room, offsets.size() / taken) : 1;
      box[axis] = {start[axis], start[axis] + steps};
      whole_so_far = whole_so_far && steps == geometry.extents[axis];
      taken *= steps;
    }
    boxes.push_back(box);
    offsets.begin += taken;
  }
}

bool overlap(const Box& a, const Box& b) {
  return overlap(a[0], b[0]) && overlap(a[1], b[1]) && overlap(a[2], b[2]);
}

/// Whether all of `a` lies before all of `b` in memory.
bool precedes(const Box& a, const Box& b) {
  return std::array{a[2].end - 1, a[1].end - 1, a[0].end - 1} <
         std::array{b[2].begin, b[1].begin, b[0].begin};
}

}  // namespace

void append_merging(std::vector<Box>& boxes, const Box& box) {
  for (std::size_t axis = 0; axis < 3 && !boxes.empty(); ++axis) {
    Box grown = boxes.back();
    if (grown[axis].end != box[axis].begin) continue;
    const Interval joined = hull(grown[axis], box[axis]);
    grown[axis] = box[axis];
    if (grown != box) continue;
    grown[axis] = joined;
    boxes.pop_back();
    append_merging(boxes, grown);
    return;
  }
  boxes.push_back(box);
}

std::vector<Box> cut(const Box& box, Index limit) {
  std::array<Index, 3> steps{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    steps[axis] = std::clamp<Index>(limit, 1, box[axis].size());
    limit /= box[axis].size();
  }
  std::vector<Box> parts;
  for (Index z = box[2].begin; z < box[2].end; z += steps[2]) {
    for (Index y = box[1].begin; y < box[1].end; y += steps[1]) {
      for (Index x = box[0].begin; x < box[0].end; x += steps[0]) {
        const Box part = {{{x, x + steps[0]}, {y, y + steps[1]}, {z, z + steps[2]}}};
        parts.push_back(intersection(box, part));
      }
    }
  }
  return parts;
}

Index Region::size() const {
  Index total = 0;
  for (const Box& box : boxes()) total += volume(box);
  return total;
}

bool overlap(const Region& a, const Region& b) {
  auto first = b.boxes().begin();
  for (const Box& box : a.boxes()) {
    while (first != b.boxes().end() && precedes(*first, box)) ++first;
    for (auto other = first; other != b.boxes().end() && !precedes(box, *other); ++other) {
      if (overlap(box, *other)) return true;
    }
  }
  return false;
}

Interval Geometry::hull(const Box& box) const {
  return {offset(box[0].begin, box[1].begin, box[2].begin),
          offset(box[0].end, box[1].end - 1, box[2].end - 1)};
}

Region Geometry::folded(Interval offsets) const {
  if (offsets.size() == size()) return {whole(), offsets};

  std::vector<Box> boxes;
  append_boxes(*this, offsets, boxes);
  return {std::move(boxes), offsets};
}

std::optional<Region> Geometry::folded(const Strided& elements) const {
  const auto& [first, length, runs, pitches] = elements;
  if (length == 0 || runs[0] == 0 || runs[1] == 0) return Region();
  const Interval span{first,
                      first + (runs[0] - 1) * pitches[0] + (runs[1] - 1) * pitches[1] + length};
  if (span.size() == length * runs[0] * runs[1]) return region(span);

  const auto [x, y, z] = position_of(*this, first);
  const Box box = {{{x, x + length}, {y, y + runs[0]}, {z, z + runs[1]}}};
  const bool pitches_match = (runs[0] == 1 || pitches[0] == offset(0, 1, 0)) &&
                             (runs[1] == 1 || pitches[1] == offset(0, 0, 1));
  if (pitches_match && intersection(box, whole()) == box) return Region(box, span);
  return std::nullopt;
}

Region Geometry::region(const Strided& elements) const {
  if (std::optional<Region> few = folded(elements)) return std::move(*few);
  const auto& [first, length, runs, pitches] = elements;
  std::vector<Box> boxes;
  Index begin = first;
  for (Index group = 0; group < runs[1]; ++group) {
    for (Index run = 0; run < runs[0]; ++run) {
      begin = first + run * pitches[0] + group * pitches[1];
      append_boxes(*this, {begin, begin + length}, boxes);
    }
  }
  return {std::move(boxes), {first, begin + length}};
}

Region Geometry::region(std::vector<Interval> runs) const {
  if (runs.empty()) return {};
  std::ranges::sort(runs);
  std::vector<Box> boxes;
  Interval joined = runs.front();
  for (const Interval run : runs) {
    if (run.begin > joined.end) append_boxes(*this, std::exchange(joined, run), boxes);
    joined.end = std::max(joined.end, run.end);
  }
  append_boxes(*this, joined, boxes);
  return {std::move(boxes), {runs.front().begin, joined.end}};
}

}  // namespace weft::detail
