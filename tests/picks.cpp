// Entries picked from a pool, and blocks of ragged batches.
#include "support/altered_device.hpp"
#include "support/trials.hpp"

namespace testing {
namespace {

/// Products of small integers, so that a serial sum is exact. Each C is named about `terms` times.
void check_block_sparse(const weft::Context& context, Index outputs, Index terms, Index side,
                        float beta) {
  const auto integers = [](Index size) {
    std::vector<float> values(size);
    for (float& value : values) value = static_cast<float>(random()() % 7) - 3;
    return values;
  };
  const auto indices = [&](Index below) {
    std::vector<int> all(outputs * terms);
    for (int& index : all) index = static_cast<int>(random()() % below);
    return all;
  };
  const Index area = side * side;
  const Index inputs = 3 * outputs;
  const std::vector<float> pool = integers(inputs * area);
  std::vector<float> expected = integers((outputs + 1) * area);
  const auto from = context.batch<float>(inputs, {side, side}, pool);
  const auto to = context.batch<float>(outputs + 1, {side, side}, expected);
  const std::array picks = {indices(inputs), indices(inputs), indices(outputs)};
  weft::gemm(1, from.pick(picks[0]), from.transposed().pick(picks[1]), beta, to.pick(picks[2]));

  std::vector<bool> seen(outputs);
  for (std::size_t term = 0; term < picks[2].size(); ++term) {
    float* c = &expected[picks[2][term] * area];
    for (Index at = 0; at < area; ++at) {
      if (!seen[picks[2][term]]) c[at] *= beta;
      for (Index l = 0; l < side; ++l) {
        c[at] += pool[picks[0][term] * area + at % side + l * side] *
                 pool[picks[1][term] * area + at / side + l * side];
      }
    }
    seen[picks[2][term]] = true;
  }
  CHECK(to.to_host() == expected);
}

TEST_SUITE("picks") {
  TEST_CASE("products that name the same C are summed, and beta applies once") {
    for_each_target([](const weft::Context& context) {
      const Index launches = context.counters().launches;
      check_block_sparse(context, 40, 5, 7, 2);
      CHECK(context.counters().launches == launches + 2);
      check_block_sparse(context, 3, 4, 130, 2);
      check_block_sparse(context, 9, 3, 5, 0);
    });
  }

  TEST_CASE("they are summed in their order") {
    for_each_target([](const weft::Context& context) {
      const auto a = context.batch<float>(3, {1, 1}, std::vector<float>{0x1p60F, 1, -0x1p60F});
      const auto one = context.batch<float>(1, {1, 1}, std::vector<float>{1});
      const auto c = context.batch<float>(2, {1, 1});
      weft::gemv(1, a.pick(std::vector{0, 0, 2, 1, 1, 2}), one.broadcast(6), 0,
                 c.pick(std::vector{1, 0, 1, 0, 1, 0}));
      CHECK(c.to_host() == std::vector<float>{0, 1});
    });
  }

  TEST_CASE("a pool that is larger than one allocation, or on several devices") {
    const weft::Context small(
        altered_runtime(selectors(1), [](auto& info) { info.max_allocation = 1 << 14; }));
    check_block_sparse(small, 30, 6, 8, 2);
    check_block_sparse(weft::Context(selectors(2)), 300, 6, 16, 2);
  }

  TEST_CASE("a pick reads and writes as its entries do, and no others") {
    const auto pool = context().batch<float>(4, {2, 1});
    const auto ends = pool.pick(std::vector<Index>{3, 0});
    ends.assign(std::vector<float>{1, 2, 3, 4});
    CHECK(pool.slice(0, 1).to_host() == std::vector<float>{3, 4});
    CHECK(pool.pick(std::vector{0, 3, 0}).to_host() == std::vector<float>{3, 4, 1, 2, 3, 4});
    check_error(ErrorCode::unwritten_data, {"never been written"}, [&] { pool.to_host(); });
    check_error(ErrorCode::unwritten_data, {"weft::to_host"},
                [&] { pool.pick(std::vector{0, 1}).to_host(); });
    weft::copy(ends, pool.pick(std::vector{1, 2}));
    weft::axpy(10, pool.slice(1, 2), ends);
    CHECK(pool.to_host() == std::vector<float>{33, 44, 1, 2, 3, 4, 11, 22});
    CHECK(pool.pick(std::vector<int>()).to_host().empty());
  }

  TEST_CASE("blocks of a ragged batch, also as systems to solve") {
    const std::vector<Shape> shapes = {{2, 3}, {3, 4}};
    const auto whole = context().batch<float>(
        shapes, std::vector<float>{0, 2, 4, 0, 8, 2, 1, 1, 9, 1, -1, 9, 7, -1, 9, 9, 9, 9});
    weft::solve(whole.block(0, 0, {2, 2}), whole.block(0, 2, {2, 1}));
    CHECK(whole.transposed().block(2, 0, {1, 2}).to_host() == std::vector<float>{1, 2, 3, 4});
    CHECK(whole.block(1, 2, {1, 1}).slice(1, 1).broadcast(2).to_host() == std::vector<float>{4, 4});
  }

  TEST_CASE("blocks of a buffer's matrices, which have no pitch in common with it") {
    const auto values = random_values<float>(600);
    const weft::Batch whole(context().buffer<float>(values), 100, {3, 2});
    weft::axpy(1, whole.block(0, 0, {1, 2}), whole.block(2, 0, {1, 2}));
    std::vector<float> expected = values;
    for (std::size_t at = 0; at < 600; at += 3) expected[at + 2] += expected[at];
    CHECK(whole.to_host() == expected);
  }

  TEST_CASE("a failure stays out of the entries between those of a pick") {
    const weft::Context own(selectors(1));
    const auto pool = own.batch<float>(3, {1, 1}, std::vector<float>{1, 2, 3});
    const auto ends = pool.pick(std::vector{0, 2});
    const auto input = own.batch<float>(2, {1, 1});
    own.host([](std::span<float>) { throw std::runtime_error("no input"); },
             weft::overwrite(input.values()));
    weft::axpy(1, input, ends);
    CHECK(pool.slice(1, 1).to_host() == std::vector<float>{2});
    check_error(ErrorCode::task_failed, {"no input"}, [&] { ends.to_host(); });
    weft::scal(0, ends);
    CHECK(pool.to_host() == std::vector<float>{0, 2, 0});
  }

  TEST_CASE("bad picks are refused, by name") {
    const auto pool = context().batch<float>(3, {2, 2}, std::vector<float>(12, 1));
    const auto other = context().batch<float>(2, {2, 1}, std::vector<float>(4, 1));
    const auto refused = [](std::initializer_list<std::string_view> parts, const auto& call) {
      check_error(ErrorCode::invalid_argument, parts, call);
    };
    refused({"index 1 is 3", "has 3 entries"}, [&] { pool.pick(std::vector{0, 3}); });
    const auto twice = pool.pick(std::vector{1, 1});
    refused({"outside entry 0, of 2 x 2"}, [&] { twice.block(1, 0, {2, 1}); });
    refused({"weft::scal", "one matrix several times"}, [&] { weft::scal(2, twice); });
    refused({"weft::assign", "several times"}, [&] { twice.assign(std::vector<float>(8)); });
    refused({"not one array"}, [&] { twice.values(); });
    refused({"output c overlaps the input a"}, [&] {
      weft::gemm(1, pool.pick(std::vector{0, 1}), pool.pick(std::vector{0, 0}), 0, twice);
    });
    const std::vector<weft::Submatrix> crossing = {{0, 0, {2, 1}}, {1, 0, {1, 2}}};
    refused({"output x partly overlap"}, [&] { weft::scal(2, twice.blocks(crossing)); });
    const std::vector<weft::Submatrix> rows = {{0, 0, {1, 2}}, {1, 0, {1, 2}}};
    weft::copy(other.transposed(), twice.blocks(rows));
    check_error(ErrorCode::shape_mismatch, {"2 blocks for 3 entries"}, [&] { pool.blocks(rows); });
  }
}

}  // namespace
}  // namespace testing
