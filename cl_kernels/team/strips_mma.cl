// The products of a strip on NVIDIA's matrix units. Rows and columns are dealt to the work-items so
// that with an odd pitch they meet in no bank of local memory.
#include "team/mma.cl"

#define SQUARES_AT_ONCE 2

// Subtracts `strip` times the top of `right` from `x`. If it `is_symmetric`, `right` is a strip
// whose adjoint counts, and what lies above the diagonal may get any values. A warp takes 16 rows
// at a time.
INLINE void subtract_product(Panel x, Panel strip, Panel right, bool is_symmetric) {
  const int step = my_step();
  const int line_col = my_line() / 2 + my_line() % 2 * 4;
  if (x.cols <= 0) return;
  ROLLED
  for (int top = 16 * my_warp(); top < x.rows; top += 16 * WARPS) {
    const int row = top + my_line() % 4 * 4 + my_line() / 4;
    const bool has_rows = row < PADDED(x.rows);
    Sum lefts[2][2];
    UNROLL
    for (int at = 0; at < 4; ++at) {
      const Value left =
          has_rows ? one_at(strip, row + at % 2 * 2, at / 2 * 4 + step) : real_value(0);
      lefts[at / 2][at % 2] = widened(negated(left));
    }
    const int cols = is_symmetric ? min(x.cols, top + 16) : x.cols;
    ROLLED
    for (int first = 0; first < cols; first += 8 * SQUARES_AT_ONCE) {
      Sum sums[SQUARES_AT_ONCE][2][2], factors[SQUARES_AT_ONCE][2];
      UNROLL
      for (int square = 0; square < SQUARES_AT_ONCE; ++square) {
        const int col = first + 8 * square;
        const bool has_cols = square == 0 || col < cols;
        UNROLL
        for (int at = 0; at < 4; ++at) {
          sums[square][at / 2][at % 2] =
              widened(has_rows && has_cols ? one_at(x, row + at % 2 * 2, col + at / 2 * 4 + step)
                                           : real_value(0));
        }
        UNROLL
        for (int quad = 0; quad < 2; ++quad) {
          const int k = 4 * quad + step;
          factors[square][quad] =
              widened(!has_cols      ? real_value(0)
                      : is_symmetric ? conjugated_if(1, one_at(right, col + line_col, k))
                                     : one_at(right, k, col + line_col));
        }
      }
      UNROLL
      for (int at = 0; at < 2 * SQUARES_AT_ONCE; ++at) {
        const int square = at % SQUARES_AT_ONCE, quad = at / SQUARES_AT_ONCE;
        multiply_strips(sums[square][0], sums[square][1], lefts[quad], factors[square][quad]);
      }
      UNROLL
      for (int at = 0; at < 4 * SQUARES_AT_ONCE; ++at) {
        const int col = first + at / 4 * 8;
        if (has_rows && (at < 4 || col < cols))
          set_one(x, row + at % 2 * 2, col + at / 2 % 2 * 4 + step,
                  rounded(sums[at / 4][at / 2 % 2][at % 2]));
      }
    }
  }
}

// The top of `heads` gets the adjoint of `strip` times the strip itself, and then times `x`.
// A warp takes 16 of those columns at a time, as the rows of the transposed product.
INLINE void inner_products(Panel heads, Panel strip, Panel x) {
  const int end = PADDED(x.cols);
  ROLLED
  for (int first = 16 * my_warp() - STRIP; first < end; first += 16 * WARPS) {
    const Cells v = cell_at(strip, 4 * my_step(), my_line());
    const Cells columns[2] = {
        first < 0 ? v : cell_at(x, 4 * my_step(), first + my_line()),
        first + 8 < end ? cell_at(x, 4 * my_step(), first + 8 + my_line()) : v};
    // Two sets of sums, so that two products are in flight.
    Sum sums[2][2][2];
    UNROLL
    for (int at = 0; at < 8; ++at) sums[at / 4][at / 2 % 2][at % 2] = zero_sum();
    ROLLED
    for (int top = 0; top < strip.rows; top += 16) {
      const bool has_rows = top + 4 * my_step() < strip.rows;
      Sum lefts[4][2], factors[4];
      UNROLL
      for (int i = 0; i < 4; ++i) {
        lefts[i][0] = widened(has_rows ? value_of(columns[0][top + i]) : real_value(0));
        lefts[i][1] = widened(has_rows ? value_of(columns[1][top + i]) : real_value(0));
        factors[i] = widened(has_rows ? conjugated_if(1, value_of(v[top + i])) : real_value(0));
      }
      UNROLL
      for (int i = 0; i < 4; ++i)
        multiply_strips(sums[i % 2][0], sums[i % 2][1], lefts[i], factors[i]);
    }
    UNROLL
    for (int at = 0; at < 4; ++at) {
      const int col = first + at % 2 * 8;
      if (col >= end) continue;
      set_one(heads, 2 * my_step() + at / 2, STRIP + col + my_line(),
              sum_of(rounded(sums[0][at / 2][at % 2]), rounded(sums[1][at / 2][at % 2])));
    }
  }
}
