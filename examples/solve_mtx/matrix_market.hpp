#pragma once

#include <complex>
#include <string>
#include <vector>

#include "weft/batch.hpp"

namespace matrix_market {

/// A whole matrix in compressed rows, whatever symmetry its file has. A pattern's values are ones.
struct Matrix {
  /// Column-major.
  std::vector<std::complex<double>> dense() const;

  weft::Shape shape;
  std::vector<weft::Index> starts;
  std::vector<weft::Index> columns;
  std::vector<std::complex<double>> values;
  bool is_complex = false;
};

/// A file of coordinates, which count from 0 if any is 0, or an array. Throws std::runtime_error if
/// it is broken.
Matrix read(const std::string& path);

}  // namespace matrix_market
