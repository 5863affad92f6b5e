#pragma once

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

/// A view inside a larger batch, with a spare entry at each end, and the host's copy of it all.
template <class T>
class Operand {
 public:
  enum class Fill { random, poison };

  Operand(const weft::Context& context, Index count, Shape shape, Layout layout, Fill fill)
      : count_(count),
        shape_(shape),
        layout_(layout),
        inner_(layout.transposed ? Shape(shape.cols, shape.rows) : shape),
        outer_(inner_.rows + 2 * layout.padding, inner_.cols + layout.padding),
        before_(fill == Fill::random ? random_values<T>(size()) : poisoned<T>(size())),
        whole_(context.batch<T>(count + 2, outer_, before_)) {}

  weft::Batch<T> view() const {
    auto part = whole_.slice(1, count_).block(layout_.padding, 0, inner_);
    if (layout_.transposed) part = part.transposed();
    return layout_.conjugated ? part.conjugated() : part;
  }

  reference::Matrix<T> before(Index entry) const { return matrix(before_, entry); }
  reference::Matrix<T> after(Index entry) const { return matrix(after_, entry); }

  /// Reads the batch back, and checks that nothing around the view has changed.
  void read_back() {
    after_ = whole_.to_host();
    std::vector<T> surroundings = after_;
    for (Index entry = 0; entry < count_; ++entry) {
      for (Index col = 0; col < inner_.cols; ++col) {
        const Index first = start(entry) + col * outer_.rows;
        std::copy_n(before_.begin() + first, inner_.rows, surroundings.begin() + first);
      }
    }
    CHECK(identical(surroundings, before_));
  }
  bool is_unchanged() const { return identical(whole_.to_host(), before_); }

 private:
  Index size() const { return (count_ + 2) * outer_.rows * outer_.cols; }
  Index start(Index entry) const {
    return (entry + 1) * outer_.rows * outer_.cols + layout_.padding;
  }
  reference::Matrix<T> matrix(const std::vector<T>& values, Index entry) const {
    return {values.data() + start(entry), shape_.rows,       shape_.cols, outer_.rows,
            layout_.transposed,           layout_.conjugated};
  }

  Index count_;
  Shape shape_;
  Layout layout_;
  Shape inner_;
  Shape outer_;
  std::vector<T> before_;
  std::vector<T> after_;
  weft::Batch<T> whole_;
};

/// Enough entries of this size for a kernel that is compiled for the exact problem.
template <class T>
Index large_count(Index elements_in_entry) {
  return (Index{1} << 20) / (std::max<Index>(elements_in_entry, 1) * Index{sizeof(T)}) + 3;
}

}  // namespace testing
