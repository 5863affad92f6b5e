// Factors tiny matrices in place, as LAPACK lays them out.
//
// A work-group takes ROUNDS bundles. A matrix is read once, factored in its team's registers, and
// written once.
#include "dense/rows.cl"

kernel GROUPS_OF(GROUP_SIZE) void factor_rows(global Element* restrict matrices,
                                              global Note* restrict notes,
                                              global int* restrict codes,
                                              global const Bundle* restrict table,
                                              global Element* unused, long count, Problem given,
                                              global uint* restrict flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem problem = EXACT_OR(given);
  const Report report = {codes, flag, true};
  for (int round = 0; round < ROUNDS; ++round) {
    const long bundle = (long)get_group_id(0) * ROUNDS + round;
    if (round > 0 && !has_bundle(count, bundle)) break;
    Team team;
    Systems mine = bundle_at(problem, table, count, bundle);
    join_team(&team, &scratch, &mine);
    const Window window = operand_of(mine, OF_A, matrices);
    Value a[COLS][MY_ROWS];
    load_rows(&team, a, COLS, window);
    const Ints info = factor(&team, a, window, window);
    store_rows(&team, a, COLS, window);
    if (METHOD != CHOLESKY) store_notes(&team, mine, notes);
    if (METHOD != QR) store_status(mine, report, info);
  }
}
