#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "weft/stencil.hpp"

/// A serial model of grids and their updates.
namespace reference {

using Cell = std::array<weft::Index, 3>;

template <class T>
struct Field {
  /// Within the first grid that follows `start`, or beyond its faces.
  T at(weft::Index start, Cell cell) const {
    using Kind = weft::Boundary::Kind;
    weft::Index index = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const weft::Index size = extents.cells[axis];
      weft::Index& along = cell[axis];
      while (along < 0 || along >= size) {
        const weft::Boundary face = along < 0 ? faces.axes[axis].low : faces.axes[axis].high;
        if (face.kind == Kind::fixed) return static_cast<T>(face.value);
        if (face.kind == Kind::periodic) {
          along += along < 0 ? size : -size;
        } else {
          along = along < 0 ? -1 - along : 2 * size - 1 - along;
        }
      }
      index = index * size + along;
    }
    return values[start + index];
  }

  weft::Extents extents;
  weft::Boundaries faces;
  std::vector<T> values;
};

/// The old values around one cell.
template <class T>
struct Around {
  T operator()(int field, std::array<int, 3> offset = {}) const {
    return fields[field].at(start, {cell[0] + offset[0], cell[1] + offset[1], cell[2] + offset[2]});
  }
  /// Rounded as weft documents: one fused multiply-add for each point, in memory order.
  T operator()(const weft::Stencil& stencil, int field) const {
    T sum = 0;
    for (const auto& [offset, weight] : stencil.points())
      sum = std::fma(static_cast<T>(weight), (*this)(field, offset), sum);
    return sum;
  }

  const std::vector<Field<T>>& fields;
  weft::Index grid = 0;
  weft::Index start = 0;
  Cell cell{};
};

template <class T>
using Rule = std::function<T(const Around<T>&)>;

/// Field i follows `rules[i]`. One that has no rule stays as it is.
template <class T>
void take_steps(std::vector<Field<T>>& fields, const std::vector<Rule<T>>& rules,
                weft::Index steps) {
  const auto [x, y, z] = fields.front().extents.cells;
  for (weft::Index step = 0; step < steps; ++step) {
    const std::vector<Field<T>> old = fields;
    for (std::size_t field = 0; field < rules.size(); ++field) {
      std::vector<T>& values = fields[field].values;
      for (weft::Index at = 0; rules[field] && at < std::ssize(values); ++at) {
        const weft::Index grid = at / (x * y * z);
        values[at] =
            rules[field]({old, grid, grid * x * y * z, {at % x, at / x % y, at / (x * y) % z}});
      }
    }
  }
}

template <class T>
std::vector<T> apply_stencil(const weft::Stencil& stencil, const weft::Extents& extents,
                             const weft::StencilOptions& options, std::vector<T> values) {
  std::vector<Field<T>> fields = {{extents, options.boundary, std::move(values)}};
  take_steps<T>(fields, {[&](const Around<T>& old) { return old(stencil, 0); }}, options.steps);
  return std::move(fields.front().values);
}

}  // namespace reference
