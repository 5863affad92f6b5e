// How a BLAS kernel's work is dealt out. An m x n matrix, for most routines C, is cut into blocks,
// and the routine defines `compute_block`.
//
// In a uniform batch a work-group takes the same block of GROUP_ENTRIES consecutive entries, TEAMS
// at a time. In a RAGGED one, list_tiles.cl has listed the blocks, each with sizes of its own.
#include "blas/tile.cl"

typedef struct {
  Strides step;
  long conjugated;
  Form form;
} Layout;

typedef struct {
  long m, n, k;
  Layout a, b, c;
  long reads_c, unit_diagonal;

} Problem;

// A kernel's arguments. `notes` has a number for each tile, if the routine needs one.
typedef struct {
  global const Element *a, *b, *c;
  global const Tile* tiles;
  global const int* notes;
  long count;
  Problem problem;
} Call;

typedef struct {
  Window a, b, c;  // At the origin of the first entry, or of the tile.
  long row, col, k;
  int entries, rows, cols;
  long number;      // Of the first entry, or of the tile.
  Stretches later;  // What it should prefetch.
} Block;

INLINE void compute_block(TEAM_POINTER(Scratch) scratch, Call call, Block block, Update update);

// The host fixes any of a problem's fields at compile time, and leaves the others OPEN.
#define OPEN -2
#define SETTLE(field) \
  if (fixed.field != OPEN) given.field = fixed.field

INLINE Layout settled_layout(Layout fixed, Layout given) {
  SETTLE(step.entry);
  SETTLE(step.row);
  SETTLE(step.col);
  SETTLE(conjugated);
  SETTLE(form.by_rows);
  SETTLE(form.one_triangle);
  SETTLE(form.upper);
  SETTLE(form.hermitian);
  return given;
}

INLINE Problem settled(Problem given) {
  const Problem fixed = EXACT;
  SETTLE(m);
  SETTLE(n);
  SETTLE(k);
  SETTLE(reads_c);
  SETTLE(unit_diagonal);

  given.a = settled_layout(fixed.a, given.a);
  given.b = settled_layout(fixed.b, given.b);
  given.c = settled_layout(fixed.c, given.c);
  return given;
}

INLINE Window window_of(global const Element* batch, Layout layout, long entry, int entries) {
  Window window = window_at(batch, layout.step, layout.conjugated, entry, 0, 0, entries, 0, 0);
  window.form = layout.form;
  window.strips = TILE_STRIPS;
  return window;
}

INLINE Window window_of_tile(Call call, long number, global const Element* origin, Layout layout,
                             long leading) {
  const Strides step = {0, layout.form.by_rows ? leading : 1, layout.form.by_rows ? 1 : leading};
  layout.step = step;
  Window window = window_of(origin, layout, 0, 1);
  if (layout.form.one_triangle) window.diagonal = call.notes[number];
  return window;
}

// A problem with no depth leaves its inputs unread.
INLINE Block block_of_tile(Call call, long number) {
  const Tile tile = call.tiles[number];
  const Problem p = call.problem;
  const Block block = {window_of_tile(call, number, call.a + tile.a, p.a, tile.a_leading),
                       window_of_tile(call, number, call.b + tile.b, p.b, tile.b_leading),
                       window_of_tile(call, number, call.c + tile.c, p.c, tile.c_leading),
                       0,
                       0,
                       p.k != 0 ? tile.k : 0,
                       1,
                       tile.rows,
                       tile.cols,
                       number};
  return block;
}

// The entries that lie PREFETCH_BYTES ahead. PREFETCHES has a bit for each operand.
INLINE Stretches later_entries(Call call, Block block) {
  Stretches later = {0};
#if PREFETCHES
  const Window operands[3] = {block.a, block.b, block.c};
  uint elements = 0;
  UNROLL
  for (int i = 0; i < 3; ++i) elements += (PREFETCHES >> i & 1) * operands[i].step.entry;
  const uint ahead = CEIL_DIV(PREFETCH_BYTES / (uint)sizeof(Element), elements);
  // A CPU ignores a prefetch of what is not there.
  const bool exist = TEAM_IS_ONE_ITEM || block.number + ahead + TEAMS < call.count;
  UNROLL
  for (int i = 0; i < 3; ++i) {
    later.of[i].first = (global const char*)element_at(operands[i], ahead, 0, 0);
    if (exist && PREFETCHES >> i & 1)
      later.of[i].bytes = TEAMS * operands[i].step.entry * sizeof(Element);
  }
#endif
  return later;
}

// As much of an operand of a tile as it would have with no gaps, and a cache can spare.
INLINE Stretch stretch_of(Window window, long elements) {
  const Stretch stretch = {(global const char*)window.origin,
                           (int)min(elements * (long)sizeof(Element), 1L << 17)};
  return stretch;
}

INLINE Stretches operands_of(Block tile) {
  const Stretches all = {{stretch_of(tile.a, tile.rows * tile.k),
                          stretch_of(tile.b, tile.cols * tile.k),
                          stretch_of(tile.c, tile.rows * tile.cols)}};
  return all;
}

INLINE Block with_strips(Block block, int strips) {
  block.a.strips = block.c.strips = strips;
  return block;
}

// On a CPU a block is crossed in passes of up to four strips, and there is code for each height of
// a pass.
INLINE void compute_passes(TEAM_POINTER(Scratch) scratch, Call call, Block block, Update update) {
#ifdef PASS_ROWS
  const int passes = CEIL_DIV(block.rows, PASS_ROWS);
  for (int done = 0; done < passes; ++done) {
    Block pass = block;
    pass.row += done * PASS_ROWS;
    pass.rows = extent_from(done * PASS_ROWS, block.rows, PASS_ROWS);
    if (PREFETCHES && passes > 1) pass.later = share_of(block.later, done, passes);
    // A loop over the heights would not stay unrolled.
    const int strips = CEIL_DIV(pass.rows, WIDTH);
    if (TILE_STRIPS > 3 && strips > 3) {
      compute_block(scratch, call, with_strips(pass, 4), update);
    } else if (TILE_STRIPS > 2 && strips > 2) {
      compute_block(scratch, call, with_strips(pass, 3), update);
    } else if (TILE_STRIPS > 1 && strips > 1) {
      compute_block(scratch, call, with_strips(pass, 2), update);
    } else {
      compute_block(scratch, call, with_strips(pass, 1), update);
    }
  }
#else
  compute_block(scratch, call, block, update);
#endif
}

INLINE void compute_my_blocks(TEAM_POINTER(Scratch) scratch, Call call, Element alpha,
                              Element beta) {
  const Problem p = call.problem;
  const Update update = {alpha, beta, p.reads_c};
  uint mine = get_group_id(0) * BLOCKS_IN_GROUP;
  if (BLOCKS_IN_GROUP > 1) mine += (uint)get_local_id(0) / (GROUP_SIZE / BLOCKS_IN_GROUP);
#if RAGGED
  for (int done = 0; done < GROUP_ENTRIES; ++done) {
    const long number = (long)mine * GROUP_ENTRIES + done;
    if ((done > 0 || BLOCKS_IN_GROUP > 1) && number >= call.count) break;
    Block block = block_of_tile(call, number);
    if (PREFETCHES) block.later = operands_of(block_of_tile(call, min(number + 1, call.count - 1)));
    compute_passes(scratch, call, block, update);
  }
#else
  const uint blocks_down = CEIL_DIV(p.m, BLOCK_ROWS);
  const uint blocks = blocks_down * (uint)CEIL_DIV(p.n, BLOCK_COLS);
  const uint share = mine % blocks;
  const long row = (long)(share % blocks_down) * BLOCK_ROWS;
  const long col = (long)(share / blocks_down) * BLOCK_COLS;
  for (int done = 0; done < GROUP_ENTRIES; done += TEAMS) {
    const long entry = (long)(mine / blocks) * GROUP_ENTRIES + done;
    if ((done > 0 || BLOCKS_IN_GROUP > 1) && entry >= call.count) break;
    const int entries = extent_from(entry, call.count, TEAMS);
    Block block = {window_of(call.a, p.a, entry, entries),
                   window_of(call.b, p.b, entry, entries),
                   window_of(call.c, p.c, entry, entries),
                   row,
                   col,
                   p.k,
                   entries,
                   extent_from(row, p.m, BLOCK_ROWS),
                   extent_from(col, p.n, BLOCK_COLS),
                   entry};
    block.later = share_of(later_entries(call, block), share, blocks);
    compute_passes(scratch, call, block, update);
  }
#endif
}
