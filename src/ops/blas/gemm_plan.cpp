#include "ops/blas/gemm_plan.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "ops/knob.hpp"

namespace weft::detail {
namespace {

/// The macros of gemm.cl that all targets have.
struct Blocking {
  Index width = 1;
  Index tile_strips = 1;
  Index tile_cols = 1;
  Index block_rows = 1;
  Index sweep_cols = 1;
  Index sweeps = 1;
  Index depth = 1;
  Index teams = 1;
  Index group_entries = 1;
  Index group_size = 1;
};

Plan plan_for(const GemmLaunch& launch, const Blocking& blocking) {
  const GemmProblem& problem = launch.problem;
  Plan plan{typed_variant("gemm", launch.type, blocking.width), blocking.group_size};
  plan.variant.define({{"TILE_STRIPS", blocking.tile_strips},
                       {"TILE_COLS", blocking.tile_cols},
                       {"BLOCK_ROWS", blocking.block_rows},
                       {"SWEEP_COLS", blocking.sweep_cols},
                       {"SWEEPS", blocking.sweeps},
                       {"DEPTH", blocking.depth},
                       {"TEAMS", blocking.teams},
                       {"GROUP_ENTRIES", blocking.group_entries},
                       {"GROUP_SIZE", blocking.group_size}});
  plan.groups[0] = ceil_div(problem.m, blocking.block_rows) *
                   ceil_div(problem.n, blocking.sweeps * blocking.sweep_cols) *
                   ceil_div(launch.count, blocking.group_entries);
  return plan;
}

Index entry_bytes(const GemmLaunch& launch) {
  const GemmProblem& problem = launch.problem;
  return (problem.m * problem.k + problem.k * problem.n + problem.m * problem.n) * launch.type.bytes;
}

/// The size of each of the fewest equal parts, none above `limit`.
Index even_part(Index total, Index limit) { return ceil_div(total, ceil_div(total, limit)); }

/// The largest number of elements that divides every run of a matrix, and its start.
Index run_alignment(Index offset, const Strides& strides, Index rows, Index cols) {
  const bool row_major = strides.row != 1;
  return std::gcd(std::gcd(offset, strides.entry),
                  row_major ? std::gcd(cols, strides.row) : std::gcd(rows, strides.col));
}

Plan plan_for_cpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  const GemmProblem& problem = launch.problem;
  const Index parts = is_complex(launch.type) ? 2 : 1;
  const Index widest = vector_width(device, launch.type);
  const Index registers = (device.vector_bytes >= 64 ? 32 : 16) / parts;
  const Index rows = exact ? problem.m : problem.m <= widest / 2 ? widest / 2 : widest;
  const Index cols = exact ? problem.n : 64;

  Blocking blocking;
  blocking.width = std::clamp<Index>(power_of_two_below(rows), 2, widest);
  blocking.tile_strips = even_part(ceil_div(rows, blocking.width), registers / 8);
  blocking.block_rows = blocking.tile_strips * blocking.width;
  const Index spare = registers - blocking.tile_strips - 2;
  blocking.tile_cols = even_part(cols, std::min<Index>(spare / blocking.tile_strips, exact ? 12 : 4));
  blocking.tile_cols = knob("TILE_COLS", blocking.tile_cols);
  blocking.sweep_cols = blocking.tile_cols;
  blocking.sweeps = even_part(ceil_div(cols, blocking.tile_cols), 32);
  const bool pack_left = !exact || problem.a.row != 1 || problem.m < blocking.width;
  blocking.depth = std::clamp<Index>(exact ? problem.k : 128, 1, pack_left ? 256 : 1 << 20);
  blocking.group_entries = exact ? ceil_div(cpu_group_bytes, entry_bytes(launch)) : 8;

  // Both pay only where the data can't stay in the cache.
  const bool streams = exact && launch.count * entry_bytes(launch) > device.cache_bytes;
  const bool aligned = run_alignment(launch.offsets[2], problem.c, problem.m, problem.n) * parts %
                           blocking.width == 0 && problem.m % blocking.width == 0;
  const bool past_cache = streams && aligned && problem.reads_c == 0 &&
                          (problem.c.entry == problem.m * problem.n);
  const bool one_block = problem.m <= blocking.block_rows && problem.k <= blocking.depth &&
                         problem.n <= blocking.sweeps * blocking.sweep_cols;
  const bool tight = problem.a.entry <= problem.m * problem.k && problem.b.entry <= problem.k * problem.n;
  const Index ahead = streams && one_block && tight ? ceil_div(knob("AHEAD", 4096), entry_bytes(launch)) : 0;

  Plan plan = plan_for(launch, blocking);
  plan.variant.define({{"PACK_LEFT", static_cast<Index>(pack_left)},
                       {"PAST_CACHE", knob("PAST_CACHE", static_cast<Index>(past_cache))},
                       {"PREFETCH_AHEAD", ahead}});
  return plan;
}

/// The smallest multiple of `unit` from `size` on that is an odd number of units.
Index odd_multiple(Index size, Index unit) { return (ceil_div(size, unit) | 1) * unit; }

Plan plan_for_gpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  const GemmProblem& problem = launch.problem;
  const Index wide = 16 / launch.type.bytes;  // The elements in the widest access.
  const Index largest = std::max(problem.m, problem.n);
  const Index size_class = largest <= 8 ? 8 : 32;
  const Index max_block = device.local_bytes < 32 * kibibyte || device.max_group < 256 ? 16 : 32;

  Index chunk = 1;
  Blocking blocking;
  blocking.block_rows = blocking.sweep_cols = std::min(size_class, max_block);
  blocking.depth = std::min<Index>(size_class, 16);
  if (exact) {
    chunk = std::gcd(wide, run_alignment(launch.offsets[2], problem.c, problem.m, problem.n));
    chunk = std::gcd(chunk, run_alignment(launch.offsets[0], problem.a, problem.m, problem.k));
    chunk = std::gcd(chunk, run_alignment(launch.offsets[1], problem.b, problem.k, problem.n));
    const auto part = [&](Index total, Index limit) {
      return total <= limit ? std::max<Index>(total, 1) : round_up(even_part(total, limit), chunk);
    };
    blocking.block_rows = part(problem.m, max_block);
    blocking.sweep_cols = part(problem.n, max_block);
    blocking.depth = round_up(part(problem.k, launch.type.bytes == 16 ? 16 : max_block), problem.k == 0 ? chunk : 1);
  }

  blocking.tile_strips = knob("TILE_STRIPS", std::min<Index>(exact ? wide : 2, power_of_two_above(blocking.block_rows)));
  blocking.tile_cols = knob("TILE_COLS", even_part(blocking.sweep_cols, blocking.sweep_cols <= 8 || !exact ? 2 : 4));
  const Index team_rows = ceil_div(blocking.block_rows, blocking.tile_strips);
  const Index team_cols = ceil_div(blocking.sweep_cols, blocking.tile_cols);
  const Index unit = std::gcd(wide, blocking.tile_strips);
  const Index left_pitch = round_up(team_rows * blocking.tile_strips, chunk);
  const Index right_pitch = odd_multiple(blocking.depth, std::max(unit, chunk));
  const Index padded_cols = team_cols * blocking.tile_cols;
  const Index team_pitch = odd_multiple(
      std::max(blocking.depth * left_pitch + padded_cols * right_pitch, padded_cols * left_pitch),
      std::max(unit, chunk));

  const Index team_size = team_rows * team_cols;
  const Index fitting = std::min(device.local_bytes, 48 * kibibyte) / (team_pitch * launch.type.bytes);
  blocking.teams = std::clamp<Index>(std::min(knob("THREADS", 128), device.max_group) / team_size, 1, fitting);
  blocking.group_entries = blocking.teams;
  blocking.group_size = std::min(round_up(blocking.teams * team_size, 32), device.max_group);

  Plan plan = plan_for(launch, blocking);
  plan.variant.define({{"TEAM_ROWS", team_rows},
                       {"TEAM_COLS", team_cols},
                       {"CHUNK", chunk},
{"RUN", unit},
                       {"LEFT_PITCH", left_pitch},
                       {"RIGHT_PITCH", right_pitch},
                       {"TEAM_PITCH", team_pitch}});
  return plan;
}

}  // namespace

Plan plan_gemm(const GemmLaunch& launch, const backend::DeviceInfo& device) {
  const bool exact = repays_exact_kernel(launch.count * entry_bytes(launch));
  Plan plan = device.mapping == backend::Mapping::cpu ? plan_for_cpu(launch, device, exact)
                                                      : plan_for_gpu(launch, device, exact);
  if (exact) make_exact(plan.variant, launch.problem);
  return plan;
}

}  // namespace weft::detail
