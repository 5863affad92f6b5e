// Arithmetic for all four types, set by REAL_BITS and COMPLEX.
//
// An Element is one number in memory. A Value is WIDTH numbers in registers, one in each vector
// lane; WIDTH is 1 except on CPUs. Comparisons of Reals give Ints, which `?:` takes lane by lane.
#include "dialect/builtin.cl"

#if REAL_BITS == 32
#define REAL float
#define INTEGER int
#define MANTISSA_BITS 23
#define REAL_MIN FLT_MIN
#define REAL_EPSILON FLT_EPSILON
#define EXPONENT_MASK 0x7f800000
#else
#define REAL double
#define INTEGER long
#define MANTISSA_BITS 52
#define REAL_MIN DBL_MIN
#define REAL_EPSILON DBL_EPSILON
#define EXPONENT_MASK 0x7ff0000000000000L
#endif

#if WIDTH == 1
#define VECTOR(type) type
typedef int Ints;
#else
#define VECTOR(type) PASTE(type, WIDTH)
typedef VECTOR(INTEGER) Ints;
#endif

typedef REAL Real;
typedef VECTOR(REAL) Reals;
typedef VECTOR(INTEGER) Bits;
#define BITS_OF PASTE(as_, VECTOR(INTEGER))
#define REALS_OF PASTE(as_, VECTOR(REAL))

#define PARTS (1 + COMPLEX)

INLINE Reals larger_of(Reals a, Reals b) { return b > a ? b : a; }

#if COMPLEX

typedef PASTE(REAL, 2) Element;
typedef struct {
  Reals re, im;
} Value;

INLINE Value make_value(Reals re, Reals im) {
  Value value = {re, im};
  return value;
}
INLINE Value value_of(Element element) { return make_value(element.x, element.y); }
INLINE Value real_value(Real real) { return make_value(real, 0); }
INLINE Value not_a_number(void) { return make_value(NAN, NAN); }
INLINE Value conjugated_if(long conjugate, Value a) {
  return make_value(a.re, conjugate ? -a.im : a.im);
}
INLINE Element one_element(void) { return (Element)((Real)1, (Real)0); }
INLINE Value real_part(Value a) { return make_value(a.re, 0); }
INLINE Reals part_at(Value a, int part) { return part == 0 ? a.re : a.im; }
INLINE Value negated(Value a) { return make_value(-a.re, -a.im); }
INLINE Value sum_of(Value a, Value b) { return make_value(a.re + b.re, a.im + b.im); }
INLINE Value scaled(Value a, Reals by) { return make_value(a.re * by, a.im * by); }
INLINE Value product(Value a, Value b) {
  return make_value(fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re));
}
INLINE Value multiply_add(Value a, Value b, Value c) {
  return make_value(fma(-a.im, b.im, fma(a.re, b.re, c.re)),
                    fma(a.im, b.re, fma(a.re, b.im, c.im)));
}
INLINE Value choose(Ints take_a, Value a, Value b) {
  return make_value(take_a ? a.re : b.re, take_a ? a.im : b.im);
}
// As in LAPACK's search for a pivot.
INLINE Reals magnitude(Value a) { return fabs(a.re) + fabs(a.im); }
INLINE Reals largest_part(Value a) { return larger_of(fabs(a.re), fabs(a.im)); }
INLINE Reals squared_size(Value a) { return fma(a.re, a.re, a.im * a.im); }
INLINE Value from_reals(Reals reals) { return make_value(reals, 0); }

#else

typedef Real Element;
typedef Reals Value;

INLINE Value value_of(Element element) { return element; }
INLINE Value real_value(Real real) { return real; }
INLINE Value not_a_number(void) { return NAN; }
INLINE Value conjugated_if(long conjugate, Value a) { return a; }
INLINE Element one_element(void) { return 1; }
INLINE Value real_part(Value a) { return a; }
INLINE Reals part_at(Value a, int part) { return a; }
INLINE Value negated(Value a) { return -a; }
INLINE Value sum_of(Value a, Value b) { return a + b; }
INLINE Value scaled(Value a, Reals by) { return a * by; }
INLINE Value product(Value a, Value b) { return a * b; }
INLINE Value multiply_add(Value a, Value b, Value c) { return fma(a, b, c); }
INLINE Value choose(Ints take_a, Value a, Value b) { return take_a ? a : b; }
INLINE Reals magnitude(Value a) { return fabs(a); }
INLINE Reals largest_part(Value a) { return fabs(a); }
INLINE Reals squared_size(Value a) { return a * a; }
INLINE Value from_reals(Reals reals) { return reals; }

#endif

#if WIDTH == 1 && COMPLEX
INLINE Element element_of(Value value) { return (Element)(value.re, value.im); }
#elif WIDTH == 1
INLINE Element element_of(Value value) { return value; }
#endif

// Bits that order magnitudes, NaN too.
INLINE Bits ordered_magnitude(Value a) {
  return BITS_OF(magnitude(a)) & (EXPONENT_MASK | (((INTEGER)1 << MANTISSA_BITS) - 1));
}

// A number to divide by many times. It is scaled by a power of two first, so that its reciprocal
// can't overflow, however small it is.
typedef struct {
  Reals scale;
  Value reciprocal;
} Divisor;

INLINE Divisor divisor_of(Value a) {
  Divisor divisor;
#if COMPLEX
  // Scaled to about 1, which keeps its square in range too.
  const INTEGER one = (INTEGER)1 << MANTISSA_BITS;
  const Bits exponent = max(BITS_OF(a.re) & EXPONENT_MASK, BITS_OF(a.im) & EXPONENT_MASK);
  divisor.scale = REALS_OF(max(EXPONENT_MASK - one - exponent, (Bits)one));
  a = scaled(a, divisor.scale);
  divisor.reciprocal = scaled(conjugated_if(1, a), (Real)1 / squared_size(a));
#else
  divisor.scale = fabs(a) < REAL_MIN ? (Reals)(1 / REAL_EPSILON) : (Reals)1;
  divisor.reciprocal = (Real)1 / (a * divisor.scale);
#endif
  return divisor;
}

INLINE Value quotient(Value a, Divisor by) { return product(scaled(a, by.scale), by.reciprocal); }
