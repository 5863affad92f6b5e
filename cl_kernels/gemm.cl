// C = alpha A B + beta C.
//
// A work-group owns one block of C in each of GROUP_ENTRIES consecutive entries, and works on
// TEAMS of them at a time. A team crosses its block in SWEEPS sweeps of SWEEP_COLS columns. Each
// of its work-items keeps a tile of sums in registers, and adds to them in the order of k, so the
// result does not depend on any of these sizes.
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

#if TEAM_IS_ONE_ITEM
#include "team/tile_cpu.cl"
#else
#include "team/tile_gpu.cl"
#endif

INLINE void multiply_panels(TEAM_POINTER(const Panels) panels, Window left, Window right,
                            long rows_above, Value sums[TILE_COLS][TILE_STRIPS]) {
  UNROLL_DEPTH
  for (int step = 0; step < panel_depth(left); ++step) {
    Value strips[TILE_STRIPS];
    UNROLL
    for (int i = 0; i < TILE_STRIPS; ++i) strips[i] = left_strip(panels, left, rows_above, i, step);
    UNROLL
    for (int j = 0; j < TILE_COLS; ++j) {
      const Value factor = right_value(panels, right, step, j);
      UNROLL
      for (int i = 0; i < TILE_STRIPS; ++i)
        sums[j][i] = multiply_add(strips[i], factor, sums[j][i]);
    }
  }
}

kernel GROUPS_OF(GROUP_SIZE) void gemm(global const Element* restrict a,
                                       global const Element* restrict b, global Element* restrict c,
                                       Element alpha, Element beta, long count, Problem given) {
  TEAM_VARIABLE(Panels, panels);
  const Problem p = EXACT_OR(given);
  const Update update = {alpha, beta, p.reads_c};

  const uint blocks_down = CEIL_DIV(p.m, BLOCK_ROWS);
  const uint blocks_across = CEIL_DIV(p.n, BLOCK_COLS);
  const uint group = get_group_id(0);
  const long row = (long)(group % blocks_down) * BLOCK_ROWS;
  const long first_col = (long)(group / blocks_down % blocks_across) * BLOCK_COLS;
  const long first_entry = (long)(group / blocks_down / blocks_across) * GROUP_ENTRIES;
  const int rows = extent_from(row, p.m, BLOCK_ROWS);

  for (int done = 0; done < GROUP_ENTRIES; done += TEAMS) {
    const long entry = first_entry + done;
    if (done > 0 && entry >= count) break;
    const int entries = extent_from(entry, count, TEAMS);
    for (int sweep = 0; sweep < SWEEPS; ++sweep) {
      const long col = first_col + sweep * SWEEP_COLS;
      if (sweep > 0 && col >= p.n) break;
      const int cols = extent_from(col, p.n, SWEEP_COLS);

      Value sums[TILE_COLS][TILE_STRIPS];
      UNROLL
      for (int j = 0; j < TILE_COLS; ++j) {
        UNROLL
        for (int i = 0; i < TILE_STRIPS; ++i) sums[j][i] = real_value(0);
      }
      ROLLED
      for (long step = 0; step < p.k; step += DEPTH) {
        const int depth = extent_from(step, p.k, DEPTH);
        const Window left =
            window_at(a, p.a, p.conjugate_a, entry, row, step, entries, rows, depth);
        const Window right =
            window_at(b, p.b, p.conjugate_b, entry, step, col, entries, depth, cols);
        stage_panels(&panels, left, right, row, sweep, sweep == 0 || p.k > DEPTH);
        multiply_panels(&panels, left, right, row, sums);
      }
      store_tile(&panels, window_at(c, p.c, 0, entry, row, col, entries, rows, cols), row, sums,
                 update);
    }
  }
}
