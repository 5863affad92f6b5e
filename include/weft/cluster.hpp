#pragma once

#include <functional>

#include "weft/weft.hpp"

/// The part of mpi.hpp that needs no MPI header.
namespace weft {

namespace backend {
class Network;
}

/// Which entries of a batch each rank has.
class Shares {
 public:
  /// Rank r has the entries from `starts[r]` up to `starts[r + 1]`.
  explicit Shares(std::vector<Index> starts) : starts_(std::move(starts)) {}

  /// A rank's first entry, and how many it has. A rank out of range throws.
  Index first(int rank) const { return starts_.at(rank); }
  Index count(int rank) const { return starts_.at(rank + 1) - first(rank); }
  const std::vector<Index>& starts() const { return starts_; }

 private:
  std::vector<Index> starts_;
};

/// What one rank has sent as tasks: halos, and the numbers of reductions.
struct Traffic {
  Index messages = 0;
  Index bytes = 0;
};

/// What a `Cluster` does. `grid`, `scatter` and `gather` are collective, and so are `apply` and the
/// reductions on its grids. All ranks make those calls in the same order, from one thread at a
/// time. If such a call is refused on one rank, it throws on all.
class ClusterBase {
 public:
  ClusterBase(const ClusterBase&) = delete;
  ClusterBase& operator=(const ClusterBase&) = delete;

  /// This rank's devices.
  const Context& context() const { return *context_; }
  /// As in the communicator.
  WEFT_API int rank() const;
  WEFT_API int size() const;
  /// Since the cluster was made.
  WEFT_API Traffic traffic() const;

  /// A grid with no values yet, of which each rank holds a slab: see `Grid::first`.
  template <Real T>
  Grid<T> grid(Extents extents, const GridPlacement& placement = {},
               SourceLocation where = SourceLocation::current()) const {
    return Grid<T>(make_grid(detail::element_type<T>, extents, placement, where));
  }
  /// A grid with the `values` that rank `root` gives.
  template <Real T>
  Grid<T> scatter(Extents extents, std::span<const T> values, int root = 0,
                  SourceLocation where = SourceLocation::current()) const {
    const Grid<T> made = grid<T>(extents, {}, where);
    scatter_grid(made.state(), std::as_bytes(values), root, where);
    return made;
  }

  /// Equal shares of `count` entries. This and the next two communicate nothing.
  WEFT_API Shares shares(Index count, SourceLocation where = SourceLocation::current()) const;
  /// Shares of equal work, for factoring or multiplying matrices of these shapes.
  WEFT_API Shares shares(std::span<const Shape> shapes,
                         SourceLocation where = SourceLocation::current()) const;
  /// Shares of equal `work`, which has a number for each entry.
  WEFT_API Shares shares(std::span<const double> work,
                         SourceLocation where = SourceLocation::current()) const;

  /// This rank's share of a batch whose `values` rank `root` gives.
  template <Scalar T>
  Batch<T> scatter(const Shares& shares, Shape shape, std::span<const T> values, int root = 0,
                   SourceLocation where = SourceLocation::current()) const {
    return Batch<T>(scatter_batch(detail::element_type<T>, shares, {&shape, 1}, false,
                                  std::as_bytes(values), root, where));
  }
  /// The same for a ragged batch. Every rank gives all `shapes`.
  template <Scalar T>
  Batch<T> scatter(const Shares& shares, std::span<const Shape> shapes, std::span<const T> values,
                   int root = 0, SourceLocation where = SourceLocation::current()) const {
    return Batch<T>(scatter_batch(detail::element_type<T>, shares, shapes, true,
                                  std::as_bytes(values), root, where));
  }

  /// Waits for each rank's grid, batch or buffer. Rank `root` gets all their values, in the order
  /// of the ranks, and the others none.
  template <class Data>
  auto gather(const Data& data, int root = 0,
              SourceLocation where = SourceLocation::current()) const {
    decltype(data.to_host()) own;
    decltype(own) all;
    using T = decltype(own)::value_type;
    Index grid = 0;
    if constexpr (requires { data.extents(); }) grid = data.state().number;
    gather_bytes(
        detail::element_type<T>, grid,
        [&] { return std::as_bytes(std::span(own = data.to_host(where))); },
        [&](Index size) {
          all.resize(size);
          return std::as_writable_bytes(std::span(all));
        },
        root, where);
    return all;
  }

 protected:
  /// `context` may be null.
  WEFT_API ClusterBase(const std::function<std::unique_ptr<backend::Network>()>& connect,
                       const Context* context, SourceLocation where);
  WEFT_API ~ClusterBase();

 private:
  WEFT_API detail::GridState make_grid(detail::ElementType type, Extents extents,
                                       const GridPlacement& placement, SourceLocation where) const;
  WEFT_API void scatter_grid(const detail::GridState& grid, std::span<const std::byte> values,
                             int root, SourceLocation where) const;
  WEFT_API detail::BatchView scatter_batch(detail::ElementType type, const Shares& shares,
                                           std::span<const Shape> shapes, bool is_ragged,
                                           std::span<const std::byte> values, int root,
                                           SourceLocation where) const;
  WEFT_API void gather_bytes(detail::ElementType type, Index grid,
                             const std::function<std::span<const std::byte>()>& fetch,
                             const std::function<std::span<std::byte>(Index)>& allocate, int root,
                             SourceLocation where) const;

  std::shared_ptr<detail::Ranks> ranks_;
  std::unique_ptr<Context> context_;
  std::shared_ptr<void> closer_;
};

}  // namespace weft
