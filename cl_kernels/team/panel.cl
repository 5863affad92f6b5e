// Some columns in a team's room. A Cell is WIDTH rows of one. Rows and columns are padded with
// zeros to whole strips, and parts start at whole strips.
typedef struct {
  Cells at;
  Distance pitch;  // In cells.
  int rows, cols;
} Panel;

INLINE Cells cell_at(Panel panel, int row, int col) {
  return panel.at + (Distance)col * panel.pitch + (Distance)((uint)row / WIDTH);
}

INLINE Panel part_of_panel(Panel panel, int row, int col, int rows, int cols) {
  const Panel part = {cell_at(panel, row, col), panel.pitch, rows, cols};
  return part;
}

// An odd pitch spreads a row over the banks of local memory, or over the sets of a cache.
INLINE int pitch_for(int rows) { return PADDED(rows) / WIDTH | 1; }

INLINE HeldInts pivots_in(Panel notes) { return (HeldInts)notes.at; }

typedef struct {
  bool has_failed;  // NaN is stored instead.
  bool reorders;    // The window's columns for those of the panel are `targets`. It is not by rows.
  HeldInts targets;
} Storing;

INLINE Storing as_it_is(void) {
  const Storing how = {false, false};
  return how;
}

// How far to the right of its own place a column is stored.
INLINE int shift_of(Storing how, int col) { return how.reorders ? how.targets[col] - col : 0; }

// The rows, or the columns, that this work-item takes WIDTH at a time.
#define FOR_MY_ROWS(row, panel) \
  ROLLED                        \
  for (int row = my_rank() * WIDTH; row < (panel).rows; row += GROUP_SIZE * WIDTH)
#define FOR_MY_COLS(col, panel) \
  ROLLED                        \
  for (int col = my_rank() * WIDTH; col < (panel).cols; col += GROUP_SIZE * WIDTH)

// The cells of its top that a work-item has in each column of a strip.
#define HEAD_ROWS CEIL_DIV(STRIP, GROUP_SIZE* WIDTH)

typedef struct {
  TEAM_POINTER(Scratch) scratch;
  Cells cells;  // Its room: ROOM cells on the chip, or else in its slot of scratch memory.
  int size;
  Window matrix, solutions;  // While it factors.
} Team;

INLINE Team join_team(TEAM_POINTER(Scratch) scratch, global Element* slot, long elements) {
#if ROOM
  const Team team = {scratch, scratch->room, ROOM};
#else
  const Team team = {scratch, (Cells)slot, (int)(elements / WIDTH)};
#endif
  return team;
}
