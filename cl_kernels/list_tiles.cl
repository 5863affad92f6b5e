// Cuts the entries of a ragged batch into tiles, so that the host's work and the upload grow only
// with the entries. A work-item writes one tile, and its note if there are any.
#include "dialect/builtin.cl"

#include "blas/tile.cl"

// Consecutive entries, and where the first one's operands lie. In the order of `first_tile`.
typedef struct {
  uint starts[3], leadings[3];
  uint first_entry, first_tile;
  uint link;  // The first tile of the next entry in its chain, or 0.
} Run;

typedef struct {
  uint by_rows;
  uint is_packed;  // Each entry follows the one before, and has no gaps.
  uint stride;     // Otherwise.
} Operand;

typedef struct {
  uint entries, runs, tiles;
  uint halves;  // Of 16 bits, in a size.
  Operand operands[3];
  uint multiplies;  // A tile takes whole rows of A, and whole columns of B.
  uint reduces;     // It gives one element of C, even if its entry is empty.
  uint notes;
} Listing;

typedef struct {
  uint m, n, k;
  uint down, across;      // Its tiles.
  uint rows[3], cols[3];  // Of its operands.
} Entry;

// What a note is: the `diagonal` of a window, or the next tile of a chain.
#define DIAGONAL_OF_A 1
#define DIAGONAL_OF_C 2
#define LINK 3

INLINE uint size_at(global const ushort* sizes, Listing list, ulong number, ulong which) {
  number += which * list.entries;
  return sizes[number] + (list.halves == 1 ? 0 : sizes[number + 3UL * list.entries] * 65536U);
}

INLINE Entry entry_at(global const ushort* sizes, Listing list, uint number) {
  const uint m = size_at(sizes, list, number, 0), n = size_at(sizes, list, number, 1);
  const uint k = size_at(sizes, list, number, 2);
  const bool has_one = list.reduces && (m == 0 || n == 0);
  const uint down = has_one ? 1 : CEIL_DIV(m, BLOCK_ROWS);
  const uint across = has_one ? 1 : CEIL_DIV(n, BLOCK_COLS);
  const Entry entry = {m,
                       n,
                       k,
                       down,
                       across,
                       {m, list.multiplies ? k : m, list.reduces ? down : m},
                       {list.multiplies ? k : n, n, list.reduces ? across : n}};
  return entry;
}

// The low half of every entry's m follows the runs, then of every n and every k; then any high
// ones.
kernel GROUPS_OF(GROUP_SIZE) void list_tiles(global const Run* runs, global Tile* tiles,
                                             global int* notes, Listing list) {
  const uint number = get_global_id(0);
  if (number >= list.tiles) return;
  uint found = 0;
  for (uint open = list.runs; open > 1; open -= open / 2) {
    found += runs[found + open / 2].first_tile <= number ? open / 2 : 0;
  }
  Run run = runs[found];
  global const ushort* sizes = (global const ushort*)(runs + list.runs);
  uint within = number - run.first_tile;
  Entry entry = entry_at(sizes, list, run.first_entry);
  while (within >= entry.down * entry.across) {
    within -= entry.down * entry.across;
    UNROLL
    for (int i = 0; i < 3; ++i) {
      const Operand operand = list.operands[i];
      run.starts[i] += operand.is_packed ? entry.rows[i] * entry.cols[i] : operand.stride;
    }
    entry = entry_at(sizes, list, ++run.first_entry);
  }

  const uint down = within % entry.down, across = within / entry.down;
  const uint row = down * BLOCK_ROWS, col = across * BLOCK_COLS;
  const uint rows[3] = {row, list.multiplies ? 0 : row, list.reduces ? down : row};
  const uint cols[3] = {list.multiplies ? 0 : col, col, list.reduces ? across : col};
  UNROLL
  for (int i = 0; i < 3; ++i) {
    const bool by_rows = list.operands[i].by_rows;
    if (list.operands[i].is_packed) run.leadings[i] = by_rows ? entry.cols[i] : entry.rows[i];
    run.starts[i] +=
        by_rows ? rows[i] * run.leadings[i] + cols[i] : rows[i] + cols[i] * run.leadings[i];
  }
  const Tile tile = {run.starts[0],
                     run.starts[1],
                     run.starts[2],
                     run.leadings[0],
                     run.leadings[1],
                     run.leadings[2],
                     entry.k,
                     (ushort)min(entry.m - row, (uint)BLOCK_ROWS),
                     (ushort)min(entry.n - col, (uint)BLOCK_COLS)};
  tiles[number] = tile;

  if (list.notes == DIAGONAL_OF_A) notes[number] = -(int)row;
  if (list.notes == DIAGONAL_OF_C) notes[number] = (int)col - (int)row;
  if (list.notes == LINK) notes[number] = run.link == 0 ? 0 : run.link + within;
}
