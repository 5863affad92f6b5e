#pragma once

#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

#include "weft/event.hpp"
#include "weft/grid.hpp"

namespace weft {

/// The furthest that a stencil may reach along an axis.
inline constexpr int max_stencil_radius = 8;

struct StencilPoint {
  std::array<int, 3> offset;  ///< Along x, y and z; axes left out are 0.
  double weight;
};

/// A weighted sum of neighbours, added up in the order given.
class Stencil {
 public:
  explicit Stencil(std::vector<StencilPoint> points,
                   SourceLocation where = SourceLocation::current());
  Stencil(std::initializer_list<StencilPoint> points,
          SourceLocation where = SourceLocation::current())
      : Stencil(std::vector(points), where) {}

  const std::vector<StencilPoint>& points() const { return points_; }

 private:
  std::vector<StencilPoint> points_;
};

/// What a stencil finds beyond the edges of a grid. There is no default.
struct Boundary {
  enum class Kind { unnamed, fixed, zero_gradient, periodic };

  /// Every cell outside holds `value`.
  static constexpr Boundary fixed(double value) { return {Kind::fixed, value}; }
  /// A cell outside holds the value of its mirror image in the edge: cell -1 is cell 0.
  static const Boundary zero_gradient;
  /// The grid repeats.
  static const Boundary periodic;

  Kind kind = Kind::unnamed;
  double value = 0;
};

inline constexpr Boundary Boundary::zero_gradient = {Kind::zero_gradient};
inline constexpr Boundary Boundary::periodic = {Kind::periodic};

struct StencilOptions {
  Index steps = 1;
  Boundary boundary;
};

namespace detail {
Event apply(const Stencil& stencil, const GridState& grid, const StencilOptions& options,
            SourceLocation where);
}

/// Replaces every cell by the stencil's sum over the old values, `options.steps` times.
/// Each device updates its own part, and only halos move between them.
template <Real T>
Event apply(const Stencil& stencil, const Grid<T>& grid, const StencilOptions& options,
            SourceLocation where = SourceLocation::current()) {
  return detail::apply(stencil, grid.state(), options, where);
}

}  // namespace weft
