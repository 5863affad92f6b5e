// One number for each block: the sum of A times B, element by element; the sum of A; A's norm; or
// its largest element.
//
// A team owns one block. Its work-items take turns down each column, and their sums then meet in a
// fixed tree. The host reduces the blocks' results in the same way.
#include "scalar/value.cl"

#include "scalar/lanes.cl"
#include "scalar/update.cl"
#include "scalar/window.cl"

#include "blas/prefetch.cl"

#define DOT 0
#define SUM 1
#define NORM 2
#define MAXIMUM 3
#define ROUND_ROWS (LOADS * TEAM_SIZE * WIDTH)
#define TOTALS (OPERATION == NORM ? 3 : PARTS)

#define IS_IN_WARP (NVIDIA_ARCH && TEAM_SIZE <= 32 && OPERATION != MAXIMUM)
#if IS_IN_WARP
#include "team/warp.cl"
#endif
#if WIDTH == 1
#define ALL_LANES(condition) (condition)
#define LANE_NUMBERS 0
#else
#define ALL_LANES all
#define LANE_NUMBERS lane_numbers()
#endif

typedef struct {
  Real totals[TOTALS][GROUP_SIZE];
} Scratch;

#include "blas/blocks.cl"

// A norm has three sums of squares, after Blue (1978): of the small values scaled up, of the middle
// ones, and of the large ones scaled down. So no square leaves the type's range. A sum from SAFE on
// has lost nothing that counts by underflow.
#if REAL_BITS == 32
#define SAFE 0x1p-90f
#define SMALL 0x1p-63f
#define LARGE 0x1p52f
#define SCALE_UP 0x1p75f
#define SCALE_DOWN 0x1p-76f
#else
#define SAFE 0x1p-950
#define SMALL 0x1p-511
#define LARGE 0x1p486
#define SCALE_UP 0x1p537
#define SCALE_DOWN 0x1p-538
#endif

INLINE void add_square(Reals* totals, Reals value) {
  const Ints is_small = fabs(value) < SMALL;
  const Ints is_large = fabs(value) > LARGE;
  const Reals by_class[3] = {is_small ? value * SCALE_UP : (Reals)0,
                             (is_small | is_large) ? (Reals)0 : value,
                             (is_large ? value : (Reals)0) * SCALE_DOWN};
  UNROLL
  for (int i = 0; i < 3; ++i) totals[i] = fma(by_class[i], by_class[i], totals[i]);
}

INLINE Real norm_of(const Real* totals) {
  const Real small = totals[0], middle = totals[1], large = totals[2];
  if (large > 0) return sqrt(large + middle * SCALE_DOWN * SCALE_DOWN) / SCALE_DOWN;
  if (small == 0 || !(middle < 1)) return sqrt(middle);
  return middle == 0 ? sqrt(small) / SCALE_UP : hypot(sqrt(middle), sqrt(small) / SCALE_UP);
}

#if OPERATION == MAXIMUM
#define NOTHING (-(Real)INFINITY)
// A NaN wins.
#define JOINED(a, b) (((b) > (a)) | ((b) != (b)) ? (b) : (a))
#else
#define NOTHING 0
#define JOINED(a, b) ((a) + (b))
#endif

// Most squares are well within range, and then need no sorting.
INLINE void add_terms(Reals* totals, const Value* a, const Value* b) {
#if OPERATION == NORM
  Reals plain = 0;
  UNROLL
  for (int i = 0; i < LOADS * PARTS; ++i)
    plain = fma(part_at(a[i / PARTS], i % PARTS), part_at(a[i / PARTS], i % PARTS), plain);
  const Ints is_safe = plain >= SAFE && plain <= LARGE * LARGE;
  totals[1] += is_safe ? plain : (Reals)0;
  if (ALL_LANES(is_safe)) return;
  UNROLL
  for (int i = 0; i < LOADS * PARTS; ++i)
    add_square(totals, is_safe ? (Reals)0 : part_at(a[i / PARTS], i % PARTS));
#else
  UNROLL
  for (int i = 0; i < LOADS * PARTS; ++i) {
    const Value term = OPERATION == DOT ? product(a[i / PARTS], b[i / PARTS]) : a[i / PARTS];
    totals[i % PARTS] = JOINED(totals[i % PARTS], part_at(term, i % PARTS));
  }
#endif
}

INLINE Real joined_lanes(Reals reals) {
#if OPERATION == MAXIMUM
  Real total = NOTHING;
  for (int lane = 0; lane < WIDTH; ++lane) total = JOINED(total, ((Real*)&reals)[lane]);
  return total;
#else
  return sum_of_lanes(reals);
#endif
}

// The first work-item of each team gets the sums over all of its work-items and their lanes.
INLINE void add_up(TEAM_POINTER(Scratch) scratch, const Reals* mine, Real* totals) {
  UNROLL
  for (int i = 0; i < TOTALS; ++i) totals[i] = joined_lanes(mine[i]);
#if IS_IN_WARP
  UNROLL
  for (int i = 0; i < TOTALS; ++i) {
    if (OPERATION != NORM || i == 1 || any_in_warp(totals[i] != 0)) totals[i] = warp_sum(totals[i]);
  }
#elif TEAM_SIZE > 1
  const uint me = get_local_id(0);
  UNROLL
  for (int distance = TEAM_SIZE / 2; distance > 0; distance /= 2) {
    const bool takes = me % TEAM_SIZE < distance;
    UNROLL
    for (int i = 0; i < TOTALS; ++i) {
      if (!takes && me % TEAM_SIZE < 2 * distance) scratch->totals[i][me] = totals[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < TOTALS; ++i) {
      if (takes) totals[i] = JOINED(totals[i], scratch->totals[i][me + distance]);
    }
  }
#endif
}

INLINE Value load_rows(Window column, int entry, int row) {
  return conjugated_if(column.conjugated, load_padded(element_at(column, entry, 0, 0),
                                                      column.step.row, row, column.rows));
}

// This work-item's share of up to ROUND_ROWS rows of one column.
INLINE void add_round(Reals* totals, Window a, Window b, int entry, int rank) {
  Value from_a[LOADS], from_b[LOADS];
  UNROLL
  for (int i = 0; i < LOADS; ++i) {
    const int row = (i * TEAM_SIZE + rank) * WIDTH;
    from_a[i] = load_rows(a, entry, row);
#if OPERATION == MAXIMUM
    from_a[i] = row + LANE_NUMBERS < a.rows ? from_a[i] : (Reals)NOTHING;
#endif
    from_b[i] = OPERATION == DOT ? load_rows(b, entry, row) : real_value(0);
  }
  add_terms(totals, from_a, from_b);
}

INLINE void compute_block(TEAM_POINTER(Scratch) scratch, Call call, Block block, Update update) {
  const int team = (uint)get_local_id(0) / TEAM_SIZE;
  const int rank = (uint)get_local_id(0) % TEAM_SIZE;
  const int entry = min(team, block.entries - 1);
  const Window a = part_of(block.a, block.row, block.col, block.rows, block.cols);
  const Window b = part_of(block.b, block.row, block.col, block.rows, block.cols);

  Reals mine[TOTALS];
  UNROLL
  for (int i = 0; i < TOTALS; ++i) mine[i] = NOTHING;
  for (int col = 0; col < block.cols; ++col) {
    // Whole rounds need no masks, and some CPUs do not fetch ahead of masked loads.
    int row = 0;
    for (; row + ROUND_ROWS <= block.rows; row += ROUND_ROWS) {
      add_round(mine, part_of(a, row, col, ROUND_ROWS, 1), part_of(b, row, col, ROUND_ROWS, 1),
                entry, rank);
    }
    const int rest = block.rows - row;
    if (rest > 0)
      add_round(mine, part_of(a, row, col, rest, 1), part_of(b, row, col, rest, 1), entry, rank);
  }

  Real totals[TOTALS];
  add_up(scratch, mine, totals);
  if (rank != 0 || team >= block.entries) return;
  // A norm is real, so its place is counted in Reals.
  const long place = element_at(block.c, team, block.row / BLOCK_ROWS, block.col / BLOCK_COLS) -
                     (global Element*)call.c;
#if OPERATION == NORM
  ((global Real*)call.c)[place] = norm_of(totals);
#else
  UNROLL
  for (int part = 0; part < PARTS; ++part) {
    ((global Real*)call.c)[PARTS * place + part] = totals[part];
  }
#endif
}

kernel GROUPS_OF(GROUP_SIZE) void reduce(global const Element* restrict a,
                                         global const Element* restrict b, global Real* restrict c,
                                         global const Tile* restrict tiles, global const int* notes,
                                         Element alpha, Element beta, long count, Problem given) {
  TEAM_VARIABLE(Scratch, scratch);
  const Call call = {a, b, (global Element*)c, tiles, notes, count, settled(given)};
  compute_my_blocks(&scratch, call, alpha, beta);
}
