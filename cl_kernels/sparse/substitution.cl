// Solves with R, or if A is WIDE with its adjoint, a final tile at a time. An unknown takes the
// place of the right-hand side in its column's pivot row.

#define CELLS_AT_ONCE (TEAM_IS_ONE_ITEM ? 1 : 8)

// A pivot's Divisor has its scale in `factors`, and its reciprocal in `taus`.
INLINE void hold_triangle(Team team, const System* system, Tile tile) {
  const Cells r = settled(cells_from(system->r, tile.upper));
  FOR_EACH (at, ROW_SHARES * PADDED_STEPS(tile.steps)) {
    const int col = min((int)((uint)at % STEPS), tile.steps - 1), share = (uint)at / STEPS;
    const Value pivot = cell_at(r, col * (tile.cols + 1));
    Value column[STEPS];
    FOR_TILE_STEPS (turn, PADDED_STEPS(col)) {
      if (turn * ROW_SHARES < STEPS)
        column[turn] = cell_at(r, min(turn * ROW_SHARES + share, col) * tile.cols + col);
    }
    FOR_TILE_STEPS (turn, PADDED_STEPS(col)) {
      const int i = turn * ROW_SHARES + share;
      if (turn * ROW_SHARES < STEPS && i < STEPS)
        team->held[i][(uint)at % STEPS] = conjugated_if(WIDE, column[turn]);
    }
    const Divisor divisor = divisor_of(conjugated_if(WIDE, pivot));
    if (at < tile.steps) {
      team->taus[at] = divisor.reciprocal;
      team->factors[at] = from_reals(divisor.scale);
    }
  }
}

// For the unknowns of the tile's pivots.
INLINE void solve_triangle(Team team, const System* system, Tile tile) {
  team_sync();
  FOR_EACH (side, system->side_count) {
    Value x[STEPS];
    int places[STEPS];
    FOR_TILE_STEPS (k, PADDED_STEPS(tile.steps)) {
      places[k] = unknown_at(system, tile, min(k, tile.steps - 1), side);
      x[k] = cell_at(system->sides, places[k]);
    }
    FOR_TILE_STEPS (turn, PADDED_STEPS(tile.steps)) {
      const int k = WIDE ? turn : PADDED_STEPS(tile.steps) - 1 - turn;
      if (k >= tile.steps) continue;
      load_afresh();
      FOR_TILE_STEPS (i, WIDE ? k : 0) x[k] = multiply_add(negated(team->held[i][k]), x[i], x[k]);
      const Divisor divisor = {part_at(team->factors[k], 0), team->taus[k]};
      x[k] = quotient(x[k], divisor);
      set_cell(system->sides, places[k], x[k]);
      FOR_TILE_STEPS (i, WIDE ? 0 : k) x[i] = multiply_add(negated(team->held[i][k]), x[k], x[i]);
    }
  }
  team_sync();
}

// One share of a row's product with the unknowns right of the tile's pivots.
INLINE Value sum_known(const System* system, Tile tile, int k, int share, int side) {
  const Cells row = settled(cells_from(system->r, tile.upper + k * tile.cols));
  Value sum = real_value(0);
  ROLLED
  for (int first = tile.steps + share; first < tile.cols; first += CELLS_AT_ONCE * ROW_SHARES) {
    UNROLL
    for (int turn = 0; turn < CELLS_AT_ONCE; ++turn) {
      const int col = min(first + turn * ROW_SHARES, tile.cols - 1);
      const Value known = cell_at(system->sides, unknown_at(system, tile, col, side));
      const Value more = multiply_add(cell_at(row, col), known, sum);
      sum = first + turn * ROW_SHARES < tile.cols ? more : sum;
    }
  }
  return sum;
}

// Takes those products off the pivots' right-hand sides.
INLINE void take_off_known(Team team, const System* system, Tile tile) {
  ROLLED
  for (int side = 0; side < system->side_count; ++side) {
    FOR_EACH (at, ROW_SHARES * PADDED_STEPS(tile.steps)) {
      const int k = min((int)((uint)at % STEPS), tile.steps - 1), share = (uint)at / STEPS;
      const Value given = cell_at(system->sides, unknown_at(system, tile, k, side));
      const Value sum = negated(sum_known(system, tile, k, share, side));
      team->shares[share][(uint)at % STEPS] = share == 0 ? sum_of(given, sum) : sum;
    }
    team_sync();
    FOR_EACH (k, tile.steps) {
      Value rest = team->shares[0][k];
      UNROLL
      for (int share = 1; share < ROW_SHARES; ++share) rest = sum_of(rest, team->shares[share][k]);
      set_cell(system->sides, unknown_at(system, tile, k, side), rest);
    }
    team_sync();
  }
}

// Takes the products with the pivots' unknowns off the right-hand sides of later columns.
INLINE void pass_on_known(const System* system, Tile tile) {
  const int later = tile.cols - tile.steps;
  FOR_EACH (at, later * system->side_count) {
    const int col = tile.steps + at % later, side = at / later;
    const int place = unknown_at(system, tile, col, side);
    Value rest = cell_at(system->sides, place);
    UNROLL_SOME
    for (int k = 0; k < tile.steps; ++k) {
      const Value r = conjugated_if(1, cell_at(system->r, tile.upper + k * tile.cols + col));
      rest =
          multiply_add(negated(r), cell_at(system->sides, unknown_at(system, tile, k, side)), rest);
    }
    set_cell(system->sides, place, rest);
  }
}

INLINE void substitute(Team team, const System* system) {
  ROLLED
  for (int turn = 0; turn < system->tile_count; ++turn) {
    const Tile tile = system->tiles[WIDE ? turn : system->tile_count - 1 - turn];
    if (!tile.is_final) continue;
    // The tile before is about as large, and has long left the cache.
    const int ahead = WIDE ? 0 : min(tile.upper, 2 * STEPS * tile.cols);
    prefetch_cells(cells_from(system->r, tile.upper - ahead), ahead);
    hold_triangle(team, system, tile);
    if (!WIDE) take_off_known(team, system, tile);
    solve_triangle(team, system, tile);
    if (WIDE) pass_on_known(system, tile);
  }
  team_sync();
}
