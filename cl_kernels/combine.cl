// C = alpha A + beta C, for views of any layout. A may be C itself.
//
// A team owns one block of C. Each sweep of A passes through a panel, so both are moved in memory
// order.
#include "blas/tiles.cl"

INLINE void compute_block(TEAM_POINTER(Scratch) panels, Call call, Block block, Update update) {
  for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    if (sweep > 0 && sweep * SWEEP_COLS >= block.cols) break;
    const Window from = sweep_of(block.a, block, sweep);
    start_prefetch(share_of(block.later, sweep, SWEEPS), 0);

    Sum values[TILE_COLS][TILE_STRIPS];
    clear_tile(values);
    if (call.problem.k != 0) {
      stage_left(panels, from);
      UNROLL
      for (int j = 0; j < TILE_COLS; ++j) {
        UNROLL
        for (int i = 0; i < TILE_STRIPS; ++i) {
          if (i < from.strips && my_col(j) < panel_depth(from))
            values[j][i] = left_strip(panels, from, i, my_col(j));
        }
      }
    }
    store_tile(panels, sweep_of(block.c, block, sweep), values, update);
  }
}

kernel GROUPS_OF(GROUP_SIZE) void combine(global const Element* a, global const Element* b,
                                          global Element* c, global const Tile* tiles,
                                          global const int* notes, Element alpha, Element beta,
                                          long count, Problem given) {
  TEAM_VARIABLE(Scratch, panels);
  const Call call = {a, b, c, tiles, notes, count, settled(given)};
  compute_my_blocks(&panels, call, alpha, beta);
}
