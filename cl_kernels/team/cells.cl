// Arrays in global memory that a team works on. A cell is one Value: a number from each of the
// WIDTH systems that the team has.
#include "scalar/lanes.cl"
#include "team/group.cl"

typedef global Element* Cells;

INLINE Cells cells_from(Cells cells, long at) { return cells + at * WIDTH; }

// The same cells. NVIDIA's compilers would otherwise work out their address again for each use.
INLINE Cells settled(Cells cells) {
#if NVIDIA_ARCH
  asm("" : "+l"(cells));
#endif
  return cells;
}

// `copy_in` takes the first column of each of a window's entries to cells `pitch` apart. With
// `places`, row i goes to the one with the number `places[i]`. `copy_out` goes the other way, and
// gives NaN for a system that `has_failed`.
INLINE long place_among(int row, int pitch, global const int* places) {
  return (long)(places ? places[row] : row) * pitch;
}

#if WIDTH == 1

INLINE Value cell_at(Cells cells, long at) { return value_of(cells[at]); }
INLINE void set_cell(Cells cells, long at, Value value) { cells[at] = element_of(value); }

INLINE void copy_in(Window from, Cells cells, int pitch, global const int* places) {
  FOR_EACH (row, from.rows) {
    set_cell(cells, place_among(row, pitch, places),
             conjugated_if(from.conjugated, value_of(*element_at(from, 0, row, 0))));
  }
}

INLINE void copy_out(Window to, Cells cells, int pitch, global const int* places, Ints has_failed) {
  FOR_EACH (row, to.rows) {
    const Value value =
        conjugated_if(to.conjugated, cell_at(cells, place_among(row, pitch, places)));
    *element_at(to, 0, row, 0) = element_of(choose(has_failed, not_a_number(), value));
  }
}

INLINE int lane_of(Ints ints, int lane) { return ints; }
INLINE void set_lane_of(Ints* ints, int lane, int value) { *ints = value; }

#else

INLINE Value cell_at(Cells cells, long at) {
  global const Real* reals = (global const Real*)cells_from(cells, at);
#if COMPLEX
  return make_value(LOAD_REALS(reals), LOAD_REALS(reals + WIDTH));
#else
  return LOAD_REALS(reals);
#endif
}

INLINE void set_cell(Cells cells, long at, Value value) {
  UNROLL
  for (int part = 0; part < PARTS; ++part)
    STORE_REALS(part_at(value, part), (global Real*)cells_from(cells, at) + part * WIDTH);
}

#define AHEAD (4 * WIDTH)

// Lanes past the last entry repeat it.
static void copy_in(Window from, Cells cells, int pitch, global const int* places) {
  for (int first = 0; first < from.rows; first += WIDTH) {
    const bool is_whole = from.step.row == 1 && first + WIDTH <= from.rows;
    Value square[WIDTH];
    UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
      global const Element* column = element_at(from, min(lane, from.entries - 1), 0, 0);
      // A CPU does not foresee this many streams.
      PREFETCH(column + first + AHEAD);
      if (COMPLEX) PREFETCH(column + first + AHEAD + WIDTH / 2);
      square[lane] = is_whole ? load_consecutive(column + first)
                              : load_padded(column, from.step.row, first, from.rows);
    }
    transpose_values(square);
    for (int i = 0; i < min(from.rows - first, WIDTH); ++i)
      set_cell(cells, place_among(first + i, pitch, places),
               conjugated_if(from.conjugated, square[i]));
  }
}

static void copy_out(Window to, Cells cells, int pitch, global const int* places, Ints has_failed) {
  for (int first = 0; first < to.rows; first += WIDTH) {
    const int count = min(to.rows - first, WIDTH);
    Value square[WIDTH];
    for (int i = count; i < WIDTH; ++i) square[i] = real_value(0);
    for (int i = 0; i < count; ++i) {
      const Value value = cell_at(cells, place_among(first + i, pitch, places));
      square[i] = choose(has_failed, not_a_number(), conjugated_if(to.conjugated, value));
    }
    transpose_values(square);
    for (int lane = 0; lane < to.entries; ++lane) {
      if (to.step.row == 1) store_first(square[lane], element_at(to, lane, first, 0), count, false);
      for (int i = 0; i < (to.step.row == 1 ? 0 : count); ++i)
        get_lane(&square[lane], i, element_at(to, lane, first + i, 0));
    }
  }
}

INLINE int lane_of(Ints ints, int lane) { return ((const INTEGER*)&ints)[lane]; }
INLINE void set_lane_of(Ints* ints, int lane, int value) { ((INTEGER*)ints)[lane] = value; }

#endif
