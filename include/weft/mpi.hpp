#pragma once

#include <mpi.h>

#include "weft/cluster.hpp"

/// Grids and batches over the ranks of an MPI job. Link `dependency('weft-mpi')`.
namespace weft {

/// What to ask `MPI_Init_thread` for.
inline constexpr int mpi_thread_level = MPI_THREAD_MULTIPLE;

/// The ranks of a communicator, each with a context. Its constructors are collective, and so is its
/// destructor, which finishes all work. `MPI_Finalize` does the same to a cluster that still lives.
class Cluster : public ClusterBase {
 public:
  /// Deals out the devices in WEFT_DEVICES, or the best ones, among the ranks of each node.
  WEFT_API explicit Cluster(MPI_Comm communicator,
                            SourceLocation where = SourceLocation::current());
  /// This rank works on the devices of `context`.
  WEFT_API Cluster(MPI_Comm communicator, const Context& context,
                   SourceLocation where = SourceLocation::current());
};

}  // namespace weft
