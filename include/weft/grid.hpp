#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "weft/batch.hpp"
#include "weft/event.hpp"

namespace weft {

/// The cells of a grid along each of its one to three axes. x varies fastest in memory.
struct Extents {
  Extents() = default;
  Extents(detail::Count x) : dimensions(1), cells{x.value, 1, 1} {}
  Extents(detail::Count x, detail::Count y) : dimensions(2), cells{x.value, y.value, 1} {}
  Extents(detail::Count x, detail::Count y, detail::Count z)
      : dimensions(3), cells{x.value, y.value, z.value} {}

  bool operator==(const Extents&) const = default;

  int dimensions = 0;
  std::array<Index, 3> cells{};
};

/// How a grid is cut along its last axis, or a batch between its grids. By default a large one is
/// shared among the devices that are fast enough to help, and a small one stays whole.
struct GridPlacement {
  std::vector<Device> over;  ///< Gives each of these an equal slab.
};

/// The slab of a grid that one device updates: `size` of its `values()`, from `first`.
struct GridPart {
  Device device;
  Index first = 0;
  Index size = 0;
};

namespace detail {

class Ranks;

struct GridState {
  Extents extents;
  Index count = 1;
  std::vector<GridPart> parts;
  BufferView values;
  BufferView spare;  ///< Takes the new values of a pass. It has no memory before the first.

  // Of a cluster's grid.
  std::shared_ptr<Ranks> ranks;
  Index number = 0;  ///< The same on all ranks.
  Index first = 0;
};

enum class GridReduction { sum, norm, maximum };

/// Makes `result` if `is_new`.
WEFT_API Event reduce(GridReduction reduction, const GridState& grid, BatchView& result,
                      bool is_new, SourceLocation where);

}  // namespace detail

/// A field of values for stencils, or a batch of them with the same extents.
/// This is a handle: copies share the values.
template <Real T>
class Grid {
 public:
  Grid() = default;
  explicit Grid(detail::GridState state) : state_(std::move(state)) {}

  /// Of the whole grid, or of each in a batch.
  const Extents& extents() const { return state_.extents; }
  /// The grids in a batch, which follow each other in memory; otherwise 1.
  Index count() const { return state_.count; }
  /// In memory order.
  const std::vector<GridPart>& parts() const { return state_.parts; }

  /// The number of the first cell of `values()`. It is 0 but in a cluster's grid, of which
  /// `values()`, `parts()` and `to_host()` have this rank's planes only.
  Index first() const { return state_.first; }

  /// The cells as one array, with no copy: for kernels, for batches, and to assign new values.
  Buffer<T> values() const { return Buffer<T>(state_.values); }
  /// Waits for the values and copies them out. Throws if they stem from a failure.
  std::vector<T> to_host(SourceLocation where = SourceLocation::current()) const {
    return values().to_host(where);
  }

  const detail::GridState& state() const { return state_; }

 private:
  detail::GridState state_;
};

/// These give a 1 x 1 matrix for each grid, in a new batch or in `result`, and return at once. A
/// NaN in a grid gives NaN.
///
/// The sum of all cells.
template <Real T>
Event sum(const Grid<T>& grid, const Batch<T>& result,
          SourceLocation where = SourceLocation::current()) {
  detail::BatchView view = result.view();
  return detail::reduce(detail::GridReduction::sum, grid.state(), view, false, where);
}
template <Real T>
Batch<T> sum(const Grid<T>& grid, SourceLocation where = SourceLocation::current()) {
  detail::BatchView result;
  detail::reduce(detail::GridReduction::sum, grid.state(), result, true, where);
  return Batch<T>(std::move(result));
}

/// Their Euclidean norm. It overflows or underflows only if the norm itself does.
template <Real T>
Event norm(const Grid<T>& grid, const Batch<T>& result,
           SourceLocation where = SourceLocation::current()) {
  detail::BatchView view = result.view();
  return detail::reduce(detail::GridReduction::norm, grid.state(), view, false, where);
}
template <Real T>
Batch<T> norm(const Grid<T>& grid, SourceLocation where = SourceLocation::current()) {
  detail::BatchView result;
  detail::reduce(detail::GridReduction::norm, grid.state(), result, true, where);
  return Batch<T>(std::move(result));
}

/// The largest of them. A grid with no cells is refused.
template <Real T>
Event maximum(const Grid<T>& grid, const Batch<T>& result,
              SourceLocation where = SourceLocation::current()) {
  detail::BatchView view = result.view();
  return detail::reduce(detail::GridReduction::maximum, grid.state(), view, false, where);
}
template <Real T>
Batch<T> maximum(const Grid<T>& grid, SourceLocation where = SourceLocation::current()) {
  detail::BatchView result;
  detail::reduce(detail::GridReduction::maximum, grid.state(), result, true, where);
  return Batch<T>(std::move(result));
}

}  // namespace weft
