// One time step of a constant-weight stencil, on the run of cells that one device owns.
//
// The host lists the OFFSETS and WEIGHTS of the POINTS. Cells are numbered in memory order,
// and a work-group owns GROUP_CELLS of them. A cell whose points are all inside the grid reads them
// at fixed distances. Any other looks each one up. Both add in the same order.
#include "scalar/value.cl"

constant signed char offsets[POINTS][3] = {OFFSETS};
constant Real weights[POINTS] = {WEIGHTS};

// Boundary::Kind
#define FIXED 1
#define ZERO_GRADIENT 2

#if POINTS <= 128
#define UNROLL_STEPS UNROLL
#else
#define UNROLL_STEPS ROLLED
#endif

typedef struct {
  long extents[3];
} Problem;

// The numbers of the cells that this launch writes, and that each of its inputs holds.
typedef struct {
  long first, end;
  long near_first, near_end;
  long last_planes_first;
  long boundary;
} Part;

// The old values: around the part, and at both ends of a periodic grid.
typedef struct {
  global const Real *near, *first_planes, *last_planes;
  Real outside;
  Part part;
  Problem grid;
} Field;

INLINE long coordinate(Problem grid, ulong cell, int axis) {
  if (axis == 0) return cell % grid.extents[0];
  const ulong row = cell / grid.extents[0];
  return axis == 1 ? row % grid.extents[1] : row / grid.extents[1];
}

// How many cells of its row, from this one on, have all their points inside the grid.
INLINE long inner_run(Problem grid, long cell) {
  const long x = coordinate(grid, cell, 0);
  const long y = coordinate(grid, cell, 1);
  const long z = coordinate(grid, cell, 2);
  const bool inner = x >= REACH_X && y >= REACH_Y && y < grid.extents[1] - REACH_Y &&
                     z >= REACH_Z && z < grid.extents[2] - REACH_Z;
  return inner ? grid.extents[0] - REACH_X - x : 0;
}

#if WIDTH > 1
#include "scalar/lanes.cl"
#else
INLINE Value load_consecutive(global const Real* from) { return *from; }
#endif

INLINE Value inner_sum(const Field* old, long cell) {
  global const Real* centre = old->near + (cell - old->part.near_first);
  const long* extents = old->grid.extents;
  Value sum = 0;
  UNROLL_STEPS
  for (int i = 0; i < POINTS; ++i) {
    const long distance = offsets[i][0] + extents[0] * (offsets[i][1] + extents[1] * offsets[i][2]);
    sum = fma((Value)weights[i], load_consecutive(centre + distance), sum);
  }
  return sum;
}

// The coordinate that stands for `at`, or -1 beyond a fixed boundary.
INLINE long folded(long at, long extent, long boundary) {
  if (boundary == FIXED) return at < extent ? max(at, -1L) : -1;
  while (at < 0 || at >= extent) {
    at = boundary == ZERO_GRADIENT ? (at < 0 ? -1 : 2 * extent - 1) - at
                                   : at + (at < 0 ? extent : -extent);
  }
  return at;
}

INLINE Real edge_sum(const Field* old, long cell) {
  const Part part = old->part;
  const long* extents = old->grid.extents;
  Real sum = 0;
  ROLLED
  for (int i = 0; i < POINTS; ++i) {
    long at = 0;
    bool inside = true;
    UNROLL
    for (int axis = 2; axis >= 0; --axis) {
      const long along = folded(coordinate(old->grid, cell, axis) + offsets[i][axis], extents[axis],
                                part.boundary);
      inside = inside && along >= 0;
      at = at * extents[axis] + along;
    }
    Real value = old->outside;
    if (inside) {
      value = at < part.near_first || at >= part.near_end
                  ? (at < part.first ? old->first_planes[at]
                                     : old->last_planes[at - part.last_planes_first])
                  : old->near[at - part.near_first];
    }
    sum = fma(weights[i], value, sum);
  }
  return sum;
}

#if TEAM_IS_ONE_ITEM

// Along the rows, a vector at a time. The last vector of a run overlaps the one before.
INLINE void update_cells(const Field* old, global Real* fresh, long cell, long end) {
  while (cell < end) {
    const long stop = min(end, cell + inner_run(old->grid, cell));
    if (stop - cell < WIDTH) {
      fresh[cell - old->part.first] = edge_sum(old, cell);
      ++cell;
      continue;
    }
    for (; cell < stop; cell += WIDTH) {
      cell = min(cell, stop - WIDTH);
      store_consecutive(inner_sum(old, cell), fresh + (cell - old->part.first), false);
    }
  }
}

#else

// Neighbouring work-items take neighbouring cells, several each so that their loads overlap.
#define TURNS (GROUP_CELLS / GROUP_SIZE)
INLINE void update_cells(const Field* old, global Real* fresh, long cell, long end) {
  cell += get_local_id(0);
  fresh += cell - old->part.first;
  bool all_inner = cell + (TURNS - 1) * GROUP_SIZE < end;
  UNROLL
  for (int at = 0; at < GROUP_CELLS; at += GROUP_SIZE)
    all_inner &= inner_run(old->grid, cell + at) > 0;
  if (all_inner) {
    Real sums[TURNS];
    UNROLL
    for (int turn = 0; turn < TURNS; ++turn) sums[turn] = inner_sum(old, cell + turn * GROUP_SIZE);
    UNROLL
    for (int turn = 0; turn < TURNS; ++turn) fresh[turn * GROUP_SIZE] = sums[turn];
    return;
  }
  ROLLED
  for (int at = 0; at < GROUP_CELLS && cell + at < end; at += GROUP_SIZE) {
    fresh[at] =
        inner_run(old->grid, cell + at) > 0 ? inner_sum(old, cell + at) : edge_sum(old, cell + at);
  }
}

#endif

kernel GROUPS_OF(GROUP_SIZE) void stencil(global const Real* restrict near,
                                          global const Real* restrict first_planes,
                                          global const Real* restrict last_planes,
                                          global Real* restrict fresh, Real outside, Part part,
                                          Problem given) {
  const Problem grid = EXACT_OR(given);
  const Field old = {near, first_planes, last_planes, outside, part, grid};
  const long first = part.first + get_group_id(0) * GROUP_CELLS;
  update_cells(&old, fresh, first, min(first + GROUP_CELLS, part.end));
}
