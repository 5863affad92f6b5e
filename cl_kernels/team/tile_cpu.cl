// Tile products on a CPU. A team is one work-item, whose vectors run down the columns of C.
// B is read in place. So is A, unless PACK_LEFT asks for a copy that vectors can read.
#include "scalar/lanes.cl"

// With several steps of a large tile at once, POCL spills the sums.
#if DEPTH <= 8
#define UNROLL_DEPTH UNROLL
#else
#define UNROLL_DEPTH ROLLED
#endif
#define PASS_ROWS (TILE_STRIPS * WIDTH)

typedef struct {
  Value left[PACK_LEFT ? CEIL_DIV(DEPTH, WIDTH) * WIDTH : 1][TILE_STRIPS];
} Scratch;

INLINE int rows_in_strip(Window window, int strip) {
  return strip == window.strips - 1 ? window.rows - strip * WIDTH : WIDTH;
}

INLINE int my_col(int col) { return col; }
INLINE int panel_depth(Window left) { return left.cols; }
INLINE void share_stores(void) {}

INLINE Value load_strip(Window window, int strip, int col) {
  return load_first(element_at(window, 0, strip * WIDTH, col), rows_in_strip(window, strip));
}

// The first WIDTH columns of a strip whose rows are consecutive in memory.
INLINE void load_square(Window strip, Value* cols) {
  UNROLL
  for (int row = 0; row < WIDTH; ++row) {
    cols[row] = load_first(element_at(strip, 0, min(row, strip.rows - 1), 0), strip.cols);
  }
  transpose_values(cols);
}

INLINE Value mirrored_strip(Window strip, int col) {
  Value packed;
  for (int lane = 0; lane < WIDTH; ++lane) {
    const int row = min(lane, strip.rows - 1);
    const Value value = as_shown(strip, row, col, value_of(*source_of(strip, 0, row, col)));
    packed = choose(lane_numbers() == lane, value, packed);
  }
  return packed;
}

INLINE void pack_square(Window square, Value (*packed)[TILE_STRIPS], int strip) {
  const bool is_whole = is_stored(square, square.rows, 0) && is_stored(square, -1, square.cols - 1);
  const bool is_mirrored =
      !is_stored(square, square.rows - 1, 0) && !is_stored(square, 0, square.cols - 1);
  if (!is_whole && !is_mirrored) {
    for (int col = 0; col < square.cols; ++col) packed[col][strip] = mirrored_strip(square, col);
    return;
  }
  if (is_mirrored) square = mirror_of(square);
  if (square.form.by_rows) {
    Value cols[WIDTH];
    load_square(square, cols);
    UNROLL
    for (int col = 0; col < WIDTH; ++col)
      packed[col][strip] = conjugated_if(square.conjugated, cols[col]);
  } else {
    for (int col = 0; col < square.cols; ++col) {
      packed[col][strip] =
          conjugated_if(square.conjugated, load_first(element_at(square, 0, 0, col), square.rows));
    }
  }
}

INLINE void stage_left(Scratch* panels, Window left) {
  if (!PACK_LEFT) return;
  for (int strip = 0; strip < left.strips; ++strip) {
    for (int step = 0; step < left.cols; step += WIDTH) {
      pack_square(part_of(left, strip * WIDTH, step, rows_in_strip(left, strip),
                          extent_from(step, left.cols, WIDTH)),
                  panels->left + step, strip);
    }
  }
}

INLINE void stage_panels(Scratch* panels, Window left, Window right, bool left_is_new) {
  if (left_is_new) stage_left(panels, left);
}

INLINE Value left_strip(const Scratch* panels, Window left, int strip, int step) {
  if (PACK_LEFT) return panels->left[step][strip];
  return conjugated_if(left.conjugated, load_strip(left, strip, step));
}

INLINE Value right_value(const Scratch* panels, Window right, int step, int col) {
  return conjugated_if(right.conjugated,
                       value_of(*element_at(right, 0, step, min(col, right.cols - 1))));
}

// Up to WIDTH consecutive elements.
INLINE void update_run(Value sum, global Element* run, int count, Update update) {
  const Value old = update.reads_old ? load_first(run, count) : real_value(0);
  store_first(updated(update, sum, old), run, count, PAST_CACHE);
}

// The same for a column that the diagonal of a symmetric matrix may cross.
INLINE void update_triangle(Value sum, Window column, Update update) {
  const int diagonal = clamp(column.diagonal, -1L, (long)WIDTH);
  const Value old = load_first(column.origin, column.rows);
  Value value = updated(update, sum, old);
  if (column.form.hermitian) value = choose(lane_numbers() == diagonal, real_part(value), value);
  const Ints is_inside =
      column.form.upper ? lane_numbers() <= diagonal : lane_numbers() >= diagonal;
  store_first(choose(is_inside, value, old), column.origin, column.rows, false);
}

INLINE void store_by_rows(Window out, Value sums[TILE_COLS][TILE_STRIPS], int strip,
                          Update update) {
  UNROLL
  for (int first = 0; first < TILE_COLS; first += WIDTH) {
    if (first >= out.cols) continue;
    Value rows[WIDTH];
    UNROLL
    for (int col = 0; col < WIDTH; ++col) rows[col] = sums[min(first + col, TILE_COLS - 1)][strip];
    transpose_values(rows);
    UNROLL
    for (int row = 0; row < WIDTH; ++row) {
      if (row < rows_in_strip(out, strip))
        update_run(rows[row], element_at(out, 0, strip * WIDTH + row, first), out.cols - first,
                   update);
    }
  }
}

// A symmetric output is never by rows.
INLINE void store_tile(Scratch* panels, Window out, Value sums[TILE_COLS][TILE_STRIPS],
                       Update update) {
  if (out.form.by_rows) {
    UNROLL
    for (int strip = 0; strip < TILE_STRIPS; ++strip) {
      if (strip < out.strips) store_by_rows(out, sums, strip, update);
    }
    return;
  }
  UNROLL
  for (int col = 0; col < TILE_COLS; ++col) {
    if (col >= out.cols) continue;
    UNROLL
    for (int strip = 0; strip < TILE_STRIPS; ++strip) {
      if (strip >= out.strips) continue;
      const Window column = part_of(out, strip * WIDTH, col, rows_in_strip(out, strip), 1);
      if (out.form.one_triangle) {
        update_triangle(sums[col][strip], column, update);
      } else {
        update_run(sums[col][strip], column.origin, column.rows, update);
      }
    }
  }
}
