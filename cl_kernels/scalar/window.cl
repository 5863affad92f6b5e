// The part of a batch that a work-group is looking at.

typedef struct {
  long entry, row, col;
} Strides;

typedef struct {
  long by_rows;       // Neighbours in memory are neighbours in a row.
  long one_triangle;  // Only one triangle of a symmetric matrix is stored.
  long upper;         // Which one; also of a triangular matrix.
  long hermitian;
} Form;

typedef struct {
  global Element* origin;
  Strides step;
  int entries, rows, cols;
  long conjugated;
  Form form;
  long diagonal;              // The origin's column in its matrix, less its row.
  int strips;                 // On a CPU, the vectors that its rows take: a constant, once inlined.
  global const uint* places;  // If its entries lie anywhere: theirs, as `lane_at` reads them.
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

INLINE Window part_of(Window window, long row, long col, int rows, int cols) {
  window.origin = element_at(window, 0, row, col);
  window.diagonal += col - row;
  window.rows = rows;
  window.cols = cols;
  return window;
}

INLINE Window columns_of(Window window, long col, int cols) {
  return part_of(window, 0, col, window.rows, cols);
}

INLINE Window adjoint_if(bool turns, Window window) {
  if (!turns) return window;
  Window turned = window;
  turned.step.row = window.step.col;
  turned.step.col = window.step.row;
  turned.rows = window.cols;
  turned.cols = window.rows;
  turned.conjugated = !window.conjugated;
  turned.form.by_rows = turned.step.row != 1;
  turned.form.upper = !window.form.upper;
  turned.diagonal = -window.diagonal;
  return turned;
}

INLINE bool is_stored(Window window, int row, int col) {
  const long above = window.diagonal + col - row;
  return !window.form.one_triangle || (window.form.upper ? above >= 0 : above <= 0);
}

// Where an element is read from: its own place, or its mirror image's.
INLINE global Element* source_of(Window window, long entry, int row, int col) {
  return is_stored(window, row, col)
             ? element_at(window, entry, row, col)
             : element_at(window, entry, col + window.diagonal, row - window.diagonal);
}

// A window that lies wholly outside the stored triangle, as the mirror image that is stored.
INLINE Window mirror_of(Window window) {
  const Strides swapped = {window.step.entry, window.step.col, window.step.row};
  window.origin = source_of(window, 0, 0, 0);
  window.step = swapped;
  window.form.by_rows = !window.form.by_rows;
  window.conjugated ^= window.form.hermitian;
  return window;
}

// A Hermitian matrix has a real diagonal, whatever is stored there.
INLINE Value real_if_diagonal(Window window, int row, int col, Value value) {
  const bool is_real = window.form.one_triangle && window.form.hermitian;
  return is_real && window.diagonal + col == row ? real_part(value) : value;
}

// An element, from what `source_of` points at.
INLINE Value as_shown(Window window, int row, int col, Value source) {
  const bool mirror_conjugates = window.form.hermitian && !is_stored(window, row, col);
  return real_if_diagonal(window, row, col,
                          conjugated_if((window.conjugated != 0) != mirror_conjugates, source));
}

// How many of `total` items lie in the block of `size` that starts at `first`.
INLINE int extent_from(long first, long total, int size) {
  return total % size == 0 ? size : (int)min(total - first, (long)size);
}
