#pragma once

#include <vector>

#include "jit/translate.hpp"

/// Independent launches of one kernel and one shape can run as one. Their grids are stacked along
/// z, and each takes its arguments from its own row of a table.
namespace weft::jit {

/// A batched kernel takes this many allocations, and then the table. OpenCL has no tables of
/// pointers, so a row names each buffer by one of those and an offset.
inline constexpr int batch_allocations = 15;

/// A buffer in a row. Allocation `batch_allocations` is the null pointer.
constexpr Index table_pointer(int allocation, Index offset) { return offset * 16 + allocation; }

/// Where the arguments of a launch lie in a row, and after them any range.
struct RowLayout {
  explicit RowLayout(const backend::Launch& launch);

  std::vector<Index> offsets;
  Index bytes = 0;
};

/// The kernel for a batch of launches that are shaped like `launch`.
Source batched(const Source& source, const backend::Launch& launch);

}  // namespace weft::jit
