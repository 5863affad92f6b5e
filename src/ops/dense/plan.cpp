// The part of a dense plan that is the same for both algorithms.
#include "ops/dense/plan.hpp"

namespace weft::detail {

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
  const Index longest = std::max<Index>({shape.rows, shape.cols, 1});
  if (longest <= most_in_registers) {
    const Index side = round_up(longest, device.mapping == backend::Mapping::cpu ? 8 : 4);
    return {side, side};
  }
  const auto bound = [](Index side) {
    return round_up(side, std::max<Index>(power_of_two_below(side) / 4, 16));
  };
  const Index least = std::min<Index>(longest, 128);
  return {bound(std::max(shape.rows, least)), bound(std::max(shape.cols, least))};
}

DensePlan plan_dense(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  DenseProblem problem = launch.problem;
  const bool is_tiny = !launch.is_part && std::max(problem.rows, problem.cols) <= most_in_registers;
  DensePlan dense = is_tiny ? plan_rows(launch, device) : plan_strips(launch, device);
  dense.plan.variant.define({{"METHOD", static_cast<Index>(launch.method)},
                             {"FACTORED", static_cast<Index>(launch.work == Work::solve)},
                             {"RAGGED", static_cast<Index>(launch.is_ragged)},
                             {"BUNDLE", dense.bundle},
                             {"GROUP_SIZE", dense.plan.group_size}});
  dense.plan.groups[1] = std::max<Index>(ceil_div(problem.sides, dense.group_sides), 1);
  problem.group_sides = dense.group_sides;
  problem.slot = dense.slot;
  if (dense.is_exact) make_exact(dense.plan.variant, problem);
  return dense;
}

}  // namespace weft::detail
