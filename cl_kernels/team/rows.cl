// The primitives of the factorisations that keep a matrix of up to ROWS x COLS on chip.
// A matrix is held as `Value a[column][MY_ROWS]`; SIDES right-hand sides are held at a time.
#include "scalar/value.cl"
#include "scalar/window.cl"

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

// Where a kernel says how each entry ended. See Status and FlagPage.
typedef struct {
  global int* codes;
  global uint* flag;
  bool flags_zeros;
} Report;

INLINE void report_entry(Report report, long entry, int code) {
  report.codes[entry] = code;
  if (code < 0 || (code > 0 && report.flags_zeros)) {
    atomic_min(report.flag, 2 * (uint)entry + (code < 0));
  }
}

#if TEAM_IS_ONE_ITEM
#include "team/rows_cpu.cl"
#else
#include "team/rows_gpu.cl"
#endif

// The team's own matrices in a batch, from column `col`.
INLINE Window team_window(const Team* team, global const Element* batch, Strides step,
                          long conjugated, long col, int cols) {
  return window_at(batch, step, conjugated, team->entry, 0, col, team->entries, team->rows, cols);
}
