// Step k of right-looking LU with partial pivoting. Returns whether its pivot is zero.
INLINE Ints factor_column(Team* team, Value (*a)[MY_ROWS], int k) {
  exchange_rows(team, a, k, find_pivot(team, a[k], k));
  const SharedRow u = share_row(team, a, k);

  // A zero pivot has only zeros below it, which stay as they are.
  const Ints is_zero = magnitude(upper_at(team, a, k, k)) == 0;
  const Divisor pivot = divisor_of(choose(is_zero, real_value(1), upper_at(team, a, k, k)));
  FOR_ROWS_BELOW (r, team, k) {
    const Value l = quotient(a[k][r], pivot);
    a[k][r] = l;
    FOR_COLS_IN (j, k + 1, COLS) {
      a[j][r] = multiply_add(negated(l), shared_at(&u, j), a[j][r]);
    }
  }
  return is_zero;
}
