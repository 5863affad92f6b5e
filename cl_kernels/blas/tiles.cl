// What the routines that work on tiles share. Each work-item of a team keeps a tile of sums in
// registers, and the team's tiles make up a sweep: a block's rows, and SWEEP_COLS of its columns.
#include "scalar/value.cl"

#include "scalar/update.cl"
#include "scalar/window.cl"

#include "blas/prefetch.cl"

#if MATRIX_UNITS
#include "team/tile_mma.cl"
#else
#include "team/tile_fma.cl"
#endif

#include "blas/blocks.cl"

#define SWEEPS CEIL_DIV(BLOCK_COLS, SWEEP_COLS)

// The part of an operand of a block that a sweep covers.
INLINE Window sweep_of(Window window, Block block, int sweep) {
  const int done = sweep * SWEEP_COLS;
  return part_of(window, block.row, block.col + done, block.rows,
                 SWEEPS == 1 ? block.cols : extent_from(done, block.cols, SWEEP_COLS));
}

INLINE void clear_tile(Sum sums[TILE_COLS][TILE_STRIPS]) {
  UNROLL
  for (int j = 0; j < TILE_COLS; ++j) {
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) sums[j][i] = zero_sum();
  }
}

// Adds `k` columns of `left` times `k` rows of `right`, in the order of k. So the result does not
// depend on the size of any block or tile.
INLINE void add_product(TEAM_POINTER(Scratch) panels, Window left, Window right, long k,
                        bool left_is_new, Trickle* trickle, Sum sums[TILE_COLS][TILE_STRIPS]) {
  ROLLED
  for (long step = 0; step < k; step += DEPTH) {
    const int depth = extent_from(step, k, DEPTH);
    multiply_panels(panels, part_of(left, 0, step, left.rows, depth),
                    part_of(right, step, 0, depth, right.cols), left_is_new || k > DEPTH, trickle,
                    sums);
  }
}
