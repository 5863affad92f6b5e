#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "weft/buffer.hpp"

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

/// How a grid is cut along its last axis. By default a large grid is shared among the devices
/// that are fast enough to help, and a small one stays whole.
struct GridPlacement {
  std::vector<Device> over;  ///< Gives each of these an equal slab.
};

/// The slab of a grid that one device updates: `size` cells from `first`, in memory order.
struct GridPart {
  Device device;
  Index first = 0;
  Index size = 0;
};

namespace detail {

struct GridState {
  Extents extents;
  std::vector<GridPart> parts;
  BufferView values;
  BufferView spare;  ///< Holds every other time step.
};

}  // namespace detail

/// A field of values for stencils. This is a handle: copies share the values.
template <Real T>
class Grid {
 public:
  Grid() = default;
  explicit Grid(detail::GridState state) : state_(std::move(state)) {}

  const Extents& extents() const { return state_.extents; }
  const std::vector<GridPart>& parts() const { return state_.parts; }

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

}  // namespace weft
