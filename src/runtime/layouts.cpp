// Views of matrices that lie in a buffer as a user's program has them.
#include <ranges>

#include "runtime/views.hpp"

namespace weft::detail {
namespace {

void check_room(Index needed, const BufferView& values, std::string_view whose) {
  if (needed > values.size) {
    fail(ErrorCode::shape_mismatch, "{} {} elements, but the buffer has {}", whose, needed,
         values.size);
  }
}

/// The distance between entries that have one shape and follow each other evenly.
std::optional<Index> stride_of(std::span<const MatrixAt> matrices) {
  if (matrices.empty()) return std::nullopt;
  const MatrixAt& first = matrices.front();
  const Index span = end_of({first.shape, 0, first.leading}, 0);
  const Index stride = matrices.size() > 1 ? matrices[1].offset - first.offset : span;
  if (stride < span) return std::nullopt;
  for (const auto& [entry, matrix] : std::views::enumerate(matrices)) {
    if (matrix.shape != first.shape || matrix.leading != first.leading ||
        (entry > 0 && matrix.offset - matrices[entry - 1].offset != stride))
      return std::nullopt;
  }
  return stride;
}

BatchView strided(const BufferView& values, Index count, const MatrixAt& first, Index stride) {
  const auto [rows, cols] = first.shape;
  const bool is_empty = rows * cols == 0;
  const Index leading = cols > 1 && !is_empty ? first.leading : rows;
  return {.storage = values.storage,
          .count = count,
          .shape = first.shape,
          .offset = values.first + (is_empty ? 0 : first.offset),
          .leading = leading,
          .stride = count > 1 && !is_empty ? stride : leading * cols};
}

}  // namespace

BatchView scattered_batch(const BufferView& values, std::span<const MatrixAt> matrices) {
  std::vector<Shape> shapes;
  std::vector<Index> offsets;
  std::vector<Index> leadings;
  for (const auto& [shape, offset, leading] : matrices) {
    const bool is_empty = shape.rows * shape.cols == 0;
    shapes.push_back(shape);
    offsets.push_back(values.first + (is_empty ? 0 : offset));
    leadings.push_back(shape.cols > 1 && !is_empty ? leading : shape.rows);
  }
  return {
      .storage = values.storage,
      .count = std::ssize(shapes),
      .ragged = std::make_shared<RaggedShapes>(shapes, std::move(offsets), std::move(leadings))};
}

Index size_for(Index count, Shape shape, Layout layout) {
  if (std::min({layout.row, layout.col, layout.entry}) < 0) {
    fail(ErrorCode::invalid_argument, "the layout has a negative distance: {}, {}, {}", layout.row,
         layout.col, layout.entry);
  }
  if (checked_product(checked_product(shape.rows, shape.cols), count) == 0) return 0;
  return checked_product(shape.rows - 1, layout.row) + checked_product(shape.cols - 1, layout.col) +
         checked_product(count - 1, layout.entry) + 1;
}

Index end_of(const MatrixAt& matrix, Index entry) {
  const auto& [shape, offset, leading] = matrix;
  if (std::min({shape.rows, shape.cols, offset}) < 0) {
    fail(ErrorCode::invalid_argument, "entry {} has the shape {} and the offset {}", entry,
         to_string(shape), offset);
  }
  if (shape.rows == 0 || shape.cols == 0) return 0;
  if (leading < shape.rows && shape.cols > 1) {
    fail(ErrorCode::invalid_argument, "entry {} has the leading dimension {}, but needs {}", entry,
         leading, shape.rows);
  }
  return checked_product(offset, 1) + size_for(1, shape, {1, shape.cols > 1 ? leading : 0, 0});
}

BatchView as_batch(const BufferView& values, Index count, Shape shape, Layout layout,
                   SourceLocation where) {
  return as_call({"Batch", where}, [&] {
    runtime_of(values.storage, "the buffer");
    check_room(size_for(count, shape, layout), values,
               fmt::format("{} matrices of {} in this layout need", count, to_string(shape)));
    const bool by_rows = shape.rows > 1 && layout.row != 1;
    if (by_rows && layout.col != 1 && shape.cols > 1) {
      fail(ErrorCode::unsupported,
           "a view needs neighbouring rows or columns, and these are {} and {} apart; assign and "
           "to_host take any layout",
           layout.row, layout.col);
    }
    const MatrixAt first = by_rows ? MatrixAt{{shape.cols, shape.rows}, 0, layout.row}
                                   : MatrixAt{shape, 0, layout.col};
    const Index span = end_of(first, 0);
    BatchView batch = strided(values, count, first, layout.entry);
    if (count > 1 && layout.entry != 0 && layout.entry < span) {
      std::vector<MatrixAt> matrices(count, first);
      for (Index entry = 0; entry < count; ++entry) matrices[entry].offset = entry * layout.entry;
      batch = scattered_batch(values, matrices);
    }
    batch.transposed = by_rows;
    return batch;
  });
}

BatchView as_batch(const BufferView& values, std::span<const MatrixAt> matrices,
                   SourceLocation where) {
  return as_call({"Batch", where}, [&] {
    runtime_of(values.storage, "the buffer");
    for (const auto& [entry, matrix] : std::views::enumerate(matrices)) {
      if (const Index end = end_of(matrix, entry); end > values.size)
        check_room(end, values, fmt::format("entry {} needs", entry));
    }
    const std::optional<Index> stride = stride_of(matrices);
    return stride ? strided(values, std::ssize(matrices), matrices.front(), *stride)
                  : scattered_batch(values, matrices);
  });
}

}  // namespace weft::detail
