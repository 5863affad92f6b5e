// CPUs: moving Values to and from memory.

#define LOAD_REALS(pointer) PASTE(vload, WIDTH)(0, pointer)
#define STORE_REALS(reals, pointer) PASTE(vstore, WIDTH)(reals, 0, pointer)
#define CACHE_LINE 64

// One lane of a Value in private memory. A complex Value is all real parts, then all imaginary.
INLINE void set_lane(Value* value, int lane, global const Element* from) {
  UNROLL
  for (int part = 0; part < PARTS; ++part) {
    ((Real*)value)[part * WIDTH + lane] = ((global const Real*)from)[part];
  }
}

INLINE void get_lane(const Value* value, int lane, global Element* to) {
  UNROLL
  for (int part = 0; part < PARTS; ++part) {
    ((global Real*)to)[part] = ((const Real*)value)[part * WIDTH + lane];
  }
}

INLINE Reals even_lanes(Reals a, Reals b) { return (Reals)(a.even, b.even); }
INLINE Reals odd_lanes(Reals a, Reals b) { return (Reals)(a.odd, b.odd); }

// The first `count` reals of a vector; more than WIDTH means all. MASKS promises AVX-512.
#if MASKS
#if REAL_BITS == 32
#define MASKED(verb) __builtin_ia32_##verb##ups512_mask
#else
#define MASKED(verb) __builtin_ia32_##verb##upd512_mask
#endif
INLINE uint mask_of(int count) { return (1U << clamp(count, 0, WIDTH)) - 1; }
INLINE Reals load_reals(global const Real* from, int count) {
  return MASKED(load)((const void*)(size_t)from, (Reals)0, mask_of(count));
}
INLINE void store_reals(Reals reals, global Real* to, int count) {
  MASKED(store)((void*)(size_t)to, reals, mask_of(count));
}
#else
INLINE Reals load_reals(global const Real* from, int count) { return LOAD_REALS(from); }
INLINE void store_reals(Reals reals, global Real* to, int count) { STORE_REALS(reals, to); }
#endif

// `count` consecutive elements, which must be WIDTH unless there are MASKS.
INLINE Value load_first(global const Element* from, int count) {
  const Reals low = load_reals((global const Real*)from, PARTS * count);
#if COMPLEX
  const Reals high = load_reals((global const Real*)from + WIDTH, PARTS * count - WIDTH);
  return make_value(even_lanes(low, high), odd_lanes(low, high));
#else
  return low;
#endif
}

// `to` must be aligned for a vector, and `count` be WIDTH, if `past_cache` is set.
INLINE void store_first(Value value, global Element* to, int count, bool past_cache) {
  Reals parts[PARTS];
#if COMPLEX
  parts[0].even = value.re.lo;
  parts[0].odd = value.im.lo;
  parts[1].even = value.re.hi;
  parts[1].odd = value.im.hi;
#else
  parts[0] = value;
#endif
  UNROLL
  for (int part = 0; part < PARTS; ++part) {
    if (past_cache) {
      STORE_PAST_CACHE(parts[part], (global Reals*)to + part);
    } else {
      store_reals(parts[part], (global Real*)to + part * WIDTH, PARTS * count - part * WIDTH);
    }
  }
}

INLINE Value load_consecutive(global const Element* from) { return load_first(from, WIDTH); }
INLINE void store_consecutive(Value value, global Element* to, bool past_cache) {
  store_first(value, to, WIDTH, past_cache);
}

// Exchanges vector i's lane j with vector j's lane i.
INLINE void transpose(Reals* square) {
  UNROLL
  for (int stage = 1; stage < WIDTH; stage *= 2) {
    Reals next[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH / 2; ++i) {
      next[i] = even_lanes(square[2 * i], square[2 * i + 1]);
      next[i + WIDTH / 2] = odd_lanes(square[2 * i], square[2 * i + 1]);
    }
    UNROLL
    for (int i = 0; i < WIDTH; ++i) square[i] = next[i];
  }
}

// Prefetches share `share` of `shares` of `count` consecutive elements.
INLINE void prefetch_share(global const Element* first, long count, int share, int shares) {
  const long lines = CEIL_DIV(CEIL_DIV(count * (long)sizeof(Element), CACHE_LINE), shares);
  for (long line = 0; line < lines; ++line) {
    PREFETCH((global const char*)first + (share * lines + line) * CACHE_LINE);
  }
}
