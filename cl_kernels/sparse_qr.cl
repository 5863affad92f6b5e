// Multifrontal QR for systems that share a pattern, and the solves with it.
//
// A team is a work-group with one system; on a CPU, a work-item with one in each vector lane. It
// has a slot of scratch memory, and takes one unit after another until none is left. Which it takes
// does not change any result.
#include "sparse/system.cl"

#include "sparse/substitution.cl"
#include "sparse/tiles.cl"

// Some systems, and some of their right-hand sides.
typedef struct {
  long first, first_side;
  int entries, sides;
} Unit;

INLINE Unit unit_at(const Problem* p, uint number) {
  const uint bundles = CEIL_DIV(p->count, WIDTH);
  const long first = number % bundles * WIDTH, first_side = number / bundles * p->group_sides;
  const Unit unit = {first, first_side, (int)min(p->count - first, (long)WIDTH),
                     (int)min(p->sides - first_side, p->group_sides)};
  return unit;
}

INLINE Window column_of(global const Element* batch, Layout layout, Unit unit, long col,
                        long rows) {
  return window_at(batch, layout.step, layout.conjugated, unit.first, 0, col, unit.entries, rows,
                   1);
}

INLINE Window kept_factors(const Problem* p, global const Element* factors, Unit unit) {
  const long size = p->outline.r_size + p->outline.reflectors_size;
  const Layout packed = {{size, 1, size}, 0};
  return column_of(factors, packed, unit, 0, size);
}

INLINE void clear(Cells cells, int count) {
  FOR_EACH (at, count) set_cell(cells, at, real_value(0));
}

// Readies a system's values, as they are stored, for a factorisation.
INLINE void take_values(const Problem* p, System* system, Window values) {
  clear(system->sizes, p->outline.height);
  if (!p->copies_values) {
    system->values = values.origin;
    return;
  }
  values.conjugated = 0;
  copy_in(values, system->values, 1, 0);
  team_sync();
  global const Repeat* repeats = (global const Repeat*)(system->table + p->outline.repeats);
  FOR_EACH (first, p->outline.repeat_count) {
    const int to = repeats[first].to;
    if (first > 0 && repeats[first - 1].to == to) continue;
    Value sum = cell_at(system->values, to);
    for (int at = first; at < p->outline.repeat_count && repeats[at].to == to; ++at)
      sum = sum_of(sum, cell_at(system->values, repeats[at].from));
    set_cell(system->values, to, sum);
  }
}

// B and X may be one array.
kernel GROUPS_OF(GROUP_SIZE) void sparse_qr(global const Element* values, global Element* factors,
                                            global const Element* b, global Element* x,
                                            global int* codes, global const int* restrict table,
                                            global Element* slots, global uint* units_taken,
                                            Problem p, global uint* flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Team team = &scratch;
  const Report report = {codes, flag, true};
  const Cells slot = settled(cells_from(slots, get_group_id(0) * p.slot.end));
  global const int* pivot_rows = table + p.outline.pivot_rows;
  const bool is_kept = p.is_factored || p.keeps_factors;

  for (uint number = get_group_id(0); number < p.units;) {
    const Unit unit = unit_at(&p, number);
    const Cells r = is_kept && WIDTH == 1 ? kept_factors(&p, factors, unit).origin
                                          : cells_from(slot, p.slot.factors);
    System system = {table,
                     (global const Tile*)(table + p.outline.tiles),
                     (int)p.outline.tile_count,
                     cells_from(slot, p.slot.values),
                     slot,
                     r,
                     cells_from(r, p.outline.r_size),
                     cells_from(slot, p.slot.sizes),
                     cells_from(slot, p.slot.zero),
                     cells_from(slot, p.slot.zero + 1),
                     unit.sides,
                     pivot_tolerance(p.outline.rows)};
    if (!p.is_factored)
      take_values(&p, &system, column_of(values, p.values, unit, 0, p.value_count));
    if (WIDTH > 1 && p.is_factored) copy_in(kept_factors(&p, factors, unit), r, 1, 0);
    clear(system.zero, 1 + p.outline.height * unit.sides);
    team_sync();
    for (int side = 0; side < unit.sides; ++side) {
      copy_in(
          column_of(b, p.b, unit, unit.first_side + side, WIDE ? p.outline.cols : p.outline.rows),
          cells_from(system.sides, side), unit.sides, WIDE ? pivot_rows : 0);
    }
    team_sync();

    Ints code = 0;
    if (!WIDE || !p.is_factored) {
      const Pass pass = {!p.is_factored, WIDE || p.keeps_factors, false, WIDE ? 0 : unit.sides};
      Ints verdict = cross_tiles(team, &system, pass);
      if (pass.factors) verdict = team_min(team, verdict);
      code = code_of(p.outline.unmatched < 0 ? verdict : (Ints)p.outline.unmatched);
    }
    for (int lane = 0; lane < unit.entries; ++lane) {
      if (p.is_factored) {
        set_lane_of(&code, lane, codes[unit.first + lane]);
      } else if (my_rank() == 0 && unit.first_side == 0) {
        report_code(report, unit.first + lane, lane_of(code, lane));
      }
    }
    if (WIDTH > 1 && p.keeps_factors) copy_out(kept_factors(&p, factors, unit), r, 1, 0, 0);

    if (unit.sides > 0) substitute(team, &system);
    const Pass with_q = {false, false, true, unit.sides};
    if (WIDE && unit.sides > 0) cross_tiles(team, &system, with_q);
    for (int side = 0; side < unit.sides; ++side) {
      copy_out(
          column_of(x, p.x, unit, unit.first_side + side, WIDE ? p.outline.rows : p.outline.cols),
          cells_from(system.sides, side), unit.sides, WIDE ? 0 : pivot_rows, code > 0);
    }
    if (p.units == get_num_groups(0)) break;
    number = get_num_groups(0) + from_first(team, my_rank() == 0 ? atomic_inc(units_taken) : 0);
  }
}
