#pragma once

#include "ops/plan.hpp"
#include "runtime/views.hpp"

namespace weft::detail {

/// `Problem` in lu.cl.
struct LuProblem {
  Index rows = 0;
  Index cols = 0;
  Strides a;
  Index conjugate_a = 0;
};

/// `Problem` in solve.cl.
struct SolveProblem {
  Index order = 0;
  Index sides = 0;
  Index group_sides = 0;
  Strides a;
  Strides b;
  Strides x;
  Index conjugate_a = 0;
  Index conjugate_b = 0;
  Index conjugate_x = 0;
};

Plan plan_lu(ElementType type, const LuProblem& problem, Index count,
             const backend::DeviceInfo& device);

/// How many right-hand sides a work-group should take.
Index sides_for_a_group(Index sides, Index count);

Plan plan_solve(ElementType type, const SolveProblem& problem, Index count, bool factored,
                const backend::DeviceInfo& device);

}  // namespace weft::detail
