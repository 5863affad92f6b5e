// A work-item holds whole columns of a tile, so that a reflector's product with one needs no other
// work-item.

#if TEAM_IS_ONE_ITEM

// Several columns keep the multipliers busy, and share the loads of a reflector.
#define HELD_COLS 4
#define SUMS 1
#define SHIFTS 0
#define ROW_GROUP 1
#define FOR_ROW_GROUPS(top, count) \
  ROLLED                           \
  for (int top = 0; top < (count); ++top)
#define FOR_TILE_STEPS(k, count) FOR_ROW_GROUPS (k, count)
#define PADDED_STEPS(count) (count)

#else

// Registers need constant indices. So a loop takes whole groups of rows, and each step SHIFTS a
// column up by one, which keeps the pivot's row first.
#define HELD_COLS 1
#define SUMS 2
#define SHIFTS 1
#define ROW_GROUP 8
#define FOR_ROW_GROUPS(top, count) \
  UNROLL                           \
  for (int top = 0; top < ROWS; top += ROW_GROUP)
#define FOR_TILE_STEPS(k, count)  \
  UNROLL                          \
  for (int k = 0; k < STEPS; ++k) \
    if (k < (count))
// Loads overlap only if no branch parts them.
#define PADDED_STEPS(count) STEPS

#endif

#define FOR_GROUP_ROWS(i, top) \
  UNROLL                       \
  for (int i = (top); i < (top) + ROW_GROUP; ++i)
#define FOR_TILE_ROWS(i, count) \
  FOR_ROW_GROUPS (top, count)   \
    if (top >= (count))         \
      break;                    \
    else                        \
      FOR_GROUP_ROWS (i, top)
#define PADDED_ROWS(count) (CEIL_DIV((uint)(count), ROW_GROUP) * ROW_GROUP)

#define FOR_HELD_COLS(j, count)       \
  UNROLL                              \
  for (int j = 0; j < HELD_COLS; ++j) \
    if (j < (count))

// The work-items that share one row's sum in a substitution.
#define ROW_SHARES (GROUP_SIZE < STEPS ? 1 : GROUP_SIZE / STEPS)

#if NVIDIA_ARCH
// Keeps a compiler from holding a whole triangle in registers for the next right-hand side.
INLINE void load_afresh(void) { asm volatile("" ::: "memory"); }
INLINE void prefetch_cells(Cells cells, int count) {
  const int line = 128 / sizeof(Element);
  FOR_EACH (at, CEIL_DIV(count, line))
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cells + at * line));
}
#else
INLINE void load_afresh(void) {}
INLINE void prefetch_cells(Cells cells, int count) {}
#endif

// A Source, as one system has it.
typedef struct __attribute__((aligned(16))) {
  Cells origin;
  int map;
  int side_place;  // Of its first right-hand side; negative for a row of zeros.
} Row;

typedef struct {
  // The tails of a tile's reflectors, with zeros to fill their groups of rows; or its triangle of
  // R.
  Value held[STEPS][ROWS] __attribute__((aligned(16)));
  Value taus[STEPS];
  Value factors[STEPS];  // What each tail has yet to be multiplied by.
  Value shares[ROW_SHARES][STEPS];
  Row rows[ROWS];
  int ends[STEPS];
  int word;
} Scratch;

typedef TEAM_POINTER(Scratch) Team;

// The first work-item's `word`.
INLINE int from_first(Team team, int word) {
  team_sync();
  if (my_rank() == 0) team->word = word;
  team_sync();
  return team->word;
}

INLINE Ints team_min(Team team, Ints ints) {
#if TEAM_IS_ONE_ITEM
  return ints;
#else
  const int first = from_first(team, ints);
  team_sync();
  if (ints < first) atomic_min(&team->word, ints);
  team_sync();
  return team->word;
#endif
}
