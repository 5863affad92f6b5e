#pragma once

#include "ops/plan.hpp"
#include "ops/stencil/scheme.hpp"

namespace weft::detail {

using Sizes = std::array<Index, 3>;

/// Some steps on a box of each of some grids, with one trip through memory.
struct Pass {
  Sizes sizes() const { return {box[0].size(), box[1].size(), box[2].size()}; }

  Box box{};
  Index grids = 1;
  Index steps = 1;
  int windows = 1;         ///< For each input: 1, or 3 if halos lie apart.
  int crosses_a_link = 0;  ///< Whether the grids come from the host and go back.
};

/// The start of `Problem` in cl_kernels/stencil/pass.cl.
struct TiledBox {
  Sizes extents{};
  Sizes first{};
  Sizes end{};
  Sizes tile{};
  Sizes tiles{};
  Index steps = 1;
};

struct PassLaunch {
  Plan plan;
  TiledBox tiled;
};

/// The first launch writes the whole box, and any others then correct parts of it.
using PassPlan = std::vector<PassLaunch>;

/// `pass.steps` is at most what `steps_to_fuse` gives for a pass that contains this one.
std::shared_ptr<const PassPlan> plan_pass(const Scheme& scheme, const Pass& pass,
                                          const backend::DeviceInfo& device);

/// The steps in a pass that make a step cheapest, up to `pass.steps`.
Index steps_to_fuse(const Scheme& scheme, const Pass& pass, const backend::DeviceInfo& device);

}  // namespace weft::detail
