// Square roots, and the Householder reflectors that are made from them.

typedef struct {
  Reals value, reciprocal;
} Root;

// Of a positive number.
INLINE Root root_of(Reals square) {
#if TEAM_IS_ONE_ITEM
  const Root root = {sqrt(square), (Real)1 / sqrt(square)};
#else
  // A step of Newton's method for each is far quicker than a root and a division.
  const Reals guess = rsqrt(square);
  const Reals rough = square * guess;
  const Reals value = fma(fma(-rough, rough, square), guess * (Real)0.5, rough);
  const Root root = {value, fma(fma(-value, guess, (Real)1), guess, guess)};
#endif
  return root;
}

// Powers of two that bring a number to about 1, and back.
typedef struct {
  Reals there, back;
} Scaling;

INLINE Scaling scaling_for(Reals size) {
  const INTEGER one = (INTEGER)1 << MANTISSA_BITS;
  const Bits exponent =
      min(max(BITS_OF(size) & EXPONENT_MASK, (Bits)one), (Bits)(EXPONENT_MASK - 2 * one));
  const Scaling scaling = {REALS_OF(EXPONENT_MASK - one - exponent), REALS_OF(exponent)};
  return scaling;
}

// I - tau v v^H, whose adjoint turns a column into a real `beta` and zeros, as in LAPACK's larfg.
// v is 1, and then `factor` times the scaled tail.
typedef struct {
  Value beta, tau, factor;
} Reflector;

// `tail` is the sum of the squares below `head`, after they have been scaled.
INLINE Reflector reflector_for(Value head, Reals tail, Scaling scaling) {
  const Value alpha = scaled(head, scaling.there);
  const Reals real = part_at(alpha, 0);
  const Ints is_identity = (COMPLEX ? tail + fabs(part_at(alpha, 1)) : tail) == 0;
  const Root norm = root_of(tail + squared_size(alpha));
  const Reals beta = -copysign(norm.value, real);
  const Value gap = sum_of(alpha, from_reals(-beta));
#if COMPLEX
  const Value factor = scaled(conjugated_if(1, gap), (Real)1 / squared_size(gap));
#else
  const Value factor = (Real)1 / gap;
#endif
  const Reflector reflector = {
      choose(is_identity, head, from_reals(beta * scaling.back)),
      choose(is_identity, real_value(0), scaled(gap, copysign(norm.reciprocal, real))),
      choose(is_identity, real_value(0), factor)};
  return reflector;
}
