// The macros of tile_gpu.cl and tile_mma.cl.
#include "ops/blas/blocking.hpp"

namespace weft::detail {
namespace {

constexpr Index warp = 32;

/// A team's sweep, the depth of its panels, and a work-item's tile.
struct Tiling {
  Index rows = 1;
  Index cols = 1;
  Index depth = 1;
  Index tile_strips = 1;
  Index tile_cols = 1;
};

/// The elements in the widest access.
Index widest_access(ElementType type) { return 16 / type.bytes; }

/// How many elements at a time all operands can be moved.
Index chunk_of(const BlockLaunch& launch, Fit fit) {
  if (fit == Fit::loose || launch.is_ragged) return 1;
  const std::array layouts = {launch.problem.a, launch.problem.b, launch.problem.c};
  const std::array shapes = shapes_of(launch);
  Index chunk = widest_access(launch.type);
  for (std::size_t at = 0; at < 3; ++at) {
    if (layouts[at].form.one_triangle != 0) return 1;
    if (shapes[at].rows * shapes[at].cols != 0)
      chunk = std::gcd(chunk, run_alignment(launch.offsets[at], layouts[at], shapes[at]));
  }
  return chunk;
}

/// Cuts a dimension into a block's share of it.
class Cutter {
 public:
  Cutter(const BlockLaunch& launch, Fit fit, Index chunk)
      : is_ragged_(launch.is_ragged), fit_(fit), chunk_(chunk) {}

  /// `limit` is a power of two. Unless the kernel is exact, there are two size classes.
  Index operator()(Index total, Index limit) const {
    if (fit_ != Fit::exact) return !is_ragged_ && total <= 8 ? std::min<Index>(8, limit) : limit;
    if (total == 0) return chunk_;
    return total <= limit ? total : round_up(even_part(total, limit), chunk_);
  }

 private:
  bool is_ragged_;
  Fit fit_;
  Index chunk_;
};

/// Wider tiles read less local memory for each product, but leave fewer work-items to load.
Index most_tile_cols(ElementType type, Index cols) {
  if (cols <= 8) return 2;
  if (type.bytes == 16) return cols > 12 ? 5 : 4;
  if (type.bytes == 4 || cols <= 16) return 4;
  return cols > 24 ? 8 : 6;
}

Tiling tiling_for_gemm(const BlockLaunch& launch, Fit fit, const Cutter& cut, Index side) {
  const Problem& problem = launch.problem;
  if (fit != Fit::exact) {
    const Index block = cut(std::max(problem.m, problem.n), side);
    const Index tile = fit == Fit::layouts && !launch.is_ragged && block == 32 ? 4 : 2;
    return {block, block, std::min<Index>(block, 16), tile, tile};
  }
  const Index rows = cut(problem.m, side);
  const Index cols = cut(problem.n, side);
  return {rows, cols, cut(problem.k, launch.type.bytes == 16 ? 16 : side),
          std::min(widest_access(launch.type), power_of_two_above(rows)),
          even_part(cols, most_tile_cols(launch.type, cols))};
}

/// A panel is long the way that A lies, so that it is read in long runs.
Tiling tiling_for_gemv(const BlockLaunch& launch, Fit fit, const Cutter& cut, Index side) {
  const Problem& problem = launch.problem;
  if (fit != Fit::exact) return {cut(problem.m, side), 1, cut(problem.k, side)};
  if (std::max(problem.m, problem.k) <= side) return {problem.m, 1, cut(problem.k, side)};
  const Index wide = launch.type.bytes == 16 ? 2 * side : 4 * side;
  const Index narrow = launch.type.bytes == 4 ? side / 2 : side / 4;
  if (problem.a.form.by_rows != 0) return {cut(problem.m, side / 2), 1, cut(problem.k, wide)};
  return {cut(problem.m, wide), 1, cut(problem.k, narrow)};
}

/// A work-item has whole rows of a sweep.
Tiling tiling_for_triangle(const BlockLaunch& launch, Fit fit, const Cutter& cut, Index side) {
  const Problem& problem = launch.problem;
  const Index most_in_one_sweep = is_complex(launch.type) ? side / 2 : side - launch.type.bytes / 8;
  if (fit == Fit::exact && problem.n <= most_in_one_sweep)
    return {cut(problem.m, side), problem.n, problem.n, 1, problem.n};
  // Several wider sweeps take long to compile, and too many registers.
  const Index cols = fit == Fit::loose || launch.type.bytes == 16 ? 8 : side / 2;
  if (fit == Fit::loose || launch.is_ragged || problem.m <= 16)
    return {cut(problem.m, side), cols, cols, 1, cols};
  const Index rows = cut(problem.m, 2 * side);
  return {rows > 48 ? 64 : rows, cols, cols, launch.type.bytes < 16 ? 2 : 1, cols};
}

Tiling tiling_for(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit,
                  Index chunk) {
  const Index side = device.local_bytes < 32 * kibibyte || device.max_group < 256 ? 16 : 32;
  const Cutter cut(launch, fit, chunk);
  if (is_triangular(launch.routine)) return tiling_for_triangle(launch, fit, cut, side);
  if (launch.routine == Routine::combine) {
    const Index cols = cut(launch.problem.n, side);
    return {cut(launch.problem.m, side), cols, cols, 1, even_part(cols, 8)};
  }
  return !launch.is_ragged && launch.problem.n == 1 ? tiling_for_gemv(launch, fit, cut, side)
                                                    : tiling_for_gemm(launch, fit, cut, side);
}

/// The smallest multiple of `unit` from `size` on that is an odd number of units. As a pitch, it
/// spreads neighbours over the banks of local memory.
Index odd_multiple(Index size, Index unit) { return (ceil_div(size, unit) | 1) * unit; }

/// COPIES_DIRECTLY in panels.cl. Such a copy can't change or turn a chunk.
bool can_copy_directly(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit,
                       Index chunk) {
  const auto is_plain = [&](const OperandLayout& layout) {
    return layout.form.one_triangle == 0 && (chunk == 1 || layout.form.by_rows == 0) &&
           (!is_complex(launch.type) || (fit == Fit::exact && layout.conjugated == 0));
  };
  return device.mapping == backend::Mapping::nvidia && device.nvidia_arch >= 80 &&
         fit != Fit::loose && is_plain(launch.problem.a) && is_plain(launch.problem.b);
}

Blocking blocking_for_panels(const BlockLaunch& launch, const backend::DeviceInfo& device,
                             Fit fit) {
  const Index chunk = chunk_of(launch, fit);
  const Tiling tiling = tiling_for(launch, device, fit, chunk);
  const Index team_rows = ceil_div(tiling.rows, tiling.tile_strips);
  const Index team_cols = ceil_div(tiling.cols, tiling.tile_cols);
  const Index team_size = team_rows * team_cols;

  const Index widest = widest_access(launch.type);
  const Index left_run = std::gcd(widest, tiling.tile_strips);
  const Index right_run = tiling.depth >= widest ? widest : left_run;
  const Index unit = std::max({left_run, right_run, chunk});
  const Index padded_rows = team_rows * tiling.tile_strips;
  const Index padded_cols = team_cols * tiling.tile_cols;
  const bool turns =
      fit == Fit::loose || launch.problem.a.form.by_rows != 0 || launch.problem.c.form.by_rows != 0;
  const Index left_pitch = turns ? odd_multiple(padded_rows, left_run)
                                 : round_up(padded_rows, std::max(left_run, chunk));
  const Index right_pitch = odd_multiple(tiling.depth, unit);
  const Index right_start = round_up(tiling.depth * left_pitch, unit);
  const Index right_size = launch.routine == Routine::combine ? 0 : padded_cols * right_pitch;
  const Index team_pitch =
      odd_multiple(std::max(right_start + right_size, padded_cols * left_pitch), unit);

  const Index team_bytes = team_pitch * launch.type.bytes;
  const Index group = gpu_group_size(device);
  const Index room = usable_local_bytes(device);
  Blocking blocking{
      .tile_strips = tiling.tile_strips,
      .block_rows = tiling.rows,
      .block_cols = is_triangular(launch.routine) ? most_triangular_cols : tiling.cols};
  if (!launch.is_ragged)
    blocking.teams = std::max<Index>(std::min(group / team_size, room / team_bytes), 1);
  blocking.group_entries = blocking.teams;
  // Work-items beyond the teams help to move the panels, so that none moves over 256 bytes.
  const Index movers = std::min(group, blocking.teams * team_bytes / 256);
  blocking.group_size =
      std::min(round_up(std::max(blocking.teams * team_size, movers), warp), device.max_group);
  // Prefetches do not help where a group reads its entries in several steps.
  const bool is_one_step = launch.problem.m <= tiling.rows && launch.problem.n <= tiling.cols &&
                           launch.problem.k <= 2 * tiling.depth;
  if (is_one_step && launch.problem.n > 1 && fit != Fit::loose && !launch.is_ragged)
    blocking.prefetch_bytes = 2 * mebibyte;
  blocking.macros = {
      {"TILE_COLS", tiling.tile_cols}, {"SWEEP_COLS", tiling.cols},  {"DEPTH", tiling.depth},
      {"TEAM_ROWS", team_rows},        {"TEAM_COLS", team_cols},     {"CHUNK", chunk},
      {"LEFT_RUN", left_run},          {"RIGHT_RUN", right_run},     {"LEFT_PITCH", left_pitch},
      {"RIGHT_PITCH", right_pitch},    {"RIGHT_START", right_start}, {"TEAM_PITCH", team_pitch}};
  return blocking;
}

/// By the shape alone, so that a result does not depend on the size of its batch.
bool suits_matrix_units(const BlockLaunch& launch) {
  const Index most_for_complex = launch.type.bytes == 16 ? 16 : 24;
  const Index most_for_panels = is_complex(launch.type) ? most_for_complex : 32;
  return launch.routine == Routine::gemm &&
         (launch.is_ragged || std::min(launch.problem.m, launch.problem.n) > most_for_panels);
}

/// A warp's squares of 8 x 8, down and across.
Shape squares_for(const BlockLaunch& launch, Fit fit) {
  const bool is_real = !is_complex(launch.type);
  // Narrower blocks leave registers for more warps, which short loads need to hide their latency.
  const bool is_narrow = !is_real || (launch.is_ragged && launch.type.bytes == 4);
  if (fit != Fit::exact) return {4, is_narrow ? 2 : 4};
  const Index down = 2 * even_part(ceil_div(launch.problem.m, 16), is_real ? 3 : 2);
  const Index most_for_real = down == 6 ? 3 : 4;
  return {down, even_part(ceil_div(launch.problem.n, 8), is_real ? most_for_real : 2)};
}

/// The steps that a warp loads at once: more, where two such loads are nearly full.
Index depth_for_matrix_units(const BlockLaunch& launch, Fit fit, Index blocks) {
  const Index k = launch.problem.k;
  if (fit != Fit::exact) return launch.type.bytes == 16 ? 8 : 16;
  if (is_complex(launch.type) || blocks > 4 || k <= 36) return 16;
  if (blocks <= 2) return 32;
  if (k <= 56) return 16;
  return launch.type.bytes == 4 ? 24 : 32;
}

Blocking blocking_for_matrix_units(const BlockLaunch& launch, Fit fit) {
  const auto [down, across] = squares_for(launch, fit);
  const Index blocks =
      ceil_div(launch.problem.m, 8 * down) * ceil_div(launch.problem.n, 8 * across);
  const bool prefetches =
      fit != Fit::loose && !launch.is_ragged && entry_bytes(launch) <= 200 * kibibyte;
  const Index warps = launch.is_ragged && across == 4 ? 2 : 4;
  const Index ahead = launch.type.bytes == 4 ? 512 * kibibyte : 0;
  return {.tile_strips = down,
          .block_rows = 8 * down,
          .block_cols = 8 * across,
          .group_size = warps * warp,
          .blocks_in_group = warps,
          .uses_matrix_units = true,
          .prefetch_bytes = prefetches ? ahead : -1,
          .macros = {{"TILE_COLS", 2 * across},
                     {"SWEEP_COLS", 8 * across},
                     {"DEPTH", depth_for_matrix_units(launch, fit, blocks)},
                     {"PANELS", 0}}};
}

/// Both ways add in one order. Sharing saves loads where a block of 64 x 64 is well filled, and
/// keeps a small product at the speed of memory where its elements are large.
bool shares_panels(const BlockLaunch& launch, Fit fit) {
  const Index least = std::min(launch.problem.m, launch.problem.n);
  const Index most = std::max(launch.problem.m, launch.problem.n);
  if (fit == Fit::loose || launch.is_ragged) return false;
  if (least > (launch.type == element_type<float> ? 96 : 88)) return true;
  if (fit != Fit::exact || !needs_double(launch.type)) return false;
  return is_complex(launch.type) ? least > 24 && most <= 32 : least > 56 && most <= 64;
}

Blocking blocking_for_shared_panels(const BlockLaunch& launch, const backend::DeviceInfo& device,
                                    Fit fit) {
  const Problem& problem = launch.problem;
  const bool is_small = std::max(problem.m, problem.n) <= 64;
  // More warps for each entry keep fewer entries in flight, whose prefetches then stay in the
  // cache.
  const bool prefetches = is_small && (is_complex(launch.type) || problem.m % 2 == 0);
  const Index down = prefetches ? 2 : 4;
  const Index across = prefetches || is_complex(launch.type) ? 2 : 4;
  const Index rows = is_small && is_complex(launch.type) ? 32 : 64;
  const Index cols = is_complex(launch.type) ? 32 : 64;
  const Index depth = is_complex(launch.type) && !is_small ? 16 : 32;
  const Index chunk = chunk_of(launch, fit);
  // With these pitches, the work-items that read at once meet in no bank.
  const Index left_pitch = rows + 32 / launch.type.bytes;
  const Index right_pitch = depth + 4;
  return {
      .tile_strips = down,
      .block_rows = rows,
      .block_cols = cols,
      .group_size = rows / (8 * down) * cols / (8 * across) * warp,
      .uses_matrix_units = true,
      .prefetch_bytes = !prefetches               ? -1
                        : is_complex(launch.type) ? 512 * kibibyte
                                                  : 0,
      .macros = {
          {"TILE_COLS", 2 * across},
          {"SWEEP_COLS", cols},
          {"DEPTH", depth},
          {"PANELS", 1},
          {"CHUNK", chunk},
          {"COPIES_DIRECTLY", static_cast<Index>(can_copy_directly(launch, device, fit, chunk))},
          {"LEFT_PITCH", left_pitch},
          {"RIGHT_PITCH", right_pitch},
          {"RIGHT_START", depth * left_pitch},
          {"TEAM_PITCH", std::max(depth * left_pitch + cols * right_pitch, cols * left_pitch)}}};
}

}  // namespace

bool has_matrix_units(const backend::DeviceInfo& device) {
  const int arch = device.nvidia_arch;
  return device.mapping == backend::Mapping::nvidia && (arch == 80 || arch == 90 || arch == 100);
}

Blocking blocking_for_gpu(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit) {
  if (!has_matrix_units(device) || !suits_matrix_units(launch))
    return blocking_for_panels(launch, device, fit);
  return shares_panels(launch, fit) ? blocking_for_shared_panels(launch, device, fit)
                                    : blocking_for_matrix_units(launch, fit);
}

}  // namespace weft::detail
