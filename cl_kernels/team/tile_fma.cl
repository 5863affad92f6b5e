// Tile products by fused multiply-adds, from panels that the target stages in its own way.
#if TEAM_IS_ONE_ITEM
#include "team/tile_cpu.cl"
#else
#include "team/tile_gpu.cl"
#endif

typedef Value Sum;

INLINE Sum zero_sum(void) { return real_value(0); }

INLINE void multiply_panels(TEAM_POINTER(Scratch) panels, Window left, Window right,
                            bool left_is_new, Trickle* trickle, Sum sums[TILE_COLS][TILE_STRIPS]) {
  stage_panels(panels, left, right, left_is_new);
  // A panel is never empty. A path around the loop would make POCL keep two copies of the sums.
  const int depth = max(panel_depth(left), 1);
  UNROLL_DEPTH
  for (int step = 0; step < depth; ++step) {
    prefetch_step(trickle);
    Value strips[TILE_STRIPS];
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) {
      if (i < left.strips) strips[i] = left_strip(panels, left, i, step);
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
