// Batches over several devices, and the copies between them.

#include "support/altered_device.hpp"

#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;
using weft::backend::DeviceInfo;

/// Two devices, of which the second has been changed.
std::shared_ptr<weft::detail::Runtime> with_second(const std::function<void(DeviceInfo&)>& alter) {
  int seen = 0;
  return altered_runtime(twins(2), [&](DeviceInfo& info) {
    if (seen++ == 1) alter(info);
  });
}

/// How many of a batch's entries belong on device 0.
Index on_first_device(const weft::Batch<float>& batch) {
  Index count = 0;
  for (Index entry = 0; entry < batch.count(); ++entry)
    count += batch.slice(entry, 1).home().index() == 0 ? 1 : 0;
  return count;
}

/// Squares 64 x 64 matrices of ones, and returns the result.
weft::Batch<float> squares(const weft::Context& context, Index count) {
  const auto a = context.batch<float>(count, {64, 64}, Floats(count * 4096, 1));
  auto c = context.batch<float>(count, {64, 64});
  weft::gemm(1, a, a, 0, c);
  CHECK(c.to_host() == Floats(count * 4096, 64));
  return c;
}

TEST_SUITE("spread") {
  TEST_CASE(
      "a large batch spreads, later calls and new values follow it, and a small one stays whole") {
    const weft::Context context(twins(2));
    const auto c = squares(context, 200);
    CHECK(on_first_device(c) == 100);
    const auto d = context.batch<float>(200, {64, 64});
    c.assign(Floats(c.size(), 2));
    weft::gemm(1, c, c, 0, d);
    CHECK(on_first_device(d) == 100);
    CHECK(d.to_host() == Floats(d.size(), 256));
    CHECK(context.counters().bytes_between_devices == 0);
    CHECK(on_first_device(squares(context, 10)) % 10 == 0);
  }

  TEST_CASE("independent calls go to different devices, unless they are placed") {
    const weft::Context context(twins(2));
    const auto make = [&] { return context.batch<float>(2, {1, 1}, Floats{1, 2}); };
    CHECK(weft::lu(make()).factors().home() != weft::lu(make()).factors().home());
    context.wait();
    const Adder add(context);
    const std::array sums = {filled(context, 1), filled(context, 1)};
    for (const auto& sum : sums) add(sum, filled(context, 1));
    CHECK(sums[0].home() != sums[1].home());

    const auto a = context.batch<float>(200, {64, 64}, Floats(Index{200} * 4096));
    const auto c = context.batch<float>(200, {64, 64});
    weft::gemm(1, a, a, 0, c, {context.device(1)});
    CHECK(on_first_device(c) == 0);
    const auto placed = context.batch<float>(200, {64, 64}, {context.device(0)});
    weft::gemm(1, a, a, 0, placed);
    CHECK(on_first_device(placed) == 200);
  }

  TEST_CASE("shares go by speed, and a slow device gets none") {
    const auto share_beside = [](const std::function<void(DeviceInfo&)>& alter) {
      return on_first_device(squares(weft::Context(with_second(alter)), 200));
    };
    CHECK(share_beside([](DeviceInfo& info) { info.description.compute_units *= 3; }) == 50);
    CHECK(share_beside([](DeviceInfo& info) {
            info.description.kind = weft::DeviceKind::accelerator;
          }) == 200);
    const auto other_model = [](Index slower) {
      return [slower](DeviceInfo& info) {
        info.description.name = "other";
        info.card = "other";
        info.description.memory_bytes /= slower;
      };
    };
    CHECK(share_beside(other_model(3)) == 160);
    CHECK(share_beside(other_model(8)) == 200);
  }

  TEST_CASE("a ragged batch is shared by work, not by entries") {
    const weft::Context context(twins(2));
    std::vector<Shape> shapes(160, {64, 64});
    shapes.resize(1000, {2, 2});
    const auto a = context.batch<float>(shapes, Floats(160 * 4096 + 840 * 4, 1));
    const auto c = context.batch<float>(shapes);
    weft::gemm(1, a, a, 0, c);
    CHECK(on_first_device(c) == 80);
    CHECK(c.slice(159, 2).to_host().front() == 64);
    CHECK(c.to_host().back() == 2);
  }

  TEST_CASE("a large copy between devices goes in chunks, with or without page-locked memory") {
    for (const bool pins : {false, true}) {
      const weft::Context context(
          altered_runtime(selectors(2), [&](DeviceInfo& info) { info.needs_pinning |= pins; }));
      const Floats values = random_values<float>(Index{11} << 20);
      const auto from = context.buffer<float>(values, {context.device(0)});
      const auto to = context.buffer<float>(Floats(values.size()), {context.device(1)});
      const Index copies = context.counters().copies;
      const Adder add(context);
      add(to, from);
      CHECK(context.counters().copies - copies == 2 * 11);
      CHECK(context.counters().bytes_between_devices == 44 << 20);
      from.assign(Floats(values.size()));
      CHECK(to.to_host() == values);
    }
  }

  TEST_CASE("CUDA devices copy straight to each other") {
    if (!selectors(1).starts_with("cuda")) return;
    const weft::Context context(twins(2));
    const Floats values = random_values<float>(Index{3} << 20);
    const auto from = context.buffer<float>(values, {context.device(0)});
    const auto to = context.buffer<float>(Floats(values.size()), {context.device(1)});
    const Index copies = context.counters().copies;
    const Adder add(context);
    add(to, from);
    CHECK(context.counters().copies - copies == 1);
    CHECK(to.to_host() == values);
  }
}

}  // namespace
}  // namespace testing
