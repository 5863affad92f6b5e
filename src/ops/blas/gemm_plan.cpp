#include "ops/blas/gemm_plan.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

constexpr Index warp = 32;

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
  bool has_matrix_units = false;
};

/// The problem of a ragged launch has no rows.
bool is_ragged(const GemmLaunch& launch) { return launch.problem.m == 0; }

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
                       {"GROUP_SIZE", blocking.group_size},
                       {"MATRIX_UNITS", static_cast<Index>(blocking.has_matrix_units)},
                       {"RAGGED", static_cast<Index>(is_ragged(launch))}});
  const Index in_entry = is_ragged(launch)
                             ? 1
                             : ceil_div(problem.m, blocking.block_rows) *
                                   ceil_div(problem.n, blocking.sweeps * blocking.sweep_cols);
  plan.groups[0] = ceil_div(in_entry * ceil_div(launch.count, blocking.group_entries),
                            blocking.has_matrix_units ? blocking.group_size / warp : 1);
  return plan;
}

Index entry_bytes(const GemmLaunch& launch) {
  const GemmProblem& problem = launch.problem;
  return (problem.m * problem.k + problem.k * problem.n + problem.m * problem.n) *
         launch.type.bytes;
}

/// The size of each of the fewest equal parts, none above `limit`.
Index even_part(Index total, Index limit) { return ceil_div(total, ceil_div(total, limit)); }

/// The largest number of elements that divides every run of a matrix, and its start.
Index run_alignment(Index offset, const Strides& strides, Index rows, Index cols) {
  const bool row_major = strides.row != 1;
  return std::gcd(std::gcd(offset, strides.entry),
                  row_major ? std::gcd(cols, strides.row) : std::gcd(rows, strides.col));
}

/// The rows, columns and depth that a CPU's blocks are fitted to, and the most columns in a tile.
struct Fit {
  Index rows = 0;
  Index cols = 0;
  Index depth = 0;
  Index tile_cols = 0;
};

Fit fit_for(const GemmLaunch& launch, Index widest, bool exact) {
  const GemmProblem& problem = launch.problem;
  if (exact) return {problem.m, problem.n, std::clamp<Index>(problem.k, 1, 256), 12};
  if (is_ragged(launch)) return {4 * widest, 120, 512, 6};
  return {problem.m <= widest / 2 ? widest / 2 : widest, 64, 128, 4};
}

Blocking blocking_for_cpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  const Index widest = vector_width(device, launch.type);
  const Index registers = (device.vector_bytes >= 64 ? 32 : 16) / (is_complex(launch.type) ? 2 : 1);
  const Fit fit = fit_for(launch, widest, exact);

  Blocking blocking;
  blocking.width = std::clamp<Index>(power_of_two_below(fit.rows), 2, widest);
  blocking.tile_strips = even_part(ceil_div(fit.rows, blocking.width), registers / 8);
  blocking.block_rows = blocking.tile_strips * blocking.width;
  // A's strips and two more registers are needed beside the sums.
  const Index fitting_cols = (registers - blocking.tile_strips - 2) / blocking.tile_strips;
  blocking.tile_cols = even_part(fit.cols, std::min(fitting_cols, fit.tile_cols));
  blocking.sweep_cols = blocking.tile_cols;
  blocking.sweeps = even_part(ceil_div(fit.cols, blocking.tile_cols), 32);
  blocking.depth = fit.depth;
  blocking.group_entries = exact ? ceil_div(cpu_group_bytes, entry_bytes(launch)) : 8;
  return blocking;
}

Plan plan_for_cpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  const auto& [m, n, k, a, b, c, conjugate_a, conjugate_b, reads_c] = launch.problem;
  const Blocking blocking = blocking_for_cpu(launch, device, exact);
  const bool masks = is_ragged(launch) && device.has_avx512;
  const bool pack_left = a.row != 1 || (!masks && (!exact || m < blocking.width));

  // Prefetches and stores past the cache pay only where the data can't stay in it.
  const bool streams = exact && launch.count * entry_bytes(launch) > device.cache_bytes;
  const bool past_cache = streams && reads_c == 0 && c.entry == m * n &&
                          run_alignment(launch.offsets[2], c, m, n) % blocking.width == 0;
  const bool prefetches = streams && m <= blocking.block_rows && k <= blocking.depth &&
                          n <= blocking.sweeps * blocking.sweep_cols && a.entry <= m * k &&
                          b.entry <= k * n;

  Plan plan = plan_for(launch, blocking);
  plan.variant.define(
      {{"PACK_LEFT", static_cast<Index>(pack_left)},
       {"MASKS", static_cast<Index>(masks)},
       {"PAST_CACHE", static_cast<Index>(past_cache)},
       {"PREFETCH_AHEAD", prefetches ? ceil_div(4 * kibibyte, entry_bytes(launch)) : 0}});
  return plan;
}

/// The elements in a GPU's widest access.
Index widest_access(ElementType type) { return 16 / type.bytes; }

/// How many elements at a time all three operands can be moved.
Index chunk_of(const GemmLaunch& launch) {
  const GemmProblem& problem = launch.problem;
  const Index a = run_alignment(launch.offsets[0], problem.a, problem.m, problem.k);
  const Index b = run_alignment(launch.offsets[1], problem.b, problem.k, problem.n);
  const Index c = run_alignment(launch.offsets[2], problem.c, problem.m, problem.n);
  return std::gcd(std::gcd(a, b), std::gcd(c, widest_access(launch.type)));
}

Index largest_gpu_block(const backend::DeviceInfo& device) {
  return device.local_bytes < 32 * kibibyte || device.max_group < 256 ? 16 : 32;
}

/// A block, a panel's depth and a tile; the teams are settled once their memory is known.
Blocking blocking_for_gpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact,
                          Index chunk) {
  const GemmProblem& problem = launch.problem;
  const Index max_block = largest_gpu_block(device);
  Blocking blocking;
  if (!exact) {
    blocking.block_rows = blocking.sweep_cols =
        !is_ragged(launch) && std::max(problem.m, problem.n) <= 8 ? 8 : max_block;
    blocking.depth = std::min<Index>(blocking.block_rows, 16);
    blocking.tile_strips = blocking.tile_cols = 2;
    return blocking;
  }
  const auto part = [&](Index total, Index limit) {
    if (total == 0) return chunk;
    return total <= limit ? total : round_up(even_part(total, limit), chunk);
  };
  blocking.block_rows = part(problem.m, max_block);
  blocking.sweep_cols = part(problem.n, max_block);
  blocking.depth = part(problem.k, launch.type.bytes == 16 ? 16 : max_block);
  blocking.tile_strips =
      std::min(widest_access(launch.type), power_of_two_above(blocking.block_rows));
  // Wider tiles read less local memory for each product, but leave fewer work-items to load.
  const Index wide_tile = launch.type.bytes == 8 && blocking.sweep_cols > 24 ? 8 : 4;
  blocking.tile_cols = even_part(blocking.sweep_cols, blocking.sweep_cols <= 8 ? 2 : wide_tile);
  return blocking;
}

/// The smallest multiple of `unit` from `size` on that is an odd number of units. As a pitch, it
/// spreads neighbours over the banks of local memory.
Index odd_multiple(Index size, Index unit) { return (ceil_div(size, unit) | 1) * unit; }

Plan plan_for_gpu(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  const Index chunk = exact ? chunk_of(launch) : 1;
  Blocking blocking = blocking_for_gpu(launch, device, exact, chunk);
  const Index team_rows = ceil_div(blocking.block_rows, blocking.tile_strips);
  const Index team_cols = ceil_div(blocking.sweep_cols, blocking.tile_cols);
  const Index team_size = team_rows * team_cols;

  const Index run = std::gcd(widest_access(launch.type), blocking.tile_strips);
  const Index unit = std::max(run, chunk);
  const Index padded_cols = team_cols * blocking.tile_cols;
  const Index left_pitch = round_up(team_rows * blocking.tile_strips, unit);
  const Index right_pitch = odd_multiple(blocking.depth, unit);
  const Index team_pitch = odd_multiple(
      std::max(blocking.depth * left_pitch + padded_cols * right_pitch, padded_cols * left_pitch),
      unit);

  const Index fitting = usable_local_bytes(device) / (team_pitch * launch.type.bytes);
  blocking.teams =
      is_ragged(launch) ? 1 : std::clamp<Index>(gpu_group_size(device) / team_size, 1, fitting);
  blocking.group_entries = blocking.teams;
  blocking.group_size = std::min(round_up(blocking.teams * team_size, 32), device.max_group);

  Plan plan = plan_for(launch, blocking);
  plan.variant.define({{"TEAM_ROWS", team_rows},
                       {"TEAM_COLS", team_cols},
                       {"CHUNK", chunk},
                       {"RUN", run},
                       {"LEFT_PITCH", left_pitch},
                       {"RIGHT_PITCH", right_pitch},
                       {"TEAM_PITCH", team_pitch}});
  return plan;
}

/// Only NVIDIA's cards for computing have them at a speed worth using.
bool has_matrix_units(const backend::DeviceInfo& device) {
  const int arch = device.nvidia_arch;
  return device.mapping == backend::Mapping::nvidia && (arch == 80 || arch == 90 || arch == 100);
}

/// Narrower blocks leave registers for more warps, which short loads need to hide their latency.
Blocking blocking_for_matrix_units(ElementType type, bool ragged) {
  const bool is_narrow = is_complex(type) || (ragged && type.bytes == 4);
  Blocking blocking{.tile_strips = 4, .tile_cols = is_narrow ? 4 : 8, .has_matrix_units = true};
  blocking.block_rows = 8 * blocking.tile_strips;
  blocking.sweep_cols = 4 * blocking.tile_cols;
  blocking.depth = type.bytes == 16 ? 8 : 16;
  blocking.group_size = (is_narrow ? 4 : 2) * warp;
  return blocking;
}

/// By the shape alone, so that a result does not depend on the size of its batch.
bool suits_matrix_units(const GemmLaunch& launch) {
  return is_ragged(launch) || std::min(launch.problem.m, launch.problem.n) > 32;
}

Plan plan_for_device(const GemmLaunch& launch, const backend::DeviceInfo& device, bool exact) {
  if (has_matrix_units(device) && suits_matrix_units(launch))
    return plan_for(launch, blocking_for_matrix_units(launch.type, is_ragged(launch)));
  return device.mapping == backend::Mapping::cpu ? plan_for_cpu(launch, device, exact)
                                                 : plan_for_gpu(launch, device, exact);
}

}  // namespace

Plan plan_gemm(const GemmLaunch& launch, const backend::DeviceInfo& device) {
  const bool exact = repays_exact_kernel(launch.count * entry_bytes(launch));
  Plan plan = plan_for_device(launch, device, exact);
  if (exact) make_exact(plan.variant, launch.problem);
  return plan;
}

Shape tile_shape(ElementType type, const backend::DeviceInfo& device) {
  if (has_matrix_units(device)) {
    const Blocking blocking = blocking_for_matrix_units(type, true);
    return {blocking.block_rows, blocking.sweep_cols};
  }
  if (device.mapping != backend::Mapping::cpu)
    return {largest_gpu_block(device), largest_gpu_block(device)};
  const Blocking blocking = blocking_for_cpu({type}, device, false);
  return {4 * blocking.block_rows, blocking.sweeps * blocking.sweep_cols};
}

Plan plan_ragged_gemm(const GemmLaunch& launch, const backend::DeviceInfo& device) {
  Plan plan = plan_for_device(launch, device, false);
  // Only which strides are 1, and whether C is read, are worth a kernel each.
  const GemmProblem& given = launch.problem;
  make_exact(plan.variant,
             GemmProblem{.a = given.a, .b = given.b, .c = given.c, .reads_c = given.reads_c});
  return plan;
}

}  // namespace weft::detail
