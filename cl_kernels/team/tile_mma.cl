// Tile products on NVIDIA's double-precision matrix units, for float too: its products are exact
// there. A warp skips the squares of 8 x 8 that its block lacks. If there are PANELS, a team is a
// group whose warps share them. Otherwise it is one warp, which reads its operands straight into
// the instruction's registers, and needs no barriers.
//
// Work-item 4 g + t holds row g of each square of A, column g of each square of B, step t of each
// four steps, and columns 2 t and 2 t + 1 of row g of each square of C.

#define SQUARES_ACROSS (TILE_COLS / 2)
#define QUADS (DEPTH / 4)

#if PANELS
#include "team/panels.cl"
#else
typedef struct {
  char unused;
} Scratch;
#endif

typedef struct {
  double part[PARTS];
} Sum;

INLINE int my_line(void) { return (uint)get_local_id(0) % 32 / 4; }
INLINE int my_step(void) { return (uint)get_local_id(0) % 4; }

INLINE Sum zero_sum(void) {
  const Sum sum = {{0}};
  return sum;
}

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

INLINE Sum widened(Value value) {
#if COMPLEX
  const Sum sum = {{value.re, value.im}};
#else
  const Sum sum = {{value}};
#endif
  return sum;
}

INLINE Value rounded(Sum sum) {
#if COMPLEX
  return make_value(sum.part[0], sum.part[1]);
#else
  return sum.part[0];
#endif
}

// Adds a product of four steps to one part of two squares, one above the other. `first` and
// `second` are this work-item's two columns of them.
INLINE void multiply_squares(Sum* first, Sum* second, int part, double upper, double lower,
                             double factor) {
#if NVIDIA_ARCH >= 90
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
      "%2, %3};"
      : "+d"(first[0].part[part]), "+d"(second[0].part[part]), "+d"(first[1].part[part]),
        "+d"(second[1].part[part])
      : "d"(upper), "d"(lower), "d"(factor));
#else
  UNROLL
  for (int i = 0; i < 2; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(first[i].part[part]), "+d"(second[i].part[part])
                 : "d"(i == 0 ? upper : lower), "d"(factor));
  }
#endif
}

INLINE void multiply_strips(Sum* first, Sum* second, const Sum* strips, Sum factor) {
  multiply_squares(first, second, 0, strips[0].part[0], strips[1].part[0], factor.part[0]);
#if COMPLEX
  multiply_squares(first, second, 0, strips[0].part[1], strips[1].part[1], -factor.part[1]);
  multiply_squares(first, second, 1, strips[0].part[0], strips[1].part[0], factor.part[1]);
  multiply_squares(first, second, 1, strips[0].part[1], strips[1].part[1], factor.part[0]);
#endif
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
