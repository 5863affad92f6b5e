// Row operations on a CPU. A team is one work-item that holds WIDTH matrices, one in each vector
// lane. It owns all their rows, and exchanges rows for real, under a mask.
#include "scalar/lanes.cl"

#define WIDEST (COLS > SIDES ? COLS : SIDES)
#define EXCHANGED_AT_ONCE (16 / PARTS)

// A loop unrolls wholly only if its bounds are constants before its function is inlined.
#if UNROLLED
#define FOR_ROWS_IN(r, first, end) \
  UNROLL                           \
  for (int r = 0; r < ROWS; ++r)   \
    if (r >= (first) && r < (end))
#define FOR_ROWS_BELOW_BACK(r, team, k) \
  UNROLL                                \
  for (int r = ROWS - 1; r > 0; --r)    \
    if (r > (k))
#else
#define FOR_ROWS_IN(r, first, end) \
  ROLLED                           \
  for (int r = (first); r < (end); ++r)
#define FOR_ROWS_BELOW_BACK(r, team, k) \
  ROLLED                                \
  for (int r = (team)->rows - 1; r > (k); --r)
#endif
#define FOR_MY_ROWS(r, team) FOR_ROWS_IN (r, 0, (team)->rows)
#define FOR_ROW_AT(r, team, k) FOR_ROWS_IN (r, k, (k) + 1)
#define FOR_ROWS_ABOVE(r, team, k) FOR_ROWS_IN (r, 0, k)
#define FOR_ROWS_BELOW(r, team, k) FOR_ROWS_IN (r, (k) + 1, (team)->rows)
#define FOR_COLS_TO_DIAGONAL(j, first, r) FOR_ROWS_IN (j, first, (r) + 1)
// Every index is a constant although `first` is not, so a SharedRow stays in registers.
#define FOR_COLS_IN(j, first, end)      \
  UNROLL                                \
  for (int j = WIDEST - 1; j >= 0; --j) \
    if (j < (first))                    \
      break;                            \
    else if (j < (end))

// A row as the whole team sees it; a copy, so that it can stay in registers.
typedef struct {
  Value at[WIDEST];
} SharedRow;

typedef struct {
  int unused;
} Scratch;

typedef struct {
  int rows, cols;
  Ints pivots[MY_ROWS];
  Value taus[MY_ROWS];
  Value origins[1][MY_ROWS];  // The number of the row that has come to each place, once needed.
  bool has_origins;
} Team;

INLINE void join_team(Team* team, Scratch* scratch, Systems* bundle) {
  team->rows = bundle->problem.rows;
  team->cols = bundle->problem.cols;
  team->has_origins = false;
}

// Lanes past the last entry repeat it.
INLINE global Element* lane_at(Window window, int lane, int row, int col) {
  const int entry = min(lane, window.entries - 1);
  if (!RAGGED) return element_at(window, entry, row, col);
  const long place = window.places[entry * (sizeof(Places) / sizeof(uint))];
  return element_at(window, 0, row, col) + (place - window.places[0]);
}

INLINE int position_of(const Team* team, int r) { return r; }

INLINE void move_lane(Value* value, int lane, global Element* at, bool store) {
  if (store) {
    get_lane(value, lane, at);
  } else {
    set_lane(value, lane, at);
  }
}

// Moves `count` consecutive elements of each entry.
INLINE void move_run(Value* values, Window window, int col, int count, bool store) {
  UNROLL_STEPS
  for (int done = 0; done < (UNROLLED ? ROWS * WIDEST : count) * PARTS; done += WIDTH) {
    if (done >= count * PARTS) continue;
    const int start = min(done, count * PARTS - WIDTH);
    Reals square[WIDTH];
    global Real* lanes[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; ++i) {
      lanes[i] = (global Real*)lane_at(window, i, 0, col) + start;
      square[i] = store ? ((Reals*)values)[start + i] : LOAD_REALS(lanes[i]);
    }
    transpose(square);
    UNROLL
    for (int i = 0; i < WIDTH; ++i) {
      if (store) {
        STORE_REALS(square[i], lanes[i]);
      } else {
        ((Reals*)values)[start + i] = square[i];
      }
    }
  }
}

// The same for WIDTH entries of fewer than WIDTH reals each, which follow each other with no gaps.
// Every index is a constant, so this compiles to shuffles.
INLINE void move_short_entries(Reals* values, global Real* first, int reals, bool store) {
  Reals memory[WIDTH];
  UNROLL
  for (int i = 0; i < WIDTH - 1; ++i) {
    if (!store && i < reals) memory[i] = LOAD_REALS(first + i * WIDTH);
  }
  UNROLL
  for (int i = 0; i < (WIDTH - 1) * WIDTH; ++i) {
    Real* in_values = (Real*)values + i % reals * WIDTH + i / reals;
    if (i < reals * WIDTH && store) ((Real*)memory)[i] = *in_values;
    if (i < reals * WIDTH && !store) *in_values = ((Real*)memory)[i];
  }
  UNROLL
  for (int i = 0; i < WIDTH - 1; ++i) {
    if (store && i < reals) STORE_REALS(memory[i], first + i * WIDTH);
  }
}

INLINE void move_rows(Value (*a)[MY_ROWS], Window window, bool store) {
  const bool dense = window.step.row == 1;
  const bool one_run = dense && window.rows == MY_ROWS && window.step.col == MY_ROWS;
  const int size = MY_ROWS * window.cols;
  if (one_run && size * PARTS >= WIDTH) {
    move_run(a[0], window, 0, size, store);
    return;
  }
  if (UNROLLED && !RAGGED && one_run && window.step.entry == size && window.entries == WIDTH) {
    move_short_entries((Reals*)a, (global Real*)window.origin, size * PARTS, store);
    return;
  }
  for (int j = 0; j < window.cols; ++j) {
    if (dense && window.rows * PARTS >= WIDTH) {
      // Of a lower triangle, as few squares as hold it.
      const int run = WIDTH / PARTS;
      const int above =
          window.form.one_triangle ? max(window.rows - CEIL_DIV(window.rows - j, run) * run, 0) : 0;
      move_run(a[j] + above, part_of(window, above, 0, 0, 0), j, window.rows - above, store);
      continue;
    }
    for (int r = 0; r < window.rows; ++r) {
      for (int lane = 0; lane < WIDTH; ++lane) {
        move_lane(&a[j][r], lane, lane_at(window, lane, r, j), store);
      }
    }
  }
}

INLINE void conjugate_rows(Value (*a)[MY_ROWS], Window window) {
  if (!COMPLEX || !window.conjugated) return;
  for (int j = 0; j < window.cols; ++j) {
    for (int r = 0; r < window.rows; ++r) a[j][r] = conjugated_if(1, a[j][r]);
  }
}

// `a` has `width` columns, and zeros for what the window lacks.
INLINE void load_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  for (int j = 0; j < width; ++j) {
    for (int r = j < window.cols ? window.rows : 0; r < team->rows; ++r) a[j][r] = real_value(0);
  }
  move_rows(a, window, false);
  conjugate_rows(a, window);
}

INLINE void store_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  conjugate_rows(a, window);
  move_rows(a, window, true);
}

// Step `k` of the work on `matrices` fetches its share of those that come next, and of the
// solutions that this one will write.
INLINE void look_ahead(const Team* team, Window matrices, Window solutions, int k) {
  const int steps = min(team->rows, team->cols);
  if (PREFETCHES & 1)
    prefetch_share(element_at(matrices, WIDTH, 0, 0), WIDTH * matrices.step.entry, k, steps);
  if (PREFETCHES & 2)
    prefetch_share(element_at(solutions, steps > 8 ? 0 : WIDTH, 0, 0), WIDTH * solutions.step.entry,
                   k, steps);
}

// The row from k on whose entry in `column` is largest; the first, if several are.
INLINE Ints find_pivot(const Team* team, const Value* column, int k) {
  Reals largest = magnitude(column[k]);
  Ints pivot = k;
  FOR_ROWS_BELOW (r, team, k) {
    const Reals size = magnitude(column[r]);
    const Ints larger = size > largest;
    largest = larger ? size : largest;
    pivot = larger ? (Ints)r : pivot;
  }
  return pivot;
}

// Exchanges rows in `width` columns, which must be a constant that fits in registers.
INLINE void exchange_columns(const Team* team, Value (*a)[MY_ROWS], int width, int k, Ints pivot) {
#define FOR_EXCHANGED(j)                      \
  UNROLL                                      \
  for (int j = 0; j < EXCHANGED_AT_ONCE; ++j) \
    if (j < width)
  Value row[EXCHANGED_AT_ONCE];
  FOR_EXCHANGED (j) row[j] = a[j][k];
  // Visit the rows that the lanes have picked, or all rows if those are fewer.
  const bool by_lane = team->rows - k - 1 > WIDTH;
  INTEGER picked[WIDTH];
  PASTE(vstore, WIDTH)(pivot, 0, picked);
  Ints waiting = -1;
  FOR_ROWS_IN (turn, 0, by_lane ? WIDTH : team->rows - k - 1) {
    const int r = by_lane ? (int)picked[turn] : k + 1 + turn;
    const Ints takes = (pivot == r) & waiting;
    waiting &= ~takes;
    FOR_EXCHANGED (j) {
      const Value other = a[j][r];
      a[j][r] = choose(takes, row[j], other);
      row[j] = choose(takes, other, row[j]);
    }
  }
  FOR_EXCHANGED (j) a[j][k] = row[j];
}

INLINE void exchange_rows(Team* team, Value (*a)[MY_ROWS], int k, Ints pivot) {
  team->pivots[k] = pivot;
  const int rest = COLS % EXCHANGED_AT_ONCE;
  ROLLED
  for (int j = 0; j < COLS - rest; j += EXCHANGED_AT_ONCE) {
    exchange_columns(team, a + j, EXCHANGED_AT_ONCE, k, pivot);
  }
  if (rest > 0) exchange_columns(team, a + COLS - rest, rest, k, pivot);
}

// Row k of U, from the diagonal on.
INLINE SharedRow share_row(const Team* team, Value (*a)[MY_ROWS], int k) {
  SharedRow row;
  UNROLL
  for (int j = 0; j < COLS; ++j) row.at[j] = a[j][k];
  return row;
}

INLINE Value shared_at(const SharedRow* row, int j) { return row->at[j]; }

// U, once every row has been shared.
INLINE Value upper_at(const Team* team, Value (*a)[MY_ROWS], int row, int col) {
  return METHOD == CHOLESKY ? conjugated_if(1, a[row][col]) : a[col][row];
}

INLINE void share_column(const Team* team, Value (*a)[MY_ROWS], int k) {}
INLINE void share_factors(const Team* team, Value (*a)[MY_ROWS]) {}

// Row k of the right-hand sides.
INLINE SharedRow share_sides(const Team* team, Value (*x)[MY_ROWS], int k) {
  SharedRow row;
  UNROLL
  for (int j = 0; j < SIDES; ++j) row.at[j] = x[j][k];
  return row;
}

INLINE Ints team_min(const Team* team, Ints value) { return value; }

INLINE Reals team_sum(const Team* team, Reals reals) { return reals; }
INLINE Reals team_largest(const Team* team, Reals size) { return size; }
INLINE Value from_row(const Team* team, const Value* column, int k) { return column[k]; }

// v^H times the columns of `x` from `first` up to `width`, with v as in `reflect`.
INLINE SharedRow reflector_products(const Team* team, const Value* column, int k,
                                    Value (*x)[MY_ROWS], int first, int width) {
  SharedRow sums;
  FOR_COLS_IN (j, 0, width) sums.at[j] = x[j][k];
  FOR_ROWS_BELOW (r, team, k) {
    const Value v = conjugated_if(1, column[r]);
    FOR_COLS_IN (j, first, width) sums.at[j] = multiply_add(v, x[j][r], sums.at[j]);
  }
  return sums;
}

// Returns the verdict on them: a pivot's row must be from its own on.
INLINE Ints load_notes(Team* team, Systems mine, global const Note* notes) {
  for (int lane = 0; lane < WIDTH; ++lane) {
    global const Note* own = notes + place_of(mine, OF_NOTES, min(lane, mine.entries - 1));
    for (int k = 0; k < steps_in(mine.problem); ++k) {
#if METHOD == QR
      set_lane(&team->taus[k], lane, own + k);
#else
      ((INTEGER*)&team->pivots[k])[lane] = (INTEGER)own[k] - 1;
#endif
    }
  }
  Ints verdict = SOUND;
  FOR_STEPS_BACK (k, METHOD == LU ? team->rows : 0) {
    const Ints is_wrong = team->pivots[k] < k || team->pivots[k] >= team->rows;
    team->pivots[k] = is_wrong ? (Ints)k : team->pivots[k];
    verdict = is_wrong ? (Ints)k : verdict;
  }
  return verdict;
}

INLINE void store_notes(const Team* team, Systems mine, global Note* notes) {
  for (int lane = 0; lane < mine.entries; ++lane) {
    global Note* own = notes + place_of(mine, OF_NOTES, lane);
    FOR_STEPS (k, steps_in(mine.problem)) {
#if METHOD == QR
      get_lane(&team->taus[k], lane, own + k);
#else
      own[k] = ((const INTEGER*)&team->pivots[k])[lane] + 1;
#endif
    }
  }
}

// Loads right-hand sides, or the identity's columns from `unit` on if that is not negative.
// It `exchanges` their rows as the matrix's were.
INLINE void load_sides(Team* team, Value (*x)[MY_ROWS], Window window, long unit, bool exchanges) {
  if (unit < 0) {
    load_rows(team, x, SIDES, window);
    FOR_STEPS (k, exchanges ? team->rows : 0) exchange_columns(team, x, SIDES, k, team->pivots[k]);
    return;
  }
  if (!team->has_origins) {
    FOR_MY_ROWS (r, team) team->origins[0][r] = real_value(r);
    FOR_STEPS (k, exchanges ? team->rows : 0)
      exchange_columns(team, team->origins, 1, k, team->pivots[k]);
    team->has_origins = true;
  }
  FOR_MY_ROWS (r, team) {
    UNROLL
    for (int j = 0; j < SIDES; ++j)
      x[j][r] =
          choose(part_at(team->origins[0][r], 0) == (Real)(unit + j), real_value(1), real_value(0));
  }
}

// It `undoes` the exchanges first.
INLINE void store_sides(const Team* team, Value (*x)[MY_ROWS], Window window, bool undoes) {
  FOR_STEPS_BACK (k, undoes ? team->rows : 0) exchange_columns(team, x, SIDES, k, team->pivots[k]);
  store_rows(team, x, SIDES, window);
}

INLINE void store_status(Systems mine, Report report, Ints code) {
  if (!RAGGED && mine.entries == WIDTH && !any(code != 0)) {
    PASTE(vstore, WIDTH)((VECTOR(int))0, 0, report.codes + mine.first);
    return;
  }
  for (int lane = 0; lane < mine.entries; ++lane) {
    report_entry(report, mine, lane, ((const INTEGER*)&code)[lane]);
  }
}
