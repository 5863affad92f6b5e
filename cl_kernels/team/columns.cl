// A work-item holds whole columns of a tile, so that a reflector's product with one needs no other
// work-item. Only making the reflector does: a crew shares that.

#if TEAM_IS_ONE_ITEM

// Several columns keep the multipliers busy, and share the loads of a reflector.
#define HELD_COLS 4
#define SUMS 1
#define ROW_GROUP 1
#define FOR_TILE_ROWS(i, first, end) \
  ROLLED                             \
  for (int i = (first); i < (end); ++i)
#define FOR_TILE_STEPS(k, count) FOR_TILE_ROWS (k, 0, count)
#define PADDED_STEPS(count) (count)

#else

// Registers need constant indices, so a loop takes whole groups of rows. `first` is below STEPS.
#define HELD_COLS 1
#define SUMS 2
#define ROW_GROUP 8
#define FOR_TILE_ROWS(i, first, end)                                       \
  UNROLL                                                                   \
  for (int top = 0; top < ROWS; top += ROW_GROUP)                          \
    if ((top >= STEPS || top + ROW_GROUP > (first)) && top < (end)) UNROLL \
  for (int i = top; i < top + ROW_GROUP; ++i)
#define FOR_TILE_STEPS(k, count)  \
  UNROLL                          \
  for (int k = 0; k < STEPS; ++k) \
    if (k < (count))
// Loads overlap only if no branch parts them.
#define PADDED_STEPS(count) STEPS

#endif

#define FOR_HELD_COLS(j, count)       \
  UNROLL                              \
  for (int j = 0; j < HELD_COLS; ++j) \
    if (j < (count))

#if NVIDIA_ARCH

// The crew is the first warp, which has all pivot columns.
#define TEAM_SIZE 32
#include "team/warp.cl"

#define FOR_CREW_ROWS(i, first, end)                               \
  UNROLL                                                           \
  for (int top = 0, i = my_rank(); top < ROWS; top += 32, i += 32) \
    if (i >= (first) && i < (end))

INLINE bool is_in_crew(bool has_column) { return my_rank() < 32; }
// Keeps a compiler from holding a whole triangle in registers for the next right-hand side.
INLINE void load_afresh(void) { asm volatile("" ::: "memory"); }
INLINE void crew_sync(void) { warp_sync(); }
INLINE Reals crew_largest(Reals size) { return warp_largest(size); }
INLINE Reals crew_sum(Reals reals) { return warp_sum(reals); }

#else

// The crew is the work-item that has the column.
#define FOR_CREW_ROWS(i, first, end) for (int i = (first); i < (end); ++i)

INLINE bool is_in_crew(bool has_column) { return has_column; }
INLINE void load_afresh(void) {}
INLINE void crew_sync(void) {}
INLINE Reals crew_largest(Reals size) { return size; }
INLINE Reals crew_sum(Reals reals) { return reals; }

#endif

typedef struct {
  // A tile's reflectors, with zeros to fill their groups of rows; or its triangle of R.
  Value held[STEPS][ROWS] __attribute__((aligned(16)));
  Value taus[STEPS];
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
