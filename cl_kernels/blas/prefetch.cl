// Starts operands that will soon be needed on their way to the cache.

typedef struct {
  global const char* first;
  int bytes;
} Stretch;

typedef struct {
  Stretch of[3];
} Stretches;

// Part `part` of `parts` of each.
INLINE Stretches share_of(Stretches all, int part, int parts) {
  UNROLL
  for (int i = 0; i < 3; ++i) {
    const int length = CEIL_DIV(all.of[i].bytes, 16 * parts) * 16;
    all.of[i].first += part * length;
    all.of[i].bytes = clamp(all.of[i].bytes - part * length, 0, length);
  }
  return all;
}

#if TEAM_IS_ONE_ITEM && PREFETCHES

// A burst of prefetches stalls a core. So as much as can be is left to the `steps` of a product
// that follow: once in `period` steps, up to a line of each operand.
typedef struct {
  global const char* next[3];
  int stride[3];
  int period, wait;
} Trickle;

INLINE Trickle start_prefetch(Stretches later, long steps) {
  const int longest_burst = 8192;
  const int usable = TRICKLES ? (int)min(steps, 1L << 20) : 0;
  const int longest = max(max(later.of[0].bytes, later.of[1].bytes), max(later.of[2].bytes, 1));
  Trickle trickle;
  trickle.period = max(usable * CACHE_LINE / longest, 1);
  trickle.wait = 1;
  const float per_turn = (float)trickle.period / max(usable, 1);
  UNROLL
  for (int i = 0; i < 3; ++i) {
    if ((PREFETCHES >> i & 1) == 0) continue;
    const Stretch stretch = later.of[i];
    const int burst = clamp(stretch.bytes - usable * CACHE_LINE, 0, longest_burst);
    for (int at = 0; at < burst; at += CACHE_LINE) PREFETCH(stretch.first + at);
    trickle.next[i] = stretch.first + burst;
    trickle.stride[i] = min((int)((stretch.bytes - burst) * per_turn) + 1, CACHE_LINE);
  }
  return trickle;
}

INLINE void prefetch_step(Trickle* trickle) {
  if (!TRICKLES || --trickle->wait != 0) return;
  trickle->wait = trickle->period;
  UNROLL
  for (int i = 0; i < 3; ++i) {
    if ((PREFETCHES >> i & 1) == 0) continue;
    PREFETCH(trickle->next[i]);
    trickle->next[i] += trickle->stride[i];
  }
}

#else

typedef char Trickle;

// All work-items that share a block call it.
INLINE Trickle start_prefetch(Stretches later, long steps) {
#if NVIDIA_ARCH >= 90 && PREFETCHES
  UNROLL
  for (int i = 0; i < 3; ++i) {
    const Stretch stretch = later.of[i];
    if (stretch.bytes == 0 || get_local_id(0) % (GROUP_SIZE / BLOCKS_IN_GROUP) != 0) continue;
    // The instruction takes whole units of 16 bytes.
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((ulong)stretch.first & ~15UL),
                 "r"((stretch.bytes + 15) & ~15));
  }
#endif
  return 0;
}

INLINE void prefetch_step(Trickle* trickle) {}

#endif
