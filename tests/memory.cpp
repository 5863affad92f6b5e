// The memory budget.
#include "support/tasks.hpp"

namespace testing {
namespace {

using Floats = std::vector<float>;

constexpr Index budget = Index{4} << 20;
constexpr Index block = 16384;
constexpr Index block_bytes = block * 4;

/// Adds a table to each block of four times the budget, `passes` times over.
void check_streaming(int devices, int passes, bool one_buffer, bool recorded) {
  INFO(devices, " devices, ", passes, " passes, one buffer: ", one_buffer,
       ", recorded: ", recorded);
  const weft::Context context(runtime_with(devices, {budget}));
  const Adder add(context);
  const Index count = devices * 4 * budget / block_bytes;
  // Its odd size shows in the counter how often it has been uploaded.
  const auto table = filled(context, 2, block + 1);
  const auto all = filled(context, 1, count * block);
  std::vector<weft::Buffer<float>> blocks(count);
  for (Index index = 0; index < count; ++index) {
    blocks[index] = one_buffer ? all.slice(index * block, block) : filled(context, 1, block);
  }
  const auto pass = [&] {
    for (Index index = 0; index < count; ++index)
      add(blocks[index], table, 1, context.device(index % devices));
  };
  if (recorded) context.record(pass).run(passes);
  for (int done = 0; done < passes && !recorded; ++done) pass();
  for (const auto& values : blocks) CHECK(values.to_host() == Floats(block, 1.F + 2.F * passes));

  const weft::Counters moved = context.counters();
  CHECK(moved.bytes_from_host % block_bytes == 4 * devices);
  CHECK(moved.bytes_between_devices == 0);
  // Every block must go in and come out; in a later pass, all but what the budget can keep.
  const Index least =
      2 * (count * block_bytes + (passes - 1) * (count * block_bytes - devices * budget));
  CHECK(static_cast<double>(moved.bytes_from_host + moved.bytes_to_host) / least <= 1.2);
}

TEST_SUITE("memory") {
  TEST_CASE("four times the budget streams through, and the table stays") {
    for (const int passes : {1, 2, 8}) {
      for (const bool one_buffer : {false, true}) check_streaming(1, passes, one_buffer, false);
    }
    check_streaming(2, 3, false, false);
    check_streaming(1, 4, true, true);
  }

  TEST_CASE("a working set that fits stays, after one that did not") {
    const weft::Context context(runtime_with(1, {budget}));
    const Adder add(context);
    const auto one = filled(context, 1);
    const auto all = filled(context, 0, 256 * block);
    const auto sweep = [&](Index blocks, int passes) {
      for (Index task = 0; task < blocks * passes; ++task)
        add(all.slice(task % blocks * block, block), one);
      return context.counters().bytes_from_host;
    };
    sweep(256, 3);
    const Index settled = sweep(40, 8);
    CHECK(sweep(40, 8) == settled);
    CHECK(all.slice(0, 1).to_host() == Floats{19});
  }

  TEST_CASE("a batch that is larger than the budget is solved in parts") {
    const weft::Context context(runtime_with(1, {budget}));
    const Index count = 4 * budget / 24;
    const Floats matrix = {0, 2, 4, 0};
    Floats matrices(4 * count);
    for (Index at = 0; at < 4 * count; ++at) matrices[at] = matrix[at % 4];
    const auto x = context.batch<float>(count, {2, 1}, Floats(2 * count, 8));
    weft::solve(weft::lu(context.batch<float>(count, {2, 2}, matrices)), x);
    const Floats solution = x.to_host();
    CHECK(std::ranges::count(solution, 4.F) == count);
    CHECK(solution.back() == 2);
    CHECK(context.counters().evictions > 0);
  }

  TEST_CASE("one task that is too large is refused, with both sizes") {
    const weft::Context context(runtime_with(1, {budget}));
    const Adder add(context);
    const auto x = filled(context, 1, 3 * budget / 16);
    const auto y = filled(context, 5, 3 * budget / 16);
    check_error(ErrorCode::out_of_memory, {"needs 6.0 MiB", "4.0 MiB", "WEFT_MEMORY_LIMIT"},
                [&] { add(y, x); });
    check_error(ErrorCode::out_of_memory, {"8.0 MiB", "4.0 MiB"},
                [&] { add(filled(context, 0, budget / 2), x.slice(0, 1)); });
    add(y, x.slice(0, 1));
    add(x, y.slice(0, 1));
    CHECK(x.to_host() == Floats(x.size(), 7));
  }

  TEST_CASE("the limit, however it is typed") {
    const auto parse = [](const char* text) {
      return weft::detail::parse_bytes(text, "WEFT_MEMORY_LIMIT");
    };
    CHECK(parse("1000000") == 1000000);
    CHECK(parse("512M") == 512 << 20);
    CHECK(parse(" 1.5 GiB\r") == 1536 << 20);
    CHECK(parse("2gb") == 2000000000);
    CHECK(parse("64Ki") == 65536);
    CHECK(parse("1e3 B") == 1000);
    for (const char* text : {"lots", "0", "-1G", "1,5G", "4 GiBs", "nan", "1e30"}) {
      check_error(ErrorCode::invalid_argument, {"WEFT_MEMORY_LIMIT", text}, [&] { parse(text); });
    }
  }
}

}  // namespace
}  // namespace testing
