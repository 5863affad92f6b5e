// Householder QR of one tile. The team crosses it in runs of columns, HELD_COLS for each work-item;
// right-hand sides are just further columns. A column is read once, takes all steps in registers,
// and is written once.
#include "sparse/reflectors.cl"

#define RUN (GROUP_SIZE * HELD_COLS)

// What to do with each tile.
typedef struct {
  bool factors;    // Or else it reads the reflectors.
  bool keeps;      // It writes them.
  bool backwards;  // It applies Q, and not its adjoint.
  int sides;
} Pass;

// What a work-item knows of a column that it holds.
typedef struct {
  int col;
  bool exists, is_side;
  Cells top;    // Where its first rows go; a right-hand side stays where it is.
  Reals back;   // Undoes its scaling.
  Reals error;  // The rounding error of its part of R so far.
  Value pivot;
} Held;

INLINE void hold_rows(Team team, const System* system, Tile tile) {
  FOR_EACH (i, PADDED_ROWS(tile.rows)) {
    const Source source = sources_of(system, tile)[i];
    const Row row = {cells_from(source.is_in_a ? system->values : system->blocks, source.start),
                     source.map, source.number * system->side_count};
    team->rows[i] = row;
  }
  FOR_EACH (k, tile.steps) team->ends[k] = steps_of(system, tile)[k].end;
}

INLINE Reals with_parts_of(Value value, Reals largest) {
#if TEAM_IS_ONE_ITEM
  return larger_of(largest, largest_part(value));
#else
  return fmax(largest, fmax(fabs(part_at(value, 0)), fabs(part_at(value, COMPLEX))));
#endif
}

// All places are asked for before any value, and what a row lacks is read from a cell of zeros. So
// no load waits for another.
INLINE Held load_column(Team team, const System* system, Tile tile, int sides, int col, Value* x) {
  Held held = {col, col < tile.cols + sides, col >= tile.cols};
  held.top = settled(
      held.is_side ? cells_from(system->sides, col - tile.cols)
                   : cells_from(tile.is_final ? system->r : system->blocks, tile.upper + col));
  global const int* maps =
      (global const int*)settled((Cells)(system->table + min(col, tile.cols - 1)));
  const int size = tile.is_final ? maps[tile.columns] : 0;
  int places[ROWS];
  FOR_ROW_GROUPS (top, tile.rows) {
    if (top < tile.rows) {
      FOR_GROUP_ROWS (i, top) places[i] = maps[team->rows[i].map];
    } else {
      FOR_GROUP_ROWS (i, top) places[i] = 0;
    }
  }
  FOR_ROW_GROUPS (top, tile.rows) {
    if (top < tile.rows) {
      FOR_GROUP_ROWS (i, top) {
        const Row row = team->rows[i];
        const int at = held.is_side ? row.side_place : places[i];
        const Cells cell = cells_from(held.is_side ? held.top : row.origin, at);
        x[i] = cell_at((at >= 0) & held.exists ? cell : system->zero, 0);
      }
    } else {
      FOR_GROUP_ROWS (i, top) x[i] = real_value(0);
    }
  }
  x[ROWS] = real_value(0);
  held.error =
      part_at(cell_at(held.is_side ? system->zero : cells_from(system->sizes, size), 0), 0);

  Reals largest = 0;
  FOR_TILE_ROWS (i, tile.rows) largest = with_parts_of(x[i], largest);
  const Scaling scaling = scaling_for(largest * (1 / COLUMN_SIZE));
  FOR_TILE_ROWS (i, tile.rows) x[i] = scaled(x[i], scaling.there);
  held.back = scaling.back;
  return held;
}

// Row k, which step k has finished.
INLINE void store_head(Team team, const System* system, Tile tile, Held* held, int k, Value head) {
  head = k <= held->col ? scaled(head, held->back) : real_value(0);
  const int at = held->is_side ? team->rows[k].side_place : k * tile.cols;
  if (held->exists) set_cell(held->top, at, head);
  if (k < held->col) held->error = fma((Reals)system->tolerance, magnitude(head), held->error);
  if (k == held->col) held->pivot = head;
}

// The rows from `first`.
INLINE void store_rest(Team team, const System* system, Tile tile, Held held, int first,
                       const Value* x) {
  const int pitch = tile.cols - tile.steps;
  const int count = held.exists && held.col >= tile.steps ? tile.rows - first : 0;
  const Cells to = settled(
      held.is_side ? held.top : cells_from(system->blocks, tile.lower + held.col - tile.steps));
  FOR_TILE_ROWS (i, count) {
    if (i < count) {
      set_cell(to, held.is_side ? team->rows[first + i].side_place : i * pitch,
               scaled(x[head_at(first) + i], held.back));
    }
  }
}

// Notes the size of a column of R so far. Returns the verdict on its pivot, if the tile has that.
INLINE Ints examine_column(const System* system, Tile tile, Held held) {
  if (!tile.is_final || held.is_side) return SOUND;
  set_cell(system->sizes, system->table[tile.columns + held.col], from_reals(held.error));
  if (held.col >= tile.steps) return SOUND;
  return verdict_on(held.pivot, held.error, steps_of(system, tile)[held.col].name);
}

// For `width` columns in a run from `first`.
INLINE void take_steps(Team team, const System* system, Tile tile, int first, int width, Held* held,
                       Column* x) {
  // A pivot column has no use for the steps after its own.
  const int count = min(tile.steps, first + RUN);
  ROLLED
  for (int k = 0, next_end = team->ends[0]; k < count; ++k) {
    const int end = next_end;
    next_end = team->ends[min(k + 1, count - 1)];
    Value heads[HELD_COLS];
    take_step(team, x, width, held[0].col, k, end, tile.rows, k >= first, heads);
    FOR_HELD_COLS (j, width) store_head(team, system, tile, &held[j], k, heads[j]);
  }
  for (int k = count; k < tile.steps; ++k) {
    FOR_HELD_COLS (j, width) store_head(team, system, tile, &held[j], k, real_value(0));
  }
}

// Returns the worst of this work-item's verdicts on its pivots.
INLINE Ints cross_tile(Team team, const System* system, Tile tile, Pass pass) {
  const int end_col = tile.cols + pass.sides;
  Ints worst = SOUND;
  hold_rows(team, system, tile);
  if (!pass.factors) load_reflectors(team, system, tile, pass.backwards);
  team_sync();
  ROLLED
  for (int first = pass.factors ? 0 : tile.cols; first < end_col; first += RUN) {
    const int mine = first + my_rank() * HELD_COLS;
    // A whole warp with no columns only keeps step.
    if (first + my_rank() / 32 * 32 >= end_col) tile.rows = 0;
    Column x[HELD_COLS];
    Held held[HELD_COLS];
    FOR_HELD_COLS (j, HELD_COLS)
      held[j] = load_column(team, system, tile, pass.sides, mine + j, x[j]);
    if (pass.backwards) {
      ROLLED
      for (int k = tile.steps - 1; k >= 0; --k) undo_step(team, x, k);
    } else if (HELD_COLS > 1 && mine + 1 == end_col) {
      take_steps(team, system, tile, first, 1, held, x);
    } else {
      take_steps(team, system, tile, first, HELD_COLS, held, x);
    }
    FOR_HELD_COLS (j, HELD_COLS) {
      store_rest(team, system, tile, held[j], pass.backwards ? 0 : tile.steps, x[j]);
      worst = min(worst, examine_column(system, tile, held[j]));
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
