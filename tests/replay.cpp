#include <thread>

#include "support/reference_stencil.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;

TEST_SUITE("replay") {
  TEST_CASE("recording runs nothing, freezes scalars and host arrays, and reads data afresh") {
    for_each_target([](const weft::Context& context) {
      const Adder add(context);
      const auto x = filled(context, 1);
      const auto sum = filled(context, 0);
      float factor = 2;
      Floats input = {10};
      const weft::Recording step = context.record([&] {
        add(sum, x, factor);
        add(sum, context.buffer<float>(input));
        add(sum, x, factor);
      });
      factor = input[0] = NAN;
      CHECK(sum.to_host() == Floats{0});
      step.run(3).wait();
      CHECK(sum.to_host() == Floats{42});
      x.assign(Floats{100});
      step.run();
      step.run(0);
      CHECK(sum.to_host() == Floats{452});
    });
  }

  TEST_CASE("a long recording, and one that is run within another") {
    for_each_target([](const weft::Context& context) {
      const Adder add(context);
      const auto one = filled(context, 1);
      const auto sums = filled(context, 0, 7);
      const weft::Recording inner = context.record([&] {
        for (int task = 0; task < 7 * 200; ++task) add(sums.slice(task % 7, 1), one);
      });
      context.record([&] { inner.run(2); }).run(3);
      CHECK(sums.to_host() == Floats(7, 1200));
    });
  }

  TEST_CASE("it takes only the calling thread's calls") {
    const Adder add(context());
    const auto one = filled(context(), 1);
    const auto sum = filled(context(), 0);
    const weft::Recording step = context().record([&] {
      add(sum, one, 10);
      std::jthread([&] { add(sum, one); }).join();
    });
    CHECK(sum.to_host() == Floats{1});
    step.run(2);
    CHECK(sum.to_host() == Floats{21});
  }

  TEST_CASE("stencils, transfers and host tasks over three devices") {
    const weft::Context context(selectors(3));
    const weft::Stencil smooth = {{{0, -1}, 0.25}, {{0, 0}, 0.5}, {{1, 1}, 0.25}};
    const weft::StencilOptions options = {3, weft::Boundary::periodic};
    Floats values = random_values<float>(Index{20} * 30);
    const auto grid = context.grid<float>({20, 30}, values, {context.devices()});
    Floats corners;
    const weft::Recording step = context.record([&] {
      weft::apply(smooth, grid, options);
      context.host([&](auto corner) { corners.push_back(corner[0]); },
                   weft::read(grid.values().slice(0, 1)));
    });
    for (std::size_t round = 0; round < 3; ++round) {
      step.run().wait();
      values = reference::apply_stencil(smooth, {20, 30}, options, values);
      CHECK(corners.at(round) == values[0]);
      weft::apply(smooth, grid, options);
      values = reference::apply_stencil(smooth, {20, 30}, options, values);
    }
    CHECK(grid.to_host() == values);
  }

  TEST_CASE("a singular entry sticks through replay, to its own results and its own run") {
    for_each_target([](const weft::Context& context) {
      const auto make = [&](const Floats& values) {
        return context.batch<float>(2, {1, 1}, values);
      };
      const auto a = make({2, 4});
      const auto b = make({8, 8});
      const auto x = make({0, 0});
      const auto y = make({0, 0});
      const auto apart = make({0, 0});
      weft::Status status;
      const weft::Recording step = context.record([&] {
        status = weft::solve(a, b, x);
        weft::gemm(1, x, b, 0, y);
        weft::solve(b, b, apart);
      });
      step.run(300);
      CHECK(status.to_host() == std::vector{0, 0});
      CHECK(y.to_host() == Floats{32, 16});

      a.assign(Floats{2, 0});
      step.run();
      check_error(ErrorCode::singular, {"weft::solve", "entry 1 "}, [&] { y.to_host(); });
      CHECK(apart.to_host() == Floats{1, 1});
      CHECK(status.to_host() == std::vector{0, 1});
      CHECK(y.to_host()[0] == 32);
      step.run();
      check_error(ErrorCode::singular, {"entry 1 "}, [&] { y.to_host(); });
      a.assign(Floats{1, 1});
      step.run();
      CHECK(y.to_host() == Floats{64, 64});
    });
  }

  TEST_CASE("independent launches of one kernel run as one, and each sees only itself") {
    struct Tag {
      std::int32_t number;
      float scale;
    };
    const char* source = R"(
      typedef struct { int number; float scale; } Tag;
      #define ID(kind, axis) get_##kind##_id(axis)
      static long flat(void) {
        return get_global_id(0) + 3 * (get_global_id(1) + 2 * ID(global, 2));
      }
      kernel void ragged(char step, global float out[], const Tag tag, constant float* in,
                         global const int* none, float2 pair) {
        out[flat()] = tag.number + tag.scale * in[0] + step * flat() + pair.y + (none != 0);
      }
      kernel void grouped(global float* out, int number) {
        local int shared[12];
        const int own = get_local_id(0) + 3 * (get_local_id(1) + 2 * get_local_id(2));
        shared[own] = number + get_group_id(2) * 100;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[flat()] = shared[11 - own] + 1000 * get_num_groups(2) + 10000 * get_global_size(2);
      })";
    for_each_target([&](const weft::Context& context) {
      constexpr int count = 40;
      const weft::Kernel ragged = context.kernel(source, "ragged");
      const weft::Kernel grouped = context.kernel(source, "grouped");
      const auto none = context.buffer<int>(0);
      std::vector<weft::Buffer<float>> outs;
      const auto calls = [&] {
        for (int number = 0; number < count; ++number) {
          // Some are too large to share an allocation, so a batch runs out of those.
          const auto in = filled(context, static_cast<float>(number), number % 2 == 0 ? 1 : 70000);
          outs.push_back(filled(context, -1, 36));
          context.launch(ragged, {3, 2, 5 + number % 2}, std::int8_t{2}, weft::update(outs.back()),
                         Tag{number, 3}, weft::read(in), weft::read(none),
                         std::complex<float>(0, 7));
          outs.push_back(context.buffer<float>(36));
          context.launch(grouped, weft::Range(3, 2, 6).in_groups_of(3, 2, 2),
                         weft::overwrite(outs.back()), number);
        }
      };
      calls();
      context.record(calls).run();
      for (int out = 0; out < 2 * count; ++out)
        CHECK(outs[out].to_host() == outs[2 * count + out].to_host());
      CHECK(outs.back().to_host().back() == 63200 + count - 1);
    });
  }

  TEST_CASE("tasks that each read all of a buffer that others write in slices") {
    const Adder add(context());
    constexpr Index blocks = 700;
    const auto u = filled(context(), 1, blocks);
    const auto next = filled(context(), 0, blocks);
    context()
        .record([&] {
          for (Index block = 0; block < blocks; ++block) add(next.slice(block, 1), u);
          for (Index block = 0; block < blocks; ++block)
            add(u.slice(block, 1), next.slice(block, 1));
        })
        .run(2);
    CHECK(u.to_host() == Floats(blocks, 5));
  }

  TEST_CASE("batched solves keep their failures apart") {
    for_each_target([](const weft::Context& context) {
      std::vector<weft::Batch<float>> as;
      std::vector<weft::Batch<float>> xs;
      for (int number = 0; number < 20; ++number) {
        as.push_back(context.batch<float>(2, {1, 1}, Floats{2, number == 7 ? 0.F : 4.F}));
        xs.push_back(context.batch<float>(2, {1, 1}, Floats{8, 32}));
      }
      context
          .record([&] {
            for (int number = 0; number < 20; ++number) weft::solve(as[number], xs[number]);
          })
          .run(2);
      check_error(ErrorCode::singular, {"entry 1 "}, [&] { xs[7].to_host(); });
      for (const int number : {0, 6, 8, 19}) CHECK(xs[number].to_host() == Floats{2, 2});
    });
  }

  TEST_CASE("the event of a run covers its uploads") {
    const auto x = filled(context(), 1);
    const weft::Recording step =
        context().record([&] { x.assign(Floats{2}, {context().device(0)}); });
    Gate gate(context(), x, 7);
    const auto sum = filled(context(), 0);
    const Adder add(context());
    add(sum, x, 1, context().device(0));
    const weft::Event event = step.run();
    CHECK(!event.finished());
    gate.open();
    event.wait();
    CHECK(x.to_host() == Floats{2});
    CHECK(sum.to_host() == Floats{7});
  }

  TEST_CASE("misuse is refused by name") {
    const Adder add(context());
    const auto x = filled(context(), 1);
    const auto invalid = ErrorCode::invalid_argument;
    check_error(invalid, {"while recording"}, [&] { context().record([&] { x.to_host(); }); });
    check_error(invalid, {"recording already"},
                [] { context().record([] { context().record([] {}); }); });
    check_error(invalid, {"not made by a context"}, [] { weft::Recording().run(); });
    const auto late = context().buffer<float>(1);
    const weft::Recording step = context().record([&] {
      add(x, filled(context(), 1));
      add(x, late);
    });
    check_error(invalid, {"-1 times"}, [&] { step.run(-1); });
    check_error(ErrorCode::unwritten_data, {"Recording::run", "never been written"},
                [&] { step.run(); });
    late.assign(Floats{5});
    step.run();
    CHECK(x.to_host() == Floats{7});
  }
}

}  // namespace
}  // namespace testing
