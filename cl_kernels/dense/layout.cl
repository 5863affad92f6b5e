// How the entries of an operand lie.
typedef struct {
  Strides step;
  long conjugated;
} Layout;
