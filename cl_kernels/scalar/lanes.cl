// Moving Values to and from memory, and between lanes.

#if WIDTH == 1

INLINE Real sum_of_lanes(Reals reals) { return reals; }
INLINE void store_first(Value value, global Element* to, int count, bool past_cache) {
  *to = element_of(value);
}

// Element `at` of `size` > 0, or zero past the end. It has no branch, so that loads overlap.
INLINE Value load_padded(global const Element* from, long stride, int at, int size) {
  const Value value = value_of(from[(at < size ? at : 0) * stride]);
  return choose(at < size, value, real_value(0));
}

#else

#define LOAD_REALS(pointer) PASTE(vload, WIDTH)(0, pointer)
#define STORE_REALS(reals, pointer) PASTE(vstore, WIDTH)(reals, 0, pointer)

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

INLINE Ints lane_numbers(void) {
  const INTEGER numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return LOAD_REALS(numbers);
}

INLINE Real sum_of_lanes(Reals reals) {
  UNROLL
  for (int left = WIDTH; left > 1; left /= 2) {
    reals = even_lanes(reals, reals) + odd_lanes(reals, reals);
  }
  return reals.s0;
}

// The first `count` reals of a vector; more than WIDTH means all. MASKS promises AVX-512, and gives
// the bits in a vector.
#if MASKS
#if REAL_BITS == 32
#define MASKED(verb) PASTE(PASTE(__builtin_ia32_##verb##ups, MASKS), _mask)
#else
#define MASKED(verb) PASTE(PASTE(__builtin_ia32_##verb##upd, MASKS), _mask)
#endif
INLINE uint mask_of(int count) { return (1U << clamp(count, 0, WIDTH)) - 1; }
INLINE Reals load_reals(global const Real* from, int count) {
  return MASKED(load)((const void*)(size_t)from, (Reals)0, mask_of(count));
}
INLINE void store_reals(Reals reals, global Real* to, int count) {
  MASKED(store)((void*)(size_t)to, reals, mask_of(count));
}
#else
static Reals load_some(global const Real* from, int count) {
  Reals reals = 0;
  for (int lane = 0; lane < count; ++lane) ((Real*)&reals)[lane] = from[lane];
  return reals;
}
static void store_some(Reals reals, global Real* to, int count) {
  for (int lane = 0; lane < count; ++lane) to[lane] = ((Real*)&reals)[lane];
}
INLINE Reals load_reals(global const Real* from, int count) {
  return count >= WIDTH ? LOAD_REALS(from) : load_some(from, count);
}
INLINE void store_reals(Reals reals, global Real* to, int count) {
  count >= WIDTH ? STORE_REALS(reals, to) : store_some(reals, to, count);
}
#endif

// `count` consecutive elements, and zeros.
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

// Elements from `at` on of `size`, with zeros past the end.
INLINE Value load_padded(global const Element* from, long stride, int at, int size) {
  if (stride == 1) return load_first(from + at, size - at);
  Value value = real_value(0);
  for (int lane = 0; lane < min(size - at, WIDTH); ++lane)
    set_lane(&value, lane, from + (at + lane) * stride);
  return value;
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

INLINE void transpose_values(Value* square) {
#if COMPLEX
  Reals re[WIDTH], im[WIDTH];
  UNROLL
  for (int i = 0; i < WIDTH; ++i) re[i] = square[i].re, im[i] = square[i].im;
  transpose(re);
  transpose(im);
  UNROLL
  for (int i = 0; i < WIDTH; ++i) square[i] = make_value(re[i], im[i]);
#else
  transpose(square);
#endif
}

// Lane i gets the sum of the lanes of the ith of WIDTH values.
INLINE Value sums_of_each(const Value* values) {
  Value sums;
  UNROLL
  for (int part = 0; part < PARTS; ++part) {
    Reals partial[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; ++i) partial[i] = part_at(values[i], part);
    UNROLL
    for (int left = WIDTH / 2; left > 0; left /= 2) {
      UNROLL
      for (int i = 0; i < WIDTH / 2; ++i) {
        if (i >= left) continue;
        partial[i] = even_lanes(partial[2 * i], partial[2 * i + 1]) +
                     odd_lanes(partial[2 * i], partial[2 * i + 1]);
      }
    }
    ((Reals*)&sums)[part] = partial[0];
  }
  return sums;
}

// Prefetches share `share` of `shares` of `count` consecutive elements.
INLINE void prefetch_share(global const Element* first, long count, int share, int shares) {
  const long lines = CEIL_DIV(CEIL_DIV(count * (long)sizeof(Element), CACHE_LINE), shares);
  for (long line = 0; line < lines; ++line) {
    PREFETCH((global const char*)first + (share * lines + line) * CACHE_LINE);
  }
}

#endif
