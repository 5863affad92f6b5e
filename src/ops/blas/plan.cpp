// The part of a BLAS plan that is the same on every target.
#include "ops/blas/blocking.hpp"

namespace weft::detail {
namespace {

/// OPEN in blocks.cl.
constexpr Index open_field = -2;

/// Fewer entries leave a size's own kernel too little to gain, and a loop over sizes too much to
/// compile.
constexpr Index fewest_exact_entries = 2000;

Fit fit_for(const BlockLaunch& launch) {
  if (launch.is_ragged) return Fit::layouts;
  if (!repays_exact_kernel(launch.count * entry_bytes(launch))) return Fit::loose;
  return launch.count >= fewest_exact_entries ? Fit::exact : Fit::layouts;
}

OperandLayout fixed_part(const OperandLayout& layout, bool fixes_order) {
  const bool by_rows = layout.form.by_rows != 0;
  const Index one_triangle = layout.form.one_triangle;
  const Index detail = one_triangle != 0 ? open_field : 0;
  return {{open_field, fixes_order && !by_rows ? 1 : open_field,
           fixes_order && by_rows ? 1 : open_field},
          open_field,
          {fixes_order ? layout.form.by_rows : open_field, one_triangle, detail, detail}};
}

/// The problem with the fields that are not to be compiled in left open.
Problem fixed_part(const BlockLaunch& launch, Fit fit) {
  const Problem& given = launch.problem;
  if (fit == Fit::exact) return given;
  const bool layouts = fit == Fit::layouts;
  Problem fixed{open_field,
                open_field,
                open_field,
                fixed_part(given.a, layouts || is_triangular(launch.routine)),
                fixed_part(given.b, layouts),
                fixed_part(given.c, true),
                layouts ? given.reads_c : open_field,
                open_field};

  return fixed;
}

const char* kernel_for(Routine routine) {
  if (is_reduction(routine)) return "reduce";
  if (is_triangular(routine)) return "triangular";
  return routine == Routine::gemm ? "gemm" : "combine";
}

/// By the shape alone, so that a result does not depend on the size of its batch.
Blocking blocking_for_reduction(const BlockLaunch& launch, const backend::DeviceInfo& device,
                                Fit fit) {
  const Index rows = launch.is_ragged ? 128 : launch.problem.m;
  Blocking blocking{.block_rows = reduced_block.rows, .block_cols = reduced_block.cols};
  Index team_size = 1;
  Index loads = 0;
  if (device.mapping == backend::Mapping::cpu) {
    blocking.width = width_for(rows, launch.type, device);
    loads = rows > 2 * blocking.width ? 2 : 1;
    blocking.group_entries =
        8 * reduced_block.rows / power_of_two_above(std::min(rows, reduced_block.rows));
  } else {
    const Index group = power_of_two_below(gpu_group_size(device));
    loads = std::min<Index>(power_of_two_above(rows),
                            launch.routine != Routine::norm || launch.type.bytes == 16 ? 4
                            : rows < 1024                                              ? 8
                                                                                       : 16);

    team_size = std::min(power_of_two_above(rows) / loads, group);
    if (fit == Fit::exact) loads = std::min(loads, ceil_div(rows, team_size));
    blocking.teams = blocking.group_entries = launch.is_ragged ? 1 : group / team_size;
    blocking.group_size = blocking.teams * team_size;
  }
  blocking.macros = {
      {"OPERATION", static_cast<Index>(launch.routine) - static_cast<Index>(Routine::dot)},
      {"TEAM_SIZE", team_size},
      {"LOADS", loads}};
  return blocking;
}

Blocking blocking_for(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit) {
  if (is_reduction(launch.routine)) return blocking_for_reduction(launch, device, fit);
  return device.mapping == backend::Mapping::cpu ? blocking_for_cpu(launch, device, fit)
                                                 : blocking_for_gpu(launch, device, fit);
}

/// PREFETCHES in blocks.cl: a bit for each operand that is read, and whose entries have few gaps.
Index prefetched_operands(const BlockLaunch& launch, bool with_c) {
  if (launch.is_ragged) return is_product(launch.routine) ? 0b111 : 0;
  const Problem& problem = launch.problem;
  const std::array strides = {problem.a.step.entry, problem.b.step.entry, problem.c.step.entry};
  const std::array shapes = shapes_of(launch);
  Index bits = 0;
  for (std::size_t at = 0; at < (with_c ? 3UZ : 2UZ); ++at) {
    const Index size = shapes[at].rows * shapes[at].cols;
    if (strides[at] != 0 && 2 * strides[at] <= 3 * size) bits |= 1 << at;
  }
  return bits;
}

}  // namespace

std::array<Shape, 3> shapes_of(const BlockLaunch& launch) {
  const Problem& problem = launch.problem;
  const Shape whole(problem.m, problem.n);
  if (is_product(launch.routine))
    return {Shape(problem.m, problem.k), Shape(problem.k, problem.n), whole};
  return {problem.k != 0 ? whole : Shape(), launch.routine == Routine::dot ? whole : Shape(),
          is_reduction(launch.routine) ? Shape(1, 1) : whole};
}

Index entry_bytes(const BlockLaunch& launch) {
  Index elements = 0;
  for (const Shape shape : shapes_of(launch)) elements += shape.rows * shape.cols;
  return elements * launch.type.bytes;
}

Plan plan_blocks(const BlockLaunch& launch, const backend::DeviceInfo& device) {
  const Fit fit = fit_for(launch);
  const Blocking blocking = blocking_for(launch, device, fit);
  const bool prefetches = blocking.prefetch_bytes >= 0;
  Plan plan{typed_variant(kernel_for(launch.routine), launch.type, blocking.width),
            blocking.group_size};
  plan.variant.define(
      {{"TILE_STRIPS", blocking.tile_strips},
       {"BLOCK_ROWS", blocking.block_rows},
       {"BLOCK_COLS", blocking.block_cols},
       {"TEAMS", blocking.teams},
       {"GROUP_ENTRIES", blocking.group_entries},
       {"GROUP_SIZE", blocking.group_size},
       {"BLOCKS_IN_GROUP", blocking.blocks_in_group},
       {"MASKS", mask_bits(blocking.width, launch.type, device)},
       {"PREFETCHES", prefetches ? prefetched_operands(
                                       launch, launch.problem.reads_c != 0 || blocking.stores_read)
                                 : 0},
       {"PREFETCH_BYTES", blocking.prefetch_bytes},
       {"MATRIX_UNITS", static_cast<Index>(blocking.uses_matrix_units)},
       {"RAGGED", static_cast<Index>(launch.is_ragged)},
       {"CHAINED", static_cast<Index>(launch.is_chained)},
       {"UPPER", launch.problem.b.form.upper},
       {"SOLVES", static_cast<Index>(launch.routine == Routine::trsm)}});
  std::ranges::copy(blocking.macros, std::back_inserter(plan.variant.macros));
  make_exact(plan.variant, fixed_part(launch, fit));

  const Index in_entry = launch.is_ragged ? 1
                                          : ceil_div(launch.problem.m, blocking.block_rows) *
                                                ceil_div(launch.problem.n, blocking.block_cols);
  plan.groups[0] =
      ceil_div(in_entry * ceil_div(launch.count, blocking.group_entries), blocking.blocks_in_group);
  return plan;
}

Shape tile_shape(const BlockLaunch& launch, const backend::DeviceInfo& device) {
  const Blocking blocking = blocking_for(launch, device, Fit::layouts);
  return {blocking.block_rows, blocking.block_cols};
}

Plan plan_flat(const FlatLaunch& launch, const backend::DeviceInfo& device) {
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const Index width = on_cpu ? vector_width(device, launch.type) : 1;
  const Index loads = on_cpu ? 4 : std::max<Index>(16 / launch.type.bytes, 2);
  const Index rounds = on_cpu ? cpu_group_bytes / (2 * loads * width * launch.type.bytes) : 1;
  const bool past_cache = on_cpu && !launch.reads_y && launch.y_offset % width == 0 &&
                          launch.size * launch.type.bytes > device.cache_bytes;
  Plan plan{typed_variant("axpby", launch.type, width),
            on_cpu ? 1 : std::min<Index>(device.max_group, 256)};
  plan.variant.define({{"GROUP_SIZE", plan.group_size},
                       {"LOADS", loads},
                       {"ROUNDS", rounds},
                       {"MASKS", mask_bits(width, launch.type, device)},
                       {"PAST_CACHE", static_cast<Index>(past_cache)},
                       {"READS_X", static_cast<Index>(launch.reads_x)},
                       {"READS_Y", static_cast<Index>(launch.reads_y)}});
  plan.groups[0] = ceil_div(launch.size, plan.group_size * width * loads * rounds);
  return plan;
}

}  // namespace weft::detail
