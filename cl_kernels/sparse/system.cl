// The schedule that the host has made from a pattern, and the data of one system.
//
// A has no fewer rows than columns: if the user's is WIDE, this is its transpose. The schedule is a
// list of tiles. Each is a dense matrix of up to ROWS rows, which come from A or from the blocks
// that earlier tiles have left. It takes up to STEPS steps of QR. Its first rows are then a
// triangle, which goes into R if the tile is final, and else into a block; its other rows go into
// another.
//
// Right-hand sides stay in one array, where each row has a number that it keeps.
#include "scalar/value.cl"

#include "scalar/root.cl"
#include "scalar/window.cl"

#define METHOD QR
#include "dense/layout.cl"
#include "dense/status.cl"
#include "team/cells.cl"
#include "team/columns.cl"

// Blocks and R are stored by rows.
typedef struct {
  int rows, cols, steps, is_final;
  int sources, step_table;  // In the table: a Source for each row, and a Step for each step.
  int columns;              // If it is final: the number of the pivot row of each column.
  int upper, lower;         // Where its triangle goes, and the rest without the pivots' columns.
} Tile;

// Rows of zeros pad a tile's sources to a multiple of eight. They have the number -1.
typedef struct __attribute__((aligned(16))) {
  int is_in_a;
  int start;   // Among A's values, or among the blocks.
  int map;     // In the table: for each column of the tile, its distance from the start, or -1.
  int number;  // Among the right-hand sides.
} Source;

// Step k reflects the rows from k up to `end`.
typedef struct {
  int end;
  int place;  // Among the kept reflectors. Each has its tau, its factor and its tail.
  int name;   // The user's number for its column.
} Step;

// A value that adds to another.
typedef struct {
  int to, from;
} Repeat;

typedef struct {
  long tiles, tile_count;
  long pivot_rows;  // The number of the pivot row of each of the user's columns.
  long repeats, repeat_count;
  long rows, cols, height;
  long r_size, reflectors_size, blocks_size;
  long unmatched;  // A column that has no pivot whatever the values, or -1.
} Outline;

// Where the parts of a work-group's scratch memory start, after the blocks.
typedef struct {
  long sizes, zero, values, factors, end;
} Slot;

typedef struct {
  long count, sides, value_count;
  Layout values, b, x;
  long is_factored, keeps_factors;
  long copies_values;
  long group_sides, units;  // A unit is WIDTH systems with that many of their right-hand sides.
  Outline outline;
  Slot slot;
} Problem;

typedef struct {
  global const int* table;
  global const Tile* tiles;
  int tile_count;
  Cells values, blocks, r, reflectors;
  Cells sizes;  // For each pivot row: the rounding error of the rest of its column of R.
  Cells zero;
  Cells sides;  // By rows, after the zero.
  int side_count;
  Real tolerance;
} System;

INLINE global const Source* sources_of(const System* system, Tile tile) {
  return (global const Source*)(system->table + tile.sources);
}
INLINE global const Step* steps_of(const System* system, Tile tile) {
  return (global const Step*)(system->table + tile.step_table);
}

// The place of a right-hand side in the pivot row of a final tile's column.
INLINE int unknown_at(const System* system, Tile tile, int col, int side) {
  return system->table[tile.columns + col] * system->side_count + side;
}
