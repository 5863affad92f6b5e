// Tile products on a CPU. A team is one work-item, whose vectors run down the columns of C.
// B is read in place. So is A, unless PACK_LEFT asks for a copy that vectors can read.
#include "scalar/lanes.cl"

#define UNROLL_DEPTH _Pragma("unroll 2")

typedef struct {
  Value left[PACK_LEFT ? DEPTH : 1][TILE_STRIPS];
} Panels;

INLINE int rows_in_strip(Window window, int strip) {
  return MASKS && strip == window.strips - 1 ? window.rows - strip * WIDTH : WIDTH;
}

// Without masks, a strip that would pass the last row is moved up to end on it.
INLINE int strip_start(Window window, int strip, long rows_above) {
  if (MASKS) return strip * WIDTH;
  return (int)max(-rows_above, (long)min(strip * WIDTH, window.rows - WIDTH));
}

INLINE int panel_depth(Window left) { return left.cols; }

INLINE void stage_panels(Panels* panels, Window left, Window right, long rows_above, int sweep,
                         bool left_is_new) {
#if PREFETCH_AHEAD
  prefetch_share(element_at(left, PREFETCH_AHEAD, 0, 0), left.step.entry, sweep, SWEEPS);
  prefetch_share(element_at(right, PREFETCH_AHEAD, 0, -sweep * SWEEP_COLS), right.step.entry, sweep,
                 SWEEPS);
#endif
  if (!PACK_LEFT || !left_is_new) return;
  for (int step = 0; step < left.cols; ++step) {
    for (int strip = 0; strip < left.strips; ++strip) {
      Value* packed = &panels->left[step][strip];
      const int start = strip_start(left, strip, rows_above);
      for (int lane = 0; lane < WIDTH; ++lane) {
        set_lane(packed, lane, element_at(left, 0, min(start + lane, left.rows - 1), step));
      }
      *packed = conjugated_if(left.conjugated, *packed);
    }
  }
}

INLINE Value left_strip(const Panels* panels, Window left, long rows_above, int strip, int step) {
  if (PACK_LEFT) return panels->left[step][strip];
  return conjugated_if(left.conjugated,
                       load_first(element_at(left, 0, strip_start(left, strip, rows_above), step),
                                  rows_in_strip(left, strip)));
}

INLINE Value right_value(const Panels* panels, Window right, int step, int col) {
  return conjugated_if(right.conjugated,
                       value_of(*element_at(right, 0, step, min(col, right.cols - 1))));
}

// For a strip that must not be stored whole: C has too few rows, or some are another strip's.
static void store_own_rows(Value sum, global Element* column, int start, int first, int end,
                           Update update) {
  Value old = real_value(0);
  if (update.reads_old) {
    for (int row = first; row < end; ++row) set_lane(&old, row - start, column + row);
  }
  const Value value = updated(update, sum, old);
  for (int row = first; row < end; ++row) get_lane(&value, row - start, column + row);
}

INLINE void store_tile(Panels* panels, Window out, long rows_above,
                       Value sums[TILE_COLS][TILE_STRIPS], Update update) {
  UNROLL
  for (int col = 0; col < TILE_COLS; ++col) {
    if (col >= out.cols) continue;
    global Element* column = element_at(out, 0, 0, col);
    UNROLL
    for (int strip = 0; strip < TILE_STRIPS; ++strip) {
      if (strip >= out.strips || (!MASKS && strip * WIDTH >= out.rows)) continue;
      const int start = strip_start(out, strip, rows_above);
      // Rows that two strips of one tile share get the same value twice.
      const bool whole = start + WIDTH <= out.rows &&
                         (start == strip * WIDTH || (start >= 0 && !update.reads_old));
      if (MASKS || whole) {
        const int rows = rows_in_strip(out, strip);
        const Value old = update.reads_old ? load_first(column + start, rows) : real_value(0);
        store_first(updated(update, sums[col][strip], old), column + start, rows, PAST_CACHE);
      } else {
        store_own_rows(sums[col][strip], column, start, strip * WIDTH, out.rows, update);
      }
    }
  }
}
