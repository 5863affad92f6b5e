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
// `sums_errors`, it finds only those that have failed.
INLINE int examine_pivots(Team* team, Room room, Window factors, Parts parts, bool sums_errors) {
  const Real tolerance = pivot_tolerance(factors.rows);
  const int steps = parts.examines ? room.notes.rows : 0;
  int worst = FIRST_LANE(SOUND);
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

// With the lower triangle of this order.
INLINE void substitute_down(Room room, Window factors, int order, bool is_unit, Panel x) {
  x.rows = order;
  ROLLED
  for (int k = 0; k < order; k += STRIP) {
    eliminate(rest_of(x, k, 0), factor_strip_at(room, factors, k, k, order), is_unit,
              rest_of(room.notes, k, 0));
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
INLINE void solve_sides(Room room, Window factors, Parts parts, Panel x) {
  const int order = parts.substitutes ? room.notes.rows : 0;
  const int noted = parts.applies_notes ? room.notes.rows : 0;
#if METHOD == LU
  const Window triangles = adjoint_if(parts.adjoint, factors);
  exchange_as_noted(room, x, 0, parts.adjoint || parts.from_identity ? 0 : noted, false);
  team_sync();
  substitute_down(room, triangles, order, !parts.adjoint, x);
  substitute_up(room, triangles, order, parts.adjoint, x);
  exchange_as_noted(room, x, 0, parts.adjoint ? noted : 0, true);
  team_sync();
#elif METHOD == CHOLESKY
  substitute_down(room, factors, order, false, x);
  substitute_up(room, adjoint_if(true, factors), order, false, x);
#else
  ROLLED
  for (int k = 0; k < (parts.adjoint ? 0 : noted); k += STRIP)
    reflect(room, rest_of(x, k, 0), factor_strip_at(room, factors, k, k, x.rows), k, false);
  substitute_up(room, factors, parts.adjoint ? 0 : order, false, x);
  substitute_down(room, adjoint_if(true, factors), parts.adjoint ? order : 0, false, x);
  ROLLED
  for (int k = PADDED(parts.adjoint ? noted : 0) - STRIP; k >= 0; k -= STRIP)
    reflect(room, rest_of(x, k, 0), factor_strip_at(room, factors, k, k, x.rows), k, true);
#endif
}

// Puts the ones of the identity's columns from `first` on into zeros. To follow each one through
// the `exchanges` is quicker than to make them.
INLINE void set_identity(Room room, Panel x, int first, bool exchanges) {
  FOR_MY_COLS (col, x) {
    Ints rows = row_numbers(first + col);
    UNROLL_SOME
    for (int k = 0; k < (exchanges ? room.notes.rows : 0); ++k)
      rows = exchanged(rows, k, pivots_in(room.notes)[k]);
    for (int lane = 0; lane < min(x.cols - col, WIDTH); ++lane)
      set_one(x, LANE(rows, lane), col + lane, real_value(1));
  }
}

INLINE void load_notes(Panel held, global const Note* notes, int count) {
  FOR_EACH (k, count) {
#if METHOD == QR
    set_one(held, k, 0, value_of(notes[k]));
#else
    pivots_in(held)[k] = clamp(notes[k], 1, held.rows) - 1;
#endif
  }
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
  load_notes(room.notes, notes + place_of(mine, OF_NOTES, 0),
             METHOD != CHOLESKY && parts.applies_notes ? room.notes.rows : 0);
#else
  const Strides packed = {0, 1, p.rows};
  const Window factors = window_at(slot, packed, 0, 0, 0, 0, 1, a.rows, a.cols);
  team.solutions = operand_of(mine, OF_X, solutions);
  factor(&team, a, factors, KEEPS);
#endif
  team_sync();
  const int code = examine_pivots(&team, room, factors, parts, first_side(p) == 0);
  const Report report = {codes, flag, (bool)parts.flags_zeros};
  if (parts.examines && first_side(p) == 0 && my_rank() == 0) report_entry(report, mine, 0, code);

  const int taken = KEEPS ? PADDED(p.cols) : STRIP;
  ROLLED
  for (long side = first_side(p); side < end_side(p); side += room.all.cols - taken) {
    const int sides = (int)min(end_side(p) - side, (long)(room.all.cols - taken));
    const Panel x = part_of_panel(room.all, 0, taken, p.rows, sides);
    Window from = columns_of(operand_of(mine, OF_B, b), side, sides);
    if (parts.from_identity) from.rows = 0;
    team_sync();
    load_panel(x, from);
    team_sync();
    if (parts.from_identity)
      set_identity(room, x, side, METHOD == LU && parts.applies_notes && !parts.adjoint);
    team_sync();
    solve_sides(room, factors, parts, x);
    store_panel(x, columns_of(operand_of(mine, OF_X, solutions), side, sides), code > 0);
  }
}
