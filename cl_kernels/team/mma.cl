// A warp's products on NVIDIA's double-precision matrix units, in squares of 8 x 8.
//
// Work-item 4 g + t holds row g of each square of A, column g of each square of B, step t of each
// four steps, and columns 2 t and 2 t + 1 of row g of each square of C.

typedef struct {
  double part[PARTS];
} Sum;

INLINE int my_line(void) { return (uint)get_local_id(0) % 32 / 4; }
INLINE int my_step(void) { return (uint)get_local_id(0) % 4; }

INLINE Sum zero_sum(void) {
  const Sum sum = {{0}};
  return sum;
}

INLINE Sum widened(Value value) {
#if COMPLEX
  const Sum sum = {{value.re, value.im}};
#else
  const Sum sum = {{value}};
#endif
  return sum;
}

INLINE Value rounded(Sum sum) {
#if COMPLEX
  return make_value(sum.part[0], sum.part[1]);
#else
  return sum.part[0];
#endif
}

// Adds a product of four steps to one part of two squares, one above the other. `first` and
// `second` are this work-item's two columns of them.
INLINE void multiply_squares(Sum* first, Sum* second, int part, double upper, double lower,
                             double factor) {
#if NVIDIA_ARCH >= 90
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, "
      "%2, %3};"
      : "+d"(first[0].part[part]), "+d"(second[0].part[part]), "+d"(first[1].part[part]),
        "+d"(second[1].part[part])
      : "d"(upper), "d"(lower), "d"(factor));
#else
  UNROLL
  for (int i = 0; i < 2; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(first[i].part[part]), "+d"(second[i].part[part])
                 : "d"(i == 0 ? upper : lower), "d"(factor));
  }
#endif
}

INLINE void multiply_strips(Sum* first, Sum* second, const Sum* strips, Sum factor) {
  multiply_squares(first, second, 0, strips[0].part[0], strips[1].part[0], factor.part[0]);
#if COMPLEX
  multiply_squares(first, second, 0, strips[0].part[1], strips[1].part[1], -factor.part[1]);
  multiply_squares(first, second, 1, strips[0].part[0], strips[1].part[0], factor.part[1]);
  multiply_squares(first, second, 1, strips[0].part[1], strips[1].part[1], factor.part[0]);
#endif
}
