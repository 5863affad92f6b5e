// Cuts the entries of a ragged batch into tiles, so that the host's work and the upload grow only
// with the entries. A work-item writes one tile, and its note if there are any.
#include "dialect/builtin.cl"

#include "blas/tile.cl"

// They are in the order of `first_tile`.
typedef struct {
  uint a, b, c;
  uint a_leading, b_leading, c_leading;
  uint m, n, k;
  uint first_tile;
} Entry;

typedef struct {
  uint entries, tiles;
  uint rows, cols;  // Of the largest tile.
  uint a_by_rows, b_by_rows, c_by_rows;
  uint multiplies;  // A tile takes whole rows of A, and whole columns of B.
  uint reduces;     // It gives one element of C, even if its entry is empty.
  uint notes;
} Listing;

// What a note is: the `diagonal` of a window, or the next tile of a chain.
#define DIAGONAL_OF_A 1
#define DIAGONAL_OF_C 2
#define LINK 3

INLINE uint place(uint start, uint leading, uint by_rows, uint row, uint col) {
  return start + (by_rows ? row * leading + col : row + col * leading);
}

// For chains, a number for each entry follows them: the first tile of its next link, or 0.
kernel GROUPS_OF(GROUP_SIZE) void list_tiles(global const Entry* entries, global Tile* tiles,
                                             global int* notes, Listing list) {
  const uint number = get_global_id(0);
  if (number >= list.tiles) return;
  uint found = 0;
  for (uint open = list.entries; open > 1; open -= open / 2) {
    found += entries[found + open / 2].first_tile <= number ? open / 2 : 0;
  }
  const Entry entry = entries[found];
  const uint within = number - entry.first_tile;
  const uint blocks_down = max(CEIL_DIV(entry.m, list.rows), 1U);
  const uint down = within % blocks_down, across = within / blocks_down;
  const uint row = down * list.rows, col = across * list.cols;
  const Tile tile = {
      place(entry.a, entry.a_leading, list.a_by_rows, row, list.multiplies ? 0 : col),
      place(entry.b, entry.b_leading, list.b_by_rows, list.multiplies ? 0 : row, col),
      place(entry.c, entry.c_leading, list.c_by_rows, list.reduces ? down : row,
            list.reduces ? across : col),
      entry.a_leading,
      entry.b_leading,
      entry.c_leading,
      entry.k,
      (ushort)min(entry.m - row, list.rows),
      (ushort)min(entry.n - col, list.cols)};
  tiles[number] = tile;

  if (list.notes == DIAGONAL_OF_A) notes[number] = -(int)row;
  if (list.notes == DIAGONAL_OF_C) notes[number] = (int)col - (int)row;
  if (list.notes == LINK) {
    const uint next = ((global const uint*)(entries + list.entries))[found];
    notes[number] = next == 0 ? 0 : next + within;
  }
}
