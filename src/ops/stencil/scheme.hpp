#pragma once

#include "ops/stencil/formula.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {

/// A formula with its names bound and checked. Its axes are the kernels': a grid of two dimensions
/// lies along x and z.
struct Scheme {
  /// A grid that is read.
  struct Input {
    int name = 0;
    Offset reach{};
    int ahead = 0;  ///< Its reach towards higher z.
    /// For each face, low before high: which of the numbers lies beyond it, or -1.
    std::array<int, 6> outside = {-1, -1, -1, -1, -1, -1};
  };
  /// One of the numbers, which the devices read.
  struct LateNumber {
    int place = 0;
    const BufferView* values = nullptr;
  };

  Offset along_kernel_axes(Offset offset) const {
    return dimensions == 2 ? Offset{offset[0], 0, offset[1]} : offset;
  }
  /// The axis along which a grid is cut.
  int last_axis() const { return dimensions == 1 ? 0 : 2; }
  bool is_periodic(int axis) const { return (periodic_axes >> axis & 1) != 0; }
  bool has_mirror(int axis, int side) const { return (mirrors >> (2 * axis + side) & 1) != 0; }
  Index grid_cells() const { return extents[0] * extents[1] * extents[2]; }
  /// The first grid that is updated.
  const GridState& leader() const { return *grids[outputs.front()]; }
  /// The cells that this rank holds.
  Interval share() const { return {leader().first, leader().first + leader().values.size}; }

  Runtime* runtime = nullptr;
  const Formula* formula = nullptr;
  ElementType type;
  int dimensions = 0;
  std::array<Index, 3> extents{};
  Offset reach{};
  int periodic_axes = 0;  ///< A bit for each; also set for one that nothing reaches along.
  int mirrors = 0;        ///< A bit for each face that is a mirror to some input.

  /// For each name: its grid or null, and its place among the inputs or the numbers.
  std::vector<const GridState*> grids;
  std::vector<int> places;
  std::vector<Input> inputs;
  std::vector<int> outputs;  ///< Names.
  /// The formula's weights come first.
  std::vector<double> numbers;
  std::vector<LateNumber> late_numbers;
};

/// The scheme points into the formula and the bindings.
Scheme bind_scheme(const Formula& formula, std::span<const Binding> bindings,
                   const Boundaries& boundary);

/// In a single step, `taker` gets the old values of `giver`, which need no copy. Both are names.
struct Handover {
  int taker = 0;
  int giver = 0;
};

/// Takes such outputs out of a scheme. A giver is still an output, or else an earlier taker.
std::vector<Handover> take_handovers(Scheme& scheme);

}  // namespace weft::detail
