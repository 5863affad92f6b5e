// What a team of rows does together on NVIDIA GPUs, where it is part of a warp.
#include "team/warp.cl"

INLINE void team_sync(void) { warp_sync(); }

// Separates the team's reads, of global and local memory, from the writes that follow.
INLINE void finish_rows(void) { warp_sync(); }

INLINE int team_min(const Team* team, int value) { return -warp_max(-value); }
INLINE Real team_sum(const Team* team, Real real) { return warp_sum(real); }
INLINE Real team_largest(const Team* team, Real size) { return warp_largest(size); }
INLINE Real from_rank(const Team* team, Real real, int rank) {
  return BY_WORDS(from_member, real, rank);
}

static __attribute__((noinline)) int break_tie(Bits key, int position) {
  return warp_pick(key, position);
}

// The row from k on whose entry in `column` is largest; the first, if several are. One word holds
// a row's position and the leading bits of its magnitude, which nearly always decide.
INLINE int find_pivot(const Team* team, const Value* column, int k) {
  const int position_mask = 31;
  const Bits key = pivot_key(team, column, k);
  const int word = (high_word(key) & ~position_mask) | team->position;
  const int best = warp_max(word);
  const bool is_close = (uint)(word ^ best) - 1 < (uint)position_mask;
  return any_in_warp(is_close) ? break_tie(key, team->position) : best & position_mask;
}
