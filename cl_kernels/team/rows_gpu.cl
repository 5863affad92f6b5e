// Row operations on a GPU. A team is TEAM_SIZE work-items with one matrix, and each keeps one row
// in registers. Rows never move: an exchange only swaps the positions that they stand for, and the
// store puts them there. What the team must see passes through local memory.

#define MY_ROWS 1

#define FOR_ROWS_IF(r, condition)   \
  UNROLL                            \
  for (int r = 0; r < MY_ROWS; ++r) \
    if (condition)
#define FOR_MY_ROWS(r, team) FOR_ROWS_IF (r, (team)->position >= 0)
#define FOR_ROW_AT(r, team, k) FOR_ROWS_IF (r, (team)->position == (k))
#define FOR_ROWS_ABOVE(r, team, k) FOR_ROWS_IF (r, (uint)(team)->position < (k))
#define FOR_ROWS_BELOW(r, team, k) FOR_ROWS_IF (r, (team)->position > (k))
#define FOR_ROWS_BELOW_BACK FOR_ROWS_BELOW
#define FOR_COLS_IN(j, first, end) \
  UNROLL                           \
  for (int j = (first); j < (end); ++j)
// What lies right of the diagonal is never stored.
#define FOR_COLS_TO_DIAGONAL(j, first, r) FOR_COLS_IN (j, first, COLS)

// U is packed by rows. Each starts at a multiple of 16 bytes, so that loads can be that wide.
#define PACKED (16 / (PARTS * REAL_BITS / 8))
#define ROW_PITCH (CEIL_DIV(COLS, PACKED) * PACKED)
// The place that column 0 of `row` would have.
#define ROW_START(row) \
  ((row) * ROW_PITCH - \
   PACKED * ((row) / PACKED) * (2 * (row) + 2 - PACKED * ((row) / PACKED + 1)) / 2)
// An odd number of 16 bytes, which spreads neighbours over the banks.
#define SPREAD(size) ((CEIL_DIV(size, PACKED) | 1) * PACKED)

// A team's local memory has U, a row of right-hand sides for each step, and for a reflector the
// terms of its products, and their sums.
#define REFLECTED (METHOD != QR ? 0 : COLS > SIDES ? COLS : SIDES)
#define SIDES_START (METHOD == QR && !SIDES ? 0 : ROW_START(MAX_STEPS - 1) + ROW_PITCH)
#define TERMS_START (SIDES_START + CEIL_DIV(MAX_STEPS * SIDES, PACKED) * PACKED)
#define SUMS_START (TERMS_START + REFLECTED * SPREAD(TEAM_SIZE))
#define TEAM_PITCH SPREAD(SUMS_START + REFLECTED)

typedef struct {
  Element shared[BUNDLE * TEAM_PITCH] __attribute__((aligned(16)));
#if !NVIDIA_ARCH
  Bits keys[GROUP_SIZE];
  int values[GROUP_SIZE];
#endif
} Scratch;

typedef local const Element* SharedRow;

typedef struct {
  int rows, cols;
  int position;  // Of this work-item's row; -1 if the matrix has too few.
  int origin;    // The row's position before any exchange.
  int pivot;     // Of the step whose number is this work-item's rank.
  Value taus[MY_ROWS];
  local Scratch* scratch;
  local Element* shared;
} Team;

INLINE int my_rank(void) { return (uint)get_local_id(0) % TEAM_SIZE; }

// What a row offers as the pivot of step k.
INLINE Bits pivot_key(const Team* team, const Value* column, int k) {
  return team->position >= k ? ordered_magnitude(column[0]) : -1;
}

#if NVIDIA_ARCH
#include "team/rows_warp.cl"
#else
#include "team/rows_group.cl"
#endif

// Keeps the team's own entry. One past the end of the bundle has none, but meets every barrier.
INLINE void join_team(Team* team, local Scratch* scratch, Systems* bundle) {
  const int number = (uint)get_local_id(0) / TEAM_SIZE;
  team->rows = bundle->problem.rows;
  team->cols = bundle->problem.cols;
  team->position = team->origin = my_rank() < team->rows ? my_rank() : -1;
  team->pivot = 0;
  team->taus[0] = real_value(0);
  team->scratch = scratch;
  team->shared = scratch->shared + number * TEAM_PITCH;
  keep_only(bundle, number);
}

INLINE int position_of(const Team* team, int r) { return team->position; }

// Moves `row` of the window. `a` has `width` columns, and zeros for what the window lacks.
INLINE void load_row(Value (*a)[MY_ROWS], int width, Window window, int row) {
  const bool present = window.entries && (uint)row < window.rows;
  global const Element* at = element_at(window, 0, row, 0);
  UNROLL
  for (int j = 0; j < width; ++j, at += window.step.col) {
    // One store to `a`, not two: POCL's vectoriser may reorder them.
    const Element element =
        present && j < window.cols && is_stored(window, row, j) ? *at : (Element)0;
    a[j][0] = conjugated_if(window.conjugated, value_of(element));
  }
}

INLINE void store_row(Value (*a)[MY_ROWS], int width, Window window, int row) {
  finish_rows();
  if (!window.entries || (uint)row >= window.rows) return;
#if NVIDIA_ARCH && !defined(EXACT)
  // The places of the loads would otherwise stay in registers until now.
  asm volatile("" : "+l"(window.step.col), "+r"(window.cols), "+r"(row));
#endif
  global Element* at = element_at(window, 0, row, 0);
  UNROLL
  for (int j = 0; j < width; ++j, at += window.step.col) {
    if (j >= window.cols || !is_stored(window, row, j)) continue;
    *at = element_of(conjugated_if(window.conjugated, a[j][0]));
  }
}

INLINE void load_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  load_row(a, width, window, team->position);
}

INLINE void store_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  store_row(a, width, window, team->position);
}

INLINE void look_ahead(const Team* team, Window matrices, Window solutions, int k) {}

INLINE void exchange_rows(Team* team, Value (*a)[MY_ROWS], int k, int pivot) {
  team->position = exchanged(team->position, k, pivot);
  if (my_rank() == k) team->pivot = pivot;
}

// The owner of row k puts its columns from `first` up to `width` where the team can read them.
INLINE SharedRow publish(const Team* team, Value (*a)[MY_ROWS], int k, int first, int width,
                         local Element* row) {
  if (team->position == k) {
    UNROLL
    for (int j = first; j < width; ++j) row[j] = element_of(a[j][0]);
  }
  team_sync();
  return row;
}

// Row k of U, from the diagonal on.
INLINE SharedRow share_row(const Team* team, Value (*a)[MY_ROWS], int k) {
  return publish(team, a, k, k / PACKED * PACKED, COLS, team->shared + ROW_START(k));
}

// Row k of the right-hand sides.
INLINE SharedRow share_sides(const Team* team, Value (*x)[MY_ROWS], int k) {
  return publish(team, x, k, 0, SIDES, team->shared + SIDES_START + k * SIDES);
}

INLINE Value shared_at(const SharedRow* row, int j) { return value_of((*row)[j]); }

// U, once every row has been shared.
INLINE Value upper_at(const Team* team, Value (*a)[MY_ROWS], int row, int col) {
  return value_of(team->shared[ROW_START(row) + col]);
}

// Column k from the diagonal down, whose adjoint is then row k of U.
INLINE void share_column(const Team* team, Value (*a)[MY_ROWS], int k) {
  if (my_rank() >= k && my_rank() < COLS)
    team->shared[ROW_START(k) + my_rank()] = element_of(conjugated_if(1, a[k][0]));
  team_sync();
}

// All of U.
INLINE void share_factors(const Team* team, Value (*a)[MY_ROWS]) {
  const int row = my_rank();
  UNROLL
  for (int j = 0; j < COLS; ++j) {
    if (METHOD == CHOLESKY && j <= row && row < COLS)
      team->shared[ROW_START(j) + row] = element_of(conjugated_if(1, a[j][0]));
    if (METHOD != CHOLESKY && j >= row && row < MAX_STEPS)
      team->shared[ROW_START(row) + j] = element_of(a[j][0]);
  }
  team_sync();
}

// Row k of a column, where rows have not been exchanged.
INLINE Value from_row(const Team* team, const Value* column, int k) {
#if COMPLEX
  const Real real = from_rank(team, column[0].re, k);
  return make_value(real, from_rank(team, column[0].im, k));
#else
  return from_rank(team, column[0], k);
#endif
}

// v^H times the columns of `x` from `first` up to `width`, with v as in `reflect`. Each work-item
// adds up a column.
INLINE SharedRow reflector_products(const Team* team, const Value* column, int k,
                                    Value (*x)[MY_ROWS], int first, int width) {
  local Element* terms = team->shared + TERMS_START;
  const Value v = choose(team->position > k, column[0], real_value(team->position == k));
  FOR_COLS_IN (j, first, width)
    terms[j * SPREAD(TEAM_SIZE) + my_rank()] = element_of(product(conjugated_if(1, v), x[j][0]));
  team_sync();
  UNROLL
  for (int start = first; start < width; start += TEAM_SIZE) {
    const int j = start + my_rank();
    if (j >= width) continue;
    Value sums[2] = {real_value(0), real_value(0)};
    UNROLL
    for (int row = k / PACKED * PACKED; row < ROWS; ++row)
      sums[row % 2] = sum_of(sums[row % 2], value_of(terms[j * SPREAD(TEAM_SIZE) + row]));
    team->shared[SUMS_START + j] = element_of(sum_of(sums[0], sums[1]));
  }
  team_sync();
  return team->shared + SUMS_START;
}

// Returns the verdict on them: a pivot's row must be from its own on.
INLINE int load_notes(Team* team, Systems mine, global const Note* notes) {
  const int steps = mine.entries * steps_in(mine.problem);
  notes += place_of(mine, OF_NOTES, 0);
#if METHOD == QR
  if (my_rank() < steps) team->taus[0] = value_of(notes[my_rank()]);
  return SOUND;
#else
  FOR_STEPS_BACK (k, steps)
    team->origin = exchanged(team->origin, k, clamp(notes[k], 1, team->rows) - 1);
  const int k = my_rank();
  return k < steps && (notes[k] <= k || notes[k] > team->rows) ? k : SOUND;
#endif
}

INLINE void store_notes(const Team* team, Systems mine, global Note* notes) {
  if (my_rank() >= mine.entries * steps_in(mine.problem)) return;
#if METHOD == QR
  notes[place_of(mine, OF_NOTES, 0) + my_rank()] = element_of(team->taus[0]);
#else
  notes[place_of(mine, OF_NOTES, 0) + my_rank()] = team->pivot + 1;
#endif
}

// Loads right-hand sides, or the identity's columns from `unit` on if that is not negative.
// It `exchanges` their rows as the matrix's were.
INLINE void load_sides(const Team* team, Value (*x)[MY_ROWS], Window window, long unit,
                       bool exchanges) {
  const int row = exchanges ? team->origin : team->position;
  if (unit >= 0) window.entries = 0;
  load_row(x, SIDES, window, row);
  FOR_COLS_IN (j, 0, SIDES) x[j][0] = choose(unit >= 0 && row == unit + j, real_value(1), x[j][0]);
}

// It `undoes` the exchanges first.
INLINE void store_sides(const Team* team, Value (*x)[MY_ROWS], Window window, bool undoes) {
  store_row(x, SIDES, window, undoes ? team->origin : team->position);
}

INLINE void store_status(Systems mine, Report report, int code) {
  if (mine.entries && my_rank() == 0) report_entry(report, mine, 0, code);
}
