// The macros of dense/rows.cl.

#include "ops/dense/plan.hpp"

namespace weft::detail {
namespace {

/// What a kernel is compiled for.
struct Tiny {
  const char* kernel;
  Shape shape;
  Index sides = 0;
  bool is_tuned = false;
  bool is_exact = false;
};

DensePlan rows_for_cpu(const DenseLaunch& launch, const Tiny& tiny,
                       const backend::DeviceInfo& device) {
  const auto [rows, cols] = tiny.shape;
  // Narrow vectors compile several times sooner, and waste less on a small batch.
  const Index width = std::min<Index>(vector_width(device, launch.type), tiny.is_tuned ? 16 : 4);
  const Index entry_bytes = std::max<Index>(rows * cols, 1) * launch.type.bytes;

  DensePlan dense{.plan = {typed_variant(tiny.kernel, launch.type, width)},
                  .bundle = width,
                  .rounds = tiny.is_tuned ? ceil_div(cpu_group_bytes, width * entry_bytes) : 1};
  // Columns a large power of two apart would share too few cache sets.
  dense.plan.variant.define(
      {{"MY_ROWS", rows % 16 == 0 ? rows + 1 : rows},
       {"UNROLLED", static_cast<Index>(tiny.is_exact && std::max(rows, cols) <= 4)}});
  return dense;
}

DensePlan rows_for_gpu(const DenseLaunch& launch, const Tiny& tiny,
                       const backend::DeviceInfo& device) {
  const auto [rows, cols] = tiny.shape;
  const Index team_size = power_of_two_above(rows);
  // An upper bound of Scratch in team/rows_gpu.cl.
  const bool reflects = launch.method == Method::qr;
  const Index packed = 16 / launch.type.bytes;
  const Index upper = reflects && tiny.sides == 0 ? 0 : (cols + 1) * cols / 2 + packed * cols;
  const Index terms = reflects ? std::max(cols, tiny.sides) * (team_size + 2 * packed + 1) : 0;
  const Index team_bytes =
      (upper + cols * tiny.sides + terms + 3 * packed) * launch.type.bytes + 12 * team_size;
  const Index fitting = usable_local_bytes(device) / team_bytes * team_size;
  if (fitting == 0) return {.bundle = 0};
  const Index group_size = power_of_two_below(std::min(gpu_group_size(device), fitting));

  DensePlan dense{.plan = {typed_variant(tiny.kernel, launch.type, 1), group_size},
                  .bundle = group_size / team_size};
  // Left alone, NVRTC takes more registers than a row and 32 for these, which costs a group.
  const bool is_greedy = launch.method == Method::lu
                             ? tiny.is_exact
                             : launch.method == Method::cholesky && launch.is_ragged;
  const bool is_capped =
      is_greedy && tiny.sides == 0 && launch.type == element_type<double> && cols > 16;
  dense.plan.variant.define({{"MOST_REGISTERS", is_capped ? 2 * round_up(cols, 8) + 32 : 0},
                             {"TEAM_SIZE", team_size},
                             {"UNROLLED", static_cast<Index>(is_real_gpu(device))}});
  return dense;
}

}  // namespace

DensePlan plan_rows(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  const DenseProblem& problem = launch.problem;
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  Tiny tiny{launch.work == Work::factor ? "factor_rows" : "solve_rows",
            {problem.rows, problem.cols},
            0,
            repays_own_kernel(launch) && problem.steps() > 0};
  tiny.is_exact = tiny.is_tuned && !launch.is_ragged;
  if (!tiny.is_tuned) {
    const Index side = power_of_two_above(std::max<Index>({problem.rows, problem.cols, 4}));
    const Index bound = !on_cpu ? side : side <= 8 ? 8 : most_in_registers;
    tiny.shape = {bound, bound};
  }
  if (launch.work != Work::factor) {
    const Index most = on_cpu && launch.type.bytes < 16 ? 8 : 4;
    tiny.sides = tiny.is_tuned && problem.sides > 1 ? even_part(problem.sides, most) : 1;
  }

  DensePlan dense =
      on_cpu ? rows_for_cpu(launch, tiny, device) : rows_for_gpu(launch, tiny, device);
  if (dense.bundle == 0) return plan_strips(launch, device);
  dense.plan.variant.define({{"ROWS", tiny.shape.rows},
                             {"COLS", tiny.shape.cols},
                             {"SIDES", tiny.sides},
                             {"ROUNDS", dense.rounds}});
  dense.group_sides = sides_for_a_group(launch, 16384, 32, std::max<Index>(tiny.sides, 1));
  dense.is_exact = tiny.is_exact;
  return dense;
}

}  // namespace weft::detail
