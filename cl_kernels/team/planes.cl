// A work-group that holds a plane of cells. Its work-items stand in rows of LANES, and each has a
// block of CELLS_X x CELLS_Y. Memory prefers neighbouring lanes to move neighbouring cells, so a
// row passes its cells through local memory on the way in and out.

#define LANES 32
#define TEAM_ROWS (GROUP_SIZE / LANES)
#define FOR_BLOCK(i, j)     \
  FOR_CONSTANT (j, CELLS_Y) \
    FOR_CONSTANT (i, CELLS_X)

// Blocks that are a multiple of 32 bytes wide would meet in the banks. So 16 follow every 128.
#define BANK_CELLS (1024 / REAL_BITS)
#define PADDED(x) (CELLS_X * REAL_BITS % 256 ? (x) : (x) + (x) / BANK_CELLS * (BANK_CELLS / 8))
typedef Real Line[PADDED(LANES * CELLS_X)];

// Only the rows of a block that are within the reach of its edge are shown to others.
#define SHOWN_ROWS (CELLS_Y < 2 * REACH(1) ? CELLS_Y : 2 * REACH(1))
#define ROWS_BEYOND CEIL_DIV(REACH(1), CELLS_Y)
#define LANES_BEYOND CEIL_DIV(REACH(0), CELLS_X)

// A block, and the cells within reach of it.
typedef Real Window[CELLS_Y + 2 * REACH(1)][CELLS_X + 2 * REACH(0)];

typedef struct __attribute__((aligned(16))) {
  Line fetched[DEPTH][AT_LEAST_ONE(INPUTS)][TEAM_ROWS][CELLS_Y];
  Line handed_over[OUTPUTS][TEAM_ROWS][CELLS_Y];
  Real shown[2][AT_LEAST_ONE(SHOWN_INPUTS)][TEAM_ROWS + 2 * ROWS_BEYOND]
            [AT_LEAST_ONE(SHOWN_ROWS * CELLS_X)][REACH(1) ? LANES : 1];
#if !NVIDIA_ARCH
  Real beside[CELLS_Y + 2 * REACH(1)][CELLS_X][GROUP_SIZE + 2 * LANES_BEYOND];
#endif
} Scratch;

typedef local Scratch* Team;

INLINE int my_lane(void) { return (uint)my_rank() % LANES; }
INLINE int my_row(void) { return TEAM_ROWS == 1 ? 0 : (uint)my_rank() / LANES; }

#if NVIDIA_ARCH
#define TEAM_SIZE LANES
#include "team/warp.cl"
INLINE void row_sync(void) { warp_sync(); }
#else
INLINE void row_sync(void) { barrier(CLK_LOCAL_MEM_FENCE); }
#endif

#if NVIDIA_ARCH
// The compilers would work out each address from the start, and branch around each store.
INLINE global Real* moved_by(global const Real* cell, int distance) {
  global Real* moved;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(moved) : "r"(distance), "n"(REAL_BITS / 8), "l"(cell));
  return moved;
}
INLINE void store_if(bool condition, Real value, global Real* to) {
#if REAL_BITS == 32
#define TYPED_STORE "st.global.f32 [%1], %2; }" ::"r"((int)condition), "l"(to), "f"(value)
#else
#define TYPED_STORE "st.global.f64 [%1], %2; }" ::"r"((int)condition), "l"(to), "d"(value)
#endif
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; @p " TYPED_STORE);
}
#else
INLINE global Real* moved_by(global const Real* cell, int distance) {
  return (global Real*)cell + distance;
}
INLINE void store_if(bool condition, Real value, global Real* to) {
  if (condition) *to = value;
}
#endif

// Cell i of a work-item, as it holds it and as it moves it.
INLINE int held_at(int i) { return PADDED((uint)my_lane() * CELLS_X) + i; }
INLINE int moved_at(int i) { return PADDED(i * LANES) + PADDED((uint)my_lane()); }

// A fetch is a call of `fetch_cell` for each cell, and then of `end_fetch`. `await_fetch` waits for
// the oldest of DEPTH.
#if NVIDIA_ARCH >= 80
#include "team/direct_copy.cl"

INLINE void fetch_cell(Team team, int slot, int input, int i, int j, global const Real* from,
                       bool is_wanted) {
  START_COPY(&team->fetched[slot][input][my_row()][j][moved_at(i)], from, REAL_BITS / 8, is_wanted);
}
INLINE void end_fetch(void) { asm volatile("cp.async.commit_group;" ::: "memory"); }
INLINE void await_fetch(void) {
  asm volatile("cp.async.wait_group %0;" ::"n"(DEPTH - 1) : "memory");
  row_sync();
}
INLINE void end_fetching(void) { finish_copies(); }
#else
INLINE void fetch_cell(Team team, int slot, int input, int i, int j, global const Real* from,
                       bool is_wanted) {
  team->fetched[slot][input][my_row()][j][moved_at(i)] = *from;
}
INLINE void end_fetch(void) {}
INLINE void await_fetch(void) { row_sync(); }
INLINE void end_fetching(void) {}
#endif

INLINE Real fetched_cell(Team team, int slot, int input, int i, int j) {
  return team->fetched[slot][input][my_row()][j][held_at(i)];
}
INLINE void hand_over_cell(Team team, int output, int i, int j, Real value) {
  team->handed_over[output][my_row()][j][held_at(i)] = value;
}
INLINE Real handed_over_cell(Team team, int output, int i, int j) {
  return team->handed_over[output][my_row()][j][moved_at(i)];
}

// How many blocks of `size` away a cell is, for `at` from -64 on.
#define BLOCKS_AWAY(at, size) (((at) + 64 * (size)) / (size) - 64)

INLINE local Real* shown_cell(Team team, int turn, int input, int i, int j) {
  const int away = BLOCKS_AWAY(j, CELLS_Y), row = j - away * CELLS_Y;
  const int place = row < REACH(1) ? row : row - (CELLS_Y - SHOWN_ROWS);
  return &team->shown[turn][SHOWN_AS(input)][ROWS_BEYOND + my_row() + away][place * CELLS_X + i]
                     [my_lane()];
}

INLINE void exchange_along_y(Team team, Window* windows, int turn) {
  FOR_CONSTANT (input, INPUTS) {
    const int reach = INPUT_REACH(3 * input + 1);
    FOR_BLOCK (i, j) {
      if (j < reach || j >= CELLS_Y - reach)
        *shown_cell(team, turn, input, i, j) = windows[input][REACH(1) + j][REACH(0) + i];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_CONSTANT (input, INPUTS) {
    FOR_CONSTANT (row, CELLS_Y + 2 * REACH(1)) {
      const int j = row - REACH(1), beyond = max(-j, j + 1 - CELLS_Y);
      if (beyond <= 0 || beyond > INPUT_REACH(3 * input + 1)) continue;
      FOR_CONSTANT (i, CELLS_X)
        windows[input][row][REACH(0) + i] = *shown_cell(team, turn, input, i, j);
    }
  }
}

INLINE void exchange_along_x(Team team, Window* windows, int input) {
  const int reach = INPUT_REACH(3 * input), first_row = REACH(1) - CORNER_REACH(input);
  if (reach == 0) return;
#if !NVIDIA_ARCH
  row_sync();
  FOR_CONSTANT (row, CELLS_Y + 2 * REACH(1)) {
    if (row < first_row || row >= CELLS_Y + 2 * REACH(1) - first_row) continue;
    FOR_CONSTANT (i, CELLS_X)
      team->beside[row][i][LANES_BEYOND + my_rank()] = windows[input][row][REACH(0) + i];
  }
  row_sync();
#endif
  FOR_CONSTANT (row, CELLS_Y + 2 * REACH(1)) {
    if (row < first_row || row >= CELLS_Y + 2 * REACH(1) - first_row) continue;
    FOR_CONSTANT (column, CELLS_X + 2 * REACH(0)) {
      const int i = column - REACH(0), away = BLOCKS_AWAY(i, CELLS_X), theirs = i - away * CELLS_X;
      if (away == 0 || i < -reach || i >= CELLS_X + reach) continue;
#if NVIDIA_ARCH
      windows[input][row][column] =
          BY_WORDS(from_member, windows[input][row][REACH(0) + theirs], my_lane() + away);
#else
      windows[input][row][column] = team->beside[row][theirs][LANES_BEYOND + my_rank() + away];
#endif
    }
  }
}

// Fills in each window around its block, but for rubbish at the edges of the plane. `turn` must
// alternate.
INLINE void exchange_halos(Team team, Window* windows, int turn) {
  if (REACH(1) > 0) exchange_along_y(team, windows, turn);
  FOR_CONSTANT (input, INPUTS) exchange_along_x(team, windows, input);
}
