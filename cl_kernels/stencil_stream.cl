// Several steps on a GPU, with all of them in registers. A work-group streams along z through its
// tile, a plane at a time, and each step follows the one before at the distance of the reach.
//
// Each work-item has the same block of cells in every plane. It sees its neighbours' values only in
// the newest plane of each step. The host has rewritten the update to suit: STAGED_UPDATE takes
// NEWEST(input, dx, dy), works out every term as soon as it can, and keeps in KEPT(i) what a later
// plane needs. Of a weighted sum, those are partial sums. An input that is not read ahead arrives
// LAG(input) planes late.
//
// A mirror is right only in the first step. The host leaves the cells near one to another kernel.
#define WRAPPING_AXES 0
#include "stencil/pass.cl"

#include "team/planes.cl"

// A bit for each cell of a block.
#define CELL_BIT(i, j) (1U << ((j) * CELLS_X + (i)))

// Where a work-item's cells are in the grid.
typedef struct {
  long first_cell;  // Of the grid.
  int plane_cells;
  // Of the cells that it moves to and from memory: their places in a plane, and which are in the
  // tile.
  int columns[CELLS_X], rows[CELLS_Y];
  uint in_tile;
  // Which of the cells that it holds are beyond each face along x and y.
  uint beyond[4];
} Place;

INLINE bool is_beyond(const Problem* p, int face, Coordinate at) {
  return face % 2 ? at >= (Coordinate)p->extents[face / 2] : at < 0;
}

// Work-items past the halo repeat its last cells.
INLINE Place my_place(const Pass* pass, Box tile) {
  const Problem* p = &pass->problem;
  const Coordinate left = tile.first[0] - STEPS * REACH(0);
  const Coordinate top = tile.first[1] - STEPS * REACH(1) + my_row() * CELLS_Y;
  Place place = {cell_number(p, my_grid(p), 0, 0, 0), (int)(p->extents[0] * p->extents[1])};
  FOR_BLOCK (i, j) {
    const Coordinate x = left + i * LANES + my_lane(), y = top + j;
    place.columns[i] = image_of(pass, NO_INPUT, 0, min(x, tile.end[0] + STEPS * REACH(0) - 1)).at;
    place.rows[j] = image_of(pass, NO_INPUT, 1, min(y, tile.end[1] + STEPS * REACH(1) - 1)).at *
                    (int)p->extents[0];
    if (x >= tile.first[0] && x < tile.end[0] && y >= tile.first[1] && y < tile.end[1])
      place.in_tile |= CELL_BIT(i, j);
    FOR_CONSTANT (face, 4) {
      if (is_beyond(p, face, face < 2 ? left + my_lane() * CELLS_X + i : y))
        place.beyond[face] |= CELL_BIT(i, j);
    }
  }
  return place;
}

INLINE long plane_start(const Place* place, Coordinate z) {
  return place->first_cell + (long)z * place->plane_cells;
}

// Starts to read the planes that the first step takes at `front`.
INLINE void fetch_planes(Team team, const Pass* pass, Box tile, const Place* place,
                         Coordinate front, int slot) {
  FOR_CONSTANT (input, INPUTS) {
    const int halo = (STEPS - 1) * REACH(2) + INPUT_REACH(3 * input + 2);
    const Coordinate z = clamp(front - LAG(input), tile.first[2] - halo, tile.end[2] + halo - 1);
    global const Real* plane =
        address_of(pass, input, plane_start(place, image_of(pass, NO_INPUT, 2, z).at));
    const bool has_halo = STEPS > 1 || INPUT_REACH(3 * input) + INPUT_REACH(3 * input + 1) > 0;
    FOR_BLOCK (i, j) {
      fetch_cell(team, slot, input, i, j,
                 moved_by(moved_by(plane, place->columns[i]), place->rows[j]),
                 has_halo || (place->in_tile & CELL_BIT(i, j)) != 0);
    }
  }
  end_fetch();
}

#define NEWEST(input, dx, dy) windows[input][REACH(1) + j + (dy)][REACH(0) + i + (dx)]

// Gives the cells beyond fixed faces their values, in one go for all faces that share a value.
INLINE void close_faces(const Pass* pass, const Place* place, Window* windows, int input,
                        Coordinate z) {
  uint cells[6], taken = 0;
  FOR_CONSTANT (rank, 6) {
    const int face = 5 - rank;
    cells[face] = OUTSIDE(6 * input + face) < 0 ? 0
                  : face < 4                    ? place->beyond[face % 4] & ~taken
                                                : -(uint)is_beyond(&pass->problem, face, z);
    taken |= cells[face];
  }
  FOR_CONSTANT (face, 6) {
    const int number = OUTSIDE(6 * input + face);
    uint alike = 0;
    bool is_first = number >= 0;
    FOR_CONSTANT (other, 6) {
      if (OUTSIDE(6 * input + other) != number) continue;
      alike |= cells[other];
      is_first &= other >= face;
    }
    FOR_BLOCK (i, j) {
      if (is_first && (alike & CELL_BIT(i, j)) != 0) NEWEST(input, 0, 0) = NUMBER(max(number, 0));
    }
  }
}

#define KEPT(at) kept[step][j][i][at]

INLINE void update_tile(Team team, const Pass* pass) {
  const Box tile = my_tile(&pass->problem);
  const Place place = my_place(pass, tile);
  const Coordinate first = tile.first[2] - STEPS * REACH(2), end = tile.end[2] + STEPS * REACH(2);
  FOR_CONSTANT (slot, DEPTH) fetch_planes(team, pass, tile, &place, first + slot, slot);

  Real kept[STEPS][CELLS_Y][CELLS_X][AT_LEAST_ONE(KEPT_VALUES)];
  FOR_CONSTANT (step, STEPS) {
    FOR_BLOCK (i, j) {
      FOR_CONSTANT (at, KEPT_VALUES) KEPT(at) = 0;
    }
  }
  int slot = 0, turn = 0;
  ROLLED
  for (Coordinate front = first; front < end; ++front) {
    Outcome outcomes[CELLS_Y][CELLS_X];
    await_fetch();
    FOR_CONSTANT (input, INPUTS) {
      FOR_BLOCK (i, j) outcomes[j][i].next[input] = fetched_cell(team, slot, input, i, j);
    }
    row_sync();
    fetch_planes(team, pass, tile, &place, front + DEPTH, slot);
    slot = slot + 1 < DEPTH ? slot + 1 : 0;

    FOR_CONSTANT (step, STEPS) {
      Window windows[AT_LEAST_ONE(INPUTS)];
      FOR_CONSTANT (input, INPUTS) {
        FOR_BLOCK (i, j) NEWEST(input, 0, 0) = outcomes[j][i].next[input];
        close_faces(pass, &place, windows, input, front - step * REACH(2) - LAG(input));
      }
      exchange_halos(team, windows, turn ^= 1);
      FOR_BLOCK (i, j) {
        Outcome outcome;
        STAGED_UPDATE
        outcomes[j][i] = outcome;
      }
    }

    const Coordinate z = front - STEPS * REACH(2);
    FOR_CONSTANT (output, OUTPUTS) {
      FOR_BLOCK (i, j) hand_over_cell(team, output, i, j, outcomes[j][i].results[output]);
    }
    row_sync();
    const uint written = z >= tile.first[2] ? place.in_tile : 0;
    FOR_CONSTANT (output, OUTPUTS) {
      global Real* plane =
          pass->outputs[output] + (plane_start(&place, z) - pass->problem.first_written);
      FOR_BLOCK (i, j) {
        store_if((written & CELL_BIT(i, j)) != 0, handed_over_cell(team, output, i, j),
                 moved_by(moved_by(plane, place.columns[i]), place.rows[j]));
      }
    }
  }
  end_fetching();
}
