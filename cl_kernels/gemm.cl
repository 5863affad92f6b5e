// C = alpha A B + beta C.
//
// A team owns one block of C, and crosses it in SWEEPS sweeps of SWEEP_COLS columns. Each of its
// work-items keeps a tile of sums in registers, and adds to them in the order of k, so the result
// does not depend on any of these sizes.
//
// In a uniform batch a work-group takes the same block of GROUP_ENTRIES consecutive entries, TEAMS
// at a time. In a RAGGED one, the host lists the blocks, each with a problem of its own.
#include "scalar/value.cl"
#include "scalar/window.cl"

#define BLOCK_COLS (SWEEPS * SWEEP_COLS)

typedef struct {
  long m, n, k;
  Strides a, b, c;
  long conjugate_a, conjugate_b, reads_c;
} Problem;

typedef struct {
  Element alpha, beta;
  long reads_old;
} Update;

INLINE Value updated(Update update, Value sum, Value old) {
  const Value fresh = product(value_of(update.alpha), sum);
  return update.reads_old ? multiply_add(value_of(update.beta), old, fresh) : fresh;
}

typedef struct {
  uint a, b, c;
  uint a_leading, b_leading, c_leading;
  uint k;
  ushort rows, cols;
} __attribute__((aligned(16))) Tile;

#if MATRIX_UNITS
#include "team/tile_mma.cl"
#else
#include "team/tile_fma.cl"
#endif

INLINE void multiply_block(TEAM_POINTER(Panels) panels, global const Element* restrict a,
                           global const Element* restrict b, global Element* restrict c, Problem p,
                           Update update, long entry, int entries, long row, long first_col,
                           int strips) {
  const int rows = extent_from(row, p.m, BLOCK_ROWS);
  for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    const long col = first_col + sweep * SWEEP_COLS;
    if (sweep > 0 && col >= p.n) break;
    const int cols = extent_from(col, p.n, SWEEP_COLS);

    Sum sums[TILE_COLS][TILE_STRIPS];
    UNROLL
    for (int j = 0; j < TILE_COLS; ++j) {
      UNROLL
      for (int i = 0; i < TILE_STRIPS; ++i) sums[j][i] = zero_sum();
    }
    ROLLED
    for (long step = 0; step < p.k; step += DEPTH) {
      const int depth = extent_from(step, p.k, DEPTH);
      Window left = window_at(a, p.a, p.conjugate_a, entry, row, step, entries, rows, depth);
      left.strips = strips;
      const Window right = window_at(b, p.b, p.conjugate_b, entry, step, col, entries, depth, cols);
      multiply_panels(panels, left, right, row, sweep, sweep == 0 || p.k > DEPTH, sums);
    }
    Window out = window_at(c, p.c, 0, entry, row, col, entries, rows, cols);
    out.strips = strips;
    store_tile(panels, out, row, sums, update);
  }
}

// In a ragged call's problem, 0 stands for each tile's own leading dimension.
INLINE Strides with_leading(Strides step, long leading) {
  const Strides own = {0, step.row == 0 ? leading : 1, step.col == 0 ? leading : 1};
  return own;
}

#if TEAM_IS_ONE_ITEM
// The hardware finds the streams of a larger tile by itself.
INLINE void prefetch_tile(global const Element* a, global const Element* b, global const Element* c,
                          Tile tile) {
  if ((long)max(tile.rows, tile.cols) * max(tile.k, (uint)min(tile.rows, tile.cols)) *
          sizeof(Element) >
      8192)
    return;
  prefetch_share(a + tile.a, tile.rows * tile.k, 0, 1);
  prefetch_share(b + tile.b, tile.cols * tile.k, 0, 1);
  prefetch_share(c + tile.c, tile.rows * tile.cols, 0, 1);
}
#endif

kernel GROUPS_OF(GROUP_SIZE) void gemm(global const Element* restrict a,
                                       global const Element* restrict b, global Element* restrict c,
                                       global const Tile* restrict tiles, Element alpha,
                                       Element beta, long count, Problem given) {
  TEAM_VARIABLE(Panels, panels);
  const Problem p = EXACT_OR(given);
  const Update update = {alpha, beta, p.reads_c};
  const uint block = my_block();
#if RAGGED
  for (int done = 0; done < GROUP_ENTRIES; ++done) {
    const long number = (long)block * GROUP_ENTRIES + done;
    if ((done > 0 || BLOCKS_IN_GROUP > 1) && number >= count) break;
    const Tile tile = tiles[number];
    const Problem own = {tile.rows,
                         tile.cols,
                         given.k != 0 ? tile.k : 0,
                         with_leading(p.a, tile.a_leading),
                         with_leading(p.b, tile.b_leading),
                         with_leading(p.c, tile.c_leading),
                         given.conjugate_a,
                         given.conjugate_b};
#if TEAM_IS_ONE_ITEM
    // A tile is a column of blocks here, and there is code for each height of a block.
    if (number + 1 < count) prefetch_tile(a, b, c, tiles[number + 1]);
    for (int row = 0; row < tile.rows; row += BLOCK_ROWS) {
      const int needed = min(CEIL_DIV(tile.rows - row, WIDTH), TILE_STRIPS);
      UNROLL
      for (int strips = 1; strips <= TILE_STRIPS; ++strips) {
        if (strips == needed)
          multiply_block(&panels, a + tile.a, b + tile.b, c + tile.c, own, update, 0, 1, row, 0,
                         strips);
      }
    }
#else
    multiply_block(&panels, a + tile.a, b + tile.b, c + tile.c, own, update, 0, 1, 0, 0,
                   TILE_STRIPS);
#endif
  }
#else
  const uint blocks_down = CEIL_DIV(p.m, BLOCK_ROWS);
  const uint blocks_across = CEIL_DIV(p.n, BLOCK_COLS);
  const long row = (long)(block % blocks_down) * BLOCK_ROWS;
  const long col = (long)(block / blocks_down % blocks_across) * BLOCK_COLS;
  const long first_entry = (long)(block / blocks_down / blocks_across) * GROUP_ENTRIES;
  for (int done = 0; done < GROUP_ENTRIES; done += TEAMS) {
    const long entry = first_entry + done;
    if ((done > 0 || BLOCKS_IN_GROUP > 1) && entry >= count) break;
    multiply_block(&panels, a, b, c, p, update, entry, extent_from(entry, count, TEAMS), row, col,
                   TILE_STRIPS);
  }
#endif
}
