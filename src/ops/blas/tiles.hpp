#pragma once

#include "ops/blas/job.hpp"

namespace weft::detail {

/// The blocks of some entries of a ragged job, on a device: `tiles` and `notes` in blocks.cl.
struct Tiles {
  /// The heads, each of which a team takes, and then the tiles that only chains reach.
  std::shared_ptr<StorageHandle> tiles;
  std::shared_ptr<StorageHandle> notes;  ///< Empty unless the job needs them.
  Index heads = 0;
};

/// The most elements that an operand of one ragged launch may span.
inline constexpr Index most_elements_in_tiles = Index{1} << 31;

/// Lists the tiles, none larger than `largest`. It does so at once, even while recording.
Tiles list_tiles(Runtime& runtime, const Call& call, const Job& job, const Share& share,
                 Shape largest);

}  // namespace weft::detail
