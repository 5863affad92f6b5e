#pragma once

#include "ops/plan.hpp"
#include "runtime/views.hpp"
#include "weft/dense.hpp"

/// The kernels on cl_kernels/dense/systems.cl, which describes these structs.
namespace weft::detail {

struct Parts {
  Index applies_notes = 0;
  Index substitutes = 0;
  Index examines = 0;
  Index flags_zeros = 0;
  Index adjoint = 0;
  Index from_identity = 0;
  Index short_b = 0;
  Index short_x = 0;
};

struct DenseProblem {
  struct Layout {
    Strides step;
    Index conjugated = 0;
  };

  Index steps() const { return std::min(rows, cols); }

  Index rows = 0;
  Index cols = 0;
  Index sides = 0;
  std::array<Layout, 4> operands{};  ///< A, the notes, B and X.
  Parts parts;
  Index first_step = 0;
  Index group_sides = 0;
  Index slot = 0;
};

/// That of the entries from `entry` on. An operand with no storage has zeros.
inline DenseProblem::Layout layout_from(const BatchView& view, Index entry) {
  if (!view.storage) return {};
  return {strides_at(view, entry), static_cast<Index>(view.conjugated)};
}

enum class Work { factor, solve, factor_and_solve };

/// The sizes of a ragged launch are bounds.
struct DenseLaunch {
  Method method = Method::lu;
  Work work = Work::factor;
  ElementType type;
  DenseProblem problem;
  Index count = 0;
  bool is_ragged = false;
  bool is_part = false;  ///< Of a blocked routine, whose sizes change from step to step.
};

struct DensePlan {
  /// Whether they take the same arguments and tables.
  bool is_like(const DensePlan& other) const {
    return bundle == other.bundle && rounds == other.rounds && group_sides == other.group_sides &&
           slot == other.slot;
  }

  Plan plan;              ///< But for its groups along the first axis.
  Index bundle = 1;       ///< The entries that a work-group takes at once.
  Index rounds = 1;       ///< The bundles that it takes.
  Index group_sides = 1;  ///< The right-hand sides that it takes.
  Index slot = 0;         ///< The elements of scratch memory that it needs.
  bool is_exact = false;
};

DensePlan plan_dense(const DenseLaunch& launch, const backend::DeviceInfo& device);
/// The bounds of the entries that share a ragged launch with one of this shape.
Shape dense_class(Shape shape, const backend::DeviceInfo& device);

/// The most rows or columns that a team keeps in registers.
inline constexpr Index most_in_registers = 32;

/// Whether a launch has enough to do to repay a kernel for its sizes.
bool repays_own_kernel(const DenseLaunch& launch);
/// Whether loops over steps are unrolled. A CPU or a simulator that runs a GPU's mapping gains
/// nothing from that, and compiles slowly.
bool is_real_gpu(const backend::DeviceInfo& device);
/// The right-hand sides for each work-group, in steps of `at_once`, so that a launch has about
/// `enough` teams. Each prepares the factors again, so it takes no fewer than `fewest`.
Index sides_for_a_group(const DenseLaunch& launch, Index enough, Index fewest, Index at_once);

DensePlan plan_rows(const DenseLaunch& launch, const backend::DeviceInfo& device);
DensePlan plan_strips(const DenseLaunch& launch, const backend::DeviceInfo& device);

}  // namespace weft::detail
