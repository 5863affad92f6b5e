// What a team does together on NVIDIA GPUs, where it is part of a warp. Inline PTX serves both
// CUDA and OpenCL. Every work-item of the warp must reach each of these.

INLINE void team_sync(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// Separates the team's reads, of global and local memory, from the writes that follow.
INLINE void finish_rows(void) { team_sync(); }

INLINE int from_partner(int value, int distance) {
  int other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
               : "=r"(other)
               : "r"(value), "r"(distance));
  return other;
}

INLINE bool any_in_warp(bool condition) {
  int any;
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %1, 0; vote.sync.any.pred p, p, 0xffffffff;"
      " selp.s32 %0, 1, 0, p; }"
      : "=r"(any)
      : "r"((int)condition));
  return any;
}

INLINE int team_max(int value) {
#if NVIDIA_ARCH >= 80 && TEAM_SIZE >= 16
  int result = 0;
  UNROLL
  for (int team = 0; team < 32 / TEAM_SIZE; ++team) {
    const bool is_mine = get_local_id(0) % 32 / TEAM_SIZE == team;
    int largest;
    asm volatile("redux.sync.max.s32 %0, %1, 0xffffffff;"
                 : "=r"(largest)
                 : "r"(is_mine ? value : INT_MIN));
    if (is_mine) result = largest;
  }
  return result;
#else
  UNROLL
  for (int distance = TEAM_SIZE / 2; distance > 0; distance /= 2) {
    value = max(value, from_partner(value, distance));
  }
  return value;
#endif
}

INLINE int team_min(const Team* team, int value) { return -team_max(-value); }

INLINE int high_word(Bits key) { return (int)(key >> (REAL_BITS - 32)); }

static __attribute__((noinline)) int break_tie(Bits key, int position) {
  bool leads = team_max(high_word(key)) == high_word(key);
#if REAL_BITS == 64
  const int low_word = (int)key ^ INT_MIN;
  leads &= team_max(leads ? low_word : INT_MIN) == low_word;
#endif
  return -team_max(leads ? -position : INT_MIN);
}

// The row from k on whose entry in `column` is largest; the first, if several are. One word holds
// a row's position and the leading bits of its magnitude, which nearly always decide.
INLINE int find_pivot(const Team* team, const Value* column, int k) {
  const int position_mask = 31;
  const Bits key = pivot_key(team, column, k);
  const int word = (high_word(key) & ~position_mask) | team->position;
  const int best = team_max(word);
  const bool is_close = (uint)(word ^ best) - 1 < (uint)position_mask;
  return any_in_warp(is_close) ? break_tie(key, team->position) : best & position_mask;
}
