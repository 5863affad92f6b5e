#include "support/altered_device.hpp"
#include "support/trials.hpp"

namespace testing {
namespace {

/// Option 0 reads C. Returns the launches.
template <class T>
Index check_gemm(const weft::Context& context, const Trial& trial) {
  using Fill = Operand<T>::Fill;
  INFO(trial.name());
  const T alpha = reference::make_scalar<T>(0.7, -0.4);
  const T beta = trial.has(0) ? reference::make_scalar<T>(-1.3, 0.2) : T{};
  const Operand<T> a(context, trial.shapes(0, 2), trial.packing, trial.layouts[0], Fill::random);
  const Operand<T> b(context, trial.shapes(2, 1), trial.packing, trial.layouts[1], Fill::random);
  Operand<T> c(context, trial.shapes(0, 1), trial.packing, trial.layouts[2],
               trial.has(0) ? Fill::random : Fill::poison);
  const Index launches = context.counters().launches;
  weft::gemm(alpha, a.view(), b.view(), beta, c.view());
  c.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          return reference::gemm_error(alpha, a.before(i), b.before(i), beta, c.before(i),
                                       c.after(i));
        }) <= 1);
  return context.counters().launches - launches;
}

template <class T>
Trial exact_trial(Index m, Index n, Index k) {
  return uniform_trial(exact_count<T>(m * k + k * n + m * n), m, n, k);
}

/// Packed by columns, with C not read.
Trial plain(Trial trial) {
  trial.layouts = {};
  trial.options = 0;
  return trial;
}

weft::Batch<float> scalar(const weft::Context& context, float value) {
  return context.batch<float>(1, {1, 1}, std::vector{value});
}

TEST_SUITE("gemm") {
  TEST_CASE_TEMPLATE("small batches of any shape and layout", T, ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (int trial = 0; trial < (full() ? 200 : 30); ++trial) {
        const Index limit = trial % 3 == 0 ? 8 : trial % 10 == 1 ? 70 : 33;
        check_gemm<T>(context,
                      uniform_trial(draw(1, 5), draw(0, limit), draw(0, limit), draw(0, limit)));
      }
      check_gemm<T>(context, uniform_trial(1, 19, 70, 300));
    });
  }

  TEST_CASE_TEMPLATE("large batches, with kernels for their layouts or exact problems", T,
                     ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      if (!can_run<T>(context)) return;
      for (Index n = 1; n <= 64; ++n) {
        if (full() || n == 16) check_gemm<T>(context, plain(exact_trial<T>(n, n, n)));
      }
      for (int trial = 0; trial < (full() ? 12 : 1); ++trial) {
        check_gemm<T>(context, exact_trial<T>(draw(1, 50), draw(1, 50), draw(0, 50)));
        const std::array sizes = {draw(9, 140), draw(9, 140), draw(9, 140)};
        check_gemm<T>(context, uniform_trial(large_count<T>(sizes[0] * sizes[1]), sizes[0],
                                             sizes[1], sizes[2]));
      }
    });
  }

  TEST_CASE_TEMPLATE("products whose warps share panels", T, ALL_SCALARS) {
    if (!full() && context().device(0).description().kind == weft::DeviceKind::cpu) return;
    const Index side = weft::Complex<T> ? 32 : 64;
    for (const Index less : {0, 3}) {
      const Trial trial = exact_trial<T>(side - less, side - less, 2 * side - 9 * less);
      check_gemm<T>(context(), less == 0 ? plain(trial) : trial);
      check_gemm<T>(context(), uniform_trial(40, 130 + less, 100, 70));
    }
    check_gemm<T>(context(), plain(uniform_trial(40, 101, 135, 77)));
  }

  TEST_CASE("batches that outgrow the cache") {
    const weft::Context small(
        altered_runtime(selectors(1), [](auto& info) { info.cache_bytes = 1; }));
    check_gemm<float>(small, plain(exact_trial<float>(16, 16, 16)));
    check_gemm<std::complex<float>>(small, plain(exact_trial<std::complex<float>>(32, 5, 7)));
  }

  TEST_CASE("a device with little local memory and small work-groups") {
    const weft::Context small(altered_runtime(selectors(1), [](auto& info) {
      info.mapping = weft::backend::Mapping::group;
      info.local_bytes = Index{16} * 1024;
      info.max_group = 64;
    }));
    check_gemm<std::complex<float>>(small, uniform_trial(3, 32, 31, 30));
    check_gemm<std::complex<float>>(small, plain(exact_trial<std::complex<float>>(32, 32, 32)));
  }

  TEST_CASE("zeros for alpha, beta and k") {
    for_each_target([](const weft::Context& context) {
      const auto c = scalar(context, NAN);
      weft::gemm(1, scalar(context, 2), scalar(context, 3), 0, c);
      CHECK(c.to_host()[0] == 6);
      weft::gemm(0, scalar(context, NAN), context.batch<float>(1, {1, 1}), 0.5F, c);
      CHECK(c.to_host()[0] == 3);
      weft::gemm(INFINITY, context.batch<float>(1, {1, 0}), context.batch<float>(1, {0, 1}), 2, c);
      CHECK(c.to_host()[0] == 6);
      const auto none = context.batch<float>(0, {3, 3});
      weft::gemm(1, none, none, 0, context.batch<float>(0, {3, 3})).wait();
    });
  }

  TEST_CASE("a NaN stays in its entry") {
    for_each_target([](const weft::Context& context) {
      std::vector<float> values(std::size_t{9} * 40, 1);
      values[9 * 17 + 4] = NAN;
      const auto a = context.batch<float>(40, {3, 3}, values);
      const auto c = context.batch<float>(40, {3, 3});
      weft::gemm(1, a, a, 0, c);
      const std::vector<float> result = c.to_host();
      CHECK(std::ranges::count(result, 3.F) == 9 * 40 - 5);
      CHECK(std::isnan(result[9 * 17 + 4]));
    });
  }

  TEST_CASE("an odd offset, a small batch and a large one all give the same bits") {
    for_each_target([](const weft::Context& context) {
      const Index count = large_count<float>(48);
      const auto values = random_values<float>(16 * count);
      const auto square = [&](Index offset, Index entries) {
        const auto a = context.buffer<float>(16 * entries + offset).slice(offset, 16 * entries);
        const auto c = context.buffer<float>(16 * entries + offset).slice(offset, 16 * entries);
        a.assign(std::span(values).first(16 * entries));
        weft::gemm(1, weft::Batch(a, entries, {4, 4}), weft::Batch(a, entries, {4, 4}), 0,
                   weft::Batch(c, entries, {4, 4}));
        return c.to_host();
      };
      std::vector<float> aligned = square(0, count);
      CHECK(identical(square(1, count), aligned));
      aligned.resize(std::size_t{16} * 5);
      CHECK(identical(square(1, 5), aligned));
    });
  }

  TEST_CASE("an entry that starts past element 2^31") {
    constexpr Index far = (Index{1} << 29) + 5;
    const auto pool = context().batch<float>(far + 1, {2, 2});
    const auto at = [&](Index entry) { return pool.slice(entry, 1); };
    at(0).assign(std::vector<float>{1, 2, 3, 4});
    at(far).assign(std::vector<float>{0, 1, 1, 0});
    const auto ends = pool.pick(std::vector{far, Index{0}});
    weft::gemm(1, at(0), at(far), 0, at(far - 1));
    CHECK(at(far - 1).to_host() == std::vector<float>{3, 4, 1, 2});
    CHECK(weft::dot(ends, ends).to_host() == std::vector<float>{2, 30});
  }

  TEST_CASE("one operand for the whole batch") {
    const auto values = random_values<float>(6);
    const auto a = context().batch<float>(1, {2, 3}, values);
    Operand<float> b(context(), 7, {3, 4}, {}, Operand<float>::Fill::random);
    Operand<float> c(context(), 7, {2, 4}, {}, Operand<float>::Fill::poison);
    weft::gemm(1, a.broadcast(7), b.view(), 0, c.view());
    c.read_back();
    for (Index entry = 0; entry < 7; ++entry) {
      CHECK(reference::gemm_error<float>(1, {values.data(), 2, 3}, b.before(entry), 0, {},
                                         c.after(entry)) <= 1);
    }
  }

  TEST_CASE_TEMPLATE(
      "a ragged batch takes one launch after that for its tiles, whatever its shapes and views", T,
      ALL_SCALARS) {
    for_each_target([](const weft::Context& context) {
      for (int trial = 0; trial < (full() ? 24 : 2) && can_run<T>(context); ++trial)
        CHECK(check_gemm<T>(context, ragged_trial(trial % 2 == 0 ? Packing::ragged
                                                                 : Packing::scattered)) == 2);
    });
  }

  TEST_CASE("ragged beside uniform and broadcast operands, in slices, and with alpha 0") {
    for_each_target([](const weft::Context& context) {
      const std::vector<Shape> shapes = {{2, 1}, {2, 0}, {2, 3}, {2, 2}};
      const auto values =
          context.buffer<float>(std::vector<float>{9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
      const weft::Batch b(values.slice(1, 12), shapes);
      const auto c = context.batch<float>(shapes, poisoned<float>(12));
      const auto swap =
          context.batch<float>(1, {3, 2}, std::vector<float>{7, 0, 1, 7, 1, 0}).block(1, 0, {2, 2});
      weft::gemm(1, swap.broadcast(4), b, 0, c);
      CHECK(c.to_host() == std::vector<float>{2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11});
      const auto step = context.record(
          [&] { weft::gemm(-1, swap.broadcast(2), b.slice(2, 2), 1, c.slice(2, 2)); });
      weft::gemm(0, context.batch<float>(4, {2, 2}), b, 2, c);
      step.run(2);
      CHECK(c.to_host() == std::vector<float>{4, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
      const auto gram = context.batch<float>(4, {2, 2}, poisoned<float>(16));
      weft::gemm(1, b, b.transposed(), 0, gram);
      CHECK(gram.slice(0, 2).to_host() == std::vector<float>{1, 2, 2, 4, 0, 0, 0, 0});
      check_error(ErrorCode::shape_mismatch, {"12 values", "buffer has 13"},
                  [&] { weft::Batch(values, shapes); });
    });
  }

  TEST_CASE("ragged entries with sides past 16 bits") {
    Trial trial = plain(ragged_trial(Packing::ragged, 40));
    trial.sizes[3] = {70000, 1, 2, 1};
    trial.sizes[35] = {2, 1, 65536, 1};
    check_gemm<float>(context(), trial);
    const auto tall = context().batch<float>(std::vector<Shape>{{65537, 1}});
    const auto one = context().batch<float>(std::vector<Shape>{{1, 1}});
    check_error(ErrorCode::shape_mismatch, {"must be 65537 x 1"},
                [&] { weft::gemm(1, tall, one, 0, one); });
  }

  TEST_CASE("a CPU that has no masks") {
    const weft::Context older(
        altered_runtime(selectors(1), [](auto& info) { info.has_avx512 = false; }));
    check_gemm<float>(older, ragged_trial(Packing::ragged));
    check_gemm<std::complex<float>>(older, exact_trial<std::complex<float>>(11, 6, 3));
  }

  TEST_CASE("a ragged batch that is larger than one allocation") {
    const weft::Context small(
        altered_runtime(selectors(1), [](auto& info) { info.max_allocation = 1 << 18; }));
    CHECK(check_gemm<float>(small, ragged_trial(Packing::ragged, 400)) > 2);
  }

  TEST_CASE("bad operands are refused at the call, by name") {
    const auto make = [](Index count, Shape shape) {
      return context().batch<float>(count, shape,
                                    std::vector<float>(count * shape.rows * shape.cols, 1));
    };
    const auto a = make(2, {3, 4});
    const auto c = make(2, {3, 6});
    check_error(ErrorCode::shape_mismatch, {"weft::gemm", "gemm.cpp:", "a is 3 x 4", "b is 5 x 6"},
                [&] { weft::gemm(1, a, make(2, {5, 6}), 0, c); });
    check_error(ErrorCode::shape_mismatch, {"c must be 3 x 7", "it is 3 x 6"},
                [&] { weft::gemm(1, a, make(2, {4, 7}), 0, c); });
    check_error(ErrorCode::shape_mismatch, {"a has 2 entries", "b has 3"},
                [&] { weft::gemm(1, a, make(3, {4, 6}), 0, c); });
    check_error(ErrorCode::invalid_argument, {"output c is a broadcast"},
                [&] { weft::gemm(1, a, make(2, {4, 6}), 0, make(1, {3, 6}).broadcast(2)); });
    check_error(ErrorCode::invalid_argument, {"output c overlaps the input b"}, [&] {
      weft::gemm(1, make(2, {3, 3}), c.block(0, 0, {3, 3}), 0, c.block(0, 2, {3, 3}));
    });
    check_error(ErrorCode::unwritten_data, {"never been written"},
                [&] { weft::gemm(1, a, context().batch<float>(2, {4, 6}), 0, c); });
    check_error(ErrorCode::invalid_argument, {"b was not made by a context"},
                [&] { weft::gemm(1, a, {}, 0, c); });
    const std::vector<Shape> shapes = {{3, 4}, {3, 5}};
    check_error(ErrorCode::shape_mismatch, {"a is 3 x 5", "in entry 1"},
                [&] { weft::gemm(1, context().batch<float>(shapes), make(2, {4, 6}), 0, c); });
    const weft::Context other(selectors(1));
    check_error(ErrorCode::invalid_argument, {"b belongs to another context"},
                [&] { weft::gemm(1, a, other.batch<float>(2, {4, 6}), 0, c); });
    check_error(ErrorCode::invalid_argument, {"device 0 belongs to another context"},
                [&] { weft::gemm(1, a, make(2, {4, 6}), 0, c, {.on = other.device(0)}); });
    CHECK(c.to_host() == std::vector<float>(36, 1));

    weft::gemm(1, make(2, {3, 3}), c.block(0, 0, {3, 3}), 0, c.block(0, 3, {3, 3}));
    CHECK(c.block(0, 3, {3, 3}).to_host() == std::vector<float>(18, 3));
  }
}

}  // namespace
}  // namespace testing
