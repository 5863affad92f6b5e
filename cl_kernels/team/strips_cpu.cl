// Panels on a CPU. A team is one work-item, whose vectors run down the columns. A single number is
// a Value that has it in every lane.
#include "scalar/lanes.cl"

#define FIRST_LANE(vector) (vector).s0
#define LANE(vector, lane) ((const INTEGER*)&(vector))[lane]

typedef long Distance;
#if ROOM
typedef Value* Cells;
typedef Real* HeldReals;
typedef int* HeldInts;
#else
typedef global Value* Cells;
typedef global Real* HeldReals;
typedef global int* HeldInts;
#endif

typedef struct {
  Value room[ROOM + 1];
} Scratch;

#include "team/panel.cl"

INLINE Ints row_numbers(int row) { return lane_numbers() + row; }
INLINE Value rows_at(Panel panel, int row, int col) { return *cell_at(panel, row, col); }
INLINE void set_rows(Panel panel, int row, int col, Value value) {
  *cell_at(panel, row, col) = value;
}
INLINE void set_rows_if(Ints wanted, Panel panel, int row, int col, Value value) {
  set_rows(panel, row, col, choose(wanted, value, rows_at(panel, row, col)));
}

// An element's imaginary part lies WIDTH further on.
INLINE HeldReals real_at(Panel panel, int row, int col) {
  return (HeldReals)cell_at(panel, 0, col) + (row + (COMPLEX ? row & -WIDTH : 0));
}

INLINE Element element_in(Panel panel, int row, int col) {
#if COMPLEX
  return (Element)(real_at(panel, row, col)[0], real_at(panel, row, col)[WIDTH]);
#else
  return *real_at(panel, row, col);
#endif
}

INLINE Value one_at(Panel panel, int row, int col) { return value_of(element_in(panel, row, col)); }

INLINE void set_one(Panel panel, int row, int col, Value value) {
  UNROLL
  for (int part = 0; part < PARTS; ++part)
    real_at(panel, row, col)[part * WIDTH] = FIRST_LANE(part_at(value, part));
}

INLINE void exchange_in_column(Panel panel, int col, int row, int other) {
  UNROLL
  for (int at = 0; at < PARTS * WIDTH; at += WIDTH) {
    const Real kept = real_at(panel, row, col)[at];
    real_at(panel, row, col)[at] = real_at(panel, other, col)[at];
    real_at(panel, other, col)[at] = kept;
  }
}

// The top of WIDTH columns, with a column in each lane.
INLINE void load_across(Panel panel, int col, Value* head) {
  UNROLL
  for (int row = 0; row < STRIP; row += WIDTH) {
    UNROLL
    for (int i = 0; i < WIDTH; ++i) head[row + i] = rows_at(panel, row, col + i);
    transpose_values(head + row);
  }
}

INLINE void store_across(Panel panel, int col, Value* head) {
  UNROLL
  for (int row = 0; row < STRIP; row += WIDTH) {
    transpose_values(head + row);
    UNROLL
    for (int i = 0; i < WIDTH; ++i) set_rows(panel, row, col + i, head[row + i]);
  }
}

// Which rows of a column, from `row` on, the window stores.
INLINE Ints stored_rows(Window window, int row, int col) {
  const Ints above = (Ints)(window.diagonal + col) - row_numbers(row);
  return !window.form.one_triangle ? (Ints)-1 : window.form.upper ? above >= 0 : above <= 0;
}

// WIDTH x WIDTH elements by columns, with zeros for what the window lacks.
INLINE void load_square(Window square, Value* cols) {
  const bool by_rows = square.form.by_rows;
  const int runs = by_rows ? square.rows : square.cols;
  const int length = by_rows ? square.cols : square.rows;
  const long pitch = by_rows ? square.step.row : square.step.col;
  UNROLL
  for (int i = 0; i < WIDTH; ++i)
    cols[i] = load_first(square.origin + i * pitch, i < runs ? length : 0);
  if (by_rows) transpose_values(cols);
}

INLINE bool misses_triangle(Window square) {
  return !is_stored(square, 0, WIDTH - 1) && !is_stored(square, WIDTH - 1, 0);
}

// Whether it needs no masks, ahead of which some CPUs do not fetch.
INLINE bool is_plain(Window square) {
  return !square.form.by_rows && min(square.rows, square.cols) >= WIDTH &&
         is_stored(square, 0, WIDTH - 1) && is_stored(square, WIDTH - 1, 0);
}

// With zeros for all that the window lacks.
INLINE void load_panel(Panel panel, Window window) {
  for (int col = 0; col < PADDED(panel.cols); col += WIDTH) {
    for (int row = 0; row < PADDED(panel.rows); row += WIDTH) {
      const Window square = part_of(window, row, col, window.rows - row, window.cols - col);
      if (is_plain(square)) {
        UNROLL
        for (int i = 0; i < WIDTH; ++i)
          set_rows(panel, row, col + i,
                   conjugated_if(window.conjugated, load_consecutive(element_at(square, 0, 0, i))));
        continue;
      }
      Value cols[WIDTH];
      UNROLL
      for (int i = 0; i < WIDTH; ++i) cols[i] = real_value(0);
      if (min(square.rows, square.cols) > 0 && !misses_triangle(square)) load_square(square, cols);
      UNROLL
      for (int i = 0; i < WIDTH; ++i) {
        set_rows(panel, row, col + i,
                 choose(stored_rows(square, 0, i), conjugated_if(window.conjugated, cols[i]),
                        real_value(0)));
      }
    }
  }
}

INLINE void store_panel(Panel panel, Window window, Storing how) {
  const bool by_rows = window.form.by_rows;
  for (int col = 0; col < window.cols; col += WIDTH) {
    for (int row = 0; row < window.rows; row += WIDTH) {
      const Window square = part_of(window, row, col, window.rows - row, window.cols - col);
      if (misses_triangle(square)) continue;
      Value cols[WIDTH];
      UNROLL
      for (int i = 0; i < WIDTH; ++i) {
        cols[i] = how.has_failed ? not_a_number()
                                 : conjugated_if(window.conjugated, rows_at(panel, row, col + i));
      }
      if (!is_stored(square, 0, WIDTH - 1)) {
        Value old[WIDTH];
        load_square(square, old);
        UNROLL
        for (int i = 0; i < WIDTH; ++i)
          cols[i] = choose(stored_rows(square, 0, i), cols[i], old[i]);
      }
      if (by_rows) transpose_values(cols);
      UNROLL
      for (int i = 0; i < WIDTH; ++i) {
        if (i >= (by_rows ? square.rows : square.cols)) continue;
        store_first(cols[i],
                    by_rows ? element_at(square, 0, i, 0)
                            : element_at(square, 0, 0, i + shift_of(how, col + i)),
                    by_rows ? square.cols : square.rows, false);
      }
    }
  }
}

// Step k of the work on a matrix fetches its share of the next one, and of its own solutions.
INLINE void look_ahead(const Team* team, int k) {
  const Window matrix = team->matrix;
  const int steps = min(matrix.rows, matrix.cols);
  if (PREFETCHES & 1) prefetch_share(element_at(matrix, 1, 0, 0), matrix.step.entry, k, steps);
  if (PREFETCHES & 2) prefetch_share(team->solutions.origin, team->solutions.step.entry, k, steps);
}

#define OVER_LANES(vector, combine)                                                 \
  UNROLL                                                                            \
  for (int left = WIDTH; left > 1; left /= 2) {                                     \
    const Reals even = even_lanes(vector, vector), odd = odd_lanes(vector, vector); \
    vector = combine;                                                               \
  }

INLINE Reals team_largest(Team* team, Reals size) {
  OVER_LANES(size, larger_of(even, odd));
  return size;
}

INLINE int team_min(Team* team, int value) { return value; }

// Each one's lanes, added up.
INLINE void team_sums(Team* team, Value* values, int count) {
  FOR_STRIP (j) {
    if (j >= count) continue;
    UNROLL
    for (int part = 0; part < PARTS; ++part) OVER_LANES(((Reals*)&values[j])[part], even + odd);
  }
}

// The best row for a pivot so far, in each lane.
typedef struct {
  Reals size;
  Ints row;
} Candidate;

INLINE Candidate no_candidate(void) {
  const Candidate none = {(Reals)-1, (Ints)0};
  return none;
}

// Rows from `first` on count. A NaN counts as 0, and so never leads to the padding.
INLINE void consider(Candidate* best, int row, Value value, int first) {
  const Reals size = larger_of(0, magnitude(value));
  const Ints is_better = size > best->size && row_numbers(row) >= first;
  best->size = is_better ? size : best->size;
  best->row = is_better ? row_numbers(row) : best->row;
}

// The first of the largest.
INLINE int best_row(Team* team, Candidate best) {
  Reals rows = REALS_OF(best.size == team_largest(team, best.size) ? best.row : (Ints)INT_MAX);
  OVER_LANES(rows, REALS_OF(min(BITS_OF(even), BITS_OF(odd))));
  return FIRST_LANE(BITS_OF(rows));
}

// The same as `subtract_product` for `count` vectors of rows in AT_ONCE columns.
INLINE void subtract_from_tile(Panel x, Panel strip, Value factors[AT_ONCE][STRIP], int count) {
  Value sums[AT_ONCE][2];
#define FOR_TILE(i, j)               \
  UNROLL                             \
  for (int i = 0; i < 2; ++i) UNROLL \
  for (int j = 0; j < AT_ONCE; ++j)  \
    if (i < count)
  FOR_TILE (i, j) sums[j][i] = rows_at(x, i * WIDTH, j);
  FOR_STRIP (k) {
    FOR_TILE (i, j)
      sums[j][i] = multiply_add(negated(rows_at(strip, i * WIDTH, k)), factors[j][k], sums[j][i]);
  }
  FOR_TILE (i, j) set_rows(x, i * WIDTH, j, sums[j][i]);
}

// Subtracts `strip` times the top of `right` from `x`. If it `is_symmetric`, `right` is a strip
// whose adjoint counts, and what lies above the diagonal may get any values. The factors of a few
// columns stay in registers while those pass by in memory order.
INLINE void subtract_product(Panel x, Panel strip, Panel right, bool is_symmetric) {
  ROLLED
  for (int col = 0; col < (x.rows > 0 ? x.cols : 0); col += AT_ONCE) {
    Value factors[AT_ONCE][STRIP];
    UNROLL
    for (int j = 0; j < AT_ONCE; ++j) {
      FOR_STRIP (k)
        factors[j][k] =
            is_symmetric ? conjugated_if(1, one_at(right, col + j, k)) : one_at(right, k, col + j);
    }
    const int first = is_symmetric ? col & -WIDTH : 0;
    Panel some = part_of_panel(x, first, col, 0, 0), left = part_of_panel(strip, first, 0, 0, 0);
    int rows = x.rows - first;
    ROLLED
    for (; rows > WIDTH; rows -= 2 * WIDTH, some.at += 2, left.at += 2)
      subtract_from_tile(some, left, factors, 2);
    if (rows > 0) subtract_from_tile(some, left, factors, 1);
  }
}

// The top of `heads` gets the adjoint of `strip` times the strip itself, and then times `x`.
INLINE void inner_products(Panel heads, Panel strip, Panel x) {
  ROLLED
  for (int col = -STRIP; col < PADDED(x.cols); col += AT_ONCE) {
    const Panel right =
        col < 0 ? part_of_panel(strip, 0, col + STRIP, 0, 0) : part_of_panel(x, 0, col, 0, 0);
    Value sums[AT_ONCE][STRIP];
    UNROLL
    for (int j = 0; j < AT_ONCE; ++j) {
      FOR_STRIP (k) sums[j][k] = real_value(0);
    }
    FOR_MY_ROWS (row, strip) {
      if (col >= x.cols) break;
      FOR_STRIP (k) {
        const Value v = conjugated_if(1, rows_at(strip, row, k));
        UNROLL
        for (int j = 0; j < AT_ONCE; ++j)
          sums[j][k] = multiply_add(v, rows_at(right, row, j), sums[j][k]);
      }
    }
    UNROLL
    for (int j = 0; j < AT_ONCE; ++j) {
      UNROLL
      for (int row = 0; row < STRIP; row += WIDTH)
        set_rows(heads, row, STRIP + col + j, sums_of_each(sums[j] + row));
    }
  }
}
