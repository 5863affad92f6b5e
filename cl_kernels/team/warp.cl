// What each TEAM_SIZE work-items of a warp do together on NVIDIA GPUs. Inline PTX serves both
// CUDA and OpenCL. Every work-item of the warp must reach each of these.

INLINE void warp_sync(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

INLINE int from_partner(int value, int distance) {
  int other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
               : "=r"(other)
               : "r"(value), "r"(distance));
  return other;
}

INLINE int from_member(int value, int rank) {
  int other;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, %3, 0xffffffff;"
               : "=r"(other)
               : "r"(value), "r"(rank), "n"((32 - TEAM_SIZE) * 256 + 31));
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

INLINE int warp_max(int value) {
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

// `shuffle` for each word of a Real.
#if REAL_BITS == 32
#define BY_WORDS(shuffle, real, argument) as_float(shuffle(as_int(real), argument))
#else
#define BY_WORDS(shuffle, real, argument) \
  as_double((int2)(shuffle(as_int2(real).x, argument), shuffle(as_int2(real).y, argument)))
#endif

INLINE Real warp_sum(Real real) {
#if MATRIX_UNITS && TEAM_SIZE == 32 && REAL_BITS == 64
  // Two products with ones leave the paths to local memory free, which ten shuffles would not.
  double first, second;
  UNROLL
  for (int pass = 0; pass < 2; ++pass) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%4, %4};"
                 : "=d"(first), "=d"(second)
                 : "d"(pass == 0 ? 1.0 : real), "d"(pass == 0 ? real : 1.0), "d"(0.0));
    real = pass == 0 ? first + second : first;
  }
#else
  UNROLL
  for (int distance = TEAM_SIZE / 2; distance > 0; distance /= 2) {
    real += BY_WORDS(from_partner, real, distance);
  }
#endif
  return real;
}

INLINE int high_word(Bits key) { return (int)(key >> (REAL_BITS - 32)); }

// The largest of some magnitudes, good to its leading bits.
INLINE Real warp_largest(Real size) {
  return REALS_OF((Bits)warp_max(high_word(BITS_OF(size))) << (REAL_BITS - 32));
}

// The least `position` among the work-items with the largest `key`.
INLINE int warp_pick(Bits key, int position) {
  bool leads = warp_max(high_word(key)) == high_word(key);
#if REAL_BITS == 64
  const int low_word = (int)key ^ INT_MIN;
  leads &= warp_max(leads ? low_word : INT_MIN) == low_word;
#endif
  return -warp_max(leads ? -position : INT_MIN);
}
