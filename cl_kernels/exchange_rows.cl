// Gives columns the row exchanges of some steps of LU. A work-item takes one column.
#include "scalar/value.cl"
#include "scalar/window.cl"

typedef struct {
  Strides step;
  long cols, notes_step;
  long first_step, steps;  // The matrices start at the row of the first.
} Problem;

kernel GROUPS_OF(GROUP_SIZE) void exchange_rows(global Element* matrices, global const int* pivots,
                                                long count, Problem p) {
  const long entry = get_global_id(0) / p.cols;
  if (entry >= count) return;
  global Element* column = matrices + entry * p.step.entry + get_global_id(0) % p.cols * p.step.col;
  for (int k = 0; k < p.steps; ++k) {
    const long other = pivots[entry * p.notes_step + k] - p.first_step - 1;
    const Element kept = column[k * p.step.row];
    column[k * p.step.row] = column[other * p.step.row];
    column[other * p.step.row] = kept;
  }
}
