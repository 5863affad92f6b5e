#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <vector>

#include "weft/event.hpp"
#include "weft/grid.hpp"

namespace weft {

namespace detail {
struct Formula;
}

/// The furthest that a stencil may reach along an axis.
inline constexpr int max_stencil_radius = 8;

/// A neighbour, and what its value is multiplied by.
struct StencilPoint {
  std::array<int, 3> offset;  ///< Along x, y and z; axes left out are 0.
  double weight;
};

/// A weighted sum of neighbours. It is added up in memory order, with a fused multiply-add for
/// each.
class Stencil {
 public:
  /// The points may come in any order. Refuses an offset past `max_stencil_radius`.
  WEFT_API explicit Stencil(std::vector<StencilPoint> points,
                            SourceLocation where = SourceLocation::current());
  Stencil(std::initializer_list<StencilPoint> points,
          SourceLocation where = SourceLocation::current())
      : Stencil(std::vector(points), where) {}

  /// In memory order.
  const std::vector<StencilPoint>& points() const { return points_; }
  const detail::Formula& formula() const { return *formula_; }

 private:
  std::vector<StencilPoint> points_;
  std::shared_ptr<const detail::Formula> formula_;
};

/// What a stencil finds beyond a face of a grid. There is no default.
struct Boundary {
  enum class Kind { unnamed, fixed, zero_gradient, periodic };

  /// Every cell outside holds `value`.
  static constexpr Boundary fixed(double value) { return {Kind::fixed, value}; }
  /// A cell outside holds the value of its mirror image in the edge: cell -1 is cell 0.
  static const Boundary zero_gradient;
  /// The grid repeats. It holds for both faces of an axis, and for all grids of an update.
  static const Boundary periodic;

  Kind kind = Kind::unnamed;
  double value = 0;
};

inline constexpr Boundary Boundary::zero_gradient = {Kind::zero_gradient};
inline constexpr Boundary Boundary::periodic = {Kind::periodic};

/// The two faces of an axis: before its first cell, and after its last.
struct Faces {
  constexpr Faces() = default;
  constexpr Faces(Boundary both) : low(both), high(both) {}
  constexpr Faces(Boundary before, Boundary after) : low(before), high(after) {}

  Boundary low;
  Boundary high;
};

/// One boundary for all faces, or `Faces` for each axis. Beyond two fixed faces at once, a cell
/// holds the value of the later axis.
struct Boundaries {
  constexpr Boundaries() = default;
  constexpr Boundaries(Boundary all) : axes{all, all, all} {}
  constexpr Boundaries(Faces all) : axes{all, all, all} {}
  constexpr Boundaries(Faces x, Faces y, Faces z = {}) : axes{x, y, z} {}

  std::array<Faces, 3> axes;
};

/// For `apply`. With 0 steps it does nothing.
struct StencilOptions {
  Index steps = 1;
  Boundaries boundary;
};

namespace detail {
WEFT_API Event apply(const Stencil& stencil, const GridState& grid, const StencilOptions& options,
                     SourceLocation where);
}

/// Replaces every cell by the stencil's sum over the old values, `options.steps` times.
/// The result does not depend on how many steps weft takes in one pass, or on how many devices.
template <Real T>
Event apply(const Stencil& stencil, const Grid<T>& grid, const StencilOptions& options,
            SourceLocation where = SourceLocation::current()) {
  return detail::apply(stencil, grid.state(), options, where);
}

}  // namespace weft
