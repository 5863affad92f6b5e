// Step k of right-looking Cholesky, on the lower triangle. Returns whether its pivot is not
// positive.
INLINE Ints factor_column(Team* team, Value (*a)[MY_ROWS], int k) {
  share_column(team, a, k);
  const Reals pivot = part_at(upper_at(team, a, k, k), 0);
  const Root root = root_of(pivot);
  // From the last row up, as each reads the rows above it as they were.
  FOR_ROWS_BELOW_BACK (r, team, k) {
    const Value l = scaled(a[k][r], root.reciprocal);
    const Value factor = scaled(l, -root.reciprocal);
    FOR_COLS_TO_DIAGONAL (j, k + 1, r) {
      a[j][r] = multiply_add(factor, upper_at(team, a, k, j), a[j][r]);
    }
    a[k][r] = l;
  }
  FOR_ROW_AT (r, team, k) a[k][r] = from_reals(root.value);
  return !(pivot > 0);
}
