#include "matrix_market.hpp"

#include <suitesparse/cholmod.h>

#include <complex>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>

#include "strict_text.hpp"

namespace matrix_market {
namespace {

thread_local std::string complaint;

/// CHOLMOD's state, and what has been read with it.
struct Reader {
  Reader() {
    cholmod_l_start(&common);
    common.print = 0;
    common.prefer_binary = 1;
    common.error_handler = [](int /*status*/, const char* /*file*/, int /*line*/,
                              const char* text) {
      if (complaint.empty()) complaint = text;
    };
    complaint.clear();
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    cholmod_l_free_dense(&array, &common);
    cholmod_l_free_sparse(&by_columns, &common);
    cholmod_l_free_sparse(&by_rows, &common);
    cholmod_l_finish(&common);
  }

  /// Null if that fails.
  const cholmod_sparse* read(std::FILE* file) {
    constexpr int both_triangles = 1;
    constexpr int with_values = 1;
    int kind = 0;
    void* found = cholmod_l_read_matrix(file, both_triangles, &kind, &common);
    if (found == nullptr) return nullptr;
    if (kind == CHOLMOD_DENSE) {
      array = static_cast<cholmod_dense*>(found);
      found = cholmod_l_dense_to_sparse(array, with_values, &common);
    }
    by_columns = static_cast<cholmod_sparse*>(found);
    return by_rows = cholmod_l_transpose(by_columns, with_values, &common);
  }

  cholmod_common common{};
  cholmod_dense* array = nullptr;
  cholmod_sparse* by_columns = nullptr;
  cholmod_sparse* by_rows = nullptr;
};

}  // namespace

std::vector<std::complex<double>> Matrix::dense() const {
  std::vector<std::complex<double>> all(shape.rows * shape.cols);
  for (weft::Index row = 0; row < shape.rows; ++row) {
    for (weft::Index at = starts[row]; at < starts[row + 1]; ++at)
      all[row + columns[at] * shape.rows] = values[at];
  }
  return all;
}

Matrix read(const std::string& path) try {
  std::ifstream stream(path);
  if (!stream) throw std::system_error(errno, std::generic_category());
  std::string text = strict_text(stream);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      fmemopen(text.data(), text.size(), "r"), std::fclose);
  Reader reader;
  const cholmod_sparse* rows = reader.read(file.get());
  if (rows == nullptr) throw std::runtime_error("CHOLMOD can't read it: " + complaint);

  const auto* starts = static_cast<const SuiteSparse_long*>(rows->p);
  const auto* columns = static_cast<const SuiteSparse_long*>(rows->i);
  const weft::Index size = starts[rows->ncol];
  Matrix matrix{{rows->ncol, rows->nrow},
                {starts, starts + rows->ncol + 1},
                {columns, columns + size},
                {},
                rows->xtype == CHOLMOD_COMPLEX};
  const auto* parts = static_cast<const double*>(rows->x);
  for (weft::Index at = 0; at < size; ++at) {
    matrix.values.push_back(matrix.is_complex ? std::complex(parts[2 * at], parts[2 * at + 1])
                                              : parts[at]);
  }
  return matrix;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(path + ": " + error.what());
}

}  // namespace matrix_market
