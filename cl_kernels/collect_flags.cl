// Ends a replay: moves its launches' flags into fresh slots, and clears their words for the next.
#include "dialect/builtin.cl"

kernel GROUPS_OF(GROUP_SIZE) void collect_flags(int count, global uint* restrict words,
                                                global uint* restrict slots) {
  for (int i = get_local_id(0); i < count; i += GROUP_SIZE) {
    slots[i] = words[i];
    words[i] = UINT_MAX;
  }
}
