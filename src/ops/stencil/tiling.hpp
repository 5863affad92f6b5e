#pragma once

#include <limits>

#include "ops/stencil/plan.hpp"
#include "ops/stencil/source.hpp"

/// What the planners for CPUs and GPUs share. Their times are rough, in µs, and only choose among
/// ways that give the same result.
namespace weft::detail {

inline constexpr double never = std::numeric_limits<double>::infinity();

struct Setting {
  const Scheme& scheme;
  const backend::DeviceInfo& device;
  Effort effort = effort_of(scheme);
};

/// A way to run a pass.
struct Tiling {
  double time = never;
  const char* kernel = "";
  Sizes tile{};
  Index group_size = 1;
  Index width = 1;
  std::vector<jit::Variant::Macro> macros;
  bool takes_any_steps = false;  ///< One compiled kernel serves them all.
  bool is_staged = false;  ///< It takes STAGED_UPDATE, and gets a mirror right for one step only.
};

Tiling tile_for_cpu(const Setting& setting, const Pass& pass);
Tiling tile_for_gpu(const Setting& setting, const Pass& pass);
/// With stencil_tiles.cl.
Tiling tile_in_local_memory(const Setting& setting, const Pass& pass);

/// The parts of a pass that a staged kernel gets wrong.
std::vector<Pass> shells_of(const Scheme& scheme, const Pass& pass);

inline double product_of(const Sizes& sizes) {
  return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1]) *
         static_cast<double>(sizes[2]);
}

inline Sizes tiles_in(const Pass& pass, const Sizes& tile) {
  const Sizes sizes = pass.sizes();
  return {ceil_div(sizes[0], tile[0]), ceil_div(sizes[1], tile[1]), ceil_div(sizes[2], tile[2])};
}

/// A tile with its halo, at most: `with_halo` in pass.cl, one reach beyond closed faces.
Sizes with_halo(const Scheme& scheme, Sizes tile, Index steps, int wrapping_axes);

/// Lengths that cut `size` into about equal parts, longest first: multiples of `unit`, or all of
/// it.
std::vector<Index> tile_lengths(Index size, Index unit);

/// The tile for which `time_with` is least, and that time.
std::pair<Sizes, double> best_tile(const Pass& pass, Index unit_along_x, const auto& time_with) {
  const Sizes sizes = pass.sizes();
  const std::array lengths = {tile_lengths(sizes[0], unit_along_x), tile_lengths(sizes[1], 1),
                              tile_lengths(sizes[2], 1)};
  std::pair<Sizes, double> best = {{}, never};
  for (const Index x : lengths[0]) {
    for (const Index y : lengths[1]) {
      for (const Index z : lengths[2]) {
        if (const double time = time_with(Sizes{x, y, z}); time < best.second)
          best = {{x, y, z}, time};
      }
    }
  }
  return best;
}

}  // namespace weft::detail
