// C = alpha A B + beta C. If A or C is symmetric, only one triangle of it is touched.
//
// A team owns one block of C, and crosses it in sweeps. If tiles are CHAINED, each one's note is
// the number of another whose product it adds too, or 0.
#include "blas/tiles.cl"

INLINE bool touches_triangle(Window out) {
  return is_stored(out, 0, out.cols - 1) || is_stored(out, out.rows - 1, 0);
}

INLINE void compute_block(TEAM_POINTER(Scratch) panels, Call call, Block block, Update update) {
  Trickle trickle = start_prefetch(block.later, block.k * CEIL_DIV(block.cols, SWEEP_COLS));
  bool left_is_new = true;
  for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    if (sweep > 0 && sweep * SWEEP_COLS >= block.cols) break;
    const Window out = sweep_of(block.c, block, sweep);

    // POCL gets conditional barriers wrong, so a group passes those of a needless sweep too.
    const bool is_needed = touches_triangle(out);
    if (!is_needed && (TEAM_IS_ONE_ITEM || MATRIX_UNITS)) continue;

    Sum sums[TILE_COLS][TILE_STRIPS];
    clear_tile(sums);
    for (Block term = block;; term = block_of_tile(call, call.notes[term.number])) {
      term.a.strips = block.a.strips;
      add_product(panels, part_of(term.a, block.row, 0, block.rows, 0),
                  part_of(term.b, 0, block.col + sweep * SWEEP_COLS, 0, out.cols),
                  is_needed ? term.k : 0, left_is_new, &trickle, sums);
      if (!CHAINED || call.notes[term.number] == 0) break;
    }
    left_is_new = CHAINED;
    store_tile(panels, out, sums, update);
  }
}

kernel GROUPS_OF(GROUP_SIZE) void gemm(global const Element* restrict a,
                                       global const Element* restrict b, global Element* restrict c,
                                       global const Tile* restrict tiles,
                                       global const int* restrict notes, Element alpha,
                                       Element beta, long count, Problem given) {
  TEAM_VARIABLE(Scratch, panels);
  const Call call = {a, b, c, tiles, notes, count, settled(given)};
  compute_my_blocks(&panels, call, alpha, beta);
}
