// Panels on a GPU. A team is a work-group, whose work-items take turns down the columns.

#define FIRST_LANE(number) (number)
#define LANE(number, lane) (number)

typedef int Distance;
#if ROOM
typedef local Element* Cells;
typedef local int* HeldInts;
#else
typedef global Element* Cells;
typedef global int* HeldInts;
#endif

// The work-items that meet without a barrier.
#if NVIDIA_ARCH
#define TEAM_SIZE 32
#include "team/warp.cl"
#else
#define TEAM_SIZE 1
#endif
#define WARPS (GROUP_SIZE / TEAM_SIZE)

typedef struct {
  Element room[ROOM + 1];
  Bits keys[WARPS];
  int rows[WARPS];
  Element sums[METHOD == QR ? (WARPS + 1) * STRIP : 1];
} Scratch;

INLINE int my_warp(void) { return (uint)get_local_id(0) / TEAM_SIZE; }

#include "team/panel.cl"

INLINE int row_numbers(int row) { return row; }
INLINE Element element_in(Panel panel, int row, int col) { return *cell_at(panel, row, col); }
INLINE Value one_at(Panel panel, int row, int col) { return value_of(element_in(panel, row, col)); }
INLINE void set_one(Panel panel, int row, int col, Value value) {
  *cell_at(panel, row, col) = element_of(value);
}
#define rows_at one_at
#define set_rows set_one
INLINE void set_rows_if(bool wanted, Panel panel, int row, int col, Value value) {
  if (wanted) set_one(panel, row, col, value);
}

INLINE void exchange_in_column(Panel panel, int col, int row, int other) {
  const Value kept = one_at(panel, row, col);
  set_one(panel, row, col, one_at(panel, other, col));
  set_one(panel, other, col, kept);
}

// The top of a column.
INLINE void load_across(Panel panel, int col, Value* head) {
  FOR_STRIP (i) head[i] = one_at(panel, i, col);
}
INLINE void store_across(Panel panel, int col, const Value* head) {
  FOR_STRIP (i) set_one(panel, i, col, head[i]);
}

#define COPIES_DIRECTLY (NVIDIA_ARCH >= 80 && ROOM)
#if COPIES_DIRECTLY
#include "team/direct_copy.cl"
#endif

// Work-items take turns with the rows of each strip. Neighbours are neighbours in memory, or else
// each moves a run of it.
typedef struct {
  int row, col;
} Turn;

INLINE Turn turn_after(Turn turn, uint count, uint rows) {
  turn.row += count % rows;
  turn.col += (count / rows + (turn.row >= rows)) * STRIP;
  turn.row -= turn.row >= rows ? rows : 0;
  return turn;
}

#define FOR_MY_TURNS(turn, rows, cols)                                           \
  ROLLED                                                                         \
  for (Turn origin = {0, 0}, turn = turn_after(origin, my_rank(), PADDED(rows)); \
       turn.col < (cols); turn = turn_after(turn, GROUP_SIZE, PADDED(rows)))

// Its row of the window.
INLINE Window run_of(Window window, Turn turn) {
  return part_of(window, turn.row, turn.col, 1,
                 turn.row < window.rows ? window.cols - turn.col : 0);
}

// With zeros for all that the window lacks.
INLINE void load_panel(Panel panel, Window window) {
  if (panel.rows == 0) return;
  FOR_MY_TURNS (turn, panel.rows, panel.cols) {
    const Window run = run_of(window, turn);
    const Cells to = cell_at(panel, turn.row, turn.col);
    Element elements[STRIP];
    FOR_STRIP (j) {
      const bool exists = j < run.cols && is_stored(run, 0, j);
#if COPIES_DIRECTLY
      START_COPY(to + j * panel.pitch, element_at(run, 0, 0, j), PARTS * REAL_BITS / 8, exists);
#else
      elements[j] = exists ? *element_at(run, 0, 0, j) : (Element)0;
#endif
    }
    FOR_STRIP (j) {
      if (!COPIES_DIRECTLY) to[j * panel.pitch] = elements[j];
    }
  }
#if COPIES_DIRECTLY
  finish_copies();
#endif
  if (!COMPLEX || !window.conjugated) return;
  FOR_MY_TURNS (turn, panel.rows, panel.cols) {
    FOR_STRIP (j)
      set_one(panel, turn.row, turn.col + j,
              conjugated_if(1, one_at(panel, turn.row, turn.col + j)));
  }
}

INLINE void store_panel(Panel panel, Window window, Storing how) {
  if (window.rows == 0) return;
  FOR_MY_TURNS (turn, window.rows, window.cols) {
    const Window run = run_of(window, turn);
    Value values[STRIP];
    FOR_STRIP (j)
      values[j] = conjugated_if(window.conjugated, one_at(panel, turn.row, turn.col + j));
    FOR_STRIP (j) {
      if (j < run.cols && is_stored(run, 0, j))
        *element_at(run, 0, 0, j + shift_of(how, turn.col + j)) =
            element_of(choose(how.has_failed, not_a_number(), values[j]));
    }
  }
}

INLINE void look_ahead(const Team* team, int k) {}

// The best row for a pivot so far.
typedef struct {
  Bits key;
  int row;
} Candidate;

INLINE Candidate no_candidate(void) {
  const Candidate none = {-1, INT_MAX};
  return none;
}

// Rows from `first` on count.
INLINE void consider(Candidate* best, int row, Value value, int first) {
  const Bits key = ordered_magnitude(value);
  if (row < first || key <= best->key) return;
  best->key = key;
  best->row = row;
}

// Each of the next three has a barrier, and must be parted from the next of them by another.

// The first of the largest.
INLINE int best_row(Team* team, Candidate best) {
#if NVIDIA_ARCH
  const int picked = warp_pick(best.key, best.row);
#else
  const int picked = best.row;
#endif
  if (WARPS > 1 && best.row == picked) {
    team->scratch->keys[my_warp()] = best.key;
    team->scratch->rows[my_warp()] = picked;
  }
  team_sync();
  if (WARPS == 1) return picked;
#if NVIDIA_ARCH && WARPS > 4
  const int warp = (uint)my_rank() % WARPS;
  return warp_pick(team->scratch->keys[warp], team->scratch->rows[warp]);
#else
  best = no_candidate();
  UNROLL_SOME
  for (int warp = 0; warp < WARPS; ++warp) {
    const Candidate other = {team->scratch->keys[warp], team->scratch->rows[warp]};
    if (other.key > best.key || (other.key == best.key && other.row < best.row)) best = other;
  }
  return best.row;
#endif
}

INLINE int team_min(Team* team, int value) {
  const Candidate candidate = {0, value};
  return best_row(team, candidate);
}

// Good to its leading bits.
INLINE Real team_largest(Team* team, Real size) {
  int word = (int)(BITS_OF(size) >> (REAL_BITS - 32));
#if NVIDIA_ARCH
  word = warp_max(word);
#endif
  if (WARPS > 1 && my_rank() % TEAM_SIZE == 0) team->scratch->rows[my_warp()] = word;
  team_sync();
  UNROLL_SOME
  for (int warp = 0; WARPS > 1 && warp < WARPS; ++warp) word = max(word, team->scratch->rows[warp]);
  return REALS_OF((Bits)word << (REAL_BITS - 32));
}

#if NVIDIA_ARCH
INLINE Value partner_value(Value value, int distance) {
#if COMPLEX
  return make_value(BY_WORDS(from_partner, value.re, distance),
                    BY_WORDS(from_partner, value.im, distance));
#else
  return BY_WORDS(from_partner, value, distance);
#endif
}

// In each round a work-item gives half of its values to its partner, and adds up the others.
INLINE void offer_sums(local Element* sums, Value* values, int count) {
  const int kept = count > 4 ? 8 : count > 2 ? 4 : count;
  UNROLL
  for (int round = 0; round < 5; ++round) {
    const int distance = 16 >> round, half_of = kept >> (round + 1);
    const bool is_upper = (my_rank() & distance) != 0;
    if (half_of == 0) values[0] = sum_of(values[0], partner_value(values[0], distance));
    UNROLL
    for (int j = 0; j < STRIP / 2; ++j) {
      if (j >= half_of) continue;
      const Value given = choose(is_upper, values[j], values[j + half_of]);
      values[j] =
          sum_of(choose(is_upper, values[j + half_of], values[j]), partner_value(given, distance));
    }
  }
  if (my_rank() % (32 / kept) == 0)
    sums[(uint)my_rank() % 32 / (32 / kept)] = element_of(values[0]);
}
#else
INLINE void offer_sums(local Element* sums, Value* values, int count) {
  FOR_STRIP (j) sums[j] = element_of(values[j]);
}
#endif

// Adds up the first `count` values of all work-items; the others are zeros. It has a barrier.
INLINE void team_sums(Team* team, Value* values, int count) {
  local Element* sums = team->scratch->sums;
  offer_sums(sums + my_warp() * STRIP, values, count);
  team_sync();
#if WARPS > 2
  FOR_EACH (j, count) {
    Value sum = real_value(0);
    for (int warp = 0; warp < WARPS; ++warp) sum = sum_of(sum, value_of(sums[warp * STRIP + j]));
    sums[WARPS * STRIP + j] = element_of(sum);
  }
  team_sync();
#endif
  FOR_STRIP (j) {
    if (j >= count) continue;
    values[j] = value_of(sums[(WARPS > 2 ? WARPS * STRIP : 0) + j]);
    if (WARPS == 2) values[j] = sum_of(values[j], value_of(sums[STRIP + j]));
  }
}

#if MATRIX_UNITS
#include "team/strips_mma.cl"
#else
#include "team/strips_fma.cl"
#endif
