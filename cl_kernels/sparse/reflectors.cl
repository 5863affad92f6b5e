// A tile's reflectors: making them, applying them to held columns, and keeping them.
//
// A tail is held as its column had it. Its product with that column is then its squared norm, so
// making a reflector takes no pass of its own. Columns are scaled to about COLUMN_SIZE for that:
// no product overflows, and what underflows is far below their rounding errors.

#if REAL_BITS == 32
#define COLUMN_SIZE 0x1p56f
#define NEGLIGIBLE_SQUARE 0x1p-100f
#else
#define COLUMN_SIZE 0x1p500
#define NEGLIGIBLE_SQUARE 0x1p-900
#endif

// Rows of zeros follow those of the tile.
typedef Value Column[ROWS + 1];

// Where step k finds its head in a Column.
INLINE int head_at(int k) { return SHIFTS ? 0 : k; }

INLINE void multiply_tails(Team team, Column* x, int width, int k, int length, Value* products) {
  Value sums[HELD_COLS][SUMS];
  FOR_HELD_COLS (j, width) sums[j][0] = sums[j][SUMS - 1] = real_value(0);
  FOR_TILE_ROWS (i, length) {
    const Value v = conjugated_if(1, team->held[k][i]);
    FOR_HELD_COLS (j, width)
      sums[j][i % SUMS] = multiply_add(v, x[j][head_at(k) + 1 + i], sums[j][i % SUMS]);
  }
  FOR_HELD_COLS (j, width)
    products[j] = SUMS == 1 ? sums[j][0] : sum_of(sums[j][0], sums[j][SUMS - 1]);
}

// Adds `multiples` of the tail, and moves the `rest` of rows below the head up by `shift`.
INLINE void add_tails(Team team, Column* x, int width, int k, int length, const Value* multiples,
                      int shift, int rest) {
  const int below = head_at(k) + 1;
  FOR_ROW_GROUPS (top, length) {
    if (top >= (shift ? rest + 1 : length)) continue;
    if (top < length) {
      FOR_GROUP_ROWS (i, top) {
        const Value v = team->held[k][i];
        FOR_HELD_COLS (j, width)
          x[j][below + i - shift] = multiply_add(v, multiples[j], x[j][below + i]);
      }
    } else {
      // Plain copies would make NVIDIA's compilers copy all rows, on every path.
      FOR_GROUP_ROWS (i, top) x[0][i] = sum_of(x[0][i + 1], real_value(0));
    }
  }
}

INLINE void make_reflector(Team team, int k, Value head, Reals tail) {
  const Scaling none = {1, 1};
  const Reflector reflector = reflector_for(head, tail, none);
  const Ints is_nothing = tail + squared_size(head) < NEGLIGIBLE_SQUARE;
  team->taus[k] = choose(is_nothing, real_value(0), reflector.tau);
  team->factors[k] = choose(is_nothing, real_value(0), reflector.factor);
}

// Applies the adjoint of step k's reflector to `width` columns from `mine`, and gives their
// `heads`, which are then final. If the team `makes` it, from column k, all of it must come here.
INLINE void take_step(Team team, Column* x, int width, int mine, int k, int end, int rows,
                      bool makes, Value* heads) {
  const int length = min(end, rows) - k - 1;
  const bool has_pivot = (uint)k / HELD_COLS == (uint)mine / HELD_COLS;
  const int own = (uint)k % HELD_COLS;
  if (makes) {
    if (has_pivot) {
      FOR_TILE_ROWS (i, length) team->held[k][i] = x[own][head_at(k) + 1 + i];
    }
    team_sync();
  }
  Value multiples[HELD_COLS];
  multiply_tails(team, x, width, k, length, multiples);
  if (makes) {
    if (has_pivot) make_reflector(team, k, x[own][head_at(k)], part_at(multiples[own], 0));
    team_sync();
  }
  const Value tau = negated(conjugated_if(1, team->taus[k])), factor = team->factors[k];
  FOR_HELD_COLS (j, width) {
    const Value head = x[j][head_at(k)];
    const Value change = product(tau, multiply_add(conjugated_if(1, factor), multiples[j], head));
    heads[j] = sum_of(head, change);
    multiples[j] = product(change, factor);
  }
  add_tails(team, x, width, k, length, multiples, SHIFTS, rows - k - 1);
}

// Applies a kept reflector itself. Nothing shifts, so if its head is not at `head_at`, it is held
// in its tail.
INLINE void undo_step(Team team, Column* x, int k) {
  const int length = team->ends[k] - head_at(k) - 1;
  const bool has_head = head_at(k) == k;
  Value multiples[HELD_COLS];
  multiply_tails(team, x, HELD_COLS, k, length, multiples);
  FOR_HELD_COLS (j, HELD_COLS) {
    const Value head = x[j][head_at(k)];
    multiples[j] =
        product(negated(team->taus[k]), has_head ? sum_of(multiples[j], head) : multiples[j]);
    if (has_head) x[j][head_at(k)] = sum_of(head, multiples[j]);
  }
  add_tails(team, x, HELD_COLS, k, length, multiples, 0, 0);
}

// A work-item takes a row of all reflectors at once, so that its loads overlap.
INLINE void load_reflectors(Team team, const System* system, Tile tile, bool to_undo) {
  global const Step* steps = steps_of(system, tile);
  FOR_EACH (i, PADDED_ROWS(tile.rows)) {
    Value kept[STEPS];
    FOR_TILE_STEPS (k, PADDED_STEPS(tile.steps)) {
      const Step step = steps[min(k, tile.steps - 1)];
      const int row = (to_undo ? head_at(k) : k) + 1 + i;
      const bool is_kept = (row > k) & (row < step.end);
      kept[k] = cell_at(is_kept ? system->reflectors : system->zero,
                        is_kept ? step.place + 1 + row - k : 0);
      if (to_undo) {
        kept[k] = row == k ? real_value(1)
                           : product(kept[k], cell_at(system->reflectors, step.place + 1));
      }
    }
    if (i < tile.steps) {
      team->taus[i] = cell_at(system->reflectors, steps[i].place);
      team->factors[i] = cell_at(system->reflectors, steps[i].place + 1);
    }
    FOR_TILE_STEPS (k, tile.steps) team->held[k][i] = kept[k];
  }
}

INLINE void keep_reflectors(Team team, const System* system, Tile tile) {
  for (int k = 0; k < tile.steps; ++k) {
    const Step step = steps_of(system, tile)[k];
    FOR_EACH (at, step.end - k + 1) {
      set_cell(system->reflectors, step.place + at,
               at == 0   ? team->taus[k]
               : at == 1 ? team->factors[k]
                         : team->held[k][at - 2]);
    }
  }
  team_sync();
}
