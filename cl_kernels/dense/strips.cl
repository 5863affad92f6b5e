// The factorisations of larger matrices. A team is a work-group with one matrix, which it crosses
// in panels: as many whole columns as its room holds. It factors a panel in strips of STRIP
// columns, and applies each strip to the columns on its right. A later panel is first given all
// earlier strips, which are read back one by one; right-hand sides are just such panels.
#include "dense/systems.cl"
#include "team/group.cl"

#define STRIP 8
#define PADDED(count) (CEIL_DIV(count, STRIP) * STRIP)

#define FOR_STRIP(i) \
  UNROLL             \
  for (int i = 0; i < STRIP; ++i)

#if TEAM_IS_ONE_ITEM
#include "team/strips_cpu.cl"
#else
#include "team/strips_gpu.cl"
#endif

// A panel from `row` and `col` on.
INLINE Panel rest_of(Panel panel, int row, int col) {
  return part_of_panel(panel, row, col, panel.rows - row, panel.cols - col);
}

// The strip that starts on the diagonal at `row` and `col`.
INLINE Panel strip_at(Panel panel, int row, int col) {
  return part_of_panel(panel, row, col, panel.rows - row, min(panel.cols - col, STRIP));
}

// How a team's room is laid out; `RoomSizes` on the host must agree.
typedef struct {
  Panel notes;  // For each step: its note, and in a solve its pivot's Divisor.
  Panel heads;  // QR's products with a strip, for each column that follows.
  Panel all;    // The columns that are left.
} Room;

INLINE Room room_for(const Team* team, int rows, int steps) {
  const Cells cells = team->cells;
  const Panel notes = {cells, pitch_for(steps), steps, 3};
  const int noted = notes.pitch * (SOLVES ? 3 : METHOD != CHOLESKY);
  const int head_pitch = METHOD == QR ? pitch_for(STRIP) : 0;
  const int cols = (team->size - noted) / (pitch_for(rows) + head_pitch) / STRIP * STRIP;
  const Room room = {notes,
                     {cells + noted, head_pitch, STRIP, cols},
                     {cells + noted + cols * head_pitch, pitch_for(rows), rows, cols}};
  return room;
}

// Reads a window into the room from column `col` on.
INLINE Panel fetch(Room room, int col, Window window) {
  const Panel panel = part_of_panel(room.all, 0, col, window.rows, window.cols);
  team_sync();
  load_panel(panel, window);
  team_sync();
  return panel;
}

// Solves with a triangle of up to STRIP rows, for the top of each column of `x`. `divisors` are the
// notes from the triangle's first step on.
INLINE void solve_head(Panel x, Panel triangle, bool is_upper, bool is_unit, Panel divisors) {
  FOR_MY_COLS (col, x) {
    Value head[STRIP];
    load_across(x, col, head);
    FOR_STRIP (turn) {
      const int k = is_upper ? STRIP - 1 - turn : turn;
      if (!is_unit && k < triangle.cols) {
        const Divisor divisor = {part_at(one_at(divisors, k, 2), 0), one_at(divisors, k, 1)};
        head[k] = quotient(head[k], divisor);
      }
      FOR_STRIP (i) {
        if (is_upper ? i < k : i > k)
          head[i] = multiply_add(negated(one_at(triangle, i, k)), head[k], head[i]);
      }
    }
    store_across(x, col, head);
  }
  team_sync();
}

// A step of forward substitution. Both panels start at its row.
INLINE void eliminate(Panel x, Panel strip, bool is_unit, Panel divisors) {
  solve_head(x, strip, false, is_unit, divisors);
  subtract_product(rest_of(x, STRIP, 0), rest_of(strip, STRIP, 0), x, false);
  team_sync();
}

#if METHOD == LU
#include "dense/strips_lu.cl"
#elif METHOD == CHOLESKY
#include "dense/strips_cholesky.cl"
#else
#include "dense/strips_qr.cl"
#endif

// Factors `from` into `to`, and leaves the notes in the room. If the team `keeps` the factors they
// must fit there, and stay. Returns LAPACK's `info`.
INLINE int factor(Team* team, Window from, Window to, bool keeps) {
  const int steps = min(from.rows, from.cols);
  team->matrix = from;
  int info = 0;
  for (int first = 0; first < from.cols;) {
    const int top = METHOD == CHOLESKY ? first : 0;
    const int rows = from.rows - top;
    const Room room = room_for(team, rows, steps);
    const bool is_all = ALL_FIT || (first == 0 && from.cols <= room.all.cols);
    const int width = is_all ? from.cols : room.all.cols - STRIP;
    const int cols = min(from.cols - first, width);
    const Panel panel = fetch(room, is_all ? 0 : STRIP, part_of(from, top, first, rows, cols));

    ROLLED
    for (int k = 0; k < (ALL_FIT ? 0 : min(first, steps)); k += STRIP) {
      const int row = max(k, top);
#if METHOD == LU
      // L has been given the exchanges of its own panel, and no later ones.
      exchange_as_noted(room, panel, k, k % width == 0 ? min(k + width, steps) : k, false);
#endif
      const Panel strip = fetch(room, 0, part_of(to, row, k, to.rows - row, min(steps - k, STRIP)));
      apply_strip(room, rest_of(panel, row - top, 0), strip, k);
    }
    ROLLED
    for (int k = first; k < min(first + cols, steps); k += STRIP) {
      const int failure = factor_strip(team, room, rest_of(panel, k - top, 0), k - first, k);
      if (info == 0) info = failure;
      const int row = k - top + (METHOD == CHOLESKY ? STRIP : 0);
      apply_strip(room, rest_of(panel, row, k - first + STRIP), strip_at(panel, row, k - first), k);
    }
    if (!keeps) store_panel(panel, part_of(to, top, first, rows, cols), as_it_is());
    first = is_all ? from.cols : first + cols;
  }
#if METHOD == LU && !ALL_FIT
  finish_exchanges(room_for(team, from.rows, steps), to);
#endif
  return info;
}
