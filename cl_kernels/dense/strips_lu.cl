// LU with partial pivoting, a strip at a time. A note is the row that its step picked.

INLINE void apply_strip(Room room, Panel x, Panel strip, int k) {
  eliminate(x, strip, true, room.notes);
}

// Column k of the strip from column `first` of `panel`, whose pivot is the `best`; it becomes that
// of the next. Rows are exchanged across the whole panel. Returns whether the pivot is zero.
INLINE bool factor_column(Team* team, Room room, Panel panel, int first, int step, int k,
                          Candidate* best) {
  const Panel strip = strip_at(panel, 0, first);
  look_ahead(team, step + k);
  const int picked = best_row(team, *best);
  if (my_rank() == 0) pivots_in(room.notes)[step + k] = step + picked;
  FOR_EACH (col, panel.cols) exchange_in_column(panel, col, k, picked);
  team_sync();

  Value u[STRIP];
  FOR_STRIP (j) u[j] = one_at(strip, k, j);
  // A zero pivot has only zeros below it, which stay as they are.
  const Ints is_zero = magnitude(one_at(strip, k, k)) == 0;
  const Divisor pivot = divisor_of(choose(is_zero, real_value(1), one_at(strip, k, k)));
  *best = no_candidate();
  FOR_MY_ROWS (row, strip) {
    const Ints is_below = row_numbers(row) > k;
    Value a[STRIP];
    FOR_STRIP (j) a[j] = rows_at(strip, row, j);
    const Value l = quotient(rows_at(strip, row, k), pivot);
    set_rows_if(is_below, strip, row, k, l);
    FOR_STRIP (j) {
      if (j <= k) continue;
      const Value rest = multiply_add(negated(l), u[j], a[j]);
      set_rows_if(is_below, strip, row, j, rest);
      if (j == k + 1) consider(best, row, rest, j);
    }
  }
  return FIRST_LANE(is_zero);
}

// Factors the strip from column `first` of `panel`, which starts at the row of its first `step`.
// Returns LAPACK's `info`.
INLINE int factor_strip(Team* team, Room room, Panel panel, int first, int step) {
  const Panel strip = strip_at(panel, 0, first);
  Candidate best = no_candidate();
  FOR_MY_ROWS (row, strip) consider(&best, row, rows_at(strip, row, 0), 0);
  int info = 0;
  const int steps = min(strip.rows, strip.cols);
#define STEP(k)                                                                              \
  if ((!UNROLLED || k < steps) && factor_column(team, room, panel, first, step, k, &best) && \
      info == 0)                                                                             \
    info = step + k + 1;
  TAKE_STEPS(WRITE_OUT_8, STEP, steps);
  team_sync();
  return info;
}

// The exchanges of the steps from `first` up to `end`, or their inverse.
INLINE void exchange_as_noted(Room room, Panel panel, int first, int end, bool undoes) {
  FOR_EACH (col, first < end ? panel.cols : 0) {
    for (int turn = first; turn < end; ++turn) {
      const int k = undoes ? first + end - 1 - turn : turn;
      exchange_in_column(panel, col, k, pivots_in(room.notes)[k]);
    }
  }
}

// Gives each panel of L the exchanges of those that came after it.
INLINE void finish_exchanges(Room room, Window factors) {
  const int steps = room.notes.rows;
  const int width = factors.cols <= room.all.cols ? steps : room.all.cols - STRIP;
  ROLLED
  for (int end = width; end < steps; end += width) {
    const Window below = part_of(factors, end, end - width, factors.rows - end, width);
    Room lower = room;
    lower.all = rest_of(room.all, end, 0);
    const Panel panel = fetch(lower, 0, below);
    exchange_as_noted(room, part_of_panel(room.all, 0, 0, factors.rows, width), end, steps, false);
    team_sync();
    store_panel(panel, below, as_it_is());
  }
}
