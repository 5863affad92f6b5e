#pragma once

#include "ops/sparse/schedule.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {

/// What a `SparseQr` knows of its pattern. It never changes.
struct SparseAnalysis {
  Shape shape;
  Index size = 0;
  bool is_wide = false;
  SparseSummary summary;
  TileSizes tiles;
  Outline outline;
  std::shared_ptr<StorageHandle> table;
  /// The user's row starts, and then their columns.
  std::shared_ptr<StorageHandle> pattern;
};

}  // namespace weft::detail
