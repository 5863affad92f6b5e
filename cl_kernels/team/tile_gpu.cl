// Tile products on a GPU. A work-group holds TEAMS teams of TEAM_ROWS x TEAM_COLS work-items, one
// team for each entry. All operands pass through local memory, so that the whole group can move
// them in memory order, CHUNK elements at a time.

#define UNROLL_DEPTH UNROLL
#define TEAM_SIZE (TEAM_ROWS * TEAM_COLS)
#define RIGHT_START (DEPTH * LEFT_PITCH)

// For each team, A's panel and then B's, both column-major. The tile of C takes their place.
typedef struct {
  Element at[TEAMS * TEAM_PITCH] __attribute__((aligned(16)));
} Panels;

// Consecutive elements that one instruction moves: to and from global memory, and out of a panel.
typedef Element Elements1;
#if COMPLEX
typedef PASTE(REAL, 4) Elements2;
#else
typedef PASTE(REAL, 2) Elements2;
typedef PASTE(REAL, 4) Elements4;
#endif
typedef PASTE(Elements, CHUNK) ChunkReals;
typedef PASTE(Elements, RUN) RunReals;

typedef union {
  ChunkReals all;
  Element at[CHUNK];
} Chunk;

typedef union {
  RunReals all;
  Element at[RUN];
} Run;

// Unrolled callers read the same run for several elements, which the compiler does once.
INLINE Value from_run(local const Element* first, int index) {
  Run run;
  run.all = ((local const RunReals*)first)[index / RUN];
  return value_of(run.at[index % RUN]);
}

// The chunks that one work-item moves, of TEAMS matrices of this size.
#define TURNS(rows, cols) CEIL_DIV(TEAMS*(rows) * (cols), CHUNK * GROUP_SIZE)

typedef struct {
  int team, row, col;
  long offset;  // In the window, in chunks.
} Spot;

INLINE bool is_row_major(Window window) { return window.step.row != 1; }

// Where this work-item's chunk of `turn` starts. Those that are left over repeat the last chunk.
INLINE Spot spot_of(Window window, int turn, uint rows, uint cols) {
  const uint chunks = rows * cols / CHUNK;
  uint number = turn * GROUP_SIZE + (uint)get_local_id(0);
  if ((turn + 1) * GROUP_SIZE > TEAMS * chunks) number = min(number, TEAMS * chunks - 1);
  const uint within = number % chunks * CHUNK;
  const Strides step = window.step;
  const bool by_rows = is_row_major(window);
  Spot spot;
  spot.team = number / chunks;
  spot.row = by_rows ? within / cols : within % rows;
  spot.col = by_rows ? within % cols : within / rows;
  const bool tight = step.entry == rows * cols && (by_rows ? step.row == cols : step.col == rows);
  spot.offset =
      tight ? number
            : (ulong)(spot.team * step.entry + spot.row * step.row + spot.col * step.col) / CHUNK;
  return spot;
}

INLINE bool is_inside(Window window, Spot spot) {
  return spot.team < window.entries && spot.row < window.rows && spot.col < window.cols;
}

INLINE global ChunkReals* chunk_at(Window window, Spot spot) {
  return (global ChunkReals*)window.origin + spot.offset;
}

// Has no branches, so that all loads are in flight at once: a spot outside reads the first chunk.
INLINE void fetch(Chunk* chunks, Window window, int rows, int cols) {
  UNROLL
  for (int turn = 0; turn < TURNS(rows, cols); ++turn) {
    Spot spot = spot_of(window, turn, rows, cols);
    if (!is_inside(window, spot)) spot.offset = 0;
    chunks[turn].all = *chunk_at(window, spot);
  }
}

INLINE void put(local Element* panel, int pitch, const Chunk* chunks, Window window, int rows,
                int cols) {
  UNROLL
  for (int turn = 0; turn < TURNS(rows, cols); ++turn) {
    const Spot spot = spot_of(window, turn, rows, cols);
    const bool is_padding = spot.row >= window.rows || spot.col >= window.cols;
    local Element* first = panel + spot.team * TEAM_PITCH + spot.col * pitch + spot.row;
    Chunk chunk;
    UNROLL
    for (int i = 0; i < CHUNK; ++i) {
      const Value value = conjugated_if(window.conjugated, value_of(chunks[turn].at[i]));
      chunk.at[i] = element_of(choose(is_padding, real_value(0), value));
      if (is_row_major(window)) first[i * pitch] = chunk.at[i];
    }
    if (!is_row_major(window)) *(local ChunkReals*)first = chunk.all;
  }
}

// Work-items that only fill up the last warp repeat the last team's reads, and store nothing.
INLINE int my_team(void) { return min((uint)get_local_id(0) / TEAM_SIZE, (uint)TEAMS - 1); }
INLINE int my_row(int strip) { return (uint)get_local_id(0) % TEAM_ROWS * TILE_STRIPS + strip; }
INLINE int my_col(int col) {
  return (uint)get_local_id(0) / TEAM_ROWS % TEAM_COLS + col * TEAM_COLS;
}

INLINE int panel_depth(Window left) { return DEPTH; }

INLINE void stage_panels(local Panels* panels, Window left, Window right, long rows_above,
                         int sweep, bool left_is_new) {
  Chunk left_chunks[TURNS(BLOCK_ROWS, DEPTH)];
  Chunk right_chunks[TURNS(DEPTH, SWEEP_COLS)];
  fetch(left_chunks, left, BLOCK_ROWS, DEPTH);
  fetch(right_chunks, right, DEPTH, SWEEP_COLS);
  barrier(CLK_LOCAL_MEM_FENCE);
  put(panels->at, LEFT_PITCH, left_chunks, left, BLOCK_ROWS, DEPTH);
  put(panels->at + RIGHT_START, RIGHT_PITCH, right_chunks, right, DEPTH, SWEEP_COLS);
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE Value left_strip(local const Panels* panels, Window left, long rows_above, int strip,
                        int step) {
  return from_run(&panels->at[my_team() * TEAM_PITCH + step * LEFT_PITCH + my_row(0)], strip);
}

INLINE Value right_value(local const Panels* panels, Window right, int step, int col) {
  return from_run(&panels->at[my_team() * TEAM_PITCH + RIGHT_START + my_col(col) * RIGHT_PITCH],
                  step);
}

INLINE void store_tile(local Panels* panels, Window out, long rows_above,
                       Value sums[TILE_COLS][TILE_STRIPS], Update update) {
  Chunk old[TURNS(BLOCK_ROWS, SWEEP_COLS)];
  if (update.reads_old) fetch(old, out, BLOCK_ROWS, SWEEP_COLS);

  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) < TEAMS * TEAM_SIZE) {
    UNROLL
    for (int col = 0; col < TILE_COLS; ++col) {
      UNROLL
      for (int strip = 0; strip < TILE_STRIPS; ++strip) {
        panels->at[my_team() * TEAM_PITCH + my_col(col) * LEFT_PITCH + my_row(strip)] =
            element_of(sums[col][strip]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLL
  for (int turn = 0; turn < TURNS(BLOCK_ROWS, SWEEP_COLS); ++turn) {
    const Spot spot = spot_of(out, turn, BLOCK_ROWS, SWEEP_COLS);
    if (!is_inside(out, spot)) continue;
    Chunk chunk;
    chunk.all =
        *(local ChunkReals*)&panels->at[spot.team * TEAM_PITCH + spot.col * LEFT_PITCH + spot.row];
    UNROLL
    for (int i = 0; i < CHUNK; ++i) {
      const Value before = update.reads_old ? value_of(old[turn].at[i]) : real_value(0);
      chunk.at[i] = element_of(updated(update, value_of(chunk.at[i]), before));
    }
    *chunk_at(out, spot) = chunk.all;
  }
}
