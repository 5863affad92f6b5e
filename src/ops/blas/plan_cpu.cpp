// The macros of tile_cpu.cl.
#include "ops/blas/blocking.hpp"

namespace weft::detail {
namespace {

/// What the tiles are fitted to.
struct Sizes {
  Index rows = 0;
  Index cols = 0;
  Index depth = 0;
  Index most_tile_cols = 0;
};

bool is_plain_product(const BlockLaunch& launch) {
  return launch.routine == Routine::gemm && launch.problem.c.form.by_rows == 0;
}

Sizes sizes_for(const BlockLaunch& launch, Index widest, Fit fit) {
  const Problem& problem = launch.problem;
  if (fit == Fit::exact) return {problem.m, problem.n, std::clamp<Index>(problem.k, 1, 256), 12};
  const bool is_thin = !launch.is_ragged && problem.n == 1;
  // Narrow vectors compile several times as fast, which matters most in a small launch.
  if (fit == Fit::loose)
    return {std::min<Index>(widest, is_plain_product(launch) ? 8 : 4), 64, 128, 4};
  return {16 * widest, is_thin ? 1 : 192, 512, 6};
}

/// The vectors down a tile, and its columns.
Shape tile_for(const BlockLaunch& launch, const Sizes& sizes, Index width, Index registers) {
  const Index strips = ceil_div(sizes.rows, width);
  // An operand by rows is transposed in squares, so these tiles are as wide as a vector.
  if (!is_plain_product(launch)) {
    const Index cols = std::min(sizes.cols, std::max<Index>(width, 4));
    const bool multiplies = is_product(launch.routine);
    return {multiplies ? even_part(strips, std::clamp<Index>(registers * 3 / 4 / cols, 1, 2)) : 1,
            cols};
  }
  const Index down = even_part(strips, registers / 8);
  // Beside the sums there are A's strips and a factor, and complex ones are loaded in two steps.
  const Index spare = is_complex(launch.type) ? 2 + registers / 4 : 2;
  const Index fitting_cols = (registers - down - spare) / down;
  return {down, even_part(sizes.cols, std::min(fitting_cols, sizes.most_tile_cols))};
}

bool packs_left(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit,
                Index width) {
  const Form& form = launch.problem.a.form;
  const bool has_whole_strips = fit == Fit::exact && launch.problem.m % width == 0;
  return fit == Fit::loose || form.by_rows != 0 || form.one_triangle != 0 ||
         !(device.has_avx512 || has_whole_strips);
}

}  // namespace

Blocking blocking_for_cpu(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit) {
  const Problem& problem = launch.problem;
  const Index registers = (device.vector_bytes >= 64 ? 32 : 16) / (is_complex(launch.type) ? 2 : 1);
  const Sizes sizes = sizes_for(launch, vector_width(device, launch.type), fit);

  Blocking blocking;
  blocking.width = width_for(sizes.rows, launch.type, device);
  const auto [strips, tile_cols] = tile_for(launch, sizes, blocking.width, registers);
  blocking.tile_strips = strips;
  const Index pass_rows = strips * blocking.width;
  blocking.block_rows =
      pass_rows * (fit == Fit::exact ? even_part(ceil_div(sizes.rows, pass_rows), 8) : 8);
  blocking.block_cols = is_triangular(launch.routine)
                            ? most_triangular_cols
                            : tile_cols * even_part(ceil_div(sizes.cols, tile_cols), 32);
  const bool is_large = !launch.is_ragged && entry_bytes(launch) >= cpu_group_bytes;
  blocking.group_entries = is_large ? 1 : 8;
  if (fit == Fit::exact) blocking.group_entries = ceil_div(cpu_group_bytes, entry_bytes(launch));

  // Prefetches and stores past the cache pay only where the data can't stay in it.
  const bool streams = fit != Fit::loose && launch.count * entry_bytes(launch) > device.cache_bytes;
  const bool past_cache =
      streams && problem.reads_c == 0 && !is_triangular(launch.routine) &&
      problem.c.form.by_rows == 0 && problem.c.step.entry == problem.m * problem.n &&
      run_alignment(launch.offsets[2], problem.c, {problem.m, problem.n}) % blocking.width == 0;
  if (launch.is_ragged || (streams && entry_bytes(launch) <= 2 * mebibyte))
    blocking.prefetch_bytes = 4 * kibibyte;

  blocking.stores_read = !past_cache && !is_triangular(launch.routine);
  const bool trickles =
      is_product(launch.routine) && (fit != Fit::exact || entry_bytes(launch) > 2 * kibibyte);
  blocking.macros = {
      {"TRICKLES", static_cast<Index>(trickles)},
      {"TILE_COLS", tile_cols},
      {"SWEEP_COLS", tile_cols},
      {"DEPTH", launch.routine == Routine::combine ? tile_cols : sizes.depth},
      {"PACK_LEFT", static_cast<Index>(packs_left(launch, device, fit, blocking.width))},
      {"PAST_CACHE", static_cast<Index>(past_cache)}};
  return blocking;
}

}  // namespace weft::detail
