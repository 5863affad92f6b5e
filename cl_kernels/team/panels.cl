// A GPU's panels in local memory: BLOCK_ROWS x DEPTH of A and DEPTH x SWEEP_COLS of B, for each of
// TEAMS entries. The whole group moves them in memory order, CHUNK elements at a time.

// For each team, A's panel and then B's, both column-major. The tile of C takes their place.
typedef struct {
  Element at[TEAMS * TEAM_PITCH] __attribute__((aligned(16)));
} Scratch;

// Consecutive elements that one instruction moves: to and from global memory, and out of a panel.
typedef Element Elements1;
#if COMPLEX
typedef PASTE(REAL, 4) Elements2;
#else
typedef PASTE(REAL, 2) Elements2;
typedef PASTE(REAL, 4) Elements4;
#endif
typedef PASTE(Elements, CHUNK) ChunkReals;

typedef union {
  ChunkReals all;
  Element at[CHUNK];
} Chunk;

// The chunks that one work-item moves, of TEAMS matrices of this size.
#define TURNS(rows, cols) CEIL_DIV(TEAMS*(rows) * (cols), CHUNK * GROUP_SIZE)

typedef struct {
  int team, row, col;
  long offset;  // In the window, in chunks.
} Spot;

// Where chunk `number` starts, of TEAMS matrices of this size.
INLINE Spot spot_at(Window window, uint number, uint rows, uint cols) {
  const uint chunks = rows * cols / CHUNK;
  const uint within = number % chunks * CHUNK;
  const Strides step = window.step;
  const bool by_rows = window.form.by_rows;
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

// Where this work-item's chunk of `turn` starts. Those that are left over repeat the last chunk.
INLINE Spot spot_of(Window window, int turn, uint rows, uint cols) {
  const uint chunks = rows * cols / CHUNK;
  const uint number = turn * GROUP_SIZE + (uint)get_local_id(0);
  if ((turn + 1) * GROUP_SIZE > TEAMS * chunks)
    return spot_at(window, min(number, TEAMS * chunks - 1), rows, cols);
  const bool turns_are_alike = GROUP_SIZE * CHUNK % (window.form.by_rows ? cols : rows) == 0 &&
                               (chunks % GROUP_SIZE == 0 || GROUP_SIZE % chunks == 0);
  if (!turns_are_alike) return spot_at(window, number, rows, cols);
  // The turns then differ by constants, which take no registers.
  const Spot mine = spot_at(window, get_local_id(0), rows, cols);
  const Spot shift = spot_at(window, turn * GROUP_SIZE, rows, cols);
  const Spot spot = {mine.team + shift.team, mine.row + shift.row, mine.col + shift.col,
                     mine.offset + shift.offset};
  return spot;
}

INLINE bool is_inside(Window window, Spot spot) {
  return spot.team < window.entries && spot.row < window.rows && spot.col < window.cols;
}

INLINE global ChunkReals* chunk_at(Window window, Spot spot) {
  return (global ChunkReals*)window.origin + spot.offset;
}

// Has no branches, so that all loads are in flight at once: a spot outside reads the first chunk.
// The chunks of a symmetric matrix are single elements.
INLINE void fetch(Chunk* chunks, Window window, int rows, int cols) {
  UNROLL
  for (int turn = 0; turn < TURNS(rows, cols); ++turn) {
    Spot spot = spot_of(window, turn, rows, cols);
    if (!is_inside(window, spot)) spot.offset = spot.team = spot.row = spot.col = 0;
    chunks[turn].all = window.form.one_triangle
                           ? *(global ChunkReals*)source_of(window, spot.team, spot.row, spot.col)
                           : *chunk_at(window, spot);
  }
}

// Moves a chunk into a panel, or out of it.
INLINE void exchange(local Element* panel, int pitch, Window window, Spot spot, Chunk* chunk,
                     bool inwards) {
  local Element* first = panel + spot.team * TEAM_PITCH + spot.col * pitch + spot.row;
  if (!window.form.by_rows && pitch % CHUNK == 0) {
    if (inwards) *(local ChunkReals*)first = chunk->all;
    if (!inwards) chunk->all = *(local ChunkReals*)first;
    return;
  }
  UNROLL
  for (int i = 0; i < CHUNK; ++i) {
    local Element* element = first + i * (window.form.by_rows ? pitch : 1);
    if (inwards) *element = chunk->at[i];
    if (!inwards) chunk->at[i] = *element;
  }
}

INLINE void put(local Element* panel, int pitch, const Chunk* chunks, Window window, int rows,
                int cols) {
  UNROLL
  for (int turn = 0; turn < TURNS(rows, cols); ++turn) {
    const Spot spot = spot_of(window, turn, rows, cols);
    const bool is_padding = spot.row >= window.rows || spot.col >= window.cols;
    Chunk chunk;
    UNROLL
    for (int i = 0; i < CHUNK; ++i) {
      const Value value = as_shown(window, spot.row, spot.col, value_of(chunks[turn].at[i]));
      chunk.at[i] = element_of(choose(is_padding, real_value(0), value));
    }
    exchange(panel, pitch, window, spot, &chunk, true);
  }
}

#if COPIES_DIRECTLY

#include "team/direct_copy.cl"

// A spot outside the window gets zeros.
INLINE void start_copy(local Element* panel, int pitch, Window window, int rows, int cols) {
  UNROLL
  for (int turn = 0; turn < TURNS(rows, cols); ++turn) {
    const Spot spot = spot_of(window, turn, rows, cols);
    const bool exists = is_inside(window, spot);
    global const void* from = exists ? chunk_at(window, spot) : (global ChunkReals*)window.origin;
    START_COPY(panel + spot.team * TEAM_PITCH + spot.col * pitch + spot.row, from,
               CHUNK * PARTS * REAL_BITS / 8, exists);
  }
}

INLINE void stage(local Scratch* panels, Window left, Window right, bool has_right) {
  barrier(CLK_LOCAL_MEM_FENCE);
  start_copy(panels->at, LEFT_PITCH, left, BLOCK_ROWS, DEPTH);
  if (has_right) start_copy(panels->at + RIGHT_START, RIGHT_PITCH, right, DEPTH, SWEEP_COLS);
  finish_copies();
  barrier(CLK_LOCAL_MEM_FENCE);
}

#else

INLINE void stage(local Scratch* panels, Window left, Window right, bool has_right) {
  Chunk left_chunks[TURNS(BLOCK_ROWS, DEPTH)];
  Chunk right_chunks[TURNS(DEPTH, SWEEP_COLS)];
  fetch(left_chunks, left, BLOCK_ROWS, DEPTH);
  if (has_right) fetch(right_chunks, right, DEPTH, SWEEP_COLS);
  barrier(CLK_LOCAL_MEM_FENCE);
  put(panels->at, LEFT_PITCH, left_chunks, left, BLOCK_ROWS, DEPTH);
  if (has_right) put(panels->at + RIGHT_START, RIGHT_PITCH, right_chunks, right, DEPTH, SWEEP_COLS);
  barrier(CLK_LOCAL_MEM_FENCE);
}

#endif

// Stores the sweep that the group has put in place of A's panel. `old` is what `fetch` gave.
INLINE void store_panel(local Scratch* panels, Window out, const Chunk* old, Update update) {
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLL
  for (int turn = 0; turn < TURNS(BLOCK_ROWS, SWEEP_COLS); ++turn) {
    const Spot spot = spot_of(out, turn, BLOCK_ROWS, SWEEP_COLS);
    if (!is_inside(out, spot) || !is_stored(out, spot.row, spot.col)) continue;
    Chunk chunk;
    exchange(panels->at, LEFT_PITCH, out, spot, &chunk, false);
    UNROLL
    for (int i = 0; i < CHUNK; ++i) {
      const Value before = update.reads_old ? value_of(old[turn].at[i]) : real_value(0);
      const Value value = updated(update, value_of(chunk.at[i]), before);
      chunk.at[i] = element_of(real_if_diagonal(out, spot.row, spot.col, value));
    }

    *chunk_at(out, spot) = chunk.all;
  }
}
