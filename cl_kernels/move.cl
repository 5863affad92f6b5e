// Fills, packs and merges the buffers that carry a step's data between devices.
// A work-item takes one word, of type WORD.
#include "dialect/builtin.cl"

#define ZERO 0
#define COPY 1
#define ADD 2

kernel GROUPS_OF(GROUP_SIZE) void move(global const WORD* from, global WORD* to, long words) {
  const long i = get_global_id(0);
  if (i >= words) return;
#if OPERATION == ZERO
  to[i] = 0;
#elif OPERATION == COPY
  to[i] = from[i];
#else
  to[i] += from[i];
#endif
}
