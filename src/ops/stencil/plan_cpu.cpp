// Tiles for stencil_rings.cl.
#include "ops/stencil/tiling.hpp"

namespace weft::detail {
namespace {

/// The rings are on the stack, of which a thread has 2 MiB if the process has no limit. One step of
/// the largest update fits.
constexpr Index ring_bytes = 1536 * kibibyte;
constexpr Index second_cache_bytes = 512 * kibibyte;
constexpr double cpu_cycles_in_a_microsecond = 3000;

Index fixed_planes(const Scheme& scheme) { return scheme.is_periodic(2) ? 0 : 2; }

/// The cells of all rings, as `rings_for` lays them out.
Index ring_cells(const Scheme& scheme, const Sizes& held, Index steps, Index width) {
  const Index ring = 2 * scheme.reach[2] + 1;
  const Index planes =
      fixed_planes(scheme) + (ring == 1 ? std::min<Index>(steps, 2) : steps) * ring;
  return std::ssize(scheme.inputs) * planes * (round_up(held[0], width) + width) * held[1] + 64;
}

}  // namespace

Tiling tile_for_cpu(const Setting& setting, const Pass& pass) {
  const auto& [scheme, device, effort] = setting;
  const Index width = vector_width(device, scheme.type);
  const Index unit = 64 / scheme.type.bytes;
  const Index steps = pass.steps;
  const Index room = ring_bytes / scheme.type.bytes;

  const auto grids = static_cast<double>(scheme.inputs.size() + scheme.outputs.size());
  const double bytes =
      product_of(pass.sizes()) * grids * static_cast<double>(pass.grids * scheme.type.bytes);
  const bool is_past_cache = bytes > static_cast<double>(device.cache_bytes);
  // In cycles.
  const double vector_step = 1 + 0.6 * std::max(effort.operations, effort.loads);
  const double cell_moved = static_cast<double>(scheme.type.bytes) / (is_past_cache ? 6 : 20);
  const auto cores = static_cast<double>(device.description.compute_units);

  const auto [tile, time] = best_tile(pass, unit, [&](const Sizes& own) {
    const Sizes held = with_halo(scheme, own, steps, 2);
    if (held[0] > room || held[1] > room) return never;
    const Index cells = ring_cells(scheme, held, steps, width);
    if (cells > room) return never;
    Sizes mean{};
    for (int axis = 0; axis < 3; ++axis) mean[axis] = (own[axis] + held[axis]) / 2;
    const double row = 80 + (cells * scheme.type.bytes > second_cache_bytes ? 1.1 : 1) *
                                vector_step * static_cast<double>(ceil_div(mean[0], width) + 1);
    const double stepping =
        static_cast<double>(steps * mean[2]) * (60 + row * static_cast<double>(mean[1]));
    // A row starts slowly, until the prefetchers have caught up.
    const double moving = static_cast<double>(scheme.inputs.size()) *
                              product_of({held[0] + 12 * unit, held[1], held[2]}) +
                          static_cast<double>(scheme.outputs.size()) * product_of(own);
    const double each =
        1000 + static_cast<double>(ceil_div(cells, width)) + stepping + moving * cell_moved;
    const double tiles = static_cast<double>(pass.grids) * product_of(tiles_in(pass, own));
    // Cores never end quite together.
    return 10 + each * (std::ceil(tiles / cores) + 0.3) / cpu_cycles_in_a_microsecond;
  });
  return {.time = time,
          .kernel = "stencil_rings",
          .tile = tile,
          .width = width,
          .macros = {{"ROOM", room},
                     {"ABREAST", effort.operations <= 32 ? 4 : 1},
                     {"FIXED_PLANES", fixed_planes(scheme)},
                     {"IS_LINE", static_cast<Index>(scheme.dimensions == 1)},
                     {"PAST_CACHE", static_cast<Index>(is_past_cache)}},
          .takes_any_steps = true};
}

}  // namespace weft::detail
