// Matrices that lie in an array as a user's program has them.
#include <ranges>

#include "support/testing.hpp"

namespace testing {
namespace {

using Doubles = std::vector<double>;

/// Small whole numbers, whose products are exact.
Doubles whole_numbers(Index size) {
  Doubles values = random_values<double>(size);
  for (double& value : values) value = std::round(8 * value);
  return values;
}

Index place_in(weft::Layout layout, Index entry, Index row, Index col) {
  return row * layout.row + col * layout.col + entry * layout.entry;
}

/// By rows or by columns, with gaps; the entries one after another, or side by side.
weft::Layout drawn_layout(Index count, Shape shape) {
  const bool by_rows = draw(0, 1) == 1;
  const auto [length, lines] = by_rows ? Shape(shape.cols, shape.rows) : shape;
  const Index room = length + draw(0, 3);
  const bool are_side_by_side = draw(0, 2) == 0;
  const Index leading = are_side_by_side ? room * count : room;
  const Index stride = are_side_by_side ? room : (lines - 1) * room + length + draw(0, 5);
  return by_rows ? weft::Layout::row_major(leading, stride)
                 : weft::Layout::column_major(leading, stride);
}

/// An array that ends with the last element of its matrices.
struct LaidOut {
  LaidOut(Index entries, Shape each)
      : count(entries),
        shape(each),
        layout(drawn_layout(count, shape)),
        values(whole_numbers(place_in(layout, count - 1, shape.rows - 1, shape.cols - 1) + 1)) {}

  double& at(Index entry, Index row, Index col) {
    return values[place_in(layout, entry, row, col)];
  }
  weft::Batch<double> view(const weft::Buffer<double>& buffer) const {
    return {buffer, count, shape, layout};
  }

  Index count;
  Shape shape;
  weft::Layout layout;
  Doubles values;
};

/// C += A B
void add_products(LaidOut& a, LaidOut& b, LaidOut& c) {
  for (Index entry = 0; entry < c.count; ++entry) {
    for (Index at = 0; at < c.shape.rows * c.shape.cols; ++at) {
      const auto [col, row] = std::div(at, c.shape.rows);
      for (Index k = 0; k < a.shape.cols; ++k)
        c.at(entry, row, col) += a.at(entry, row, k) * b.at(entry, k, col);
    }
  }
}

TEST_SUITE("layouts") {
  TEST_CASE("products on views of any layout leave the gaps alone, copied or lent") {
    const weft::Context& context = testing::context();
    for (int trial = 0; trial < 24; ++trial) {
      const Index count = draw(1, 40);
      const Index m = draw(1, 4);
      const Index n = draw(1, 4);
      const Index k = draw(1, 4);
      LaidOut a(count, {m, k});
      LaidOut b(count, {k, n});
      LaidOut c(count, {m, n});
      Doubles lent = c.values;
      const auto result = trial % 2 == 0 ? context.lend(lent) : context.buffer<double>(c.values);
      weft::gemm(1, a.view(context.buffer<double>(a.values)), b.view(context.lend(b.values)), 1,
                 c.view(result));
      const Doubles found = result.to_host();
      add_products(a, b, c);
      CHECK(found == c.values);
    }
  }

  TEST_CASE("solves on views of any layout") {
    const weft::Context& context = testing::context();
    for (int trial = 0; trial < 8; ++trial) {
      const Index count = draw(1, 40);
      LaidOut a(count, {4, 4});
      LaidOut x(count, {4, 2});
      LaidOut b(count, {4, 2});
      for (Index at = 0; at < 4 * count; ++at) a.at(at / 4, at % 4, at % 4) = 40;
      std::ranges::fill(b.values, 0);
      add_products(a, x, b);
      const auto result = context.buffer<double>(poisoned<double>(std::ssize(x.values)));
      weft::solve(a.view(context.buffer<double>(a.values)),
                  b.view(context.buffer<double>(b.values)), x.view(result));
      Index right = 0;
      Index untouched = 0;
      for (const auto [found, wanted] : std::views::zip(result.to_host(), x.values)) {
        right += static_cast<Index>(std::abs(found - wanted) < 1e-13);
        untouched += static_cast<Index>(std::isnan(found));
      }
      CHECK(right == 8 * count);
      CHECK(right + untouched == std::ssize(x.values));
    }
  }

  TEST_CASE("matrices with places of their own") {
    const auto buffer = context().buffer<double>(Doubles{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
    const std::vector<weft::MatrixAt> matrices = {{{2, 2}, 6, 3}, {{0, 5}, 99, 0}, {{3, 1}, 0, 0}};
    const weft::Batch<double> batch(buffer.slice(1, 11), matrices);
    CHECK(batch.to_host() == Doubles{7, 8, 10, 11, 1, 2, 3});
    weft::scal(-1, batch);
    CHECK(buffer.to_host() == Doubles{0, -1, -2, -3, 4, 5, 6, -7, -8, 9, -10, -11});
  }

  TEST_CASE("assign and to_host take interleaved entries") {
    const auto batch = context().batch<double>(2, {2, 3});
    const weft::Layout interleaved{.row = 6, .col = 2, .entry = 1};
    batch.assign(Doubles{1, 7, 3, 9, 5, 11, 2, 8, 4, 10, 6, 12}, interleaved);
    CHECK(batch.to_host() == Doubles{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
    Doubles padded(14, -1);
    batch.transposed().to_host(padded, weft::Layout::column_major(3, 7));
    CHECK(padded == Doubles{1, 3, 5, 2, 4, 6, -1, 7, 9, 11, 8, 10, 12, -1});
  }

  TEST_CASE("layouts that don't fit are refused") {
    const auto buffer = context().buffer<double>(Doubles(20));
    const auto view = [&](Index count, weft::Layout layout) {
      return [=] { weft::Batch<double>(buffer, count, {3, 2}, layout); };
    };
    check_error(ErrorCode::shape_mismatch, {"3 matrices of 3 x 2", "need 23", "has 20"},
                view(3, {1, 4, 8}));
    check_error(ErrorCode::invalid_argument, {"leading dimension 2", "needs 3"},
                view(1, {1, 2, 0}));
    check_error(ErrorCode::invalid_argument, {"negative"}, view(2, {1, 3, -6}));
    check_error(ErrorCode::unsupported, {"2 and 6 apart", "assign"}, view(2, {2, 6, 1}));
    check_error(ErrorCode::unsupported, {"too large"}, view(2, {1, 3, Index{1} << 62}));
    check_error(ErrorCode::invalid_argument, {"partly overlap"}, [&] {
      weft::scal(2, weft::Batch<double>(buffer, 2, {3, 2}, weft::Layout{1, 3, 1}));
    });
    const std::vector<weft::MatrixAt> matrices = {{{2, 2}, 0, 2}, {{2, 2}, 17, 2}};
    check_error(ErrorCode::shape_mismatch, {"entry 1 needs 21"},
                [&] { weft::Batch<double>(buffer, matrices); });

    const weft::Batch<double> batch(buffer.slice(0, 12), 2, {3, 2});
    Doubles array(12);
    check_error(ErrorCode::shape_mismatch, {"has 12", "needs 13"},
                [&] { batch.assign(array, weft::Layout{1, 3, 7}); });
    check_error(ErrorCode::invalid_argument, {"overlap"},
                [&] { batch.to_host(array, weft::Layout{1, 3, 5}); });
  }
}

}  // namespace
}  // namespace testing
