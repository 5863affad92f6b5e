// Right-looking LU with partial pivoting, in place.

// Step k. `info` is LAPACK's: the first zero pivot.
INLINE void eliminate_column(Team* team, Value (*a)[MY_ROWS], Window matrices, int k, Ints* info) {
  look_ahead(team, matrices, k);
  exchange_rows(team, a, k, find_pivot(team, a[k], k));
  const SharedRow u = share_row(team, a, k);

  // A zero pivot has only zeros below it, which stay as they are.
  const Ints is_zero = magnitude(upper_at(team, a, k, k)) == 0;
  *info = is_zero && *info == 0 ? (Ints)(k + 1) : *info;
  const Divisor pivot = divisor_of(choose(is_zero, real_value(1), upper_at(team, a, k, k)));
  FOR_ROWS_BELOW (r, team, k) {
    const Value l = quotient(a[k][r], pivot);
    a[k][r] = l;
    FOR_COLS_AFTER (j, k) {
      a[j][r] = multiply_add(negated(l), shared_at(&u, j), a[j][r]);
    }
  }
}

INLINE Ints factor_lu(Team* team, Value (*a)[MY_ROWS], Window matrices) {
  const int steps = min(team->rows, team->cols);
  Ints info = 0;
#if UNROLLED
  // Written out, because NVRTC silently gives up unrolling a body this large, and spills `a`.
#define STEP(k) \
  if (k < MAX_STEPS && k < steps) eliminate_column(team, a, matrices, k, &info);
#define FOUR_STEPS(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3)
#define SIXTEEN_STEPS(k) FOUR_STEPS(k) FOUR_STEPS(k + 4) FOUR_STEPS(k + 8) FOUR_STEPS(k + 12)
  SIXTEEN_STEPS(0);
  SIXTEEN_STEPS(16);
#else
  FOR_STEPS (k, steps) eliminate_column(team, a, matrices, k, &info);
#endif
  return info;
}
