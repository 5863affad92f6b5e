// Buffers, batches and their views, and how their values travel.
#include <numeric>

#include "support/altered_device.hpp"
#include "support/operand.hpp"

namespace testing {
namespace {

using Complex = std::complex<float>;

std::vector<float> counting(Index size) {
  std::vector<float> values(size);
  std::ranges::iota(values, 0);
  return values;
}

/// Doubles each entry of `a` into `c`.
void twice(const weft::Context& context, const weft::Batch<float>& a, const weft::Batch<float>& c,
           weft::Placement placement = {}) {
  const Index n = a.shape().rows;
  std::vector<float> identity(n * n);
  for (Index i = 0; i < n; ++i) identity[i * (n + 1)] = 1;
  weft::gemm(2, context.batch<float>(1, {n, n}, identity).broadcast(a.count()), a, 0, c, placement);
}

std::vector<float> doubled(std::vector<float> values) {
  for (float& value : values) value *= 2;
  return values;
}

TEST_SUITE("data") {
  TEST_CASE("views show their values as they are viewed") {
    const auto a = context().batch<float>(2, {2, 3}, counting(12));
    CHECK(a.slice(1, 1).transposed().to_host() == std::vector<float>{6, 8, 10, 7, 9, 11});
    CHECK(a.block(1, 1, {1, 2}).to_host() == std::vector<float>{3, 5, 9, 11});
    CHECK(a.transposed().block(2, 0, {1, 2}).to_host() == std::vector<float>{4, 5, 10, 11});
    CHECK(a.slice(0, 1).block(0, 2, {2, 1}).broadcast(2).to_host() ==
          std::vector<float>{4, 5, 4, 5});
    CHECK(weft::Batch(a.values().slice(1, 8), 2, {2, 2}).block(1, 0, {1, 2}).to_host() ==
          std::vector<float>{2, 4, 6, 8});
    a.slice(0, 1).transposed().assign(counting(6));
    CHECK(a.slice(0, 1).to_host() == std::vector<float>{0, 3, 1, 4, 2, 5});

    const auto z = context().batch<Complex>(1, {1, 2}, std::vector<Complex>{{1, 2}, {3, -4}});
    CHECK(z.adjoint().to_host() == std::vector<Complex>{{1, -2}, {3, 4}});
    CHECK(z.adjoint().shape() == Shape(2, 1));
  }

  TEST_CASE("bad sizes and ranges are refused by name") {
    const auto a = context().batch<float>(2, {2, 3}, counting(12));
    const auto invalid = ErrorCode::invalid_argument;
    check_error(ErrorCode::shape_mismatch, {"11 values", "12"},
                [] { context().batch<float>(2, {2, 3}, counting(11)); });
    check_error(invalid, {"-2 is negative"}, [] { context().batch<float>(2, {-2, 3}); });
    check_error(invalid, {"entry 1", "3 x -1"},
                [] { context().batch<float>(std::vector<Shape>{{1, 1}, {3, -1}}); });
    check_error(ErrorCode::unsupported, {"too large"},
                [] { context().batch<float>(1L << 40, {1 << 20, 1 << 20}); });
    check_error(invalid, {"2 entries from 1", "the 2"}, [&] { a.slice(1, 2); });
    check_error(invalid, {"2 columns from 2"}, [&] { a.block(0, 2, {1, 2}); });
    check_error(invalid, {"not one array"}, [&] { a.block(0, 0, {1, 2}).values(); });
    check_error(invalid, {"no device 7"}, [] { context().device(7); });
    check_error(ErrorCode::unwritten_data, {"never been written"}, [] {
      const auto x = context().buffer<int>(3);
      x.slice(0, 2).assign(std::vector{1, 2});
      x.to_host();
    });
  }

  TEST_CASE("a host array may be reused at once, however large") {
    for_each_target([](const weft::Context& context) {
      for (const Index count : {1, 1300000}) {
        std::vector<float> values = random_values<float>(4 * count);
        const std::vector<float> expected = doubled(values);
        const auto a = context.batch<float>(count, {2, 2}, values);
        const auto c = context.batch<float>(count, {2, 2});
        twice(context, a, c);
        std::ranges::fill(values, 1.F);
        a.assign(values);
        std::ranges::fill(values, NAN);
        CHECK(c.to_host() == expected);
        CHECK(a.to_host() == std::vector<float>(4 * count, 1));
      }
    });
  }

  TEST_CASE("data moves only when it is needed, and only the part that is") {
    const weft::Context context(selectors(2));
    const auto a = context.batch<float>(10, {4, 4}, counting(160));
    const auto c = context.batch<float>(10, {4, 4});
    CHECK(context.counters().bytes_from_host == 0);
    weft::gemm(1, a, a, 0, c, {context.device(1)});
    weft::gemm(1, a, a, 1, c);
    CHECK(context.counters().bytes_from_host == 640);
    CHECK(context.counters().bytes_between_devices == 0);

    const auto corner = c.slice(2, 3).block(1, 1, {2, 2});
    const auto d = context.batch<float>(3, {2, 2});
    twice(context, corner, d, {context.device(0)});
    twice(context, corner, d);
    CHECK(context.counters().bytes_between_devices == 48);
    CHECK(context.counters().bytes_to_host == 0);
    CHECK(d.to_host() == doubled(corner.to_host()));
    twice(context, a, c, {context.device(0)});  // An overwrite fetches nothing.
    CHECK(context.counters().bytes_between_devices == 48);
  }

  TEST_CASE("overlapping blocks, written and read on different devices") {
    const weft::Context context(selectors(3));
    const Shape whole(7, 6);
    std::vector<float> model = random_values<float>(Index{42} * 5);
    const auto own = context.batch<float>(5, whole, model);
    const weft::Batch viewed(context.buffer<float>(model), 5, whole);
    for (int step = 0; step < 200; ++step) {
      const Shape shape(draw(1, 7), draw(1, 6));
      const Index count = draw(1, 5);
      const auto place = [&] {
        return std::array{draw(0, 5 - count), draw(0, 7 - shape.rows), draw(0, 6 - shape.cols)};
      };
      const auto from = place();
      const auto to = place();
      for (const auto& batch : {own, viewed}) {
        const auto between = context.batch<float>(count, shape);
        twice(context, batch.slice(from[0], count).block(from[1], from[2], shape), between,
              {context.device(draw(0, 2))});
        const auto half = context.batch<float>(1, {1, 1}, std::vector{0.5F}).broadcast(count);
        for (Index col = 0; col < shape.cols; ++col) {
          weft::gemm(-1, between.block(0, col, {shape.rows, 1}), half, 0,
                     batch.slice(to[0], count).block(to[1], to[2] + col, {shape.rows, 1}),
                     {context.device(draw(0, 2))});
        }
      }
      const std::vector<float> old = model;
      for (Index at = 0; at < count * shape.rows * shape.cols; ++at) {
        const Index within = at / (shape.rows * shape.cols) * 42 +
                             at / shape.rows % shape.cols * 7 + at % shape.rows;
        model[within + to[0] * 42 + to[2] * 7 + to[1]] =
            -old[within + from[0] * 42 + from[2] * 7 + from[1]];
      }
    }
    CHECK(own.to_host() == model);
    CHECK(viewed.to_host() == model);
  }

  TEST_CASE("a large batch spreads over equal devices, and later calls follow it") {
    const weft::Context context(selectors(1) + "," + selectors(1));
    const Index count = 400000;
    const auto values = random_values<float>(4 * count);
    const auto a = context.batch<float>(count, {2, 2}, values);
    const auto b = context.batch<float>(count, {2, 2});
    const auto c = context.batch<float>(count, {2, 2});
    twice(context, a, b);
    twice(context, b, c);
    CHECK(c.to_host() == doubled(doubled(values)));
    CHECK(context.counters().launches == 4);
    CHECK(context.counters().bytes_between_devices == 0);
  }

  TEST_CASE("a batch that is larger than one allocation") {
    const auto faults = std::make_shared<Faults>();
    {
      const weft::Context context(
          altered_runtime(selectors(1), [](auto& info) { info.max_allocation = 10000; }, {faults}));
      const auto values = random_values<float>(Index{9} * 2000);
      const auto a = context.batch<float>(2000, {3, 3}, values);
      const auto c = context.batch<float>(2000, {3, 3});
      twice(context, a, c);
      twice(context, c.slice(100, 1800), a.slice(0, 1800));
      CHECK(a.slice(0, 1800).to_host() ==
            doubled(doubled({values.begin() + 900, values.end() - 900})));

      const auto large = context.batch<float>(1, {3, 1000}, counting(3000));
      check_error(ErrorCode::out_of_memory, {"11.7 KiB", "9.8 KiB"},
                  [&] { twice(context, large, context.batch<float>(1, {3, 1000})); });
      CHECK(large.to_host() == counting(3000));
    }
    CHECK(faults->live_allocations == 0);
  }

  TEST_CASE("one launch that reaches past element 2^31, where a device has room for it") {
    if (testing::context().device(0).description().memory_bytes < Index{64} << 30) return;
    const weft::Context context(selectors(1));
    const Index count = (Index{1} << 29) + 3;
    const auto a = context.batch<float>(count, {2, 2});
    const auto c = context.batch<float>(count, {2, 2});
    const auto fill = context.kernel(
        "kernel void k(global float* x) { x[get_global_id(0)] = get_global_id(0) % 7 + 1; }", "k");
    context.launch(fill, {a.size()}, weft::overwrite(a));
    twice(context, a, c);
    CHECK(c.slice(count - 5, 5).to_host() == doubled(a.slice(count - 5, 5).to_host()));
    weft::solve(a, c).take();
    const std::vector<float> last = c.slice(count - 1, 1).to_host();
    for (int at = 0; at < 4; ++at) CHECK(last[at] == doctest::Approx(at % 3 == 0 ? 2 : 0));
  }

  TEST_CASE("an entry that starts past element 2^31") {
    const Index count = (Index{1} << 29) + 3;
    const weft::Context context(selectors(2));
    const auto a = context.batch<float>(count, {2, 2}).slice(count - 2, 2);
    const auto c = context.batch<float>(count, {2, 2}).slice(count - 2, 2);
    a.assign(counting(8));
    twice(context, a, c);
    CHECK(c.to_host() == doubled(counting(8)));
  }

  TEST_CASE("handles outlive their context") {
    weft::Batch<float> a;
    {
      const weft::Context context(selectors(1));
      a = context.batch<float>(1, {1, 1}, std::vector{4.F});
    }
    weft::lu(a);
    CHECK(a.to_host()[0] == 4);
  }
}

}  // namespace
}  // namespace testing
