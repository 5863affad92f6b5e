// The last step of a BLAS routine: alpha times a fresh value, plus beta times the old one.

typedef struct {
  Element alpha, beta;
  long reads_old;
} Update;

// A real factor keeps the two parts apart, so an infinity in one leaves the other alone.
INLINE Value times(Element factor, Value value) {
#if COMPLEX
  if (factor.y == 0) return scaled(value, factor.x);
#endif
  return product(value_of(factor), value);
}

INLINE Value updated(Update update, Value fresh, Value old) {
  fresh = times(update.alpha, fresh);
  if (!update.reads_old) return fresh;
#if COMPLEX
  const Reals beta = update.beta.x;
  if (update.beta.y == 0)
    return make_value(fma(beta, old.re, fresh.re), fma(beta, old.im, fresh.im));
#endif
  return multiply_add(value_of(update.beta), old, fresh);
}
