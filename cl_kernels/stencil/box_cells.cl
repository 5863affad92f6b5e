// Deals out the cells of a small box to the work-items of a group.

typedef struct {
  Coordinate first[3];
  int sizes[3], count;
  uint reciprocals[2];
} BoxCells;

INLINE BoxCells cells_of(Box box) {
  BoxCells cells;
  FOR_CONSTANT (axis, 3) {
    cells.first[axis] = box.first[axis];
    cells.sizes[axis] = box.end[axis] - box.first[axis];
  }
  cells.count = cells.sizes[0] * cells.sizes[1] * cells.sizes[2];
  FOR_CONSTANT (axis, 2) cells.reciprocals[axis] = 0x7fffffffU / cells.sizes[axis] + 1;
  return cells;
}

// Exact for up to 2^15 cells.
INLINE void coordinates_of(BoxCells cells, uint number, Coordinate* at) {
  FOR_CONSTANT (axis, 2) {
    const uint rest = mul_hi(2 * number, cells.reciprocals[axis]);
    at[axis] = cells.first[axis] + (int)(number - rest * cells.sizes[axis]);
    number = rest;
  }
  at[2] = cells.first[2] + (int)number;
}

INLINE int number_among(BoxCells cells, const Coordinate* at) {
  return at[0] - cells.first[0] +
         cells.sizes[0] * (at[1] - cells.first[1] + cells.sizes[1] * (at[2] - cells.first[2]));
}
