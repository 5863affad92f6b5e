// Tile products on NVIDIA's double-precision matrix units, for float too: its products are exact
// there. A warp skips the squares of 8 x 8 that its block lacks. If there are PANELS, a team is a
// group whose warps share them. Otherwise it is one warp, which reads its operands straight into
// the instruction's registers, and needs no barriers.
#include "team/mma.cl"

#define SQUARES_ACROSS (TILE_COLS / 2)
#define QUADS (DEPTH / 4)

#if PANELS
#include "team/panels.cl"
#else
typedef struct {
  char unused;
} Scratch;
#endif

#if REAL_BITS == 32
#define REGISTER(real) "+f"(real)
#define SUFFIX ".f32"
#else
#define REGISTER(real) "+d"(real)
#define SUFFIX ".f64"
#endif

// Zero unless it is `wanted`. A branch here would keep the loads from being in flight together.
INLINE Value load_if(bool wanted, global const Element* from) {
  Value value = real_value(0);
#if COMPLEX
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %3, 0; @p ld.global.v2" SUFFIX " {%0, %1}, [%2]; }"
               : REGISTER(value.re), REGISTER(value.im)
               : "l"(from), "r"((int)wanted));
#else
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p ld.global" SUFFIX " %0, [%1]; }"
               : REGISTER(value)
               : "l"(from), "r"((int)wanted));
#endif
  return value;
}

// Adds four steps to the squares that have any of these `rows` and `cols`.
INLINE void multiply_quad(const Value* lefts, const Value* rights, int rows, int cols,
                          Sum sums[TILE_COLS][TILE_STRIPS]) {
  Sum strips[TILE_STRIPS];
  UNROLL
  for (int i = 0; i < TILE_STRIPS; ++i) strips[i] = widened(lefts[i]);
  UNROLL
  for (int j = 0; j < SQUARES_ACROSS; ++j) {
    if (j > 0 && 8 * j >= cols) continue;
    const Sum factor = widened(rights[j]);
    UNROLL
    for (int i = 0; i < TILE_STRIPS; i += 2) {
      if (i == 0 || 8 * i < rows)
        multiply_strips(sums[2 * j] + i, sums[2 * j + 1] + i, strips + i, factor);
    }
  }
}

#if PANELS

// Where this warp's squares start in its team's block.
#define WARPS_DOWN (BLOCK_ROWS / (8 * TILE_STRIPS))
INLINE int first_row(void) { return (uint)get_local_id(0) / 32 % WARPS_DOWN * 8 * TILE_STRIPS; }
INLINE int first_col(void) { return (uint)get_local_id(0) / 32 / WARPS_DOWN * 8 * SQUARES_ACROSS; }

INLINE void multiply_panels(local Scratch* panels, Window left, Window right, bool left_is_new,
                            Trickle* trickle, Sum sums[TILE_COLS][TILE_STRIPS]) {
  stage(panels, left, right, true);
  if (first_row() >= left.rows || first_col() >= right.cols) return;
  local const Element* my_left = panels->at + my_step() * LEFT_PITCH + first_row() + my_line();
  local const Element* my_right =
      panels->at + RIGHT_START + (first_col() + my_line()) * RIGHT_PITCH + my_step();
  UNROLL
  for (int q = 0; q < QUADS; ++q) {
    if (q > 0 && 4 * q >= left.cols) continue;
    Value lefts[TILE_STRIPS], rights[SQUARES_ACROSS];
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) lefts[i] = value_of(my_left[4 * q * LEFT_PITCH + 8 * i]);
    UNROLL
    for (int j = 0; j < SQUARES_ACROSS; ++j)
      rights[j] = value_of(my_right[8 * j * RIGHT_PITCH + 4 * q]);
    multiply_quad(lefts, rights, BLOCK_ROWS, SWEEP_COLS, sums);
  }
}

INLINE void store_tile(local Scratch* panels, Window out, Sum sums[TILE_COLS][TILE_STRIPS],
                       Update update) {
  Chunk old[TURNS(BLOCK_ROWS, SWEEP_COLS)];
  if (update.reads_old) fetch(old, out, BLOCK_ROWS, SWEEP_COLS);
  barrier(CLK_LOCAL_MEM_FENCE);
  local Element* mine =
      panels->at + (first_col() + 2 * my_step()) * LEFT_PITCH + first_row() + my_line();
  UNROLL
  for (int j = 0; j < TILE_COLS; ++j) {
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i)
      mine[(j / 2 * 8 + j % 2) * LEFT_PITCH + 8 * i] = element_of(rounded(sums[j][i]));
  }
  store_panel(panels, out, old, update);
}

#else

INLINE void multiply_panels(local Scratch* panels, Window left, Window right, bool left_is_new,
                            Trickle* trickle, Sum sums[TILE_COLS][TILE_STRIPS]) {
  const Window my_left = part_of(left, my_line(), my_step(), 0, 0);
  const Window my_right = part_of(right, my_step(), my_line(), 0, 0);
  Value lefts[QUADS][TILE_STRIPS];
  Value rights[QUADS][SQUARES_ACROSS];
  UNROLL
  for (int q = 0; q < QUADS; ++q) {
    const bool has_step = 4 * q + my_step() < left.cols;
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) {
      lefts[q][i] =
          load_if(has_step && 8 * i + my_line() < left.rows, source_of(my_left, 0, 8 * i, 4 * q));
    }
    UNROLL
    for (int j = 0; j < SQUARES_ACROSS; ++j) {
      rights[q][j] = load_if(has_step && 8 * j + my_line() < right.cols,
                             element_at(my_right, 0, 4 * q, 8 * j));
    }
  }
  UNROLL
  for (int q = 0; q < QUADS; ++q) {
    if (q > 0 && 4 * q >= left.cols) continue;
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i)
      lefts[q][i] = as_shown(my_left, 8 * i, 4 * q, lefts[q][i]);
    UNROLL
    for (int j = 0; j < SQUARES_ACROSS; ++j)
      rights[q][j] = conjugated_if(right.conjugated, rights[q][j]);
    multiply_quad(lefts[q], rights[q], left.rows, right.cols, sums);
  }
}

INLINE void store_tile(local Scratch* panels, Window out, Sum sums[TILE_COLS][TILE_STRIPS],
                       Update update) {
  UNROLL
  for (int square = 0; square < SQUARES_ACROSS; ++square) {
    if (8 * square >= out.cols) continue;
    const int col = 8 * square + 2 * my_step();
    const Window mine = part_of(out, my_line(), col, out.rows - my_line(), out.cols - col);
    Value old[2][TILE_STRIPS];
    UNROLL
    for (int at = 0; at < 2 * TILE_STRIPS; ++at) {
      const int j = at / TILE_STRIPS, i = at % TILE_STRIPS;
      const bool is_inside = j < mine.cols && 8 * i < mine.rows;
      old[j][i] =
          update.reads_old ? load_if(is_inside, element_at(mine, 0, 8 * i, j)) : real_value(0);
    }
    UNROLL
    for (int at = 0; at < 2 * TILE_STRIPS; ++at) {
      const int j = at / TILE_STRIPS, i = at % TILE_STRIPS;
      const Value value = updated(update, rounded(sums[2 * square + j][i]), old[j][i]);
      if (j < mine.cols && 8 * i < mine.rows && is_stored(mine, 8 * i, j))
        *element_at(mine, 0, 8 * i, j) = element_of(real_if_diagonal(mine, 8 * i, j, value));
    }
  }
}
#endif
