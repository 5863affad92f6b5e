// Factors matrices of any size in place, as LAPACK lays them out. A work-group takes one.
#include "dense/strips.cl"

kernel GROUPS_OF(GROUP_SIZE) void factor_strips(global Element* matrices, global Note* notes,
                                                global int* codes, global const Bundle* table,
                                                global Element* slots, long count, Problem given,
                                                global uint* flag) {
  TEAM_VARIABLE(Scratch, scratch);
  const Problem problem = EXACT_OR(given);
  const Systems mine = bundle_at(problem, table, count, get_group_id(0));
  Team team = join_team(&scratch, slots + get_group_id(0) * problem.slot, problem.slot);
  const Window a = operand_of(mine, OF_A, matrices);
  const int info = factor(&team, a, a, false);

  const Panel held = room_for(&team, a.rows, steps_in(mine.problem)).notes;
  FOR_EACH (k, METHOD == CHOLESKY ? 0 : held.rows) {
    global Note* note = notes + place_of(mine, OF_NOTES, 0) + k;
#if METHOD == QR
    *note = element_in(held, k, 0);
#else
    *note = pivots_in(held)[k] + problem.first_step + 1;
#endif
  }
  const Report report = {codes, flag, true};
  if (METHOD != QR && my_rank() == 0) report_entry(report, mine, 0, info);
}
