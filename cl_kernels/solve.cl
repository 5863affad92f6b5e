// A X = B for each entry: from LU factors if FACTORED is set, and otherwise from A, whose factors
// never leave the chip.
//
// Entries are shared out as in lu.cl. Along the second axis of the launch, work-groups take
// `group_sides` right-hand sides each, SIDES at a time, and each prepares the factors for itself.
#include "team/rows.cl"

#include "dense/factor_lu.cl"

typedef struct {
  long order, sides, group_sides;
  Strides a, b, x;
  long conjugate_a, conjugate_b, conjugate_x;
} Problem;

// Returns the code of Status, and prepares the division by each pivot.
//
// A pivot is what remains of an entry after products l u have been subtracted. It is lost in
// rounding if it is no larger than the error of their sum. Scaling a row or a column scales both
// sides of that test alike.
INLINE Ints examine_pivots(const Team* team, Value (*a)[MY_ROWS], Divisor* divisors) {
  const Real tolerance = max(team->rows, 8) * REAL_EPSILON;
  const int sound = 2 * ROWS;
  Ints worst = sound;  // Zero pivots by position, then lost ones.
  FOR_MY_ROWS (r, team) {
    const int k = position_of(team, r);
    Reals error = 0;
    UNROLL_STEPS
    for (int j = 0; j < ROWS - 1; ++j) {
      if (j < k)
        error = fma(tolerance * magnitude(a[j][r]), magnitude(upper_at(team, a, j, k)), error);
    }
    const Value pivot = upper_at(team, a, k, k);
    const Reals size = magnitude(pivot);
    divisors[r] = divisor_of(pivot);
    worst = min(worst, size == 0 ? (Ints)k : size <= error ? (Ints)(ROWS + k) : (Ints)sound);
  }
  worst = team_min(team, worst);
  return worst == sound ? (Ints)0 : worst < ROWS ? worst + 1 : ROWS - 1 - worst;
}

INLINE void subtract_multiple(Value (*x)[MY_ROWS], int r, Value factor, const SharedRow* row) {
  UNROLL
  for (int j = 0; j < SIDES; ++j)
    x[j][r] = multiply_add(negated(factor), shared_at(row, j), x[j][r]);
}

INLINE void substitute(const Team* team, Value (*a)[MY_ROWS], const Divisor* divisors,
                       Value (*x)[MY_ROWS]) {
  FOR_STEPS (k, team->rows - 1) {
    const SharedRow known = share_sides(team, x, k);
    FOR_ROWS_BELOW (r, team, k) subtract_multiple(x, r, a[k][r], &known);
  }
  FOR_STEPS_BACK (k, team->rows) {
    FOR_ROW_AT (r, team, k) {
      UNROLL
      for (int j = 0; j < SIDES; ++j) x[j][r] = quotient(x[j][r], divisors[r]);
    }
    const SharedRow known = share_sides(team, x, k);
    FOR_ROWS_ABOVE (r, team, k) subtract_multiple(x, r, a[k][r], &known);
  }
}

// B and X may be one array.
kernel GROUPS_OF(GROUP_SIZE) void solve(global const Element* restrict matrices,
                                        global const int* restrict pivots, global const Element* b,
                                        global Element* solutions, global int* restrict codes,
                                        long count, Problem given, global uint* restrict flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem p = EXACT_OR(given);
  // Kept factors have flagged their zero pivots themselves.
  const Report report = {codes, flag, !FACTORED};
  const long first_side = p.sides <= p.group_sides ? 0 : get_group_id(1) * p.group_sides;
  const long end_side = min(first_side + p.group_sides, p.sides);

  for (int round = 0; round < ROUNDS; ++round) {
    const long entry = ((long)get_group_id(0) * ROUNDS + round) * ENTRIES_AT_ONCE;
    if (round > 0 && entry >= count) break;
    Team team;
    join_team(&team, &scratch, entry, count, p.order, p.order);
    const Window window = team_window(&team, matrices, p.a, p.conjugate_a, 0, p.order);
    Value a[COLS][MY_ROWS];
#if FACTORED
    load_factors(&team, a, window, pivots);
#else
    load_rows(&team, a, COLS, window);
    factor_lu(&team, a, window);
#endif
    Divisor divisors[MY_ROWS];
    const Ints code = examine_pivots(&team, a, divisors);
    if (first_side == 0) store_status(&team, report, code);

    ROLLED
    for (long side = first_side; side < end_side; side += SIDES) {
      const int sides = extent_from(side, p.sides, SIDES);
      Value x[SIDES][MY_ROWS];
      load_sides(&team, x, team_window(&team, b, p.b, p.conjugate_b, side, sides));
      substitute(&team, a, divisors, x);
      FOR_MY_ROWS (r, &team) {
        UNROLL
        for (int j = 0; j < SIDES; ++j) x[j][r] = choose(code > 0, not_a_number(), x[j][r]);
      }
      store_rows(&team, x, SIDES, team_window(&team, solutions, p.x, p.conjugate_x, side, sides));
    }
  }
}
