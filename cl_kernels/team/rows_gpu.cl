// Row operations on a GPU. A team is TEAM_SIZE work-items with one matrix, and each keeps one row
// in registers. Rows never move: an exchange only swaps the positions that they stand for, and the
// store puts them there. What the team must see passes through local memory.

#define MY_ROWS 1
#define TEAMS (GROUP_SIZE / TEAM_SIZE)
#define ENTRIES_AT_ONCE TEAMS

#define FOR_ROWS_IF(r, condition)   \
  UNROLL                            \
  for (int r = 0; r < MY_ROWS; ++r) \
    if (condition)
#define FOR_MY_ROWS(r, team) FOR_ROWS_IF (r, (team)->position >= 0)
#define FOR_ROW_AT(r, team, k) FOR_ROWS_IF (r, (team)->position == (k))
#define FOR_ROWS_ABOVE(r, team, k) FOR_ROWS_IF (r, (team)->position < (k))
#define FOR_ROWS_BELOW(r, team, k) FOR_ROWS_IF (r, (team)->position > (k))
#define FOR_COLS_AFTER(j, k) \
  UNROLL                     \
  for (int j = (k) + 1; j < COLS; ++j)

// U is packed by rows. Each starts at a multiple of 16 bytes, so that loads can be that wide.
#define PACKED (16 / (PARTS * REAL_BITS / 8))
#define ROW_PITCH (CEIL_DIV(COLS, PACKED) * PACKED)
// The place that column 0 of `row` would have.
#define ROW_START(row) \
  ((row)*ROW_PITCH -   \
   PACKED * ((row) / PACKED) * (2 * (row) + 2 - PACKED * ((row) / PACKED + 1)) / 2)
#define UPPER_SIZE (ROW_START(MAX_STEPS - 1) + ROW_PITCH)
// An odd number of 16 bytes, which spreads the teams of a warp over the banks.
#define TEAM_PITCH ((CEIL_DIV(UPPER_SIZE + ROWS * SIDES, PACKED) | 1) * PACKED)

typedef struct {
  Element shared[TEAMS * TEAM_PITCH] __attribute__((aligned(16)));
#if !NVIDIA_ARCH
  Bits keys[GROUP_SIZE];
  int values[GROUP_SIZE];
#endif
} Scratch;

typedef local const Element* SharedRow;

typedef struct {
  int rows, cols;
  long entry;
  int entries;   // 0 for a team past the end of the batch, which still meets every barrier.
  int position;  // Of this work-item's row; -1 if the matrix has too few.
  int origin;    // The row's position before any exchange.
  int pivot;     // Of the step whose number is this work-item's rank.
  local Scratch* scratch;
  local Element* shared;
} Team;

INLINE int my_rank(void) { return (uint)get_local_id(0) % TEAM_SIZE; }

// What a row offers as the pivot of step k. Magnitudes are compared by their bits, which orders
// NaN too.
INLINE Bits pivot_key(const Team* team, const Value* column, int k) {
  const Bits all_but_sign = EXPONENT_MASK | (((INTEGER)1 << MANTISSA_BITS) - 1);
  return team->position >= k ? BITS_OF(magnitude(column[0])) & all_but_sign : -1;
}

#if NVIDIA_ARCH
#include "team/warp.cl"
#else
#include "team/group.cl"
#endif

INLINE void join_team(Team* team, local Scratch* scratch, long entry, long count, int rows,
                      int cols) {
  const int number = (uint)get_local_id(0) / TEAM_SIZE;
  team->rows = rows;
  team->cols = cols;
  team->entry = entry + number;
  team->entries = team->entry < count;
  team->position = team->origin = my_rank() < rows ? my_rank() : -1;
  team->pivot = 0;
  team->scratch = scratch;
  team->shared = scratch->shared + number * TEAM_PITCH;
}

INLINE int position_of(const Team* team, int r) { return team->position; }

// `a` has `width` columns, and zeros in those that the window lacks.
INLINE void load_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  const bool present = window.entries && team->origin >= 0;
  UNROLL
  for (int j = 0; j < width; ++j) {
    // One store to `a`, not two: POCL's vectoriser may reorder them.
    const Element element =
        present && j < window.cols ? *element_at(window, 0, team->origin, j) : (Element)0;
    a[j][0] = conjugated_if(window.conjugated, value_of(element));
  }
}

INLINE void store_rows(const Team* team, Value (*a)[MY_ROWS], int width, Window window) {
  finish_rows();
  if (!window.entries || team->position < 0) return;
  UNROLL
  for (int j = 0; j < width; ++j) {
    if (j >= window.cols) continue;
    *element_at(window, 0, team->position, j) =
        element_of(conjugated_if(window.conjugated, a[j][0]));
  }
}

INLINE void look_ahead(const Team* team, Window matrices, int k) {}

INLINE int exchanged(int position, int k, int pivot) {
  return position == pivot ? k : position == k ? pivot : position;
}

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
  return publish(team, x, k, 0, SIDES, team->shared + UPPER_SIZE + k * SIDES);
}

INLINE Value shared_at(const SharedRow* row, int j) { return value_of((*row)[j]); }

// U, once every row has been shared.
INLINE Value upper_at(const Team* team, Value (*a)[MY_ROWS], int row, int col) {
  return value_of(team->shared[ROW_START(row) + col]);
}

INLINE void load_factors(Team* team, Value (*a)[MY_ROWS], Window factors,
                         global const int* pivots) {
  load_rows(team, a, COLS, factors);
  const int row = team->position;
  UNROLL
  for (int j = 0; j < COLS; ++j) {
    if (row >= 0 && j >= row) team->shared[ROW_START(row) + j] = element_of(a[j][0]);
  }
  team_sync();
  FOR_STEPS_BACK (k, team->entries * team->rows) {
    const int pivot = clamp(pivots[team->entry * team->rows + k], 1, team->rows) - 1;
    team->origin = exchanged(team->origin, k, pivot);
  }
}

// Loads right-hand sides, with their rows exchanged as the matrix's were.
INLINE void load_sides(const Team* team, Value (*x)[MY_ROWS], Window window) {
  load_rows(team, x, SIDES, window);
}

INLINE void store_pivots(const Team* team, global int* pivots) {
  const int steps = min(team->rows, team->cols);
  if (team->entries && my_rank() < steps) pivots[team->entry * steps + my_rank()] = team->pivot + 1;
}

INLINE void store_status(const Team* team, Report report, int code) {
  if (team->entries && my_rank() == 0) report_entry(report, team->entry, code);
}
