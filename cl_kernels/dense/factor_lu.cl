// Right-looking LU with partial pivoting, in place. Returns LAPACK's info.
INLINE Ints factor_lu(Team* team, Value (*a)[MY_ROWS], Window matrices) {
  Ints info = 0;
  FOR_STEPS(k, min(team->rows, team->cols)) {
    look_ahead(team, matrices, k);
    exchange_rows(team, a, k, find_pivot(team, a[k], k));
    const SharedRow u = share_row(team, a, k);

    // A zero pivot has only zeros below it, which stay as they are.
    const Ints is_zero = magnitude(upper_at(team, a, k, k)) == 0;
    info = is_zero && info == 0 ? (Ints)(k + 1) : info;
    const Divisor pivot = divisor_of(choose(is_zero, real_value(1), upper_at(team, a, k, k)));
    FOR_ROWS_BELOW(r, team, k) {
      const Value l = quotient(a[k][r], pivot);
      a[k][r] = l;
      FOR_COLS_AFTER(j, k) {
        a[j][r] = multiply_add(negated(l), shared_at(&u, j), a[j][r]);
      }
    }
  }
  return info;
}
