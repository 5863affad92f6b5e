#pragma once

#include "ops/dense/plan.hpp"
#include "ops/sparse/analysis.hpp"

namespace weft::detail {

/// The `Problem` of cl_kernels/sparse/system.cl, which describes it.
struct SparseProblem {
  struct Slot {
    Index sizes = 0;
    Index zero = 0;
    Index values = 0;
    Index factors = 0;
    Index end = 0;
  };

  Index count = 0;
  Index sides = 0;
  Index value_count = 0;
  DenseProblem::Layout values;
  DenseProblem::Layout b;
  DenseProblem::Layout x;
  Index is_factored = 0;
  Index keeps_factors = 0;
  Index copies_values = 0;
  Index group_sides = 0;
  Index units = 0;
  Outline outline;
  Slot slot;
};

/// Twice a dense call's, as a GPU needs hundreds of slots.
inline constexpr Index most_sparse_scratch_bytes = 512 * mebibyte;

struct SparsePlan {
  Plan plan;
  SparseProblem problem;
  Index slot_elements = 0;  ///< Of scratch memory, for each work-group.
};

/// `problem` comes with its members up to `keeps_factors`.
SparsePlan plan_sparse_qr(SparseProblem problem, const SparseAnalysis& analysis, ElementType type,
                          Index scratch_bytes, const backend::DeviceInfo& device);

/// The `Problem` of cl_kernels/sparse_product.cl.
struct SparseProduct {
  Index count = 0;
  Index rows = 0;
  Index sides = 0;
  DenseProblem::Layout values;
  DenseProblem::Layout x;
  DenseProblem::Layout y;
  Index reads_a = 0;
  Index reads_y = 0;
};

/// For matrices of `size` values.
Plan plan_sparse_product(const SparseProduct& product, Index size, ElementType type,
                         const backend::DeviceInfo& device);

}  // namespace weft::detail
