// How an entry of a factorisation by METHOD ends.

#define LU 0
#define CHOLESKY 1
#define QR 2

// Where a kernel says how each entry ended. See Status and FlagPage.
typedef struct {
  global int* codes;
  global uint* flag;
  bool flags_zeros;
} Report;

INLINE void report_code(Report report, long number, int code) {
  report.codes[number] = code;
  if (code < 0 || (code > 0 && report.flags_zeros)) {
    atomic_min(report.flag, 2 * (uint)number + (code < 0));
  }
}

// A pivot is what remains of an entry after some products have been subtracted; in QR, of a column.
// It is lost in rounding if it is no larger than the error of that: this tolerance times their
// magnitudes. The errors of long sums mostly cancel, so it stops growing.
INLINE Real pivot_tolerance(int rows) { return clamp(rows, 8, 32) * REAL_EPSILON; }

// The least verdict on an entry's pivots gives its code.
#define SOUND (Ints) INT_MAX
#define LOST (1 << 30)
INLINE Ints verdict_on(Value pivot, Reals error, int k) {
  const Reals size = magnitude(pivot);
  const Ints has_failed = METHOD == CHOLESKY ? !(size > 0) : size == 0;
  const Ints is_lost = (METHOD == CHOLESKY ? size * size : size) <= error && error > 0;
  return has_failed ? (Ints)k : is_lost ? (Ints)(LOST + k) : SOUND;
}
INLINE Ints code_of(Ints verdict) {
  return verdict == SOUND ? (Ints)0 : verdict < LOST ? verdict + 1 : LOST - 1 - verdict;
}
