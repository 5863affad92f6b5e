#include "ops/sparse/plan.hpp"

#include "ops/blas/blocking.hpp"

namespace weft::detail {
namespace {

constexpr Index warp = 32;

/// The right-hand sides of a unit. Each unit factors again, so it takes as many as a tile is wide.
Index sides_for_a_unit(const SparseProblem& problem, const TileSizes& tiles) {
  const Index widest = tiles.reflected.empty() ? 0 : tiles.reflected.rbegin()->first;
  return even_part(std::max<Index>(problem.sides, 1),
                   std::max<Index>(problem.is_factored != 0 ? 0 : widest, 64));
}

/// In cycles on an H100, roughly. A work-item takes a column, so a narrow group goes over a tile
/// several times.
double time_for_a_unit(const SparseProblem& problem, const SparseAnalysis& analysis, Index group) {
  const Index sides = analysis.is_wide ? 0 : std::min(problem.sides, problem.group_sides);
  double time = 1000.0 * static_cast<double>(analysis.tiles.steps);
  for (const auto& [cols, length] : analysis.tiles.reflected) {
    const Index columns = problem.is_factored != 0 ? problem.group_sides : cols + sides;
    time += 18 * length * static_cast<double>(ceil_div(columns, group));
  }
  return time;
}

/// About as many as run at once; but a large batch's slots take far less memory than its factors.
Index groups_that_fill(const SparseProblem& problem, Index group, Index column_bytes,
                       const backend::DeviceInfo& device) {
  const Index cores = device.description.compute_units;
  if (device.mapping == backend::Mapping::cpu) return std::min(cores, problem.units);
  const Index registers = std::min<Index>(column_bytes / 4 + 72, 255);
  const Index resident = cores * std::clamp<Index>(65536 / (registers * group), 1, 24);
  const Index modest = problem.units * problem.outline.factor_size() / (3 * problem.slot.end);
  return std::min({resident, std::max(modest, 4 * cores), problem.units});
}

/// Lays out a work-group's scratch memory, in cells of `width` elements.
void lay_out(SparseProblem& problem, bool is_wide, Index width) {
  const Outline& outline = problem.outline;
  const bool factors = problem.is_factored == 0;
  const bool is_kept = !factors || problem.keeps_factors != 0;
  problem.copies_values = static_cast<Index>(
      factors && (width > 1 || outline.repeat_count > 0 || problem.values.step.row != 1));
  SparseProblem::Slot& slot = problem.slot;
  slot.sizes = factors ? outline.blocks_size : 0;
  slot.zero = slot.sizes + (factors ? outline.height : 0);
  slot.values = slot.zero + 1 + outline.height * std::min(problem.sides, problem.group_sides);
  slot.factors = slot.values + problem.copies_values * problem.value_count;
  const Index held = is_kept && width == 1 ? 0
                     : is_kept || is_wide  ? outline.factor_size()
                                           : outline.r_size;
  slot.end = round_up(slot.factors + held, 16);
}

struct Teams {
  Index width = 1;
  Index group = 1;
  Index scratch_bytes = 0;
};

SparsePlan plan_for_teams(SparseProblem problem, const SparseAnalysis& analysis, ElementType type,
                          Teams teams, const backend::DeviceInfo& device) {
  const auto [width, group, scratch_bytes] = teams;
  const Index rows = device.mapping == backend::Mapping::cpu
                         ? most_tile_rows
                         : round_up(std::max(analysis.tiles.most_rows, most_tile_steps), 8);
  lay_out(problem, analysis.is_wide, width);
  problem.units = ceil_div(problem.count, width) *
                  std::max<Index>(ceil_div(problem.sides, problem.group_sides), 1);
  const Index slot_elements = problem.slot.end * width;
  const Index groups =
      std::clamp<Index>(scratch_bytes / (slot_elements * type.bytes), 1,
                        groups_that_fill(problem, group, rows * type.bytes, device));

  Plan plan{typed_variant("sparse_qr", type, width), group, {groups, 1, 1}};
  plan.variant.define({{"GROUP_SIZE", group},
                       {"ROWS", rows},
                       {"SYNCS_AS_WARP", 1},
                       {"STEPS", most_tile_steps},
                       {"WIDE", static_cast<Index>(analysis.is_wide)},
                       {"MASKS", mask_bits(width, type, device)}});
  return {plan, problem, slot_elements};
}

}  // namespace

SparsePlan plan_sparse_qr(SparseProblem problem, const SparseAnalysis& analysis, ElementType type,
                          Index scratch_bytes, const backend::DeviceInfo& device) {
  problem.outline = analysis.outline;
  // Right-hand sides take a small part of the scratch memory, unless a single one needs more.
  const Index side_bytes = std::max<Index>(problem.outline.height, 1) * type.bytes;
  problem.group_sides = std::clamp<Index>(scratch_bytes / 64 / side_bytes, 1,
                                          sides_for_a_unit(problem, analysis.tiles));
  const auto plan_with = [&](Index width, Index group) {
    return plan_for_teams(problem, analysis, type, {width, group, scratch_bytes}, device);
  };
  if (device.mapping == backend::Mapping::group)
    return plan_with(1, std::min<Index>(power_of_two_below(device.max_group), 64));
  if (device.mapping == backend::Mapping::nvidia) {
    const auto time_with = [&](Index group) {
      const SparsePlan plan = plan_with(1, group);
      return static_cast<double>(ceil_div(plan.problem.units, plan.plan.groups[0])) *
             time_for_a_unit(problem, analysis, group);
    };
    return plan_with(
        1, std::ranges::min(std::array{warp, 2 * warp, 3 * warp, 4 * warp}, {}, time_with));
  }
  // Lanes are no use with no more systems than cores, or if each core's would not fit.
  const Index cores = device.description.compute_units;
  for (Index width = vector_width(device, type); width >= 2 && problem.count > cores; width /= 2) {
    SparsePlan plan = plan_with(width, 1);
    if (plan.slot_elements * type.bytes * std::min(cores, plan.problem.units) <= scratch_bytes)
      return plan;
    if (width <= 4) break;
  }
  return plan_with(1, 1);
}

Plan plan_sparse_product(const SparseProduct& product, Index size, ElementType type,
                         const backend::DeviceInfo& device) {
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const Index group = on_cpu ? 1 : power_of_two_below(gpu_group_size(device));
  const Index row_size = std::max<Index>(size / product.rows, 1);
  const Index team = std::min({power_of_two_below(ceil_div(row_size, 4)), group, warp});
  const Index group_rows = on_cpu ? 1024 : group / team;
  const bool is_plain = std::ranges::all_of(
      std::array{product.values, product.x, product.y},
      [](const auto& layout) { return layout.step.row == 1 && layout.conjugated == 0; });
  Plan plan{typed_variant("sparse_product", type, 1), group};
  plan.groups[0] = ceil_div(product.count * product.sides * product.rows, group_rows);
  plan.variant.define({{"GROUP_SIZE", group},
                       {"TEAM_SIZE", team},
                       {"GROUP_ROWS", group_rows},
                       {"IS_PLAIN", static_cast<Index>(is_plain)}});
  return plan;
}

}  // namespace weft::detail
