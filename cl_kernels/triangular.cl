// X = alpha X T, or if it SOLVES, X = alpha X T^-1, for an UPPER or lower triangular T. X is both
// `a` and `c`, and T is `b`. The host transposes a call that has T on the left.
//
// A team owns some whole rows of X, and a work-item whole rows of each sweep. The sweeps go in the
// order that overwrites no column that is still needed. Each is a product with the columns outside
// it, and then a small triangle in registers.
#include "blas/tiles.cl"

// Column j of the sweep's result. In a solve, `x` has the results that it depends on.
INLINE void finish_column(TEAM_POINTER(Scratch) panels, Window own, Window triangle, int j,
                          bool unit_diagonal, Element alpha, Sum x[TILE_COLS][TILE_STRIPS]) {
  UNROLL
  for (int l = 0; l < TILE_COLS; ++l) {
    if ((UPPER ? l >= j : l <= j) || l >= panel_depth(own)) continue;
    const Value factor = right_value(panels, triangle, l, j);
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) {
      if (i < own.strips)
        x[j][i] = multiply_add(SOLVES ? x[l][i] : left_strip(panels, own, i, l), factor, x[j][i]);
    }
  }
  const Value diagonal = right_value(panels, triangle, j, j);
  const Divisor divisor = divisor_of(diagonal);
  UNROLL
  for (int i = 0; i < TILE_STRIPS; ++i) {
    if (i >= own.strips) continue;
    const Value old = left_strip(panels, own, i, j);
    if (SOLVES) {
      const Value rest = sum_of(times(alpha, old), negated(x[j][i]));
      x[j][i] = unit_diagonal ? rest : quotient(rest, divisor);
    } else {
      x[j][i] = unit_diagonal ? sum_of(old, x[j][i]) : multiply_add(old, diagonal, x[j][i]);
    }
  }
}

INLINE void compute_block(TEAM_POINTER(Scratch) panels, Call call, Block block, Update update) {
  const int sweeps = CEIL_DIV(block.cols, SWEEP_COLS);
  const Update last_step = {SOLVES ? one_element() : update.alpha};
  Trickle trickle = start_prefetch(block.later, SWEEP_COLS * sweeps * (sweeps - 1) / 2);
  ROLLED
  for (int done = 0; done < sweeps; ++done) {
    const int col = (UPPER == SOLVES ? done : sweeps - 1 - done) * SWEEP_COLS;
    const int cols = extent_from(col, block.cols, SWEEP_COLS);
    const int outside = UPPER ? 0 : col + cols;

    Sum x[TILE_COLS][TILE_STRIPS];
    clear_tile(x);
    add_product(panels, part_of(block.a, block.row, outside, block.rows, 0),
                part_of(block.b, outside, col, 0, cols), UPPER ? col : block.cols - outside, true,
                &trickle, x);

    const Window own = part_of(block.a, block.row, col, block.rows, cols);
    const Window triangle = part_of(block.b, col, col, cols, cols);
    stage_panels(panels, own, triangle, true);
    UNROLL
    for (int turn = 0; turn < TILE_COLS; ++turn) {
      const int j = UPPER ? turn : TILE_COLS - 1 - turn;
      if (j < cols)
        finish_column(panels, own, triangle, j, call.problem.unit_diagonal, update.alpha, x);
    }
    store_tile(panels, own, x, last_step);
    share_stores();
  }
}

kernel GROUPS_OF(GROUP_SIZE) void triangular(global const Element* a, global const Element* b,
                                             global Element* c, global const Tile* tiles,
                                             global const int* notes, Element alpha, Element beta,
                                             long count, Problem given) {
  TEAM_VARIABLE(Scratch, panels);
  const Call call = {c, b, c, tiles, notes, count, settled(given)};
  compute_my_blocks(&panels, call, alpha, beta);
}
