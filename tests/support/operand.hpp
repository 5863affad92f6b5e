#pragma once

#include <numeric>

#include "support/testing.hpp"

namespace testing {

/// How a test operand lies in its storage.
struct Layout {
  Index padding = 0;  ///< Rows and columns around each entry.
  bool transposed = false;
  bool conjugated = false;
};

inline Layout random_layout() {
  return {draw(0, 1) * draw(1, 2), draw(0, 1) == 1, draw(0, 1) == 1};
}

/// How a view's entries lie among each other. Ragged ones have no padding.
enum class Packing { uniform, ragged, scattered };

/// A view inside a larger batch, with a spare entry at each end, and the host's copy of it all.
template <class T>
class Operand {
 public:
  enum class Fill { random, poison };
  /// Changes an element of an entry, as the view shows it but for conjugation.
  using Edit = std::function<void(Shape shape, Index row, Index col, T& element)>;

  Operand(const weft::Context& context, Index count, Shape shape, Layout layout, Fill fill)
      : Operand(context, std::vector(count, shape), Packing::uniform, layout, fill, {}, shape) {}

  Operand(const weft::Context& context, std::vector<Shape> shapes, Packing packing, Layout layout,
          Fill fill, const Edit& edit = {}, Shape spare = {})
      : shapes_(std::move(shapes)), layout_(layout), slots_(shapes_.size()) {
    if (packing == Packing::ragged) layout_.padding = 0;
    if (!shapes_.empty()) spare = shapes_.front();
    std::ranges::iota(slots_, 1);
    if (packing == Packing::scattered) std::ranges::shuffle(slots_, random());
    outers_.assign(slots_.size() + 2, padded(spare));
    for (Index entry = 0; entry < count(); ++entry) outers_[slots_[entry]] = padded(shapes_[entry]);
    for (const Shape outer : outers_) starts_.push_back(starts_.back() + outer.rows * outer.cols);

    before_ = fill == Fill::random ? random_values<T>(starts_.back()) : poisoned<T>(starts_.back());
    if (edit) {
      for_each_element(
          [&](Shape shape, Index row, Index col, Index at) { edit(shape, row, col, before_[at]); });
    }
    whole_ = packing == Packing::uniform ? context.batch<T>(count() + 2, padded(spare), before_)
                                         : context.batch<T>(outers_, before_);
    view_ = stored_view(packing, spare);
    if (layout_.transposed) view_ = view_.transposed();
    if (layout_.conjugated) view_ = view_.conjugated();
  }

  Index count() const { return std::ssize(shapes_); }
  const weft::Batch<T>& view() const { return view_; }
  reference::Matrix<T> before(Index entry) const { return matrix(before_, entry); }
  reference::Matrix<T> after(Index entry) const { return matrix(after_, entry); }

  /// Reads the batch back, and checks that only elements that `may_change(row, col)` have.
  void read_back(const std::function<bool(Index, Index)>& may_change = {}) {
    after_ = whole_.to_host();
    std::vector<T> surroundings = after_;
    for_each_element([&](Shape, Index row, Index col, Index at) {
      if (!may_change || may_change(row, col)) surroundings[at] = before_[at];
    });
    CHECK(identical(surroundings, before_));
  }
  bool is_unchanged() const { return identical(whole_.to_host(), before_); }

 private:
  Shape stored(Shape shape) const {
    return layout_.transposed ? Shape(shape.cols, shape.rows) : shape;
  }
  Shape padded(Shape shape) const {
    return {stored(shape).rows + 2 * layout_.padding, stored(shape).cols + layout_.padding};
  }
  weft::Batch<T> stored_view(Packing packing, Shape spare) const {
    if (packing == Packing::ragged) return whole_.slice(1, count());
    if (packing == Packing::uniform)
      return whole_.slice(1, count()).block(layout_.padding, 0, stored(spare));
    std::vector<weft::Submatrix> parts;
    parts.reserve(shapes_.size());
    for (const Shape shape : shapes_) parts.push_back({layout_.padding, 0, stored(shape)});
    return whole_.pick(slots_).blocks(parts);
  }
  reference::Matrix<T> matrix(const std::vector<T>& values, Index entry) const {
    return {values.data() + starts_[slots_[entry]] + layout_.padding,
            shapes_[entry].rows,
            shapes_[entry].cols,
            outers_[slots_[entry]].rows,
            layout_.transposed,
            layout_.conjugated};
  }
  void for_each_element(const auto& visit) const {
    for (Index entry = 0; entry < count(); ++entry) {
      const reference::Matrix<T> one = matrix(before_, entry);
      for (Index col = 0; col < one.cols; ++col) {
        for (Index row = 0; row < one.rows; ++row)
          visit(shapes_[entry], row, col, &one.stored(row, col) - before_.data());
      }
    }
  }

  std::vector<Shape> shapes_;
  Layout layout_;
  std::vector<Index> slots_;  ///< Of the entries in the whole batch.
  std::vector<Shape> outers_;
  std::vector<Index> starts_ = {0};
  std::vector<T> before_;
  std::vector<T> after_;
  weft::Batch<T> whole_;
  weft::Batch<T> view_;
};

/// Enough entries of this size for a launch of over 1 MiB.
template <class T>
Index large_count(Index elements_in_entry) {
  return (Index{1} << 20) / (std::max<Index>(elements_in_entry, 1) * Index{sizeof(T)}) + 3;
}

/// The same for a BLAS kernel that is compiled for the exact problem.
template <class T>
Index exact_count(Index elements_in_entry) {
  return std::max<Index>(large_count<T>(elements_in_entry), 2003);
}

/// The largest `error(entry)`: over all of a small batch, and the ends and a sample of a large one.
inline double worst_of(Index count, const std::function<double(Index)>& error) {
  constexpr Index edge = 70;
  double worst = 0;
  for (Index entry = 0; entry < count; ++entry) {
    if (entry < edge || entry >= count - edge || random()() % count < 2 * edge)
      worst = std::max(worst, error(entry));
  }
  return worst;
}

}  // namespace testing
