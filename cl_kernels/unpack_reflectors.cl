// Writes some steps of QR's factors as plain matrices for gemm: V with its ones and zeros, and on
// its right V times the taus, or their conjugates. A work-item takes one element.
#include "scalar/value.cl"
#include "scalar/window.cl"

typedef struct {
  Strides step;
  long conjugated;
  long rows, cols, notes_step;
  long conjugates_taus;
} Problem;

kernel GROUPS_OF(GROUP_SIZE) void unpack_reflectors(global const Element* factors,
                                                    global const Element* taus,
                                                    global Element* unpacked, long count,
                                                    Problem p) {
  const long size = p.rows * p.cols;
  const long entry = get_global_id(0) / size, within = get_global_id(0) % size;
  if (entry >= count) return;
  const long row = within % p.rows, col = within / p.rows;
  const Value stored =
      value_of(factors[entry * p.step.entry + row * p.step.row + col * p.step.col]);
  const Value v = choose(row > col, conjugated_if(p.conjugated, stored), real_value(row == col));
  const Value tau = conjugated_if(p.conjugates_taus, value_of(taus[entry * p.notes_step + col]));
  unpacked[2 * size * entry + within] = element_of(v);
  unpacked[2 * size * entry + size + within] = element_of(product(v, tau));
}
