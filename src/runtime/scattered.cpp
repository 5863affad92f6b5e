#include "runtime/scattered.hpp"

#include <numeric>

namespace weft::detail {
namespace {

/// Collects a scattered view of the matrices in another.
class Gathered {
 public:
  Gathered(const BatchView& source, std::size_t count) : source_(&source) {
    shapes_.reserve(count);
    offsets_.reserve(count);
    leadings_.reserve(count);
  }

  /// Part of an entry, as the source shows it.
  void add(Index entry, const Submatrix& part) {
    const Strides step = strides_at(*source_, entry);
    shapes_.push_back(source_->transposed ? Shape(part.shape.cols, part.shape.rows) : part.shape);
    offsets_.push_back(offset_at(*source_, entry) + part.row * step.row + part.col * step.col);
    leadings_.push_back(leading_at(*source_, entry));
  }

  BatchView view() {
    return {.storage = source_->storage,
            .count = std::ssize(shapes_),
            .ragged =
                std::make_shared<RaggedShapes>(shapes_, std::move(offsets_), std::move(leadings_)),
            .transposed = source_->transposed,
            .conjugated = source_->conjugated};
  }

 private:
  const BatchView* source_;
  std::vector<Shape> shapes_;
  std::vector<Index> offsets_;
  std::vector<Index> leadings_;
};

/// Equal for entries that coincide.
auto place_of(const BatchView& view, Index entry) {
  const Shape shape = stored_shape(view, entry);
  return std::tuple(offset_at(view, entry), shape.rows, shape.cols,
                    shape.cols > 1 ? leading_at(view, entry) : 0);
}

bool lies_within(Index first, Index size, Index total) {
  return first >= 0 && size >= 0 && first <= total && size <= total - first;
}

template <class Integer>
BatchView pick_by(const BatchView& view, std::span<const Integer> entries, SourceLocation where) {
  return as_call({"Batch::pick", where}, [&] {
    Gathered picked(view, entries.size());
    for (const Integer& entry : entries) {
      if (entry < 0 || entry >= view.count) {
        fail(ErrorCode::invalid_argument, "index {} is {}, but the batch has {} entries",
             &entry - entries.data(), entry, view.count);
      }
      picked.add(entry, {0, 0, shape_at(view, entry)});
    }
    return picked.view();
  });
}

}  // namespace

BatchView pick(const BatchView& view, std::span<const Index> entries, SourceLocation where) {
  return pick_by(view, entries, where);
}

BatchView pick(const BatchView& view, std::span<const std::int32_t> entries, SourceLocation where) {
  return pick_by(view, entries, where);
}

BatchView blocks(const BatchView& view, std::span<const Submatrix> parts, SourceLocation where) {
  return as_call({"Batch::blocks", where}, [&] {
    if (std::ssize(parts) != view.count) {
      fail(ErrorCode::shape_mismatch, "there are {} blocks for {} entries", parts.size(),
           view.count);
    }
    Gathered gathered(view, parts.size());
    for (Index entry = 0; entry < view.count; ++entry) {
      const Submatrix& part = parts[entry];
      const Shape whole = shape_at(view, entry);
      if (!lies_within(part.row, part.shape.rows, whole.rows) ||
          !lies_within(part.col, part.shape.cols, whole.cols)) {
        fail(ErrorCode::invalid_argument, "a block of {} at ({}, {}) is outside entry {}, of {}",
             to_string(part.shape), part.row, part.col, entry, to_string(whole));
      }
      gathered.add(entry, part);
    }
    return gathered.view();
  });
}

Region scattered_region(const BatchView& view, Interval entries) {
  std::vector<Interval> runs;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    const auto [rows, cols] = stored_shape(view, entry);
    const Interval span = span_at(view, entry);
    if (span.empty()) continue;
    if (span.size() == rows * cols) {
      runs.push_back(span);
      continue;
    }
    for (Index start = span.begin; start < span.end; start += leading_at(view, entry))
      runs.push_back({start, start + rows});
  }
  return view.storage->storage().geometry.region(std::move(runs));
}

bool coincide(const BatchView& view, Index first, Index second) {
  return place_of(view, first) == place_of(view, second) && !span_at(view, first).empty();
}

Arrangement arrangement_of(const BatchView& view) {
  Arrangement found{.order = std::vector<Index>(view.count)};
  std::ranges::iota(found.order, 0);
  std::ranges::stable_sort(found.order, {}, [&](Index entry) { return place_of(view, entry); });
  Index elements = 0;
  Index reached = 0;
  bool interleaves = false;
  for (Index at = 0; at < view.count; ++at) {
    const Index entry = found.order[at];
    const Interval span = span_at(view, entry);
    if (span.empty()) continue;
    if (at > 0 && coincide(view, found.order[at - 1], entry)) {
      found.repeats = true;
      continue;
    }
    interleaves = interleaves || span.begin < reached;
    reached = std::max(reached, span.end);
    elements += stored_shape(view, entry).rows * stored_shape(view, entry).cols;
  }
  found.overlaps = interleaves && region_of(view).size() != elements;
  if (!found.repeats) found.order = {};
  return found;
}

}  // namespace weft::detail
