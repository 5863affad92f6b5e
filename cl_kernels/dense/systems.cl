// What the kernels of the dense solvers share: their problem, where each entry lies, and its
// status.
//
// METHOD is the factorisation. Beside its factors in A it leaves notes: LU's pivots, or QR's taus.
#include "scalar/value.cl"

#include "scalar/root.cl"
#include "scalar/window.cl"

#include "dense/layout.cl"
#include "dense/status.cl"

// `step(k)` for each k below `count`. If they are UNROLLED, each must check that itself.
#if UNROLLED
#define TAKE_STEPS(write_out, step, count) write_out(step)
#else
#define TAKE_STEPS(write_out, step, count) \
  ROLLED                                   \
  for (int k = 0; k < (count); ++k) step(k)
#endif

#if METHOD == QR
typedef Element Note;
#else
typedef int Note;
#endif

// The parts of a solve. Without any it copies B to X.
typedef struct {
  long applies_notes;     // The row exchanges, or the reflectors.
  long substitutes;       // With the triangles.
  long examines;          // The pivots, for the status.
  long flags_zeros;       // Unless the factorisation has done so.
  long adjoint;           // It solves with the adjoint of A.
  long from_identity;     // B is not read.
  long short_b, short_x;  // It has as many rows as A has columns.
} Parts;

typedef struct {
  long rows, cols, sides;
  Layout a, notes, b, x;
  Parts parts;
  long first_step;   // If A is part of a larger matrix: the row and column where it starts.
  long group_sides;  // What each work-group along the launch's second axis takes.
  long slot;         // The elements of scratch memory for each work-group.
} Problem;

#define OF_A 0
#define OF_NOTES 1
#define OF_B 2
#define OF_X 3
#define OF_CODE 4

// The table of a RAGGED launch has its bundles, and then the `Places` of their entries. A bundle is
// up to BUNDLE entries of one shape.
typedef struct {
  uint first, entries;
  uint rows, cols, sides;
  uint leadings[4];
} Bundle;

typedef struct {
  uint of[5];
} Places;

// Some consecutive entries of a launch or a bundle.
typedef struct {
  Problem problem;
  global const Places* places;
  long first;
  int entries;
} Systems;

// In a ragged problem, a 0 stands where the leading dimension belongs.
INLINE Layout with_leading(Layout layout, long leading) {
  if (layout.step.row == 0) layout.step.row = leading;
  if (layout.step.col == 0) layout.step.col = leading;
  return layout;
}

// `count` is that of the launch's entries, or of its bundles.
INLINE Systems bundle_at(Problem problem, global const Bundle* table, long count, long number) {
#if RAGGED
  const Bundle bundle = table[number];
  problem.rows = bundle.rows;
  problem.cols = bundle.cols;
  problem.sides = bundle.sides;
  problem.a = with_leading(problem.a, bundle.leadings[OF_A]);
  problem.b = with_leading(problem.b, bundle.leadings[OF_B]);
  problem.x = with_leading(problem.x, bundle.leadings[OF_X]);
  const Systems systems = {problem, (global const Places*)(table + count), bundle.first,
                           (int)bundle.entries};
#else
  const Systems systems = {problem, 0, number * BUNDLE,
                           (int)min(count - number * BUNDLE, (long)BUNDLE)};
#endif
  return systems;
}

INLINE bool has_bundle(long count, long number) { return number * (RAGGED ? 1 : BUNDLE) < count; }

// Keeps one of them, or none if it is past the last.
INLINE void keep_only(Systems* systems, int entry) {
  systems->entries = entry < systems->entries;
  systems->first += !RAGGED || systems->entries ? entry : 0;
}

INLINE Layout layout_of(Problem p, int operand) {
  return operand == OF_A ? p.a : operand == OF_NOTES ? p.notes : operand == OF_B ? p.b : p.x;
}

INLINE long place_of(Systems systems, int operand, int entry) {
  if (RAGGED) return systems.places[systems.first + entry].of[operand];
  return (systems.first + entry) *
         (operand == OF_CODE ? 1 : layout_of(systems.problem, operand).step.entry);
}

INLINE int steps_in(Problem problem) { return (int)min(problem.rows, problem.cols); }

// An operand of the first entry; of B and X, only the first column.
INLINE Window operand_of(Systems systems, int operand, global const Element* batch) {
  const Problem p = systems.problem;
  const bool is_short = operand == OF_B ? p.parts.short_b : operand == OF_X && p.parts.short_x;
  Window window = window_at(batch + place_of(systems, operand, 0), layout_of(p, operand).step,
                            layout_of(p, operand).conjugated, 0, 0, 0, systems.entries,
                            is_short ? p.cols : p.rows, operand == OF_A ? p.cols : 1);
  window.form.by_rows = window.step.row != 1;
  window.form.one_triangle = METHOD == CHOLESKY && operand == OF_A;
  if (RAGGED) window.places = &systems.places[systems.first].of[operand];
  return window;
}

// The right-hand sides of this work-group.
INLINE long first_side(Problem p) {
  return p.sides <= p.group_sides && !RAGGED ? 0 : get_group_id(1) * p.group_sides;
}
INLINE long end_side(Problem p) { return min(first_side(p) + p.group_sides, p.sides); }

INLINE void report_entry(Report report, Systems systems, int entry, int code) {
  const long number = place_of(systems, OF_CODE, entry);
  if (systems.problem.first_step != 0) {
    if (code == 0 || report.codes[number] != 0) return;
    code += systems.problem.first_step;
  }
  report_code(report, number, code);
}

// Where a row is after step k of LU.
INLINE Ints exchanged(Ints position, int k, int pivot) {
  return position == pivot ? (Ints)k : position == k ? (Ints)pivot : position;
}

// LAPACK's `info` after step k: the first that has failed.
INLINE Ints first_failure(Ints info, Ints has_failed, int k) {
  return has_failed && info == 0 ? (Ints)(k + 1) : info;
}
