// The part of a batch that a work-group is looking at.

typedef struct {
  long entry, row, col;
} Strides;

typedef struct {
  global Element* origin;
  Strides step;
  int entries, rows, cols;
  long conjugated;
  int strips;  // On a CPU, the vectors that its rows take: a constant, once inlined.
} Window;

INLINE global Element* element_at(Window window, long entry, long row, long col) {
  return window.origin + entry * window.step.entry + row * window.step.row + col * window.step.col;
}

// Only an output's window is written through.
INLINE Window window_at(global const Element* batch, Strides step, long conjugated, long entry,
                        long row, long col, int entries, int rows, int cols) {
  Window window = {(global Element*)batch, step, entries, rows, cols, conjugated};
  window.origin = element_at(window, entry, row, col);
  return window;
}

// How many of `total` items lie in the block of `size` that starts at `first`.
INLINE int extent_from(long first, long total, int size) {
  return total % size == 0 ? size : (int)min(total - first, (long)size);
}
