// Host tasks, events, and the paths of failures.
#include <unistd.h>
#include <latch>

#include <atomic>
#include <fstream>
#include <thread>

#include "support/altered_device.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;

Index resident_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void check_poisoned(const weft::Buffer<float>& values, ErrorCode code, std::string_view cause) {
  check_error(code, {cause}, [&] { values.to_host(); });
}

TEST_SUITE("graph") {
  TEST_CASE("no other thread's call falls into the middle of a large assign or to_host") {
    constexpr Index size = Index{3} << 20;
    const auto x = filled(context(), 0, size);
    const std::jthread writer([&](const std::stop_token& stop) {
      for (float value = 1; !stop.stop_requested(); ++value)
        x.assign(std::vector<float>(size, value));
    });
    for (int read = 0; read < 20; ++read) {
      const std::vector<float> seen = x.to_host();
      CHECK(std::ranges::count(seen, seen.front()) == size);
    }
  }
  TEST_CASE("calls return at once, and work that waits stalls nothing else") {
    const weft::Context context(selectors(2));
    const Adder add(context);
    const auto whole = filled(context, 0, 200);
    const auto slow = whole.slice(0, 100);
    const auto other = whole.slice(100, 100);
    const auto sum = filled(context, 0);
    Gate gate(context, slow, 2);
    weft::Event last;
    for (int step = 0; step < 100; ++step) last = add(sum, slow, 1, context.device(step % 2));
    for (int step = 0; step < 100; ++step)
      add(other, filled(context, 3), 1, context.device(step % 2));
    CHECK(other.to_host() == Floats(100, 300));
    CHECK(!gate.event.finished());
    CHECK(!last.finished());
    gate.open();
    while (!last.finished()) std::this_thread::yield();
    CHECK(gate.event.finished());
    CHECK(sum.to_host() == Floats{200});
  }

  TEST_CASE("an event covers all launches of its call") {
    const weft::Context context(selectors(2));
    const auto a = context.batch<float>(2, {1, 1});
    const auto c = context.batch<float>(2, {1, 1});
    for (const int entry : {0, 1}) {
      a.slice(entry, 1).assign(Floats{3}, {context.device(entry)});
      c.slice(entry, 1).assign(Floats{0}, {context.device(entry)});
    }
    Gate gate(context, a.slice(0, 1).values(), 2);
    const weft::Event both = weft::gemm(1, a, a, 0, c);
    CHECK(c.slice(1, 1).to_host() == Floats{9});
    CHECK(!both.finished());
    gate.open();
    both.wait();
    CHECK(context.counters().launches == 2);
  }

  TEST_CASE("host tasks run side by side, and may submit work") {
    const weft::Context context(selectors(1));
    const Adder add(context);
    const auto x = filled(context, 0);
    const auto y = filled(context, 5);
    Gate gate(context, x, 2);
    context
        .host([&] {
          add(y, x);
          gate.open();
        })
        .wait();
    CHECK(y.to_host() == Floats{7});
  }

  TEST_CASE("a host task may wait, unless that could never end") {
    const weft::Context context(selectors(1));
    const Adder add(context);
    const auto x = filled(context, 1);
    const auto y = filled(context, 2);
    const auto check_refused = [&](const std::function<void()>& wait) {
      check_error(ErrorCode::invalid_argument, {"a host task would wait for"},
                  [&] { context.host([&](auto) { wait(); }, weft::overwrite(x)).wait(); });
    };
    check_refused([&] { context.wait(); });
    check_refused([&] { x.to_host(); });
    check_refused([&] { add(filled(context, 0), x).wait(); });

    // Each reads what the other writes, so one is refused, and that fails the other.
    x.assign(std::vector{1.F});
    std::latch both(2);
    for (const auto& [own, other] : {std::pair(x, y), std::pair(y, x)}) {
      context.host(
          [&both, other](auto) {
            both.arrive_and_wait();
            other.to_host();
          },
          weft::update(own));
    }
    check_error(ErrorCode::invalid_argument, {"a host task would wait for"},
                [&] { context.wait(); });

    // More tasks than there are threads wait for one that is ready last.
    Gate gate(context, x, 5);
    context.host([](auto from, auto to) { to[0] = from[0]; }, weft::read(x), weft::overwrite(y));
    std::atomic<int> right = 0;
    constexpr int waiters = 300;
    for (int task = 0; task < waiters; ++task)
      context.host([&] { right += static_cast<int>(y.to_host()[0] == 5); });
    gate.open();
    context.wait();
    CHECK(right.load() == waiters);
  }

  TEST_CASE("a host task that throws poisons what it writes, and only that") {
    const weft::Context context(selectors(2));
    const Adder add(context);
    const auto x = filled(context, 1, 4);
    const auto before = filled(context, 0);
    const auto after = filled(context, 0);
    const auto apart = filled(context, 0);
    add(before, x);
    Gate gate(context, x.slice(0, 2), 9);
    const weft::Event skipped = add(after, x, 1, context.device(1));
    bool ran = false;
    context.host([&](std::span<const float>) { ran = true; }, weft::read(after));
    add(apart, x.slice(2, 2));
    gate.fail("the disk is full");

    check_error(ErrorCode::task_failed, {"weft::Context::host", "tasks.hpp:", "the disk is full"},
                [&] { skipped.wait(); });
    check_poisoned(after, ErrorCode::task_failed, "the disk is full");
    check_poisoned(x, ErrorCode::task_failed, "the disk is full");
    CHECK(before.to_host() == Floats{1});
    CHECK(apart.to_host() == Floats{1});
    // The skipped task fetched all of x in one copy, whose sound half is as good as ever.
    add(apart, x.slice(2, 2), 1, context.device(1));
    CHECK(apart.to_host() == Floats{2});
    context.wait();
    CHECK(!ran);
    x.slice(0, 2).assign(Floats{7, 8});
    CHECK(x.to_host() == Floats{7, 8, 1, 1});
  }

  TEST_CASE("a failure that nobody reads is reported by wait, once") {
    const weft::Context context(selectors(1));
    context.host([] { throw 3; });  // NOLINT(misc-throw-by-value-catch-by-reference)
    check_error(ErrorCode::task_failed, {"graph.cpp:", "unknown type"}, [&] { context.wait(); });
    context.wait();
  }

  TEST_CASE("a host task does not see a singular entry's results either") {
    const weft::Context context(selectors(1));
    const auto x = context.batch<float>(2, {1, 1}, Floats{1, 1});
    const weft::Status status = weft::solve(context.batch<float>(2, {1, 1}, Floats{4, 0}), x);
    float seen = 0;
    const auto look = [&] {
      context.host([&](auto values) { seen = values[0]; }, weft::read(x)).wait();
    };
    check_error(ErrorCode::singular, {"entry 1 "}, look);
    CHECK(seen == 0);
    status.take();
    look();
    CHECK(seen == 0.25F);
  }

  TEST_CASE("a launch that fails: at the call nothing changes, and later it poisons") {
    const auto faults = std::make_shared<Faults>();
    const weft::Context context(altered_runtime(selectors(1), {}, {faults}));
    const Adder add(context);
    const auto x = filled(context, 1);
    const auto y = filled(context, 5);
    faults->launches_fail = true;
    check_error(ErrorCode::device_failed, {"Context::launch", "failed this launch"},
                [&] { add(y, x); });
    CHECK(y.to_host() == Floats{5});

    Gate gate(context, x, 2);
    add(y, x);
    gate.open();
    check_poisoned(y, ErrorCode::device_failed, "failed this launch");
    faults->launches_fail = false;
    y.assign(Floats{1});
    add(y, x);
    CHECK(y.to_host() == Floats{3});
  }

  TEST_CASE("a lost device poisons what was only there, and the others go on") {
    const auto faults = std::make_shared<Faults>();
    const weft::Context context(altered_runtime(selectors(2), {}, {faults}));
    const Adder add(context);
    const auto one = filled(context, 1);
    const auto only_there = filled(context, 0);
    const auto copied = filled(context, 0);
    const auto sum = filled(context, 0);
    add(only_there, one, 1, context.device(0));
    add(copied, one, 2, context.device(0));
    add(sum, copied, 1, context.device(1)).wait();
    faults->lost = true;
    add(only_there, one, 1, context.device(0));

    check_poisoned(only_there, ErrorCode::device_failed, "device 0");
    const auto tainted = filled(context, 0);
    add(tainted, only_there, 1, context.device(1));
    check_poisoned(tainted, ErrorCode::device_failed, "pulled the plug");
    add(copied, sum);
    CHECK(copied.to_host() == Floats{4});
    only_there.assign(Floats{6});
    add(only_there, one);
    CHECK(only_there.to_host() == Floats{7});
  }

  TEST_CASE("a million tasks that read one table take no more memory than the first thousands") {
    const weft::Context context(selectors(1));
    const Adder add(context);
    const auto table = filled(context, 1);
    const auto sums = filled(context, 0, 1000);
    const auto run = [&](int rounds) {
      for (int task = 0; task < 1000 * rounds; ++task) add(sums.slice(task % 1000, 1), table);
    };
    run(10);
    const Index before = resident_bytes();
    run(990);
    CHECK(resident_bytes() - before <= 32 << 20);
    CHECK(sums.to_host() == Floats(1000, 1000));
    CHECK(context.counters().bytes_from_host == 4004);
  }

  TEST_CASE("a long loop of solves and short-lived batches keeps its memory") {
    const auto faults = std::make_shared<Faults>();
    const weft::Context context(altered_runtime(selectors(1), {}, {faults}));
    const auto a = context.batch<float>(1, {1, 1}, Floats{-1});
    const auto x = context.batch<float>(1, {1, 1}, Floats{3});
    const auto run = [&](int steps) {
      for (int step = 0; step < steps; ++step) weft::solve(weft::lu(a), x);
    };
    run(10000);
    const Index before = resident_bytes();
    run(100000);
    CHECK(resident_bytes() - before <= 16 << 20);
    CHECK(faults->live_allocations < 200);
    CHECK(x.to_host() == Floats{3});
  }
}

}  // namespace
}  // namespace testing
