// Recorded steps on several devices: placement, partial sums and messages.
#include <csignal>
#include <cstring>

#include "support/blocks.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;

constexpr double rounding = 1e-5;
constexpr Index bytes_for_a_cut_face = 2 * Blocks::size * 4;

/// What one more run adds to the counters.
weft::Counters cost_of_run(const weft::Context& context, const weft::Recording& step) {
  const weft::Counters before = context.counters();
  step.run().wait();
  const weft::Counters after = context.counters();
  return {.copies = after.copies - before.copies,
          .bytes_between_devices = after.bytes_between_devices - before.bytes_between_devices};
}

TEST_SUITE("mesh") {
#ifdef HAVE_METIS
  TEST_CASE("a line of blocks is cut into equal stretches, however it is numbered") {
    for (const auto& [devices, expected] : {std::pair{2, "AAAABBBB"},
                                            {2, "AAAAAAAAAAAAAAAABBBBBBBBBBBBBBBB"},
                                            {3, "AAAAAABBBBBBCCCCCC"}}) {
      const weft::Context context(twins(devices));
      for (int numbering = 0; numbering < 8; ++numbering) {
        const Blocks line(context, {static_cast<int>(std::strlen(expected)), 1, 1});
        if (numbering % 2 == 1) line.start();
        const weft::Recording step = context.record([&] { line.step(); });
        CHECK(line.placement() == expected);
        step.run(2);
        CHECK(cost_of_run(context, step).bytes_between_devices <=
              (devices - 1) * bytes_for_a_cut_face * 4 / 3);
        CHECK(line.error_after(3) < rounding);
      }
    }
  }

  TEST_CASE("a box is cut along planes, and its small copies travel together") {
    const weft::Context context(twins(4));
    const Blocks box(context, {12, 12, 4});
    const weft::Recording step = context.record([&] { box.step(); });
    step.run(2);
    const weft::Counters cost = cost_of_run(context, step);
    // Packing pads each block from 96 bytes to 128.
    CHECK(cost.bytes_between_devices <= 1.15 * 2 * 12 * 4 * bytes_for_a_cut_face * 4 / 3);
    // Blocks and partial sums, each way between each pair, down and up.
    CHECK(cost.copies <= 2 * 12 * 2);
    for (const char letter : {'A', 'B', 'C', 'D'})
      CHECK(std::ranges::count(box.placement(), letter) <= 1.05 * 144);
    CHECK(box.error_after(3) < rounding);
  }

  TEST_CASE("recordings on the same data agree on its place, whichever is made first") {
    const weft::Context context(twins(2));
    const Blocks line(context, {16, 1, 1});
    const weft::Recording before = context.record([&] { line.start(); });
    const weft::Recording step = context.record([&] { line.step(); });
    context.record([&] { line.step(); });
    const Adder add(context);
    const auto zero = filled(context, 0);
    const weft::Recording after = context.record([&] {
      for (int block = 0; block < 8; ++block) add(line.u[block], zero);
    });
    for (const weft::Recording& recording : {before, step, after, step}) recording.run();
    CHECK(line.placement() == "AAAAAAAABBBBBBBB");
    CHECK(cost_of_run(context, before).bytes_between_devices == 0);
    CHECK(cost_of_run(context, after).bytes_between_devices == 0);
    CHECK(line.error_after(2) < rounding);
  }

  TEST_CASE("placing leaves the program's random numbers and signal handlers alone") {
    const weft::Context context(twins(2));
    const Blocks line(context, {16, 1, 1});
    context.record([&] { line.step(); });
    struct sigaction own{};
    own.sa_sigaction = [](int, siginfo_t*, void*) {};
    own.sa_flags = SA_SIGINFO;
    struct sigaction old{};
    sigaction(SIGTERM, &own, &old);
    std::srand(7);
    const int expected = std::rand();  // NOLINT(misc-predictable-rand)
    std::srand(7);
    context.record([&] { line.step(); });
    CHECK(std::rand() == expected);  // NOLINT(misc-predictable-rand)
    sigaction(SIGTERM, &old, &own);
    CHECK((own.sa_flags & SA_SIGINFO) != 0);
  }
#endif

  TEST_CASE("a user's own partition is kept, however poor") {
    const weft::Context context(twins(2));
    const Blocks line(context, {8, 1, 1},
                      [&](int position) { return context.device(position % 2); });
    const weft::Recording step = context.record([&] { line.step(); });
    step.run(3);
    CHECK(line.placement() == "ABABABAB");
    for (std::size_t block = 0; block < 8; ++block)
      CHECK(line.du[block].home() == line.u[block].home());
    CHECK(line.error_after(3) < rounding);
  }

  TEST_CASE("a chain stays on one device, and independent chains spread") {
    const weft::Context context(twins(2));
    const auto make = [&] { return context.batch<float>(3, {1, 1}, Floats(3, 2)); };
    const std::array chains = {std::array{make(), make(), make()},
                               std::array{make(), make(), make()}};
    const auto run_chain = [&](const auto& chain) {
      weft::solve(chain[0], chain[1]);
      weft::gemm(1, chain[0], chain[1], 1, chain[2]);
    };
    const weft::Recording both = context.record([&] { std::ranges::for_each(chains, run_chain); });
    both.run(2);
    CHECK(chains[0][2].home() != chains[1][2].home());
    context.record([&] { run_chain(chains[0]); }).run();
    CHECK(context.counters().bytes_between_devices == 0);
    CHECK(chains[0][2].to_host() == Floats(3, 5.5));
    CHECK(chains[1][2].to_host() == Floats(3, 5));
  }

  TEST_CASE("sums repeat bit for bit, recorded or not, and when poison makes tasks go one by one") {
    const weft::Context context(selectors(3));
    const Blocks box(context, {6, 6, 3},
                     [&](int position) { return context.device(position % 3); });
    const weft::Recording step = context.record([&] { box.step(); });
    const auto result_of = [&](const auto& run) {
      box.reset();
      run();
      CHECK(box.error_after(2) < rounding);
      return box.to_host();
    };
    const auto unrecorded = [&] {
      box.step();
      box.step();
    };
    CHECK(identical(result_of(unrecorded), result_of(unrecorded)));
    const Floats fused = result_of([&] { step.run(2); });
    CHECK(identical(fused, result_of([&] { step.run(2); })));
    Gate pending(context, filled(context, 0), 1);
    CHECK(identical(fused, result_of([&] { step.run(2); })));
    pending.open();
  }

  TEST_CASE("a device adds into a place without waiting for the others that do") {
    const weft::Context context(selectors(2));
    const weft::Kernel add = context.kernel(
        "kernel void add(global const float* x, global float* sum) { sum[0] += x[0]; }", "add");
    const auto sum = context.buffer<float>(Floats{1}, {context.device(0)});
    const auto late = filled(context, 0);
    Gate gate(context, late, 10);
    const auto add_on = [&](int device, const weft::Buffer<float>& x) {
      return context.launch(add, weft::Range(1).on(context.device(device)), weft::read(x),
                            weft::accumulate(sum));
    };
    add_on(0, late);
    add_on(1, filled(context, 100)).wait();
    add_on(1, filled(context, 1000)).wait();
    gate.open();
    CHECK(sum.to_host() == Floats{1111});
    CHECK(sum.home() == context.device(0));
    CHECK(context.counters().bytes_between_devices == 4);

    Gate failing(context, late, 0);
    add_on(1, late);
    failing.fail("no input");
    check_error(ErrorCode::task_failed, {"no input"}, [&] { sum.to_host(); });
    add_on(1, filled(context, 1));
    sum.assign(Floats{5});
    CHECK(sum.to_host() == Floats{5});
  }

  TEST_CASE_TEMPLATE("partial sums of any number type", T, std::int8_t, std::int32_t, std::uint64_t,
                     double, std::complex<float>) {
    const weft::Context context(twins(2));
    if (std::same_as<T, double> && !can_run<double>(context)) return;
    const std::string type = std::same_as<T, double> ? "double"
                             : weft::Complex<T>      ? "float2"
                             : sizeof(T) == 1        ? "char"
                             : sizeof(T) == 4        ? "int"
                                                     : "ulong";
    const weft::Kernel add = context.kernel(
        "kernel void add(global " + type + "* sum, " + type + " x) { sum[get_global_id(0)] += x; }",
        "add");
    const auto sum = context.buffer<T>(std::vector<T>(9, T(1)), {context.device(0)});
    T term(3);
    if constexpr (weft::Complex<T>) term.imag(2);
    context.launch(add, weft::Range(5).on(context.device(1)), weft::accumulate(sum.slice(1, 5)),
                   term);
    context.launch(add, weft::Range(5).on(context.device(1)), weft::accumulate(sum.slice(3, 5)),
                   term);
    const auto with = [&](int terms) { return T(T(1) + T(terms) * term); };
    CHECK(sum.to_host() == std::vector<T>{with(0), with(1), with(1), with(2), with(2), with(2),
                                          with(1), with(1), with(0)});
  }

  TEST_CASE("windows that overlap cross to another device once, not once each") {
    const weft::Context context(runtime_with(2, {1 << 20}));
    const Adder add(context);
    const auto wide = context.buffer<float>(Floats(8192, 1), {context.device(0)});
    const auto sums = context.buffer<float>(Floats(100), {context.device(1)});
    const weft::Recording step = context.record([&] {
      add(wide, wide.slice(0, 8192), 1);
      for (Index first = 0; first < 100; ++first)
        add(sums.slice(first, 1), wide.slice(first, 8000));
    });
    CHECK(cost_of_run(context, step).bytes_between_devices <= 2 * 8192 * 4);
    CHECK(sums.to_host() == Floats(100, 2));
  }

  TEST_CASE("a mesh that outgrows its devices is still right") {
    const weft::Context context(runtime_with(2, {16 << 10}));
    const Blocks box(context, {6, 6, 3});
    context.record([&] { box.step(); }).run(2);
    CHECK(box.error_after(2) < rounding);
    CHECK(context.counters().evictions > 0);
  }
}

}  // namespace
}  // namespace testing
