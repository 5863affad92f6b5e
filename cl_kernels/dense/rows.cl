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
  for (int k = (count) - 1; k >= 0; --k)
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
INLINE Ints factor(Team* team, Value (*a)[MY_ROWS], Window matrices, Window solutions) {
  const int steps = min(team->rows, team->cols);
  Ints info = 0;
#define STEP(k)                                               \
  if (!UNROLLED || (k < MAX_STEPS && k < steps)) {            \
    look_ahead(team, matrices, solutions, k);                 \
    info = first_failure(info, factor_column(team, a, k), k); \
  }
  TAKE_STEPS(WRITE_OUT_32, STEP, steps);
  return info;
}
