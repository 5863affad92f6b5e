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
  return std::min(chunk, knob("CHUNK", chunk));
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

Tiling tiling_for_gemm(const BlockLaunch& launch, Fit fit, const Cutter& cut, Index side) {
  const Problem& problem = launch.problem;
  if (fit != Fit::exact) {
    const Index block = cut(std::max(problem.m, problem.n), side);
    const bool is_wide = fit == Fit::layouts && !launch.is_ragged && block == 32;
    return {block, block, std::min<Index>(block, 16), is_wide ? 4 : 2, is_wide ? 4 : 2};
  }
  Tiling tiling{cut(problem.m, side), cut(problem.n, side),
                cut(problem.k, knob("DEPTH", launch.type.bytes == 16 ? 16 : side))};
  tiling.tile_strips =
      knob("STRIPS", std::min(widest_access(launch.type), power_of_two_above(tiling.rows)));
  // Wider tiles read less local memory for each product, but leave fewer work-items to load.
  const Index wide_tile = launch.type.bytes == 8 && tiling.cols > 24 ? 8 : 4;
  tiling.tile_cols = even_part(tiling.cols, knob("TCOLS", tiling.cols <= 8 ? 2 : wide_tile));
  return tiling;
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
  const Index whole = knob("WHOLE", is_complex(launch.type) ? side / 2 : side - launch.type.bytes / 8);
  if (fit == Fit::exact && problem.n <= whole) return {cut(problem.m, side), problem.n, problem.n, 1, problem.n};
  // A larger triangle takes long to compile, and too many registers.
  const Index most = fit == Fit::loose || launch.type.bytes == 16 ? 8 : side / 2;
  const Index cols = most;
  const bool is_tall = fit != Fit::loose && !launch.is_ragged && problem.m > 16;
  const Index rows = cut(problem.m, is_tall ? 2 * side : side);
  return {is_tall ? round_up(rows, knob("ROUND", 1)) : rows, cols, cols,
          knob("STRIPS", is_tall && launch.type.bytes < 16 ? 2 : 1), cols};
}

Tiling tiling_for(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit,
                  Index chunk) {
  const Index side = device.local_bytes < 32 * kibibyte || device.max_group < 256 ? 16 : 32;
  const Cutter cut(launch, fit, chunk);
  if (is_triangular(launch.routine)) return tiling_for_triangle(launch, fit, cut, side);
  if (launch.routine == Routine::combine) {
    const Index cols = cut(launch.problem.n, side);
    return {cut(launch.problem.m, side), cols, cols, 1, even_part(cols, knob("TCOLS", 8))};
  }
  return !launch.is_ragged && launch.problem.n == 1 ? tiling_for_gemv(launch, fit, cut, side)
                                                    : tiling_for_gemm(launch, fit, cut, side);
}

/// The smallest multiple of `unit` from `size` on that is an odd number of units. As a pitch, it
/// spreads neighbours over the banks of local memory.
Index odd_multiple(Index size, Index unit) { return (ceil_div(size, unit) | 1) * unit; }

Blocking blocking_for_panels(const BlockLaunch& launch, const backend::DeviceInfo& device,
                             Fit fit) {
  const Index chunk = chunk_of(launch, fit);
  const Tiling tiling = tiling_for(launch, device, fit, chunk);
  const Index team_rows = ceil_div(tiling.rows, tiling.tile_strips);
  const Index team_cols = ceil_div(tiling.cols, tiling.tile_cols);
  const Index team_size = team_rows * team_cols;

  const Index widest = widest_access(launch.type);
  const Index left_run = std::gcd(widest, tiling.tile_strips);
  const Index right_run = tiling.depth >= widest ? knob("RRUN", widest) : left_run;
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
  const Index group = knob("GROUP", gpu_group_size(device));
  const Index room = std::min(usable_local_bytes(device), knob("LOCAL", 48) * kibibyte);
  Blocking blocking{
      .tile_strips = tiling.tile_strips,
      .block_rows = tiling.rows,
      .block_cols = is_triangular(launch.routine) ? most_triangular_cols : tiling.cols};
  if (!launch.is_ragged)
    blocking.teams = std::max<Index>(std::min(group / team_size, room / team_bytes), 1);
  blocking.group_entries = blocking.teams;
  // Work-items beyond the teams only help to move the panels.
  const Index movers = std::min(group, blocking.teams * team_bytes / knob("MOVE", 256));
  blocking.group_size =
      std::min(round_up(std::max(blocking.teams * team_size, movers), warp), device.max_group);
  const bool is_one_step = launch.problem.m <= tiling.rows && launch.problem.n <= tiling.cols &&
                           launch.problem.k <= 2 * tiling.depth;
  if (knob("PF", is_one_step && launch.problem.n > 1) && fit != Fit::loose && !launch.is_ragged)
    blocking.prefetch_bytes = 2 * mebibyte;
  blocking.macros = {{"TILE_COLS", tiling.tile_cols}, {"SWEEP_COLS", tiling.cols},  {"DEPTH", tiling.depth},
      {"TEAM_ROWS", team_rows},        {"TEAM_COLS", team_cols},     {"CHUNK", chunk},
      {"LEFT_RUN", left_run},          {"RIGHT_RUN", right_run},     {"LEFT_PITCH", left_pitch},
      {"RIGHT_PITCH", right_pitch},    {"RIGHT_START", right_start}, {"TEAM_PITCH", team_pitch}};
  return blocking;
}

/// By the shape alone, so that a result does not depend on the size of its batch.
bool suits_matrix_units(const BlockLaunch& launch) {
  const Index side = std::min(launch.problem.m, launch.problem.n);
  return launch.routine == Routine::gemm && knob("MMA", launch.is_ragged || side > (launch.type.bytes == 16 ? 16 : is_complex(launch.type) ? 24 : 32));
}

/// A warp's squares of 8 x 8, down and across.
Shape squares_for(const BlockLaunch& launch, Fit fit) {
  const bool is_real = !is_complex(launch.type);
  // Narrower blocks leave registers for more warps, which short loads need to hide their latency.
  if (fit != Fit::exact) return {4, is_real && !(launch.is_ragged && launch.type.bytes == 4) ? 4 : 2};
  const Index down = 2 * even_part(ceil_div(launch.problem.m, 16), is_real ? 3 : 2);
  return {down, even_part(ceil_div(launch.problem.n, 8), is_real ? 18 / down : 2)};
}

Blocking blocking_for_matrix_units(const BlockLaunch& launch, Fit fit) {
  const Shape squares = squares_for(launch, fit);
  const Index strips = knob("STRIPS", squares.rows);
  const Index across = knob("ACROSS", std::min<Index>(squares.cols, 4));
  const Index warps = knob("WARPS", launch.is_ragged && across == 4 ? 2 : 4);
  const bool prefetches = fit != Fit::loose && !launch.is_ragged && entry_bytes(launch) <= knob("PFMAX", 200) * kibibyte;
  return {.tile_strips = strips,
          .block_rows = 8 * strips,
          .block_cols = 8 * across,
          .group_size = warps * warp,
          .blocks_in_group = warps,
          .uses_matrix_units = true,
          .prefetch_bytes = prefetches ? knob("PF", 1024) * kibibyte : -1,
          .macros = {{"TILE_COLS", 2 * across},
                     {"SWEEP_COLS", 8 * across},
                     {"HINT", knob("HINT", 0)},
                     {"DEPTH", knob("DEPTH", launch.type.bytes == 16 ? 8 : 16)}}};
}

}  // namespace

bool has_matrix_units(const backend::DeviceInfo& device) {
  const int arch = device.nvidia_arch;
  return device.mapping == backend::Mapping::nvidia && (arch == 80 || arch == 90 || arch == 100);
}

Blocking blocking_for_gpu(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit) {
  return has_matrix_units(device) && suits_matrix_units(launch)
             ? blocking_for_matrix_units(launch, fit)
             : blocking_for_panels(launch, device, fit);
}

}  // namespace weft::detail
