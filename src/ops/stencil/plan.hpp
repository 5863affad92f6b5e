#pragma once

#include "ops/plan.hpp"
#include "weft/stencil.hpp"

namespace weft::detail {

/// How far a stencil reaches along each axis.
std::array<Index, 3> reach_of(const Stencil& stencil);

/// One step on `cells` cells of a grid.
Plan plan_stencil(const Stencil& stencil, ElementType type, const Extents& extents, Index cells,
                  const backend::DeviceInfo& device);

}  // namespace weft::detail
