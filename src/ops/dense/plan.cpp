// The part of a dense plan that is the same for both algorithms.
#include "ops/dense/plan.hpp"

#include "ops/blas/problem.hpp"

namespace weft::detail {

namespace {

/// The longest side that is better kept in registers.
Index most_for_rows(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  const bool has_many_sides = launch.problem.sides > 16 && repays_own_kernel(launch);
  if (!has_many_sides || !has_matrix_units(device)) return most_in_registers;
  return launch.type == element_type<std::complex<float>> ? 16 : 20;
}

/// PREFETCHES in the kernels: a bit each for A and X, if their entries have few gaps.
Index prefetched_operands(const DenseProblem& problem) {
  const auto is_dense = [&](int operand, Index cols) {
    const Index stride = problem.operands[operand].step.entry;
    return static_cast<Index>(stride != 0 && 2 * stride <= 3 * problem.rows * cols);
  };
  return is_dense(0, problem.cols) |
         (problem.sides <= problem.rows ? is_dense(3, problem.sides) : 0) << 1;
}

}  // namespace

bool repays_own_kernel(const DenseLaunch& launch) {
  const DenseProblem& problem = launch.problem;
  const Index elements =
      2 * problem.rows * (launch.work == Work::factor ? problem.cols : problem.sides) +
      (launch.work == Work::factor ? 0 : problem.rows * problem.cols);
  return !launch.is_part && repays_exact_kernel(launch.count * elements * launch.type.bytes);
}

bool is_real_gpu(const backend::DeviceInfo& device) {
  const DeviceKind kind = device.description.kind;
  return kind != DeviceKind::cpu && kind != DeviceKind::simulator;
}

Index sides_for_a_group(const DenseLaunch& launch, Index enough, Index fewest, Index at_once) {
  return round_up(std::max(ceil_div(launch.problem.sides, ceil_div(enough, launch.count)), fewest),
                  at_once);
}

Shape dense_class(Shape shape, const backend::DeviceInfo& device) {
  const auto longest = std::max<Index>({shape.rows, shape.cols, 1});
  if (longest <= most_in_registers) {
    const Index side = round_up(longest, device.mapping == backend::Mapping::cpu ? 8 : 4);
    return {side, side};
  }
  const auto bound = [](Index side) {
    return round_up(side, std::max<Index>(power_of_two_below(side) / 4, 16));
  };
  const Index least = longest <= 128 ? longest : 1;
  return {bound(std::max(shape.rows, least)), bound(std::max(shape.cols, least))};
}

DensePlan plan_dense(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  DenseProblem problem = launch.problem;
  const bool is_tiny =
      !launch.is_part && std::max(problem.rows, problem.cols) <= most_for_rows(launch, device);
  DensePlan dense = is_tiny ? plan_rows(launch, device) : plan_strips(launch, device);
  dense.plan.variant.define({{"METHOD", static_cast<Index>(launch.method)},
                             {"FACTORED", static_cast<Index>(launch.work == Work::solve)},
                             {"RAGGED", static_cast<Index>(launch.is_ragged)},
                             {"MATRIX_UNITS", static_cast<Index>(has_matrix_units(device))},
                             {"PREFETCHES", dense.is_exact ? prefetched_operands(problem) : 0},
                             {"BUNDLE", dense.bundle},
                             {"GROUP_SIZE", dense.plan.group_size}});
  dense.plan.groups[1] = std::max<Index>(ceil_div(problem.sides, dense.group_sides), 1);
  problem.group_sides = dense.group_sides;
  problem.slot = dense.slot;
  if (dense.is_exact) make_exact(dense.plan.variant, problem);
  return dense;
}

}  // namespace weft::detail
