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

/// A work-item takes a column. A group that is wider than a tile idles, and a narrower one goes
/// over it several times.
Index group_for_tiles(const SparseProblem& problem, const SparseAnalysis& analysis,
                      const backend::DeviceInfo& device) {
  if (device.mapping == backend::Mapping::cpu) return 1;
  if (device.mapping == backend::Mapping::group)
    return std::min<Index>(power_of_two_below(device.max_group), 64);
  if (problem.is_factored != 0) return round_up(problem.group_sides, warp);
  const Index sides = analysis.is_wide ? 0 : std::min(problem.sides, problem.group_sides);
  const auto cost = [&](Index group) {
    double sum = 0;
    for (const auto& [cols, length] : analysis.tiles.reflected)
      sum += length * static_cast<double>(ceil_div(cols + sides, group) * (group + warp));
    return sum;
  };
  return std::ranges::min({warp, 2 * warp, 3 * warp, 4 * warp}, {}, cost);
}

/// About as many as run at once. More would only take scratch memory.
Index groups_that_fill(const backend::DeviceInfo& device, Index group, Index column_bytes) {
  const Index units = device.description.compute_units;
  if (device.mapping == backend::Mapping::cpu) return units;
  const Index registers = std::min<Index>(column_bytes / 4 + 64, 255);
  return units * std::clamp<Index>(65536 / (registers * group), 1, 24);
}

/// Lays out a work-group's scratch memory, in cells of `width` elements.
void lay_out(SparseProblem& problem, bool is_wide, Index width, Index group) {
  const Outline& outline = problem.outline;
  const bool factors = problem.is_factored == 0;
  const bool is_kept = !factors || problem.keeps_factors != 0;
  problem.copies_values = static_cast<Index>(
      factors && (width > 1 || outline.repeat_count > 0 || problem.values.step.row != 1));
  SparseProblem::Slot& slot = problem.slot;
  slot.sizes = factors ? outline.blocks_size : 0;
  slot.zero = slot.sizes + (factors ? outline.height : 0);
  slot.sums = slot.zero + 1 + (1 + outline.height) * std::min(problem.sides, problem.group_sides);
  slot.values = slot.sums + std::max(most_tile_steps * problem.group_sides, group);
  slot.factors = slot.values + problem.copies_values * problem.value_count;
  const Index held = is_kept && width == 1 ? 0
                     : is_kept || is_wide  ? outline.factor_size()
                                           : outline.r_size;
  slot.end = round_up(slot.factors + held, 16);
}

}  // namespace

SparsePlan plan_sparse_qr(SparseProblem problem, const SparseAnalysis& analysis, ElementType type,
                          Index scratch_bytes, const backend::DeviceInfo& device) {
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const Index rows =
      on_cpu ? most_tile_rows : round_up(std::max(analysis.tiles.most_rows, most_tile_steps), 8);
  problem.outline = analysis.outline;
  // Its right-hand sides take no more than a part of the scratch memory, if one of them does.
  const Index side_bytes = std::max<Index>(problem.outline.height, 1) * type.bytes;
  problem.group_sides = std::clamp<Index>(scratch_bytes / 64 / side_bytes, 1,
                                          sides_for_a_unit(problem, analysis.tiles));
  const Index group = group_for_tiles(problem, analysis, device);
  const Index most_groups = groups_that_fill(device, group, rows * type.bytes);
  const Index parts = std::max<Index>(ceil_div(problem.sides, problem.group_sides), 1);

  // With no more systems than cores, lanes would only take memory.
  Index width = on_cpu && problem.count > most_groups ? vector_width(device, type) : 1;
  for (;; width = width > 4 ? width / 2 : 1) {
    lay_out(problem, analysis.is_wide, width, group);
    problem.units = ceil_div(problem.count, width) * parts;
    const Index bytes =
        std::min(most_groups, problem.units) * problem.slot.end * width * type.bytes;
    if (width == 1 || bytes <= scratch_bytes) break;
  }
  const Index slot_elements = problem.slot.end * width;
  const Index groups = std::clamp<Index>(scratch_bytes / (slot_elements * type.bytes), 1,
                                         std::min(most_groups, problem.units));

  Plan plan{typed_variant("sparse_qr", type, width), group, {groups, 1, 1}};
  plan.variant.define({{"GROUP_SIZE", group},
                       {"ROWS", rows},
                       {"STEPS", most_tile_steps},
                       {"WIDE", static_cast<Index>(analysis.is_wide)},
                       {"MASKS", mask_bits(width, type, device)}});
  return {plan, problem, slot_elements};
}

Plan plan_sparse_product(const SparseProduct& product, Index size, ElementType type,
                         const backend::DeviceInfo& device) {
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const Index group = on_cpu ? 1 : power_of_two_below(gpu_group_size(device));
  const Index row_size = std::max<Index>(size / product.rows, 1);
  const Index team = std::min(power_of_two_below(ceil_div(row_size, 4)), std::min(group, warp));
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
