// A X = B for matrices of any size: from factors if FACTORED is set, and otherwise from A. Its
// factors then stay in the team's room if ALL_FIT, and else go to its slot of scratch memory.
//
// A work-group takes one entry, and its right-hand sides in panels.
#include "dense/strips.cl"

#define KEEPS (!FACTORED && ALL_FIT)

// The magnitude of a factor's element.
INLINE Real size_at(Room room, Window factors, int row, int col) {
  const Element element = KEEPS ? element_in(room.all, row, col) : *source_of(factors, 0, row, col);
  return FIRST_LANE(magnitude(value_of(element)));
}

// Returns the code of Status, and notes each pivot's Divisor, as the solve needs it. Without
// `sums_errors`, it finds only those that have failed. `worst` is this work-item's verdict so far.
INLINE int examine_pivots(Team* team, Room room, Window factors, Parts parts, bool sums_errors,
                          int worst) {
  const Real tolerance = pivot_tolerance(factors.rows);
  const int steps = parts.examines ? room.notes.rows : 0;
  for (int first = my_rank() * WIDTH; first < steps; first += GROUP_SIZE * WIDTH) {
    Real errors[WIDTH] = {0};
    const int end = sums_errors ? min(first + WIDTH, steps) - 1 : 0;
    UNROLL_SOME
    for (int j = 0; j < end; ++j) {
      UNROLL
      for (int i = 0; i < WIDTH; ++i) {
        const int k = min(first + i, steps - 1);
        const Real weight = METHOD == QR ? tolerance : tolerance * size_at(room, factors, k, j);
        if (WIDTH == 1 || j < first || j < k) errors[i] += weight * size_at(room, factors, j, k);
      }
    }
    for (int k = first; k < min(first + WIDTH, steps); ++k) {
      const Value pivot = KEEPS ? one_at(room.all, k, k) : value_of(*element_at(factors, 0, k, k));
      const Divisor divisor = divisor_of(conjugated_if(factors.conjugated != parts.adjoint, pivot));
      set_one(room.notes, k, 1, divisor.reciprocal);
      set_one(room.notes, k, 2, from_reals(divisor.scale));
      worst = min(worst, (int)FIRST_LANE(verdict_on(pivot, errors[WIDTH == 1 ? 0 : k - first], k)));
    }
  }
  return FIRST_LANE(code_of(team_min(team, worst)));
}

// Some rows of the strip of the factors that starts at column k.
INLINE Panel factor_strip_at(Room room, Window factors, int k, int row, int end) {
  const int cols = min(room.notes.rows - k, STRIP);
  if (KEEPS) return part_of_panel(room.all, row, k, end - row, cols);
  return fetch(room, 0, part_of(factors, row, k, end - row, cols));
}

// With the lower triangle of this order. If `x` is the identity's columns from `unit` on, and that
// is not negative, its zeros are skipped.
INLINE void substitute_down(Room room, Window factors, int order, bool is_unit, Panel x, int unit) {
  ROLLED
  for (int k = max(unit, 0); k < order; k += STRIP) {
    const int cols = unit < 0 ? x.cols : min(x.cols, k + STRIP - unit);
    eliminate(part_of_panel(x, k, 0, order - k, cols), factor_strip_at(room, factors, k, k, order),
              is_unit, rest_of(room.notes, k, 0));
  }
}

INLINE void substitute_up(Room room, Window factors, int order, bool is_unit, Panel x) {
  ROLLED
  for (int k = PADDED(order) - STRIP; k >= 0; k -= STRIP) {
    const Panel strip = factor_strip_at(room, factors, k, 0, min(k + STRIP, order));
    solve_head(rest_of(x, k, 0), rest_of(strip, k, 0), true, is_unit, rest_of(room.notes, k, 0));
    subtract_product(part_of_panel(x, 0, 0, k, x.cols), strip, rest_of(x, k, 0), false);
    team_sync();
  }
}

// A part that is left out has no steps, as POCL gets conditional barriers wrong.
INLINE void solve_sides(Room room, Window factors, Parts parts, Panel x, int unit) {
  const int order = parts.substitutes ? room.notes.rows : 0;
  const int noted = parts.applies_notes ? room.notes.rows : 0;
#if METHOD == LU
  const Window triangles = adjoint_if(parts.adjoint, factors);
  exchange_as_noted(room, x, 0, parts.adjoint || unit >= 0 ? 0 : noted, false);
  team_sync();
  substitute_down(room, triangles, order, !parts.adjoint, x, unit);
  substitute_up(room, triangles, order, parts.adjoint, x);
  exchange_as_noted(room, x, 0, parts.adjoint ? noted : 0, true);
  team_sync();
#elif METHOD == CHOLESKY
  substitute_down(room, factors, order, false, x, unit);
  substitute_up(room, adjoint_if(true, factors), order, false, x);
#else
  ROLLED
  for (int k = 0; k < (parts.adjoint ? 0 : noted); k += STRIP)
    reflect(room, rest_of(x, k, 0), factor_strip_at(room, factors, k, k, x.rows), k, false);
  substitute_up(room, factors, parts.adjoint ? 0 : order, false, x);
  substitute_down(room, adjoint_if(true, factors), parts.adjoint ? order : 0, false, x, unit);
  ROLLED
  for (int k = PADDED(parts.adjoint ? noted : 0) - STRIP; k >= 0; k -= STRIP)
    reflect(room, rest_of(x, k, 0), factor_strip_at(room, factors, k, k, x.rows), k, true);
#endif
}

// Replaces the pivots by the number of the row that has come to each place, by way of `spare`.
INLINE void note_origins(Panel notes, Panel spare, int count) {
  for (int row = my_rank() * WIDTH; row < count; row += GROUP_SIZE * WIDTH) {
    Ints rows = row_numbers(row);
    UNROLL_SOME
    for (int k = count - 1; k >= 0; --k) rows = exchanged(rows, k, pivots_in(notes)[k]);
    for (int lane = 0; lane < WIDTH; ++lane) pivots_in(spare)[row + lane] = LANE(rows, lane);
  }
  team_sync();
  FOR_EACH (row, count) pivots_in(notes)[row] = pivots_in(spare)[row];
}

// Returns the verdict on this work-item's share: a pivot's row must be from its own on.
INLINE int load_notes(Panel held, global const Note* notes, int count) {
  int verdict = FIRST_LANE(SOUND);
  FOR_EACH (k, count) {
#if METHOD == QR
    set_one(held, k, 0, value_of(notes[k]));
#else
    const int pivot = clamp(notes[k], k + 1, held.rows);
    if (pivot != notes[k]) verdict = min(verdict, k);
    pivots_in(held)[k] = pivot - 1;
#endif
  }
  return verdict;
}

// B and X may be one array.
kernel GROUPS_OF(GROUP_SIZE) void solve_strips(global const Element* matrices,
                                               global const Note* notes, global const Element* b,
                                               global Element* solutions, global int* codes,
                                               global const Bundle* table, global Element* slots,
                                               long count, Problem given, global uint* flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem problem = EXACT_OR(given);
  const Systems mine = bundle_at(problem, table, count, get_group_id(0));
  const Problem p = mine.problem;
  Parts parts = p.parts;
  if (KEEPS || (METHOD == LU && !FACTORED)) parts.adjoint = false;
  const Window a = operand_of(mine, OF_A, matrices);

  // A slot has the factors, and then the room, if they are there.
  global Element* slot = slots + (get_group_id(0) + count * get_group_id(1)) * p.slot;
  const long spilled = FACTORED || KEEPS ? 0 : PADDED(p.rows * p.cols);
  Team team = join_team(&scratch, slot + spilled, p.slot - spilled);
  const Room room = room_for(&team, p.rows, steps_in(p));
#if FACTORED
  const Window factors = a;
  const bool has_notes = METHOD == LU || (METHOD == QR && parts.applies_notes);
  const int verdict =
      load_notes(room.notes, notes + place_of(mine, OF_NOTES, 0), has_notes ? room.notes.rows : 0);
#else
  const Strides packed = {0, 1, p.rows};
  const Window factors = window_at(slot, packed, 0, 0, 0, 0, 1, a.rows, a.cols);
  team.solutions = operand_of(mine, OF_X, solutions);
  factor(&team, a, factors, KEEPS);
  const int verdict = FIRST_LANE(SOUND);
#endif
  team_sync();
  const int code = examine_pivots(&team, room, factors, parts, first_side(p) == 0,
                                  parts.examines ? verdict : FIRST_LANE(SOUND));
  const Report report = {codes, flag, (bool)parts.flags_zeros};
  if (parts.examines && first_side(p) == 0 && my_rank() == 0) report_entry(report, mine, 0, code);

  // For LU's inverse, the identity's columns are taken in the order that the exchanges would undo,
  // so that it keeps its zeros above the diagonal; and each solution is stored where it belongs.
  const Window out = operand_of(mine, OF_X, solutions);
  const bool exchanges_first = METHOD == LU && parts.applies_notes && !parts.adjoint;
  const bool reorders =
      parts.from_identity && exchanges_first && parts.substitutes && !out.form.by_rows;
  const bool keeps_zeros = parts.from_identity && (reorders || !exchanges_first);
  const int taken = KEEPS ? PADDED(p.cols) : STRIP;
  if (METHOD == LU) note_origins(room.notes, rest_of(room.all, 0, taken), reorders ? p.rows : 0);

  ROLLED
  for (long side = first_side(p); side < end_side(p); side += room.all.cols - taken) {
    const int sides = (int)min(end_side(p) - side, (long)(room.all.cols - taken));
    const Panel x = part_of_panel(room.all, 0, taken, p.rows, sides);
    Window from = columns_of(operand_of(mine, OF_B, b), side, sides);
    if (parts.from_identity) from.rows = 0;
    team_sync();
    load_panel(x, from);
    team_sync();
    FOR_EACH (col, parts.from_identity ? sides : 0) set_one(x, side + col, col, real_value(1));
    team_sync();
    solve_sides(room, factors, parts, x, keeps_zeros ? side : -1);
    const Storing how = {code > 0, reorders, pivots_in(room.notes) + (reorders ? side : 0)};
    store_panel(x, columns_of(out, reorders ? 0 : side, sides), how);
  }
}
