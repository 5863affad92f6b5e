// Many small block updates that all read one index table, as in a sparse factorisation. The table
// goes to each device once, with no flag and no copies by hand. To see the blocks stream through
// a device that can't hold them all, set WEFT_MEMORY_LIMIT=4MiB.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <weft/weft.hpp>

namespace {

constexpr int blocks = 1024;
constexpr int block_size = 4096;
constexpr int update_size = 64;
constexpr int updates_in_a_block = 100;

// Row `pattern` of the table says where in the block each value of an update belongs.
constexpr const char* scatter_source = R"(
kernel void scatter(global const int* table, int pattern, int amount, global int* block) {
  const int i = get_global_id(0);
  block[table[pattern * 64 + i]] += amount + i;
})";

}  // namespace

int main() try {
  std::mt19937 random(1);
  std::vector<int> places(block_size);
  std::ranges::iota(places, 0);
  std::ranges::shuffle(places, random);
  std::vector<int> expected(std::size_t{blocks} * block_size);

  const weft::Context context;
  const std::vector<weft::Device> devices = context.devices();
  const weft::Kernel scatter = context.kernel(scatter_source, "scatter");
  const auto table = context.buffer<int>(places);
  const auto matrix = context.buffer<int>(expected);

  for (int block = 0; block < blocks; ++block) {
    const weft::Range range = weft::Range(update_size).on(devices[block * devices.size() / blocks]);
    const auto values = matrix.slice(weft::Index{block} * block_size, block_size);
    for (int amount = 0; amount < updates_in_a_block; ++amount) {
      const auto pattern = static_cast<int>(random() % (block_size / update_size));
      context.launch(scatter, range, weft::read(table), pattern, amount, weft::accumulate(values));
      for (int i = 0; i < update_size; ++i) {
        expected[block * block_size + places[pattern * update_size + i]] += amount + i;
      }
    }
  }
  const bool is_right = matrix.to_host() == expected;

  const weft::Counters moved = context.counters();
  fmt::print("{} updates, {} evictions: {}\n", moved.launches, moved.evictions,
             is_right ? "right" : "WRONG");
  fmt::print("bytes: {} from the host (the blocks have {}, the table {}), {} to the host\n",
             moved.bytes_from_host, expected.size() * sizeof(int), places.size() * sizeof(int),
             moved.bytes_to_host);
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "shared_table: " << error.what() << '\n';
  return 1;
}
