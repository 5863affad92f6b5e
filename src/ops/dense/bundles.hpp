#pragma once

#include "ops/dense/job.hpp"

namespace weft::detail {

/// The entries of a ragged job, sorted into launches.
struct Bundles {
  struct Class {
    DenseLaunch launch;
    DensePlan plan;
    Index bundles = 0;
    Interval bytes;  ///< Of its `table` in dense/systems.cl.
  };

  std::shared_ptr<StorageHandle> table;
  std::vector<Class> classes;
  Index scratch_elements = 0;
  std::vector<Index> blocked;  ///< The entries that are too large for any.
};

/// They are made at once, even while recording, and kept with the shapes.
std::shared_ptr<const Bundles> bundles_of(Runtime& runtime, const Call& call, const DenseJob& job,
                                          const Share& share, Index scratch_bytes);

}  // namespace weft::detail
