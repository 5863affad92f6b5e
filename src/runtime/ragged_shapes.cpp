#include "runtime/ragged_shapes.hpp"

#include "runtime/views.hpp"

namespace weft::detail {
namespace {

void check_shapes(std::span<const Shape> shapes) {
  Index size = 0;
  for (const Shape& shape : shapes) {
    const bool is_negative = std::min(shape.rows, shape.cols) < 0;
    if (is_negative || std::max(shape.rows, shape.cols) > RaggedShapes::side_limit) {
      fail(is_negative ? ErrorCode::invalid_argument : ErrorCode::unsupported,
           "entry {} has the shape {}{}", &shape - shapes.data(), to_string(shape),
           is_negative ? "" : ", which is too large for a ragged batch");
    }
    size = checked_product(size + checked_product(shape.rows, shape.cols), 1);
  }
}

}  // namespace

RaggedShapes::RaggedShapes(std::span<const Shape> shapes, Index start)
    : count_(std::ssize(shapes)),
      // NOLINTNEXTLINE(modernize-avoid-c-arrays)
      low_(std::make_unique_for_overwrite<std::uint16_t[]>(2 * count_)),
      offsets_(count_ / offset_period + 1) {
  std::uint16_t* const all_rows = low_.get();
  std::uint16_t* const all_cols = all_rows + count_;
  // Unsigned, so that bad shapes wrap around until they are refused below.
  std::uint64_t offset = start;
  std::uint64_t longest = 0;
  for (Index first = 0; first <= count_; first += offset_period) {
    offsets_[first / offset_period] = static_cast<Index>(offset);
    const Index end = std::min(first + offset_period, count_);
    // The hardware fetches ahead only within a page.
    for (Index later = first + 256; later < std::min(end + 256, count_); later += 4)
      __builtin_prefetch(&shapes[later]);
    for (Index entry = first; entry < end; ++entry) {
      const std::uint64_t rows = shapes[entry].rows;
      const std::uint64_t cols = shapes[entry].cols;
      all_rows[entry] = static_cast<std::uint16_t>(rows);
      all_cols[entry] = static_cast<std::uint16_t>(cols);
      offset += rows * cols;
      longest |= rows | cols;
    }
  }
  const auto bound = static_cast<double>(longest);
  if (bound > side_limit || bound * bound * static_cast<double>(count_) > 0x1p48)
    check_shapes(shapes);
  side_bound_ = static_cast<Index>(longest);
  if (longest >> 16 == 0) return;
  for (const auto side : {&Shape::rows, &Shape::cols}) {
    for (const Shape& shape : shapes)
      high_.push_back(static_cast<std::uint16_t>(shape.*side >> 16));
  }
}

RaggedShapes::RaggedShapes(std::span<const Shape> shapes, std::vector<Index> offsets,
                           std::vector<Index> leadings)
    : RaggedShapes(shapes, 0) {
  if (shapes.empty()) return;
  offsets_ = std::move(offsets);
  leadings_ = std::move(leadings);
}

}  // namespace weft::detail
