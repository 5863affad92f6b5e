// Householder QR, a strip at a time. A note is its step's tau.

// Gives the top of a strip the ones and zeros of its reflectors, and keeps R in `saved`; or undoes
// it.
INLINE void cover_head(Panel strip, Value saved[HEAD_ROWS][STRIP], bool undoes) {
  UNROLL
  for (int i = 0; i < HEAD_ROWS; ++i) {
    const int row = (my_rank() + i * GROUP_SIZE) * WIDTH;
    if (row >= STRIP) continue;
    FOR_STRIP (j) {
      if (!undoes) saved[i][j] = rows_at(strip, row, j);
      const Value unit = choose(row_numbers(row) == j, real_value(1), real_value(0));
      set_rows_if(row_numbers(row) <= j, strip, row, j, undoes ? saved[i][j] : unit);
    }
  }
  team_sync();
}

// Applies the reflectors of a strip, whose first step is k: their adjoints in order, or else they
// themselves backwards. Each one's product with a column is that with the column as it was, less
// what the reflectors before it have taken off; so one pass gives all of them.
INLINE void reflect(Room room, Panel x, Panel strip, int k, bool backwards) {
  const Panel overlaps = part_of_panel(room.heads, 0, 0, STRIP, STRIP);
  const Panel products = part_of_panel(room.heads, 0, STRIP, STRIP, x.cols);
  Value saved[HEAD_ROWS][STRIP];
  cover_head(strip, saved, false);
  inner_products(room.heads, strip, x);
  team_sync();
  FOR_MY_COLS (col, products) {
    Value w[STRIP];
    load_across(products, col, w);
    FOR_STRIP (turn) {
      const int j = backwards ? STRIP - 1 - turn : turn;
      const Value tau = conjugated_if(!backwards, one_at(room.notes, k + j, 0));
      w[j] = k + j < room.notes.rows ? product(tau, w[j]) : real_value(0);
      FOR_STRIP (i) {
        if (backwards ? i < j : i > j)
          w[i] = multiply_add(negated(one_at(overlaps, i, j)), w[j], w[i]);
      }
    }
    store_across(products, col, w);
  }
  team_sync();
  subtract_product(x, strip, products, false);
  team_sync();
  cover_head(strip, saved, true);
}

INLINE void apply_strip(Room room, Panel x, Panel strip, int k) {
  // A loop, as POCL gets conditional barriers wrong.
  for (int left = x.cols; left > 0; left = 0) reflect(room, x, strip, k, false);
}

// Column k of a strip, given this work-item's `largest` part of it. Returns that of the next.
INLINE Reals factor_column(Team* team, Room room, Panel strip, int step, int k, Reals largest) {
  look_ahead(team, step + k);
  const Scaling scaling = scaling_for(team_largest(team, largest));
  // Of the columns from k on: their element in row k, and their products with the scaled tail.
  Value head[STRIP], sums[STRIP];
  FOR_STRIP (j) {
    if (k + j < STRIP) head[j] = one_at(strip, k, k + j);
    sums[j] = real_value(0);
  }
  FOR_MY_ROWS (row, strip) {
    const Value tail =
        choose(row_numbers(row) > k, scaled(rows_at(strip, row, k), scaling.there), real_value(0));
    FOR_STRIP (j) {
      if (k + j >= STRIP) continue;
      sums[j] =
          multiply_add(conjugated_if(1, tail), j == 0 ? tail : rows_at(strip, row, k + j), sums[j]);
    }
  }
  team_sums(team, sums, STRIP - k);

  const Reflector reflector = reflector_for(head[0], part_at(sums[0], 0), scaling);
  if (my_rank() == 0) set_one(room.notes, step + k, 0, reflector.tau);
  FOR_STRIP (j) {
    if (j == 0 || k + j >= STRIP) continue;
    sums[j] = product(conjugated_if(1, reflector.tau),
                      multiply_add(conjugated_if(1, reflector.factor), sums[j], head[j]));
  }
  largest = 0;
  FOR_MY_ROWS (row, strip) {
    const Ints rows = row_numbers(row);
    Value a[STRIP];
    FOR_STRIP (j) {
      if (k + j < STRIP) a[j] = rows_at(strip, row, k + j);
    }
    const Value v =
        choose(rows == k, real_value(1), product(scaled(a[0], scaling.there), reflector.factor));
    set_rows_if(rows >= k, strip, row, k, choose(rows == k, reflector.beta, v));
    FOR_STRIP (j) {
      if (j == 0 || k + j >= STRIP) continue;
      const Value rest = multiply_add(negated(v), sums[j], a[j]);
      set_rows_if(rows >= k, strip, row, k + j, rest);
      if (j == 1) largest = larger_of(largest, rows > k ? largest_part(rest) : (Reals)0);
    }
  }
  return largest;
}

// Factors the strip from column `first` of `panel`, which starts at the row of its first `step`.
INLINE int factor_strip(Team* team, Room room, Panel panel, int first, int step) {
  const Panel strip = strip_at(panel, 0, first);
  Reals largest = 0;
  FOR_MY_ROWS (row, strip) largest = larger_of(largest, largest_part(rows_at(strip, row, 0)));
  const int steps = min(strip.rows, strip.cols);
#define STEP(k) \
  if (!UNROLLED || k < steps) largest = factor_column(team, room, strip, step, k, largest);
  TAKE_STEPS(WRITE_OUT_8, STEP, steps);
  team_sync();
  return 0;
}
