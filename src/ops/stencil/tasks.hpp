#pragma once

#include "ops/stencil/slabs.hpp"

namespace weft::detail {

Storage& values_of(const Scheme& scheme, int name);
Storage& spare_of(const Scheme& scheme, int name);

/// The tasks of a pass over a scheme's grids, which may be submitted any number of times.
class PassTasks {
 public:
  /// From the grids' values to their spares, or `back`. Blocks if kernels must be compiled.
  PassTasks(const Scheme& scheme, std::span<const Slab> slabs, Index steps, bool back = false);

  /// Throws if `submit` would refuse a task.
  void check(const Call& call) const;
  /// New tasks that send this rank's edges to its neighbours, and receive theirs.
  std::vector<Task> messages(const Call& call);
  void submit(const Call& call, TicketSet& work) const;

 private:
  /// What another rank holds of the halo on one side.
  struct Halo {
    int rank = 0;
    Interval cells;                   ///< In the whole grid.
    std::vector<BufferView> buffers;  ///< For each input.
  };

  Use reading(const Piece& piece, Storage& from, std::size_t input, int window) const;
  Task task_for_piece(const Piece& piece, const PassLaunch& launch, Mode mode) const;

  const Scheme* scheme_;
  bool back_;
  std::array<std::optional<Halo>, 2> halos_;
  bool has_sent_ = false;
  /// The tasks of one round are independent.
  std::vector<std::vector<Task>> rounds_;
};

}  // namespace weft::detail
