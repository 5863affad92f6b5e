// Several steps on a GPU, for a tile that a work-group holds in local memory with its halo. It
// serves small grids, which it may hold whole, lines, and the cells near a mirror.
//
// A cell beyond a closed face is updated as its image is, so a step takes one barrier.
#define WRAPPING_AXES 3
#include "stencil/pass.cl"

#include "stencil/box_cells.cl"

typedef struct {
  Real cells[2][AT_LEAST_ONE(INPUTS)][ROOM];
  uint notes[ROOM];
} Scratch;

// A cell's note has its image's number, a bit for each face that it is beyond, and how many steps
// its value takes to reach the tile.
#define IMAGE_BITS 16
#define FACE_BITS 6

INLINE uint note_for(const Pass* pass, Box tile, BoxCells held, const Coordinate* at) {
  Coordinate image[3];
  uint faces = 0, distance = 0;
  FOR_CONSTANT (axis, 3) {
    image[axis] = at[axis];
    if (REACH(axis) == 0) continue;
    if (is_closed(&pass->problem, tile, axis)) {
      image[axis] = image_of(pass, NO_INPUT, axis, at[axis]).at;
      faces |= (uint)((at[axis] < 0) + 2 * (at[axis] >= pass->problem.extents[axis])) << 2 * axis;
    }
    const int gap = max(tile.first[axis] - image[axis], image[axis] + 1 - tile.end[axis]);
    distance = max(distance, CEIL_DIV((uint)max(gap, 0), AT_LEAST_ONE(REACH(axis))));
  }
  return number_among(held, image) + ((faces + (distance << FACE_BITS)) << IMAGE_BITS);
}

#define AT(input, dx, dy, dz) \
  scratch->cells[turn][input][cell + (dx) + held.sizes[0] * ((dy) + held.sizes[1] * (dz))]

INLINE Outcome step_at(local Scratch* scratch, const Pass* pass, BoxCells held, int turn,
                       int cell) {
  Outcome outcome;
  UPDATE
  return outcome;
}

INLINE void update_tile(local Scratch* scratch, const Pass* pass) {
  const Problem* p = &pass->problem;
  const long grid = my_grid(p);
  const int steps = p->steps;
  const Box tile = my_tile(p);
  const BoxCells held = cells_of(with_halo(p, tile, steps, 1));
  Coordinate at[3];
  _Pragma("unroll 4") FOR_EACH (cell, held.count) {
    coordinates_of(held, cell, at);
    FOR_CONSTANT (input, INPUTS)
      scratch->cells[0][input][cell] = old_cell(pass, input, grid, at[0], at[1], at[2]);
    scratch->notes[cell] = note_for(pass, tile, held, at);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int step = 1; step < steps; ++step) {
    FOR_EACH (cell, held.count) {
      const uint note = scratch->notes[cell];
      if (note >> (IMAGE_BITS + FACE_BITS) > steps - step) continue;
      Outcome outcome = step_at(scratch, pass, held, (step - 1) & 1, note % (1 << IMAGE_BITS));
      FOR_CONSTANT (input, INPUTS) {
        FOR_CONSTANT (face, 6) {
          const int number = OUTSIDE(6 * input + face);
          if (number >= 0 && (note >> (IMAGE_BITS + face) & 1))
            NEXT(input) = NUMBER(max(number, 0));
        }
        scratch->cells[step & 1][input][cell] = NEXT(input);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const BoxCells written = cells_of(tile);
  FOR_EACH (cell, written.count) {
    coordinates_of(written, cell, at);
    const Outcome outcome = step_at(scratch, pass, held, (steps - 1) & 1, number_among(held, at));
    FOR_CONSTANT (output, OUTPUTS)
      *new_cell(pass, output, grid, at[0], at[1], at[2]) = RESULT(output);
  }
}
