// Householder QR of one tile. The team crosses it in runs of columns, HELD_COLS for each work-item;
// right-hand sides are just further columns. A column is read once, takes all steps in registers,
// and is written once.

#define RUN (GROUP_SIZE * HELD_COLS)

// With zeros past the tile's rows, and past its last right-hand side.
INLINE void load_column(const System* system, Tile tile, int sides, int col, Value* x) {
  global const Source* sources = sources_of(system, tile);
  const int side = col - tile.cols;
  if (side < 0) {
    FOR_TILE_ROWS (i, 0, tile.rows) {
      const Source source = sources[min(i, tile.rows - 1)];
      const Cells row =
          source.start < 0 ? system->values : cells_from(system->blocks, source.start);
      const int at = system->table[source.map + col];
      x[i] = i < tile.rows && at >= 0 ? cell_at(row, at) : real_value(0);
    }
    return;
  }
  FOR_TILE_ROWS (i, 0, tile.rows) {
    const int at = sources[min(i, tile.rows - 1)].number * system->side_count + side;
    x[i] = i < tile.rows && side < sides ? cell_at(system->sides, at) : real_value(0);
  }
}

INLINE void store_column(const System* system, Tile tile, int sides, int col, const Value* x) {
  const int side = col - tile.cols;
  if (side >= sides) return;
  if (side >= 0) {
    global const Source* sources = sources_of(system, tile);
    FOR_TILE_ROWS (i, 0, tile.rows) {
      if (i < tile.rows)
        set_cell(system->sides, sources[i].number * system->side_count + side, x[i]);
    }
    return;
  }
  const Cells upper = cells_from(tile.is_final ? system->r : system->blocks, tile.upper + col);
  FOR_TILE_STEPS (i, tile.steps) set_cell(upper, i * tile.cols, i <= col ? x[i] : real_value(0));
  if (col < tile.steps) return;
  const Cells lower = cells_from(system->blocks, tile.lower + col - tile.steps);
  FOR_TILE_ROWS (i, 0, tile.rows) {
    if (i >= tile.steps && i < tile.rows)
      set_cell(lower, (i - tile.steps) * (tile.cols - tile.steps), x[i]);
  }
}

// Adds a final tile's part of a column of R to its size. Returns the verdict on its pivot, if the
// tile has that.
INLINE Ints examine_column(const System* system, Tile tile, int col, const Value* x) {
  const int at = system->table[tile.columns + col];
  Reals error = part_at(cell_at(system->sizes, at), 0);
  Value pivot = real_value(0);
  FOR_TILE_STEPS (i, tile.steps) {
    if (i < col) error = fma((Reals)system->tolerance, magnitude(x[i]), error);
    if (i == col) pivot = x[i];
  }
  set_cell(system->sizes, at, from_reals(error));
  return col < tile.steps ? verdict_on(pivot, error, steps_of(system, tile)[col].name) : SOUND;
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

// Applies the reflector of step k, or its adjoint.
INLINE void reflect(Team team, Value (*x)[ROWS], int k, int end, bool adjoint) {
  TEAM_POINTER(const Value) v = team->held[k];
  Value sums[HELD_COLS][SUMS];
  FOR_HELD_COLS (j) sums[j][0] = sums[j][SUMS - 1] = real_value(0);
  FOR_TILE_ROWS (i, k, end) {
    const Value factor = conjugated_if(1, v[i]);
    FOR_HELD_COLS (j) sums[j][i % SUMS] = multiply_add(factor, x[j][i], sums[j][i % SUMS]);
  }
  const Value tau = negated(conjugated_if(adjoint, team->taus[k]));
  FOR_HELD_COLS (j)
    sums[j][0] = product(tau, SUMS == 1 ? sums[j][0] : sum_of(sums[j][0], sums[j][SUMS - 1]));
  FOR_TILE_ROWS (i, k, end) {
    const Value factor = v[i];
    FOR_HELD_COLS (j) x[j][i] = multiply_add(factor, sums[j][0], x[j][i]);
  }
}

// Between the team and the kept reflectors.
INLINE void move_reflectors(Team team, const System* system, Tile tile, bool store) {
  UNROLL_SOME
  FOR_EACH (at, tile.steps * ROWS) {
    const int k = at / ROWS, i = at % ROWS;
    const Step step = steps_of(system, tile)[k];
    const int place = step.place + i - k;
    const bool is_kept = i >= k && i < step.end;
    if (store) {
      if (is_kept) set_cell(system->reflectors, place, i == k ? team->taus[k] : team->held[k][i]);
      continue;
    }
    const Value kept = is_kept ? cell_at(system->reflectors, place) : real_value(0);
    team->held[k][i] = i == k ? real_value(1) : kept;
    if (i == k) team->taus[k] = kept;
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
  if (!pass.factors) move_reflectors(team, system, tile, false);
  ROLLED
  for (int first = pass.factors ? 0 : tile.cols; first < end_col; first += RUN) {
    const int mine = first + my_rank() * HELD_COLS;
    Value x[HELD_COLS][ROWS];
    for (int j = 0; j < HELD_COLS && mine < end_col; ++j)
      load_column(system, tile, pass.sides, mine + j, x[j]);
    // A pivot column has no use for the steps after its own.
    const int count = min(tile.steps, first + RUN);
    ROLLED
    for (int turn = 0; turn < count; ++turn) {
      const int k = pass.backwards ? count - 1 - turn : turn;
      const int end = steps[k].end;
      if (k >= first)
        make_reflector(team, x[(uint)k % HELD_COLS], k / HELD_COLS == mine / HELD_COLS, k, end);
      if (mine < end_col) reflect(team, x, k, end, !pass.backwards);
    }
    for (int j = 0; j < HELD_COLS; ++j) {
      store_column(system, tile, pass.sides, mine + j, x[j]);
      if (tile.is_final && mine + j < tile.cols)
        worst = min(worst, examine_column(system, tile, mine + j, x[j]));
    }
  }
  team_sync();
  if (pass.keeps) move_reflectors(team, system, tile, true);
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
