#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/batch.hpp"
#include "weft/stencil.hpp"

namespace bench {

using weft::Index;

/// One thing to time. docs/performance.md gives the grammar of its name.
struct Case {
  std::string name;
  std::string family;
  std::string type;  ///< Of the elements; in `graph`, of the tasks; in `placement`, the mesh.
  /// The rows and columns of the output, or of a reduction's input, and the columns of A in a
  /// product; a grid's extents.
  std::vector<Index> sizes;
  Index count = 0;
  Index padding = 0;  ///< Added to every leading dimension.
  bool transpose_a = false;
  bool transpose_b = false;
  bool reads_c = false;
  std::string stencil;  ///< Such as "3d7".
  std::string mix;      ///< Of a ragged batch's sizes, such as "skewed".
  std::string pattern;  ///< "band", "grid16", or a file's name.
  Index steps = 96;
  weft::Boundary boundary = weft::Boundary::periodic;
  std::uint64_t seed = 1;  ///< Numbers the blocks of a `placement`.
  /// "pinned" or "ordinary" if the operands are lent arrays in such memory.
  std::string host;
  bool has_new_shapes = false;  ///< Each run of a `ragged` case starts from arrays of shapes.
  Index size_count = 0;         ///< A dense batch is ragged, with this many sizes up to its own.
  Index calls = 1;              ///< Independent calls on equal slices, on the devices in turn.
};

/// Whether it is a routine of BLAS, and whether that multiplies matrices.
bool is_blas(const Case& task);
bool is_product(const Case& task);
/// Whether it is a factorisation in place, or one that is solved with.
inline bool is_factorisation(const Case& task) {
  return task.family == "lu" || task.family == "cholesky" || task.family == "qr";
}
inline bool is_solver(const Case& task) {
  return task.family == "solve" || task.family == "inverse" || task.family == "lstsq";
}
inline bool is_dense(const Case& task) { return is_factorisation(task) || is_solver(task); }
inline bool is_wave(const Case& task) { return task.stencil == "wave"; }
inline bool is_sparse(const Case& task) { return task.family.starts_with("sparse_"); }
inline bool is_reduction(const Case& task) { return task.family == "dot" || task.family == "nrm2"; }
inline bool is_triangular(const Case& task) {
  return task.family == "trsm" || task.family == "trmm";
}

/// The shapes of A, B and the output in one entry of a uniform batch; empty for one that it lacks.
std::array<weft::Shape, 3> shapes_of(const Case& task);

/// The entries of each size of a ragged dense case. Those of the batch take turns.
std::vector<Case> uniform_parts(const Case& task);

/// The cases that a full name or a family's name stands for on a device of this kind.
std::vector<Case> cases_for(const std::string& name, bool on_cpu);
/// The families that weft has.
const std::vector<std::string>& families();
/// 200 random cases.
std::vector<Case> sweep(std::uint64_t seed, bool on_cpu);

/// The offsets of a stencil such as "2d9".
std::vector<std::array<int, 3>> offsets_of(const std::string& stencil);

}  // namespace bench
