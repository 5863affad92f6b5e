// Applies I - tau v v^H to the columns of `x` from `first` up to `width`. v has its 1 in row k, and
// `column` has the rest.
INLINE void reflect(const Team* team, const Value* column, Value tau, int k, Value (*x)[MY_ROWS],
                    int first, int width) {
  const SharedRow products = reflector_products(team, column, k, x, first, width);
  FOR_ROWS_BELOW (r, team, k - 1) {
    const Value factor = negated(position_of(team, r) == k ? tau : product(column[r], tau));
    FOR_COLS_IN (j, first, width) x[j][r] = multiply_add(factor, shared_at(&products, j), x[j][r]);
  }
}

// Step k of Householder QR, which can't fail.
INLINE Ints factor_column(Team* team, Value (*a)[MY_ROWS], int k) {
  Reals largest = 0;
  FOR_ROWS_BELOW (r, team, k - 1) largest = larger_of(largest, largest_part(a[k][r]));
  const Scaling scaling = scaling_for(team_largest(team, largest));
  Reals tail = 0;
  FOR_ROWS_BELOW (r, team, k) {
    a[k][r] = scaled(a[k][r], scaling.there);
    tail += squared_size(a[k][r]);
  }
  const Value head = from_row(team, a[k], k);
  const Reflector reflector = reflector_for(head, team_sum(team, tail), scaling);
  FOR_ROWS_BELOW (r, team, k) a[k][r] = product(a[k][r], reflector.factor);
  FOR_ROW_AT (r, team, k) {
    a[k][r] = reflector.beta;
    team->taus[r] = reflector.tau;
  }
  reflect(team, a[k], conjugated_if(1, reflector.tau), k, a, k + 1, COLS);
  return 0;
}
