#include "ops/dense/plan.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

constexpr Index sides_at_once = 4;

/// What the teams of team/rows.cl work on.
struct Matrices {
  const char* kernel;
  ElementType type;
  Shape shape;  ///< As compiled: exact, or a size class.
  Index sides = 0;
  Index count = 0;
  bool exact = false;
  bool tight = false;  ///< The entries follow each other with no gaps.
};

Shape size_class(Shape shape) {
  const Index size = power_of_two_above(std::max<Index>({shape.rows, shape.cols, 4}));
  return {size, size};
}

Plan plan_for_cpu(const Matrices& matrices, const backend::DeviceInfo& device) {
  const auto [rows, cols] = matrices.shape;
  // Narrow vectors compile several times sooner, and waste less on a small batch.
  const Index width = std::min<Index>(vector_width(device, matrices.type), matrices.exact ? 16 : 4);
  const Index entry_bytes = std::max<Index>(rows * cols, 1) * matrices.type.bytes;
  const Index rounds = matrices.exact ? ceil_div(cpu_group_bytes, width * entry_bytes) : 1;
  const bool unrolled = matrices.exact && std::max(rows, cols) <= 4;
  // Columns a large power of two apart would share too few cache sets.
  const Index pitch = rows % 16 == 0 ? rows + 1 : rows;

  Plan plan{typed_variant(matrices.kernel, matrices.type, width)};
  plan.variant.define({{"GROUP_SIZE", 1},
                       {"ROUNDS", rounds},
                       {"MY_ROWS", pitch},
                       {"UNROLLED", static_cast<Index>(unrolled)},
                       {"PREFETCH_AHEAD", static_cast<Index>(matrices.exact && matrices.tight)}});
  plan.groups[0] = ceil_div(matrices.count, rounds * width);
  return plan;
}

Plan plan_for_gpu(const Matrices& matrices, const backend::DeviceInfo& device) {
  const auto [rows, cols] = matrices.shape;
  const Index team_size = power_of_two_above(rows);
  // An upper bound of Scratch in team/rows_gpu.cl.
  const Index team_bytes = ((cols + 1) * cols / 2 + rows * matrices.sides) * matrices.type.bytes +
                           16 * (cols + 2) + 12 * team_size;
  const Index fitting = usable_local_bytes(device) / team_bytes * team_size;
  const Index group_size = power_of_two_below(std::min(gpu_group_size(device), fitting));

  Plan plan{typed_variant(matrices.kernel, matrices.type, 1), group_size};
  // A CPU or a simulator that runs this mapping gains nothing from registers, and compiles slowly.
  const DeviceKind kind = device.description.kind;
  const bool unrolled = kind != DeviceKind::cpu && kind != DeviceKind::simulator;
  plan.variant.define({{"GROUP_SIZE", group_size},
                       {"ROUNDS", 1},
                       {"TEAM_SIZE", team_size},
                       {"UNROLLED", static_cast<Index>(unrolled)}});
  plan.groups[0] = ceil_div(matrices.count, group_size / team_size);
  return plan;
}

Plan plan_for(Matrices matrices, const backend::DeviceInfo& device) {
  if (!matrices.exact) matrices.shape = size_class(matrices.shape);
  Plan plan = device.mapping == backend::Mapping::cpu ? plan_for_cpu(matrices, device)
                                                      : plan_for_gpu(matrices, device);
  plan.variant.define(
      {{"ROWS", matrices.shape.rows}, {"COLS", matrices.shape.cols}, {"SIDES", matrices.sides}});
  return plan;
}

}  // namespace

Plan plan_lu(ElementType type, const LuProblem& problem, Index count,
             const backend::DeviceInfo& device) {
  const Index area = problem.rows * problem.cols;
  const bool exact = repays_exact_kernel(2 * count * area * type.bytes);
  Plan plan = plan_for(
      {"lu", type, {problem.rows, problem.cols}, 1, count, exact, problem.a.entry == area}, device);
  if (exact) make_exact(plan.variant, problem);
  return plan;
}

/// Each group prepares the factors again, so the sides are split only where entries are few.
Index sides_for_a_group(Index sides, Index count) {
  constexpr Index enough_teams = 16384;
  constexpr Index fewest = 32;
  return round_up(std::max(ceil_div(sides, ceil_div(enough_teams, count)), fewest), sides_at_once);
}

Plan plan_solve(ElementType type, const SolveProblem& problem, Index count, bool factored,
                const backend::DeviceInfo& device) {
  const Index area = problem.order * problem.order;
  const bool exact =
      repays_exact_kernel(count * (area + 2 * problem.order * problem.sides) * type.bytes);
  const Index sides = std::clamp<Index>(exact ? problem.sides : 1, 1, sides_at_once);
  Plan plan = plan_for(
      {"solve", type, {problem.order, problem.order}, sides, count, exact, problem.a.entry == area},
      device);
  plan.variant.define({{"FACTORED", static_cast<Index>(factored)}});
  plan.groups[1] = std::max<Index>(ceil_div(problem.sides, problem.group_sides), 1);
  if (exact) make_exact(plan.variant, problem);
  return plan;
}

}  // namespace weft::detail
