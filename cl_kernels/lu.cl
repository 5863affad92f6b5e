// P A = L U for each entry, in place, as LAPACK's getrf lays it out.
//
// A work-group takes ROUNDS x ENTRIES_AT_ONCE consecutive entries. A matrix is read once, factored
// on chip by its team, and written once.
#include "team/rows.cl"

#include "dense/factor_lu.cl"

typedef struct {
  long rows, cols;
  Strides a;
  long conjugate_a;
} Problem;

kernel GROUPS_OF(GROUP_SIZE) void lu(global Element* restrict matrices, global int* restrict pivots,
                                     global int* restrict codes, long count, Problem given,
                                     global uint* restrict flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem p = EXACT_OR(given);
  const Report report = {codes, flag, true};
  for (int round = 0; round < ROUNDS; ++round) {
    const long entry = ((long)get_group_id(0) * ROUNDS + round) * ENTRIES_AT_ONCE;
    if (round > 0 && entry >= count) break;
    Team team;
    join_team(&team, &scratch, entry, count, p.rows, p.cols);
    const Window window = team_window(&team, matrices, p.a, p.conjugate_a, 0, p.cols);
    Value a[COLS][MY_ROWS];
    load_rows(&team, a, COLS, window);
    const Ints info = factor_lu(&team, a, window);
    store_rows(&team, a, COLS, window);
    store_pivots(&team, pivots);
    store_status(&team, report, info);
  }
}
