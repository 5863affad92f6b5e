// Solves with R, or if A is WIDE with its adjoint, a final tile at a time. An unknown takes the
// place of the right-hand side in its column's pivot row.

// A pivot's Divisor has its scale on the diagonal, and its reciprocal in `taus`.
INLINE void hold_triangle(Team team, const System* system, Tile tile) {
  const uint pitch = PADDED_STEPS(tile.steps);
  FOR_EACH (at, tile.steps * pitch) {
    const int i = at / pitch, j = at % pitch;
    if (j < i || j >= tile.steps) continue;
    Value r = conjugated_if(WIDE, cell_at(system->r, tile.upper + i * tile.cols + j));
    if (i == j) {
      const Divisor divisor = divisor_of(r);
      team->taus[i] = divisor.reciprocal;
      r = from_reals(divisor.scale);
    }
    team->held[i][j] = r;
  }
}

// For the unknowns of the tile's pivots, once `parts` sums have been taken off each.
INLINE void solve_triangle(Team team, const System* system, Tile tile, int parts) {
  team_sync();
  FOR_EACH (side, system->side_count) {
    Value x[STEPS];
    FOR_TILE_STEPS (k, PADDED_STEPS(tile.steps))
      x[k] = cell_at(system->sides, unknown_at(system, tile, min(k, tile.steps - 1), side));
    ROLLED
    for (int part = 0; part < parts; ++part) {
      FOR_TILE_STEPS (k, PADDED_STEPS(tile.steps)) {
        const int at = (min(k, tile.steps - 1) * parts + part) * system->side_count + side;
        x[k] = sum_of(x[k], negated(cell_at(system->sums, at)));
      }
    }
    FOR_TILE_STEPS (turn, PADDED_STEPS(tile.steps)) {
      const int k = WIDE ? turn : PADDED_STEPS(tile.steps) - 1 - turn;
      if (k >= tile.steps) continue;
      load_afresh();
      FOR_TILE_STEPS (i, WIDE ? k : 0) x[k] = multiply_add(negated(team->held[i][k]), x[i], x[k]);
      const Divisor divisor = {part_at(team->held[k][k], 0), team->taus[k]};
      x[k] = quotient(x[k], divisor);
      set_cell(system->sides, unknown_at(system, tile, k, side), x[k]);
      FOR_TILE_STEPS (i, WIDE ? 0 : k) x[i] = multiply_add(negated(team->held[i][k]), x[k], x[i]);
    }
  }
  team_sync();
}

// The products of a tile's rows with the unknowns right of its pivots. Where there are too few for
// the team, each is taken in several parts. Returns their number.
INLINE int sum_known(const System* system, Tile tile) {
  const int sides = system->side_count;
  const int parts = max(GROUP_SIZE / (tile.steps * sides), 1);
  FOR_EACH (at, tile.steps * parts * sides) {
    const int side = at % sides, part = at / sides % parts;
    const Cells row = cells_from(system->r, tile.upper + at / sides / parts * tile.cols);
    Value sum = real_value(0);
    UNROLL_SOME
    for (int col = tile.steps + part; col < tile.cols; col += parts) {
      const Value known = cell_at(system->sides, unknown_at(system, tile, col, side));
      sum = multiply_add(cell_at(row, col), known, sum);
    }
    set_cell(system->sums, at, sum);
  }
  return parts;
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
    hold_triangle(team, system, tile);
    solve_triangle(team, system, tile, WIDE ? 0 : sum_known(system, tile));
    if (WIDE) pass_on_known(system, tile);
  }
  team_sync();
}
