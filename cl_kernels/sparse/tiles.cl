// Householder QR of one tile. The team crosses it in runs of columns, HELD_COLS for each work-item;
// right-hand sides are just further columns. A column is read once, takes all steps in registers,
// and is written once.

#define RUN (GROUP_SIZE * HELD_COLS)

// What a row lacks is read from a cell of zeros, so that no load waits for another.
INLINE void load_column(const System* system, Tile tile, int sides, int col, Value* x) {
  global const Source* sources = sources_of(system, tile);
  const int side = col - tile.cols;
  FOR_TILE_ROWS (i, 0, side < 0 ? tile.rows : 0) {
    const Source source = sources[i];
    const int at = system->table[source.map + col];
    const Cells origin = at < 0 ? system->zero : source.is_in_a ? system->values : system->blocks;
    x[i] = cell_at(origin, at < 0 ? 0 : source.start + at);
  }
  const Cells own = settled(cells_from(system->sides, side));
  FOR_TILE_ROWS (i, 0, side >= 0 && side < sides ? tile.rows : 0)
    x[i] = cell_at(own, sources[i].number * system->side_count);
}

INLINE void store_column(const System* system, Tile tile, int sides, int col, const Value* x) {
  const int side = col - tile.cols;
  if (side >= sides) return;
  if (side >= 0) {
    global const Source* sources = sources_of(system, tile);
    const Cells own = settled(cells_from(system->sides, side));
    FOR_TILE_ROWS (i, 0, tile.rows) set_cell(own, sources[i].number * system->side_count, x[i]);
    return;
  }
  const Cells upper =
      settled(cells_from(tile.is_final ? system->r : system->blocks, tile.upper + col));
  FOR_TILE_STEPS (i, tile.steps) set_cell(upper, i * tile.cols, i <= col ? x[i] : real_value(0));
  const int rest = tile.cols - tile.steps;
  const Cells lower =
      settled(cells_from(system->blocks, tile.lower + col - tile.steps * (rest + 1)));
  FOR_TILE_ROWS (i, 0, col < tile.steps ? 0 : tile.rows) {
    if ((i >= STEPS || i >= tile.steps) && i < tile.rows) set_cell(lower, i * rest, x[i]);
  }
}

// Adds a final tile's part of a column of R to its size. Returns the verdict on its pivot, if the
// tile has that.
INLINE Ints examine_column(const System* system, Tile tile, int col, const Value* x) {
  const int at = system->table[tile.columns + col];
  Reals error = part_at(cell_at(system->sizes, at), 0);

  FOR_TILE_STEPS (i, tile.steps) {
    if (i < col) error = fma((Reals)system->tolerance, magnitude(x[i]), error);
  }
  set_cell(system->sizes, at, from_reals(error));
  if (col >= tile.steps) return SOUND;
  const Value pivot = cell_at(system->r, tile.upper + col * (tile.cols + 1));
  return verdict_on(pivot, error, steps_of(system, tile)[col].name);
}

// That of step k, from the `column` of the work-item that `has_column`.
INLINE void make_reflector(Team team, const Value* column, bool has_column, int k, int end) {
  TEAM_POINTER(Value) v = team->held[k];
  if (has_column)
    FOR_TILE_ROWS (i, k, end) v[i] = column[i];
  if (is_in_crew(has_column)) {
    crew_sync();
    const Value head = v[k];
    Reals largest = 0, tail = 0;
    FOR_CREW_ROWS (i, k, end) largest = larger_of(largest, largest_part(v[i]));
    const Scaling scaling = scaling_for(crew_largest(largest));
    FOR_CREW_ROWS (i, k + 1, end) tail += squared_size(scaled(v[i], scaling.there));
    const Reflector reflector = reflector_for(head, crew_sum(tail), scaling);
    crew_sync();
    FOR_CREW_ROWS (i, k / ROW_GROUP * ROW_GROUP, CEIL_DIV(end, ROW_GROUP) * ROW_GROUP) {
      v[i] = i > k && i < end ? product(scaled(v[i], scaling.there), reflector.factor)
                              : real_value(i == k);
    }
    if (has_column) team->taus[k] = reflector.tau;
  }
  team_sync();
}

// Applies the reflector of step k, or its adjoint, to `width` columns.
INLINE void reflect(Team team, Value (*x)[ROWS], int width, int k, int end, bool adjoint) {
  TEAM_POINTER(const Value) v = team->held[k];
  Value sums[HELD_COLS][SUMS];
  FOR_HELD_COLS (j, width) sums[j][0] = sums[j][SUMS - 1] = real_value(0);
  FOR_TILE_ROWS (i, k, end) {
    const Value factor = conjugated_if(1, v[i]);
    FOR_HELD_COLS (j, width) sums[j][i % SUMS] = multiply_add(factor, x[j][i], sums[j][i % SUMS]);
  }
  const Value tau = negated(conjugated_if(adjoint, team->taus[k]));
  FOR_HELD_COLS (j, width)
    sums[j][0] = product(tau, SUMS == 1 ? sums[j][0] : sum_of(sums[j][0], sums[j][SUMS - 1]));
  FOR_TILE_ROWS (i, k, end) {
    const Value factor = v[i];
    FOR_HELD_COLS (j, width) x[j][i] = multiply_add(factor, sums[j][0], x[j][i]);
  }
}

// A work-item takes a row of all reflectors at once, so that its loads overlap.
INLINE void load_reflectors(Team team, const System* system, Tile tile) {
  FOR_EACH (i, CEIL_DIV(tile.rows, ROW_GROUP) * ROW_GROUP) {
    Value kept[STEPS];
    FOR_TILE_STEPS (k, PADDED_STEPS(tile.steps)) {
      const Step step = steps_of(system, tile)[min(k, tile.steps - 1)];
      const bool is_kept = (i >= k) & (i < step.end);
      kept[k] =
          cell_at(is_kept ? system->reflectors : system->zero, is_kept ? step.place + i - k : 0);
    }
    if (i < tile.steps)
      team->taus[i] = cell_at(system->reflectors, steps_of(system, tile)[i].place);
    FOR_TILE_STEPS (k, tile.steps) team->held[k][i] = i == k ? real_value(1) : kept[k];
  }
  team_sync();
}

INLINE void keep_reflectors(Team team, const System* system, Tile tile) {
  for (int k = 0; k < tile.steps; ++k) {
    const Step step = steps_of(system, tile)[k];
    FOR_EACH (at, step.end - k)
      set_cell(system->reflectors, step.place + at,
               at == 0 ? team->taus[k] : team->held[k][k + at]);
  }
  team_sync();
}

// What to do with each tile.
typedef struct {
  bool factors;    // Or else it reads the reflectors.
  bool keeps;      // It writes them.
  bool backwards;  // It applies Q, and not its adjoint.
  int sides;
} Pass;

// Returns the worst of this work-item's verdicts on its pivots.
INLINE Ints cross_tile(Team team, const System* system, Tile tile, Pass pass) {
  global const Step* steps = steps_of(system, tile);
  const int end_col = tile.cols + pass.sides;
  Ints worst = SOUND;
  if (!pass.factors) load_reflectors(team, system, tile);
  ROLLED
  for (int first = pass.factors ? 0 : tile.cols; first < end_col; first += RUN) {
    const int mine = first + my_rank() * HELD_COLS;
    Value x[HELD_COLS][ROWS];
    FOR_HELD_COLS (j, HELD_COLS) {
      // Registers that are only set on some paths would count as taken throughout the kernel.
      FOR_TILE_ROWS (i, 0, !TEAM_IS_ONE_ITEM ? ROWS : mine + j < end_col ? 0 : tile.rows)
        x[j][i] = real_value(0);
      load_column(system, tile, pass.sides, mine + j, x[j]);
    }
    // A pivot column has no use for the steps after its own.
    const int count = min(tile.steps, first + RUN);
    ROLLED
    for (int turn = 0; turn < count; ++turn) {
      const int k = pass.backwards ? count - 1 - turn : turn;
      const int end = steps[k].end;
      if (k >= first)
        make_reflector(team, x[(uint)k % HELD_COLS], k / HELD_COLS == mine / HELD_COLS, k, end);
      if (HELD_COLS > 1 && mine + 1 == end_col) {
        reflect(team, x, 1, k, end, !pass.backwards);
      } else if (mine < end_col) {
        reflect(team, x, HELD_COLS, k, end, !pass.backwards);
      }
    }
    FOR_HELD_COLS (j, HELD_COLS) {
      store_column(system, tile, pass.sides, mine + j, x[j]);
      if (tile.is_final && mine + j < tile.cols)
        worst = min(worst, examine_column(system, tile, mine + j, x[j]));
    }
  }
  team_sync();
  if (pass.keeps) keep_reflectors(team, system, tile);
  return worst;
}

INLINE Ints cross_tiles(Team team, const System* system, Pass pass) {
  Ints worst = SOUND;
  ROLLED
  for (int turn = 0; turn < system->tile_count; ++turn) {
    const Tile tile = system->tiles[pass.backwards ? system->tile_count - 1 - turn : turn];
    worst = min(worst, cross_tile(team, system, tile, pass));
  }
  return worst;
}
