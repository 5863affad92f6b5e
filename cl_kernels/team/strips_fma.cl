// The products of a strip on any GPU, by fused multiply-adds.

#define FOR_COUNTED(i)              \
  UNROLL                            \
  for (int i = 0; i < AT_ONCE; ++i) \
    if (i < count)

// The same as `subtract_product` for `count` of this work-item's rows, which it keeps in registers.
INLINE void subtract_from_rows(Panel x, Panel strip, Panel right, bool is_symmetric, int row,
                               int count) {
  Value left[AT_ONCE][STRIP];
  FOR_COUNTED (i) {
    FOR_STRIP (k) left[i][k] = negated(rows_at(strip, row + i * GROUP_SIZE, k));
  }
  const int cols = is_symmetric ? min(x.cols, row + (count - 1) * GROUP_SIZE + 1) : x.cols;
  ROLLED
  for (int col = 0; col < cols; ++col) {
    Value sums[AT_ONCE];
    FOR_COUNTED (i) sums[i] = rows_at(x, row + i * GROUP_SIZE, col);
    FOR_STRIP (k) {
      const Value factor =
          is_symmetric ? conjugated_if(1, one_at(right, col, k)) : one_at(right, k, col);
      FOR_COUNTED (i) sums[i] = multiply_add(left[i][k], factor, sums[i]);
    }
    FOR_COUNTED (i) set_rows(x, row + i * GROUP_SIZE, col, sums[i]);
  }
}

// Subtracts `strip` times the top of `right` from `x`. If it `is_symmetric`, `right` is a strip
// whose adjoint counts, and what lies above the diagonal may get any values.
INLINE void subtract_product(Panel x, Panel strip, Panel right, bool is_symmetric) {
  int row = my_rank();
  if (x.cols <= 0) return;
  ROLLED
  for (; row + (AT_ONCE - 1) * GROUP_SIZE < x.rows; row += AT_ONCE * GROUP_SIZE)
    subtract_from_rows(x, strip, right, is_symmetric, row, AT_ONCE);
  ROLLED
  for (; AT_ONCE > 1 && row < x.rows; row += GROUP_SIZE)
    subtract_from_rows(x, strip, right, is_symmetric, row, 1);
}

// The top of `heads` gets the adjoint of `strip` times the strip itself, and then times `x`.
INLINE void inner_products(Panel heads, Panel strip, Panel x) {
  FOR_EACH (at, (STRIP + x.cols) * STRIP) {
    const int k = at % STRIP, col = at / STRIP;
    const Cells right = col < STRIP ? cell_at(strip, 0, col) : cell_at(x, 0, col - STRIP);
    Value sum = real_value(0);
    UNROLL_SOME
    for (int row = 0; row < strip.rows; ++row)
      sum = multiply_add(conjugated_if(1, one_at(strip, row, k)), value_of(right[row]), sum);
    set_one(heads, k, col, sum);
  }
}
