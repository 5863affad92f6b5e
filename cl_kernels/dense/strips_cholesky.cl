// Cholesky on the lower triangle, a strip at a time.

// Both panels start at the row of the first column of `x`.
INLINE void apply_strip(Room room, Panel x, Panel strip, int k) {
  subtract_product(x, strip, strip, true);
  team_sync();
}

// Subtracts the first k columns from column k of some rows, whose counterparts are `head`.
INLINE Value reduced(const Value* row, const Value* head, int k) {
  Value rest = row[k];
  FOR_STRIP (j) {
    if (j < k) rest = multiply_add(negated(row[j]), conjugated_if(1, head[j]), rest);
  }
  return rest;
}

// Factors the strip from column `first` of `panel`, which starts at the row of its first `step`.
// Every work-item factors its top for itself, which is quicker than to meet after each column.
// Returns LAPACK's `info`.
INLINE int factor_strip(Team* team, Room room, Panel panel, int first, int step) {
  const Panel strip = strip_at(panel, 0, first);
  Value head[STRIP][STRIP];
  Root roots[STRIP];
  int info = 0;
  FOR_STRIP (i) {
    FOR_STRIP (k) {
      if (k > i) continue;
      head[i][k] = one_at(strip, i, k);
      const Value rest = reduced(head[i], head[k], k);
      if (k == i) {
        look_ahead(team, step + k);
        // Past the last column, ones keep the padding zero.
        const Reals pivot = k < strip.cols ? part_at(rest, 0) : (Reals)1;
        if (info == 0 && !(FIRST_LANE(pivot) > 0)) info = step + k + 1;
        roots[k] = root_of(pivot);
      }
      head[i][k] = scaled(rest, roots[k].reciprocal);
    }
  }
  team_sync();
  FOR_STRIP (k) {
    if (k % GROUP_SIZE == my_rank() && k < strip.cols)
      set_one(strip, k, k, from_reals(roots[k].value));
  }
  FOR_MY_ROWS (row, strip) {
    Value a[STRIP];
    FOR_STRIP (k) a[k] = rows_at(strip, row, k);
    FOR_STRIP (k) {
      a[k] = scaled(reduced(a, head[k], k), roots[k].reciprocal);
      set_rows_if(row_numbers(row) > k, strip, row, k, a[k]);
    }
  }
  team_sync();
  return info;
}
