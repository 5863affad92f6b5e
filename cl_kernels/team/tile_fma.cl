// Tile products by fused multiply-adds, from panels that the target stages in its own way.
#if TEAM_IS_ONE_ITEM
#include "team/tile_cpu.cl"
#else
#include "team/tile_gpu.cl"
#endif

#define BLOCKS_IN_GROUP 1

typedef Value Sum;

INLINE uint my_block(void) { return get_group_id(0); }
INLINE Sum zero_sum(void) { return real_value(0); }

INLINE void multiply_panels(TEAM_POINTER(Panels) panels, Window left, Window right, long rows_above,
                            int sweep, bool left_is_new, Sum sums[TILE_COLS][TILE_STRIPS]) {
  stage_panels(panels, left, right, rows_above, sweep, left_is_new);
  UNROLL_DEPTH
  for (int step = 0; step < panel_depth(left); ++step) {
    Value strips[TILE_STRIPS];
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) {
      if (i < left.strips) strips[i] = left_strip(panels, left, rows_above, i, step);
    }
    UNROLL
    for (int j = 0; j < TILE_COLS; ++j) {
      const Value factor = right_value(panels, right, step, j);
      UNROLL
      for (int i = 0; i < TILE_STRIPS; ++i) {
        if (i < left.strips) sums[j][i] = multiply_add(strips[i], factor, sums[j][i]);
      }
    }
  }
}
