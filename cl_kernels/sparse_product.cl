// Y = alpha A X + beta Y, for matrices in compressed rows that share a pattern.
//
// A work-group takes GROUP_ROWS consecutive elements of Y. TEAM_SIZE work-items share the row of A
// for one, and each keeps several sums, which do not wait for each other. With IS_PLAIN, no
// operand is conjugated or has gaps in its columns.
#include "scalar/value.cl"

#include "scalar/update.cl"
#include "scalar/window.cl"

#include "dense/layout.cl"

#define SUMS 4

typedef struct {
  long count, rows, sides;
  Layout values, x, y;
  long reads_a, reads_y;
} Problem;

typedef struct {
  long entry, side;
  int row;
} Place;

INLINE Value value_in(global const Element* batch, Layout layout, long entry, long row, long col) {
  if (IS_PLAIN) return value_of(batch[entry * layout.step.entry + row + col * layout.step.col]);
  const long at = entry * layout.step.entry + row * layout.step.row + col * layout.step.col;
  return conjugated_if(layout.conjugated, value_of(batch[at]));
}

// This work-item's part of one element of A X.
INLINE Value part_of_product(const Problem* p, global const Element* values,
                             global const Element* x, global const int* starts, Place place) {
  global const int* columns = starts + p->rows + 1;
  const int end = starts[place.row + 1];
  Value sums[SUMS];
  UNROLL
  for (int i = 0; i < SUMS; ++i) sums[i] = real_value(0);
  for (int first = starts[place.row] + get_local_id(0) % TEAM_SIZE; first < end;
       first += SUMS * TEAM_SIZE) {
    UNROLL
    for (int i = 0; i < SUMS; ++i) {
      const int at = first + i * TEAM_SIZE;
      if (at >= end) continue;
      sums[i] = multiply_add(value_in(values, p->values, place.entry, at, 0),
                             value_in(x, p->x, place.entry, columns[at], place.side), sums[i]);
    }
  }
  return sum_of(sum_of(sums[0], sums[1]), sum_of(sums[2], sums[3]));
}

kernel GROUPS_OF(GROUP_SIZE) void sparse_product(global const Element* restrict values,
                                                 global const Element* restrict x,
                                                 global Element* restrict y,
                                                 global const int* restrict starts, Element alpha,
                                                 Element beta, Problem p) {
  TEAM_VARIABLE(Value, parts[GROUP_SIZE]);
  const Update update = {alpha, beta, p.reads_y};
  const int rank = get_local_id(0);
  const long first = (long)get_group_id(0) * GROUP_ROWS + rank / TEAM_SIZE;
  Place place = {first / p.rows / p.sides, first / p.rows % p.sides, (int)(first % p.rows)};
  for (int round = 0; round < GROUP_ROWS * TEAM_SIZE / GROUP_SIZE; ++round) {
    const bool exists = place.entry < p.count;
    Value sum = exists && p.reads_a ? part_of_product(&p, values, x, starts, place) : real_value(0);
#if TEAM_SIZE > 1
    parts[rank] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 1; other < TEAM_SIZE && rank % TEAM_SIZE == 0; ++other)
      sum = sum_of(sum, parts[rank + other]);
#endif
    if (exists && rank % TEAM_SIZE == 0) {
      const Value old =
          p.reads_y ? value_in(y, p.y, place.entry, place.row, place.side) : real_value(0);
      y[place.entry * p.y.step.entry + place.row * p.y.step.row + place.side * p.y.step.col] =
          element_of(conjugated_if(p.y.conjugated, updated(update, sum, old)));
    }
    if (++place.row < p.rows) continue;
    place.row = 0;
    if (++place.side == p.sides) place.side = 0, ++place.entry;
  }
}
