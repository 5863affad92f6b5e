// What a team of rows does together on any GPU: with local memory and barriers, and no assumed warp
// width.

INLINE void team_sync(void) { barrier(CLK_LOCAL_MEM_FENCE); }

// Separates the team's reads, of global and local memory, from the writes that follow.
INLINE void finish_rows(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// The least `value` among the work-items with the largest `key`.
// The team must pass a team_sync between two of these.
INLINE int team_pick(const Team* team, Bits key, int value) {
  team->scratch->keys[get_local_id(0)] = key;
  team->scratch->values[get_local_id(0)] = value;
  team_sync();
  const int first = get_local_id(0) - my_rank();
  for (int other = first; other < first + TEAM_SIZE; ++other) {
    const Bits offered_key = team->scratch->keys[other];
    const int offered = team->scratch->values[other];
    value = offered_key > key ? offered : offered_key == key ? min(value, offered) : value;
    key = max(key, offered_key);
  }
  return value;
}

// The row from k on whose entry in `column` is largest; the first, if several are.
INLINE int find_pivot(const Team* team, const Value* column, int k) {
  return team_pick(team, pivot_key(team, column, k), team->position);
}

INLINE int team_min(const Team* team, int value) {
  team_sync();
  return team_pick(team, 0, value);
}

// Lets the team see each one's `real`, in the order of their ranks.
INLINE local const Bits* offer(const Team* team, Real real) {
  team_sync();
  team->scratch->keys[get_local_id(0)] = BITS_OF(real);
  team_sync();
  return team->scratch->keys + get_local_id(0) - my_rank();
}

INLINE Real from_rank(const Team* team, Real real, int rank) {
  return REALS_OF(offer(team, real)[rank]);
}

INLINE Real team_sum(const Team* team, Real real) {
  local const Bits* all = offer(team, real);
  Real sum = 0;
  for (int rank = 0; rank < TEAM_SIZE; ++rank) sum += REALS_OF(all[rank]);
  return sum;
}

INLINE Real team_largest(const Team* team, Real size) {
  local const Bits* all = offer(team, size);
  for (int rank = 0; rank < TEAM_SIZE; ++rank) size = larger_of(size, REALS_OF(all[rank]));
  return size;
}
