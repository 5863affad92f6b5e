// A block of one entry of a ragged batch, and where its operands start. Offsets count from the
// first element that the launch uses.
typedef struct {
  uint a, b, c;
  uint a_leading, b_leading, c_leading;
  uint k;
  ushort rows, cols;
} __attribute__((aligned(16))) Tile;
