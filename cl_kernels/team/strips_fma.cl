// The product of a strip by fused multiply-adds.

// The same as `subtract_product` for `count` of this work-item's rows, which it keeps in registers.
INLINE void subtract_from_rows(Panel x, Panel strip, Panel right, bool is_symmetric, int row,
                               int count) {
  const int apart = GROUP_SIZE * WIDTH;
  Value left[ROWS_AT_ONCE][STRIP];
  UNROLL
  for (int i = 0; i < count; ++i) {
    FOR_STRIP (k) left[i][k] = negated(rows_at(strip, row + i * apart, k));
  }
  const int cols = is_symmetric ? min(x.cols, row + (count - 1) * apart + WIDTH) : x.cols;
  ROLLED
  for (int col = 0; col < cols; ++col) {
    Value sums[ROWS_AT_ONCE];
    UNROLL
    for (int i = 0; i < count; ++i) sums[i] = rows_at(x, row + i * apart, col);
    FOR_STRIP (k) {
      const Value factor =
          is_symmetric ? conjugated_if(1, one_at(right, col, k)) : one_at(right, k, col);
      UNROLL
      for (int i = 0; i < count; ++i) sums[i] = multiply_add(left[i][k], factor, sums[i]);
    }
    UNROLL
    for (int i = 0; i < count; ++i) set_rows(x, row + i * apart, col, sums[i]);
  }
}

// Subtracts `strip` times the top of `right` from `x`. If it `is_symmetric`, `right` is a strip
// whose adjoint counts, and what lies above the diagonal may get any values.
INLINE void subtract_product(Panel x, Panel strip, Panel right, bool is_symmetric) {
  const int apart = GROUP_SIZE * WIDTH;
  int row = my_rank() * WIDTH;
  if (x.cols <= 0) return;
  ROLLED
  for (; row + (ROWS_AT_ONCE - 1) * apart < x.rows; row += ROWS_AT_ONCE * apart)
    subtract_from_rows(x, strip, right, is_symmetric, row, ROWS_AT_ONCE);
  ROLLED
  for (; ROWS_AT_ONCE > 1 && row < x.rows; row += apart)
    subtract_from_rows(x, strip, right, is_symmetric, row, 1);
}
