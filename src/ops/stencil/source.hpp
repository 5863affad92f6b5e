#pragma once

#include "ops/stencil/scheme.hpp"

/// The parts of a stencil kernel that depend on the scheme. cl_kernels/stencil/pass.cl and
/// stencil_stream.cl say what the macros mean.
namespace weft::detail {

/// What one step costs for each cell.
struct Effort {
  int operations = 0;  ///< In multiplications.
  int loads = 0;
};

Effort effort_of(const Scheme& scheme);

/// How far along y the cells of an input reach that are also offset along x.
int corner_reach(const Scheme& scheme, int input);
/// The values that STAGED_UPDATE keeps for each cell and step.
int kept_values(const Scheme& scheme, bool is_fused);

/// UPDATE, and the tables that all kernels have.
std::string update_macros(const Scheme& scheme);
/// STAGED_UPDATE and its tables. The scheme has no looped stencil.
std::string staged_macros(const Scheme& scheme, bool is_fused);

/// Its parameters are each input's `windows`, the outputs, the late numbers, the Problem and the
/// Numbers.
std::string kernel_entry(const Scheme& scheme, std::string_view name, int windows);

}  // namespace weft::detail
