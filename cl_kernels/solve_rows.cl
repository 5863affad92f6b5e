// A X = B for tiny matrices: from factors if FACTORED is set, and otherwise from A, whose factors
// never leave the chip.
//
// Entries are shared out as in factor_rows.cl. A team takes SIDES right-hand sides at a time.
#include "dense/rows.cl"

// Returns the code of Status, and prepares the division by each pivot. `worst` is the verdict so
// far.
INLINE Ints examine_pivots(const Team* team, Value (*a)[MY_ROWS], int steps, Ints worst,
                           Divisor* divisors) {
  const Real tolerance = pivot_tolerance(team->rows);

  FOR_ROWS_ABOVE (r, team, steps) {
    const int k = position_of(team, r);
    Reals error = 0;
    UNROLL_STEPS
    for (int j = 0; j < COLS - 1; ++j) {
      if (j >= k) continue;
      const Reals weight = METHOD == QR ? (Reals)tolerance : tolerance * magnitude(a[j][r]);
      error = fma(weight, magnitude(upper_at(team, a, j, k)), error);
    }
    const Value pivot = upper_at(team, a, k, k);
    divisors[r] = divisor_of(pivot);
    worst = min(worst, verdict_on(pivot, error, k));
  }
  return code_of(team_min(team, worst));
}

INLINE void subtract_multiple(Value (*x)[MY_ROWS], int r, Value factor, const SharedRow* row) {
  UNROLL
  for (int j = 0; j < SIDES; ++j)
    x[j][r] = multiply_add(negated(factor), shared_at(row, j), x[j][r]);
}

INLINE void divide_row(const Team* team, Value (*x)[MY_ROWS], int k, const Divisor* divisors,
                       bool conjugates) {
  FOR_ROW_AT (r, team, k) {
    Divisor divisor = divisors[r];
    divisor.reciprocal = conjugated_if(conjugates, divisor.reciprocal);
    UNROLL
    for (int j = 0; j < SIDES; ++j) x[j][r] = quotient(x[j][r], divisor);
  }
}

// With the lower triangle of this order; in QR, with R's adjoint.
INLINE void substitute_down(const Team* team, Value (*a)[MY_ROWS], int order, bool is_unit,
                            const Divisor* divisors, Value (*x)[MY_ROWS]) {
  FOR_STEPS (k, order - 1) {
    if (!is_unit) divide_row(team, x, k, divisors, METHOD == QR);
    const SharedRow known = share_sides(team, x, k);
    FOR_ROWS_BELOW (r, team, k) {
      const int row = position_of(team, r);
      if (METHOD != QR) {
        subtract_multiple(x, r, a[k][r], &known);
      } else if (row < order) {
        subtract_multiple(x, r, conjugated_if(1, upper_at(team, a, k, row)), &known);
      }
    }
  }
  if (!is_unit && order > 0) divide_row(team, x, order - 1, divisors, METHOD == QR);
}

INLINE void substitute_up(const Team* team, Value (*a)[MY_ROWS], int order, bool is_unit,
                          const Divisor* divisors, Value (*x)[MY_ROWS]) {
  FOR_STEPS_BACK (k, order) {
    if (!is_unit) divide_row(team, x, k, divisors, false);
    const SharedRow known = share_sides(team, x, k);
    FOR_ROWS_ABOVE (r, team, k) {
      subtract_multiple(
          x, r, METHOD == CHOLESKY ? upper_at(team, a, position_of(team, r), k) : a[k][r], &known);
    }
  }
}

// A part that is left out has no steps, as POCL gets conditional barriers wrong.
INLINE void solve_sides(const Team* team, Value (*a)[MY_ROWS], const Divisor* divisors, Parts parts,
                        Value (*x)[MY_ROWS]) {
#if METHOD == QR
  const int order = parts.substitutes ? team->cols : 0;
  const int steps = min(team->rows, team->cols);
  FOR_STEPS (k, parts.adjoint ? 0 : steps)
    reflect(team, a[k], conjugated_if(1, from_row(team, team->taus, k)), k, x, 0, SIDES);
  substitute_up(team, a, parts.adjoint ? 0 : order, false, divisors, x);
  substitute_down(team, a, parts.adjoint ? order : 0, false, divisors, x);
  FOR_STEPS_BACK (k, parts.adjoint ? steps : 0)
    reflect(team, a[k], from_row(team, team->taus, k), k, x, 0, SIDES);
#else
  substitute_down(team, a, team->rows, METHOD == LU && !parts.adjoint, divisors, x);
  substitute_up(team, a, team->rows, METHOD == LU && parts.adjoint, divisors, x);
#endif
}

// B and X may be one array.
kernel GROUPS_OF(GROUP_SIZE) void solve_rows(global const Element* restrict matrices,
                                             global const Note* restrict notes,
                                             global const Element* b, global Element* solutions,
                                             global int* restrict codes,
                                             global const Bundle* restrict table,
                                             global Element* unused, long count, Problem given,
                                             global uint* restrict flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem problem = EXACT_OR(given);
  const Parts parts = problem.parts;
  const Report report = {codes, flag, (bool)parts.flags_zeros};
  // The adjoint of P^T L U has the exchanges last.
  const bool turns = METHOD == LU && FACTORED && parts.adjoint;

  for (int round = 0; round < ROUNDS; ++round) {
    const long bundle = (long)get_group_id(0) * ROUNDS + round;
    if (round > 0 && !has_bundle(count, bundle)) break;
    Team team;
    Systems mine = bundle_at(problem, table, count, bundle);
    join_team(&team, &scratch, &mine);
    const Window window = operand_of(mine, OF_A, matrices);
    Value a[COLS][MY_ROWS];
    load_rows(&team, a, COLS, adjoint_if(turns, window));
#if FACTORED
    share_factors(&team, a);
    const Ints verdict = METHOD == CHOLESKY ? SOUND : load_notes(&team, mine, notes);
#else
    factor(&team, a, window, operand_of(mine, OF_X, solutions));
    if (METHOD == QR) share_factors(&team, a);
    const Ints verdict = SOUND;
#endif
    Divisor divisors[MY_ROWS];
    const Ints code = examine_pivots(&team, a, parts.examines ? team.cols : 0, verdict, divisors);
    if (parts.examines && first_side(mine.problem) == 0) store_status(mine, report, code);

    ROLLED
    for (long side = first_side(mine.problem); side < end_side(mine.problem); side += SIDES) {
      const int sides = extent_from(side, mine.problem.sides, SIDES);
      Value x[SIDES][MY_ROWS];
      load_sides(&team, x, columns_of(operand_of(mine, OF_B, b), side, sides),
                 parts.from_identity ? side : -1, METHOD == LU && !turns);
      solve_sides(&team, a, divisors, parts, x);
      FOR_MY_ROWS (r, &team) {
        UNROLL
        for (int j = 0; j < SIDES; ++j) {
          x[j][r] = choose(code > 0, not_a_number(), x[j][r]);
        }
      }
      store_sides(&team, x, columns_of(operand_of(mine, OF_X, solutions), side, sides), turns);
    }
  }
}
