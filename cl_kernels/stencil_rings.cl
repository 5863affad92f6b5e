// Several steps on a CPU. A work-item streams along z through its tile, and each step follows the
// one before at the distance of the reach. It keeps the planes that a step has yet to read in a
// ring that stays in the cache, and works along their rows a vector at a time.
#define WRAPPING_AXES 2
#include "stencil/pass.cl"

#define RING (2 * REACH(2) + 1)
// Before and after the planes, for what a vector reads past its row.
#define MARGIN 32

typedef struct {
  Value room[ROOM / WIDTH];
} Scratch;

// The tile's first cell starts a vector in each row.
typedef struct {
  Real* planes;
  Box tile, held;
  Coordinate left;  // The x of a row's first place.
  int pitch, plane_size;
  long grid;
} Rings;

// The first two planes of an input are those beyond the fixed faces along z.
INLINE Real* plane_at(const Rings* rings, int input, int place) {
  return rings->planes + (place * INPUTS + input) * rings->plane_size;
}

// The values after `step` steps. Without a reach along z, two rings serve in turns.
INLINE Real* ring_plane(const Rings* rings, int input, int step, Coordinate z) {
  const int slot = (uint)(z - rings->held.first[2]) % RING;
  return plane_at(rings, input, FIXED_PLANES + (RING == 1 ? step % 2 : step) * RING + slot);
}

INLINE Coordinate place_of(const Rings* rings, Coordinate x, Coordinate y) {
  return (x - rings->left) + (y - rings->held.first[1]) * rings->pitch;
}

INLINE void fill(Real* cells, int count, Real value) {
  for (int at = 0; at < count; at += WIDTH) *(Value*)(cells + at) = value;
}

INLINE Rings rings_for(Scratch* scratch, const Pass* pass) {
  const Problem* p = &pass->problem;
  Rings rings = {(Real*)scratch->room + MARGIN, my_tile(p)};
  rings.held = with_halo(p, rings.tile, p->steps, 1);
  rings.left =
      rings.tile.first[0] - CEIL_DIV(rings.tile.first[0] - rings.held.first[0], WIDTH) * WIDTH;
  rings.pitch = CEIL_DIV(rings.held.end[0] - rings.left, WIDTH) * WIDTH;
  rings.plane_size = rings.pitch * (rings.held.end[1] - rings.held.first[1]);
  rings.grid = my_grid(p);
  // Idle lanes would be slow on rubbish.
  const int planes = FIXED_PLANES + (RING == 1 ? min((int)p->steps, 2) : p->steps) * RING;
  fill((Real*)scratch->room, INPUTS * planes * rings.plane_size + 2 * MARGIN, 0);
  FOR_CONSTANT (input, INPUTS) {
    FOR_CONSTANT (side, FIXED_PLANES) {
      const int number = OUTSIDE(6 * input + 4 + side);
      if (number >= 0)
        fill(plane_at(&rings, input, side), rings.plane_size, pass->numbers.at[max(number, 0)]);
    }
  }
  return rings;
}

INLINE void copy_row(const Pass* pass, const Rings* rings, int input, Box box, Coordinate y,
                     Coordinate z, Real* row) {
  const Problem* p = &pass->problem;
  const long start = cell_number(p, rings->grid, 0, image_of(pass, NO_INPUT, 1, y).at,
                                 image_of(pass, NO_INPUT, 2, z).at);
  // Only a line is cut into windows along x.
  const bool is_cut = WINDOWS > 1 && IS_LINE;
  const Coordinate first = max((long)box.first[0], is_cut ? p->windows[0].first : 0);
  const Coordinate end = min((long)box.end[0], is_cut ? p->windows[0].end : p->extents[0]);
  global const Real* from = address_of(pass, input, start + first) - first;
  Coordinate x = first;
  for (; x + WIDTH <= end; x += WIDTH) STORE_REALS(load_consecutive(from + x), row + x);
  for (; x < end; ++x) row[x] = from[x];
  for (x = box.first[0]; x < first; ++x)
    row[x] = *address_of(pass, input, start + image_of(pass, NO_INPUT, 0, x).at);
  for (x = end; x < box.end[0]; ++x)
    row[x] = *address_of(pass, input, start + image_of(pass, NO_INPUT, 0, x).at);
}

// Gives the cells beyond the closed faces of a plane their values, from the rows of `box`.
INLINE void close_plane(const Pass* pass, const Rings* rings, int input, Box box, Real* plane) {
  const Box held = rings->held;
  FOR_CONSTANT (axis, 2) {
    if (REACH(axis) == 0 || !is_closed(&pass->problem, rings->tile, axis)) continue;
    const Coordinate extent = pass->problem.extents[axis];
    for (int beyond = 0; beyond < 2 * REACH(axis); ++beyond) {
      const Coordinate at = beyond < REACH(axis) ? -1 - beyond : extent + beyond - REACH(axis);
      if (at < held.first[axis] || at >= held.end[axis]) continue;
      const Image image = image_of(pass, input, axis, at);
      if (axis == 0) {
        for (Coordinate y = box.first[1]; y < box.end[1]; ++y) {
          Real* row = plane + place_of(rings, 0, y);
          row[at] = image.is_fixed ? image.outside : row[image.at];
        }
        continue;
      }
      Value* to = (Value*)(plane + place_of(rings, rings->left, at));
      const Value* from = (const Value*)(plane + place_of(rings, rings->left, image.at));
      for (int i = 0; i < rings->pitch / WIDTH; ++i)
        to[i] = image.is_fixed ? (Value)image.outside : from[i];
    }
  }
}

// The planes that a step reads around one.
typedef struct {
  const Real* planes[AT_LEAST_ONE(INPUTS)][RING];
  long pitch;
} Neighbours;

INLINE Neighbours neighbours_of(const Pass* pass, const Rings* rings, int step, Coordinate z) {
  Neighbours around;
  around.pitch = rings->pitch;
  FOR_CONSTANT (input, INPUTS) {
    FOR_CONSTANT (place, RING) {
      const Coordinate at = z + place - REACH(2);
      const Image image = image_of(pass, input, 2, at);
      around.planes[input][place] =
          image.is_fixed ? plane_at(rings, input, image.is_high)
                         : ring_plane(rings, input, step - 1, IS_PERIODIC(2) ? at : image.at);
    }
  }
  return around;
}

#define AT(input, dx, dy, dz) \
  LOAD_REALS(around->planes[input][REACH(2) + (dz)] + around->pitch * (dy) + cell + (dx))

INLINE Outcome step_at(const Pass* pass, const Neighbours* around, long cell) {
  Outcome outcome;
  UPDATE
  return outcome;
}

// Sums are chains, so several vectors go side by side.
INLINE void steps_from(const Pass* pass, const Neighbours* around, long cell, Outcome* outcomes) {
  FOR_CONSTANT (i, ABREAST) outcomes[i] = step_at(pass, around, cell + i * WIDTH);
}

// Whole vectors are aligned in the first output, and so in all.
INLINE void write_row(const Pass* pass, const Rings* rings, const Neighbours* around, Coordinate y,
                      Coordinate z) {
  const Box tile = rings->tile;
  const long start = place_of(rings, tile.first[0], y), count = tile.end[0] - tile.first[0];
  global Real* rows[OUTPUTS];
  FOR_CONSTANT (output, OUTPUTS)
    rows[output] = new_cell(pass, output, rings->grid, tile.first[0], y, z);
  long at = 0;
  for (long part = -(size_t)rows[0] / sizeof(Real) % WIDTH; at < count; part = WIDTH) {
    if (part > 0) {
      const Outcome outcome = step_at(pass, around, start + at);
      FOR_CONSTANT (output, OUTPUTS)
        store_first(RESULT(output), rows[output] + at, min(part, count - at), false);
    }
    for (at += part; at + ABREAST * WIDTH <= count; at += ABREAST * WIDTH) {
      Outcome outcomes[ABREAST];
      steps_from(pass, around, start + at, outcomes);
      FOR_CONSTANT (output, OUTPUTS) {
        FOR_CONSTANT (i, ABREAST)
          store_consecutive(outcomes[i].results[output], rows[output] + at + i * WIDTH, PAST_CACHE);
      }
    }
    for (; at + WIDTH <= count; at += WIDTH) {
      const Outcome outcome = step_at(pass, around, start + at);
      FOR_CONSTANT (output, OUTPUTS)
        store_consecutive(RESULT(output), rows[output] + at, PAST_CACHE);
    }
  }
}

INLINE void take_step(const Pass* pass, const Rings* rings, int step, Box box, Coordinate z) {
  const Neighbours around = neighbours_of(pass, rings, step, z);
  if (step == pass->problem.steps) {
    for (Coordinate y = box.first[1]; y < box.end[1]; ++y) write_row(pass, rings, &around, y, z);
    return;
  }
  Real* planes[AT_LEAST_ONE(INPUTS)];
  FOR_CONSTANT (input, INPUTS) planes[input] = ring_plane(rings, input, step, z);
  for (Coordinate y = box.first[1]; y < box.end[1]; ++y) {
    const long end = place_of(rings, box.end[0], y);
    long cell = place_of(rings, box.first[0], y) & -WIDTH;
    for (; cell + (ABREAST - 1) * WIDTH < end; cell += ABREAST * WIDTH) {
      Outcome outcomes[ABREAST];
      steps_from(pass, &around, cell, outcomes);
      FOR_CONSTANT (input, INPUTS) {
        FOR_CONSTANT (i, ABREAST) ((Value*)(planes[input] + cell))[i] = outcomes[i].next[input];
      }
    }
    for (; cell < end; cell += WIDTH) {
      const Outcome outcome = step_at(pass, &around, cell);
      FOR_CONSTANT (input, INPUTS) *(Value*)(planes[input] + cell) = NEXT(input);
    }
  }
  FOR_CONSTANT (input, INPUTS) close_plane(pass, rings, input, box, planes[input]);
}

INLINE void update_tile(Scratch* scratch, const Pass* pass) {
  const Problem* p = &pass->problem;
  const int steps = p->steps;
  const Rings rings = rings_for(scratch, pass);
  const Box read = with_halo(p, rings.tile, steps, 0);
  for (Coordinate front = read.first[2]; front < rings.tile.end[2] + steps * REACH(2); ++front) {
    FOR_CONSTANT (input, INPUTS) {
      if (front >= read.end[2]) break;
      Real* plane = ring_plane(&rings, input, 0, front);
      for (Coordinate y = read.first[1]; y < read.end[1]; ++y)
        copy_row(pass, &rings, input, read, y, front, plane + place_of(&rings, 0, y));
      close_plane(pass, &rings, input, read, plane);
    }
    for (int step = 1; step <= steps; ++step) {
      const Box box = with_halo(p, rings.tile, steps - step, 0);
      const Coordinate z = front - step * REACH(2);
      if (z >= box.first[2] && z < box.end[2]) take_step(pass, &rings, step, box, z);
    }
  }
}
