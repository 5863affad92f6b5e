// The factorisations that keep a matrix of up to ROWS x COLS in registers, a column at a time.
// A matrix is held as `Value a[column][MY_ROWS]`; SIDES right-hand sides are held at a time.
#include "dense/systems.cl"

#define MAX_STEPS (ROWS < COLS ? ROWS : COLS)

// GPUs need every index into `a` to be a constant. On a CPU that pays only for small matrices.
#if UNROLLED
#define UNROLL_STEPS UNROLL
#define FOR_STEPS(k, count)           \
  UNROLL                              \
  for (int k = 0; k < MAX_STEPS; ++k) \
    if (k < (count))
#define FOR_STEPS_BACK(k, count)           \
  UNROLL                                   \
  for (int k = MAX_STEPS - 1; k >= 0; --k) \
    if (k < (count))
#else
#define UNROLL_STEPS ROLLED
#define FOR_STEPS(k, count) \
  ROLLED                    \
  for (int k = 0; k < (count); ++k)
#define FOR_STEPS_BACK(k, count) \
  ROLLED                         \
  for (int k = (count)-1; k >= 0; --k)
#endif

#if TEAM_IS_ONE_ITEM
#include "team/rows_cpu.cl"
#else
#include "team/rows_gpu.cl"
#endif

#if METHOD == LU
#include "dense/rows_lu.cl"
#elif METHOD == CHOLESKY
#include "dense/rows_cholesky.cl"
#else
#include "dense/rows_qr.cl"
#endif

// Returns LAPACK's `info`.
INLINE Ints factor(Team* team, Value (*a)[MY_ROWS], Window matrices) {
  const int steps = min(team->rows, team->cols);
  Ints info = 0;
#define TAKE_STEP(k) \
  look_ahead(team, matrices, k), info = first_failure(info, factor_column(team, a, k), k);
#if UNROLLED
  // Written out, because NVRTC silently gives up unrolling a body this large, and spills `a`.
#define STEP(k) \
  if (k < MAX_STEPS && k < steps) TAKE_STEP(k)
#define FOUR_STEPS(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3)
#define SIXTEEN_STEPS(k) FOUR_STEPS(k) FOUR_STEPS(k + 4) FOUR_STEPS(k + 8) FOUR_STEPS(k + 12)
  SIXTEEN_STEPS(0);
  SIXTEEN_STEPS(16);
#else
  FOR_STEPS (k, steps) TAKE_STEP(k);
#endif
  return info;
}
