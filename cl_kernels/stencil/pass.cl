// What the stencil kernels share: a pass of some time steps over a box of cells, and the grids.
//
// A grid of two dimensions lies along x and z. Each work-group updates one tile of the box. To take
// several steps alone, it also computes a halo, which shrinks by the REACH with each step.
//
// The host writes the kernel's entry, which calls `update_tile`, and these macros:
//   UPDATE               From AT(input, dx, dy, dz), one step for one cell: NEXT(input) for the
//   step
//                        after, and RESULT(output).
//   OUTSIDE(6 i + face)  Which number input i has beyond a fixed face, or -1. Any other face is a
//                        mirror, unless its axis is among the PERIODIC_AXES.
#include "stencil/arithmetic.cl"

#include "scalar/lanes.cl"
#include "team/group.cl"

#if LONG_AXES
typedef long Coordinate;
#else
typedef int Coordinate;
#endif

#define AT_LEAST_ONE(count) ((count) > 0 ? (count) : 1)
#define FOR_CONSTANT(i, count) \
  UNROLL                       \
  for (int i = 0; i < (count); ++i)
#define IS_PERIODIC(axis) ((PERIODIC_AXES >> (axis) & 1) != 0)
#define NUMBER(i) ((Value)pass->numbers.at[i])

// Cells are numbered in memory order, from the first grid of the launch.
typedef struct {
  long first, end;
} Numbering;

typedef struct {
  long extents[3];
  long first[3], end[3];  // Of the box.
  long tile[3], tiles[3];
  long steps;
  Numbering windows[3];  // What each input has of the box's own part, and of the halos beside it.
  long first_written;
} Problem;

typedef struct {
  Real at[AT_LEAST_ONE(NUMBERS)];
} Numbers;

typedef struct {
  Problem problem;
  Numbers numbers;
  global const Real* inputs[AT_LEAST_ONE(INPUTS)][WINDOWS];
  global Real* outputs[OUTPUTS];
} Pass;

typedef struct {
  Coordinate first[3], end[3];
} Box;

// Which grid of a batch this work-group has.
INLINE long my_grid(const Problem* p) {
  return (uint)get_group_id(0) / (uint)(p->tiles[0] * p->tiles[1] * p->tiles[2]);
}

INLINE Box my_tile(const Problem* p) {
  Box tile;
  uint rest = get_group_id(0);
  FOR_CONSTANT (axis, 3) {
    tile.first[axis] = p->first[axis] + rest % (uint)p->tiles[axis] * p->tile[axis];
    tile.end[axis] = min(tile.first[axis] + p->tile[axis], p->end[axis]);
    rest /= (uint)p->tiles[axis];
  }
  return tile;
}

INLINE long cell_number(const Problem* p, long grid, Coordinate x, Coordinate y, Coordinate z) {
  return x + p->extents[0] * (y + p->extents[1] * (z + p->extents[2] * grid));
}

// Whether a tile finds what lies beyond the faces among its own cells, and needs no halo there.
INLINE bool is_closed(const Problem* p, Box tile, int axis) {
  const bool is_whole = tile.end[axis] - tile.first[axis] == p->extents[axis];
  return !IS_PERIODIC(axis) || (is_whole && axis < WRAPPING_AXES);
}

// With the halo for `steps`, but at most `beyond` reaches past a closed face.
INLINE Box with_halo(const Problem* p, Box tile, int steps, int beyond) {
  Box box;
  FOR_CONSTANT (axis, 3) {
    box.first[axis] = tile.first[axis] - steps * REACH(axis);
    box.end[axis] = tile.end[axis] + steps * REACH(axis);
    if (!is_closed(p, tile, axis)) continue;
    box.first[axis] = max(box.first[axis], (Coordinate)(-beyond * REACH(axis)));
    box.end[axis] = min(box.end[axis], (Coordinate)p->extents[axis] + beyond * REACH(axis));
  }
  return box;
}

// A coordinate within the grid that stands for another, unless that is beyond a fixed face.
typedef struct {
  Coordinate at;
  bool is_fixed, is_high;
  Real outside;
} Image;

#define NO_INPUT (-1)

INLINE Image folded_once(const Pass* pass, int input, int axis, Image image) {
  const Coordinate extent = pass->problem.extents[axis], at = image.at;
  FOR_CONSTANT (side, 2) {
    const bool is_beyond = side ? at >= extent : at < 0;
    const int number = input == NO_INPUT ? -1 : OUTSIDE(6 * input + 2 * axis + side);
    const Coordinate inside = IS_PERIODIC(axis) ? (side ? at - extent : at + extent)
                              : number < 0      ? (side ? 2 * extent : 0) - 1 - at
                                                : (side ? extent - 1 : 0);
    image.at = is_beyond ? inside : image.at;
    if (number < 0) continue;
    image.is_fixed |= is_beyond;
    image.is_high |= is_beyond && side;
    image.outside = is_beyond ? pass->numbers.at[max(number, 0)] : image.outside;
  }
  return image;
}

INLINE Image image_of(const Pass* pass, int input, int axis, Coordinate at) {
  Image image = {at, false, false, 0};
  if (REACH(axis) == 0) return image;
#if FOLDS_OFTEN
  while (image.at < 0 || image.at >= pass->problem.extents[axis])
#endif
    image = folded_once(pass, input, axis, image);
  return image;
}

INLINE bool has_cell(Numbering window, long cell) {
  return cell >= window.first && cell < window.end;
}

INLINE global const Real* address_of(const Pass* pass, int input, long cell) {
  const Numbering* windows = pass->problem.windows;
  global const Real* address = pass->inputs[input][0] + (cell - windows[0].first);
  UNROLL
  for (int halo = 1; halo < WINDOWS; ++halo) {
    if (has_cell(windows[halo], cell))
      address = pass->inputs[input][halo] + (cell - windows[halo].first);
  }
  return address;
}

// An old value, within the halo of the box.
INLINE Real old_cell(const Pass* pass, int input, long grid, Coordinate x, Coordinate y,
                     Coordinate z) {
  const Image images[3] = {image_of(pass, input, 0, x), image_of(pass, input, 1, y),
                           image_of(pass, input, 2, z)};
  Real value = *address_of(
      pass, input, cell_number(&pass->problem, grid, images[0].at, images[1].at, images[2].at));
  FOR_CONSTANT (axis, 3) value = images[axis].is_fixed ? images[axis].outside : value;
  return value;
}

INLINE global Real* new_cell(const Pass* pass, int output, long grid, Coordinate x, Coordinate y,
                             Coordinate z) {
  const Problem* p = &pass->problem;
  return pass->outputs[output] + (cell_number(p, grid, x, y, z) - p->first_written);
}

// One step for one cell.
typedef struct {
  Value next[AT_LEAST_ONE(INPUTS)], results[OUTPUTS];
} Outcome;

#define LOOPED_SUM(sum, input, points, weights, offsets) \
  Value sum = 0;                                         \
  for (int p = 0; p < points; ++p)                       \
    sum = fma((Value)weights[p], AT(input, offsets[p][0], offsets[p][1], offsets[p][2]), sum);

#define NEXT(input) outcome.next[input]
#define RESULT(output) outcome.results[output]
