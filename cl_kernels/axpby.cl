// y = alpha x + beta y, for arrays with no gaps. x may be y itself.
//
// A work-group takes ROUNDS x LOADS rows of GROUP_SIZE Values, and has LOADS rows in flight.
#include "scalar/value.cl"

#include "scalar/lanes.cl"
#include "scalar/update.cl"

#define ROW (GROUP_SIZE * WIDTH)

INLINE void update_rows(global const Element* x, global Element* y, int size, Update update,
                        long conjugate) {
  Value fresh[LOADS], old[LOADS];
  const int mine = get_local_id(0) * WIDTH;
  UNROLL
  for (int i = 0; i < LOADS; ++i) {
    // A padded load would read an element that another work-item writes.
    if (size < LOADS * ROW && mine + i * ROW >= size) continue;
    fresh[i] = READS_X ? load_padded(x, 1, mine + i * ROW, size) : real_value(0);
    old[i] = READS_Y ? load_padded(y, 1, mine + i * ROW, size) : real_value(0);
  }
  UNROLL
  for (int i = 0; i < LOADS; ++i) {
    const int at = mine + i * ROW;
    if (at >= size) continue;
    store_first(updated(update, conjugated_if(conjugate, fresh[i]), old[i]), y + at, size - at,
                PAST_CACHE && at + WIDTH <= size);
  }
}

kernel GROUPS_OF(GROUP_SIZE) void axpby(global const Element* x, global Element* y, Element alpha,
                                        Element beta, long size, long conjugate) {
  const Update update = {alpha, beta, READS_Y};
  for (int round = 0; round < ROUNDS; ++round) {
    const long first = ((long)get_group_id(0) * ROUNDS + round) * (LOADS * ROW);
    if (first + LOADS * ROW <= size) {
      update_rows(x + first, y + first, LOADS * ROW, update, conjugate);
    } else if (first < size) {
      update_rows(x + first, y + first, size - first, update, conjugate);
    }
  }
}
