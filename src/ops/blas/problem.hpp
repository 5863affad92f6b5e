#pragma once

#include <array>

#include "ops/plan.hpp"
#include "runtime/views.hpp"

namespace weft::detail {

/// What the kernels on cl_kernels/blas/blocks.cl compute. Each file says it in full.
enum class Routine {
  gemm,
  trsm,     ///< triangular.cl
  trmm,     ///< triangular.cl
  combine,  ///< combine.cl
  dot,      ///< reduce.cl, as are the next three, in the order of its OPERATION.
  sum,
  norm,
  maximum,  ///< Of real values.
};

constexpr bool is_triangular(Routine routine) {
  return routine == Routine::trsm || routine == Routine::trmm;
}
constexpr bool is_reduction(Routine routine) { return routine >= Routine::dot; }
/// Whether a block of C takes whole rows of A and whole columns of B.
constexpr bool is_product(Routine routine) { return routine < Routine::combine; }

/// `Form` in window.cl.
struct Form {
  Index by_rows = 0;
  Index one_triangle = 0;
  Index upper = 0;
  Index hermitian = 0;
};

/// `Layout` in blocks.cl.
struct OperandLayout {
  Index leading() const { return form.by_rows != 0 ? step.row : step.col; }

  Strides step;
  Index conjugated = 0;
  Form form;
};

/// `Problem` in blocks.cl. With a `k` of 0, A and B are not read. A ragged one has no sizes but
/// that, and no strides.
struct Problem {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  OperandLayout a;
  OperandLayout b;
  OperandLayout c;
  Index reads_c = 0;
  Index unit_diagonal = 0;
};

struct BlockLaunch {
  Routine routine = Routine::gemm;
  ElementType type;
  Problem problem;
  Index count = 0;                 ///< Of entries, or of tiles.
  std::array<Index, 3> offsets{};  ///< Of A, B and C in their storages, for their alignment.
  bool is_ragged = false;
  bool is_chained = false;
};

/// A triangular block has all columns of its entry, and a tile counts them in 16 bits.
inline constexpr Index most_triangular_cols = 65535;

/// The part of an entry that a reduction turns into one number.
inline constexpr Shape reduced_block(2048, 32);

/// Whether weft's products use the device's double-precision matrix units. Only NVIDIA's cards for
/// computing have them at a speed worth using.
bool has_matrix_units(const backend::DeviceInfo& device);

Plan plan_blocks(const BlockLaunch& launch, const backend::DeviceInfo& device);
/// The largest tile of a ragged launch, whatever its count.
Shape tile_shape(const BlockLaunch& launch, const backend::DeviceInfo& device);

/// A launch of axpby.cl.
struct FlatLaunch {
  ElementType type;
  Index size = 0;
  Index y_offset = 0;
  bool reads_x = false;
  bool reads_y = false;
};

Plan plan_flat(const FlatLaunch& launch, const backend::DeviceInfo& device);

}  // namespace weft::detail
