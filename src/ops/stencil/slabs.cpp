#include "ops/stencil/slabs.hpp"

#include "ops/cluster/ranks.hpp"
#include "ops/stencil/grid.hpp"

namespace weft::detail {
namespace {

/// A smaller slab is done before its halos could have travelled.
constexpr Index least_bytes_to_hide_behind = 16 * mebibyte;
/// Each takes a work-group or more, which are counted in 31 bits.
constexpr Index most_grids_in_a_launch = Index{1} << 24;

bool is_batch(const Scheme& scheme) { return scheme.leader().count > 1; }

Index item_cells(const Scheme& scheme) {
  return scheme.grid_cells() / (is_batch(scheme) ? 1 : scheme.extents[scheme.last_axis()]);
}

bool is_cut(const Scheme& scheme, std::size_t pieces) {
  return pieces > 1 || holding_ranks(scheme.leader()) > 1;
}

/// In items.
Index halo_for(const Scheme& scheme, Index steps) {
  return is_batch(scheme) ? 0 : steps * scheme.reach[scheme.last_axis()];
}

/// The planes that `own` needs. Each window is one stretch of memory.
std::array<Interval, 3> windows_for(const Scheme& scheme, Interval slab, Interval own, Index halo) {
  const Index planes = scheme.extents[scheme.last_axis()];
  const Interval wanted{own.begin - halo, own.end + halo};
  const Interval near = intersection(wanted, {0, planes});
  std::array<Interval, 3> windows = {intersection(near, slab), Interval{near.begin, slab.begin},
                                     Interval{slab.end, near.end}};
  if (!scheme.is_periodic(scheme.last_axis())) return windows;
  if (wanted.begin < 0) {
    windows[0].begin = 0;
    windows[1] = {std::max(wanted.begin + planes, near.end), planes};
  }
  if (wanted.end > planes) {
    windows[0].end = planes;
    windows[2] = {0, std::min(wanted.end - planes, near.begin)};
  }
  return windows;
}

Piece piece_of(const Scheme& scheme, bool has_halos, const Slab& slab, Interval own, Index steps) {
  const auto cells_of = [size = item_cells(scheme)](Interval items) {
    return items.empty() ? Interval{} : Interval{items.begin * size, items.end * size};
  };
  Piece piece{.device = slab.device,
              .pass = {.box = Geometry{scheme.extents}.whole(),
                       .steps = steps,
                       .crosses_a_link = slab.crosses_a_link ? 1 : 0},
              .grids = is_batch(scheme) ? own : Interval{0, 1},
              .written = cells_of(own),
              .read = {cells_of(own)},
              .slab = cells_of(slab.items)};
  piece.pass.grids = piece.grids.size();
  if (is_batch(scheme) || !has_halos) return piece;
  piece.pass.box[scheme.last_axis()] = own;
  piece.pass.windows = 3;
  std::ranges::transform(windows_for(scheme, slab.items, own, halo_for(scheme, steps)),
                         piece.read.begin(), cells_of);
  return piece;
}

}  // namespace

std::vector<Slab> slabs_of(const Scheme& scheme) {
  const std::vector<GridPart>& parts = scheme.leader().parts;
  if (parts.empty()) return {};
  const Index cells = item_cells(scheme);
  const Index item_bytes = cells * scheme.type.bytes;
  const Index inputs = std::ssize(scheme.inputs);
  const Index copies = inputs + std::ssize(scheme.outputs);
  std::vector<Slab> slabs;
  for (const GridPart& part : parts) {
    const int device = part.device.index();
    const Index first = scheme.share().begin + part.first;
    const Interval items{first / cells, (first + part.size) / cells};
    const Index room = scheme.runtime->budget(device) / 8 * 7 / item_bytes;
    const Index halos = 2 * inputs * halo_for(scheme, 1);
    const bool fits = items.size() * copies + (is_cut(scheme, parts.size()) ? halos : 0) <= room;
    // One slab is computed while the next arrives and the last leaves.
    const Index most_items = std::min({scheme.runtime->largest_replica(device) / item_bytes,
                                       fits ? room : std::min(room / 4, room - halos) / copies,
                                       is_batch(scheme) ? most_grids_in_a_launch : room});
    const Index count = ceil_div(items.size(), std::max<Index>(most_items, 1));
    const Index held = fits ? items.size() : ceil_div(items.size(), count);
    const Index most_halo = (room - held * copies) / std::max<Index>(2 * inputs, 1);
    for (Index slab = 0; slab < count; ++slab) {
      const auto start = [&](Index number) {
        return items.begin + start_of_part(items.size(), count, number);
      };
      slabs.push_back({device, {start(slab), start(slab + 1)}, !fits, most_halo, slab});
    }
  }
  return slabs;
}

Index most_steps_across(const Scheme& scheme, std::span<const Slab> slabs) {
  Index steps = std::numeric_limits<Index>::max();
  const Index reach = halo_for(scheme, 1);
  if (!is_cut(scheme, slabs.size()) || reach == 0) return steps;
  if (const Index cells = halo_cells(scheme, 1); cells > 0 && holding_ranks(scheme.leader()) > 1)
    steps = backend::Network::most_bytes / scheme.type.bytes / cells;
  for (const Slab& slab : slabs)
    steps = std::min({steps, slab.items.size() / 2 / reach, slab.most_halo / reach});
  return std::max<Index>(steps, 1);
}

Index halo_cells(const Scheme& scheme, Index steps) {
  return halo_for(scheme, steps) * item_cells(scheme);
}

std::optional<int> neighbouring_rank(const Scheme& scheme, int side) {
  const int holders = holding_ranks(scheme.leader());
  if (holders == 1) return std::nullopt;
  const int rank = scheme.leader().ranks->rank + (side == 0 ? -1 : 1);
  if (!scheme.is_periodic(scheme.last_axis()) && (rank < 0 || rank >= holders)) return std::nullopt;
  return (rank + holders) % holders;
}

Piece whole_piece(const Scheme& scheme, std::span<const Slab> slabs, const Slab& slab,
                  Index steps) {
  return piece_of(scheme, is_cut(scheme, slabs.size()), slab, slab.items, steps);
}

std::vector<Piece> pieces_of(const Scheme& scheme, std::span<const Slab> slabs, Index steps) {
  const Index halo = halo_for(scheme, steps);
  std::vector<Piece> pieces;
  for (std::size_t number = 0; number < slabs.size(); ++number) {
    const Slab& slab = slabs[number];
    const auto sends = [&](int side, bool is_last, std::size_t next) {
      if (is_last && holding_ranks(scheme.leader()) > 1)
        return neighbouring_rank(scheme, side).has_value();
      return (!is_last || scheme.is_periodic(scheme.last_axis())) &&
             slabs[next % slabs.size()].device != slab.device;
    };
    const bool sends_low = halo > 0 && sends(0, number == 0, number + slabs.size() - 1);
    const bool sends_high = halo > 0 && sends(1, number + 1 == slabs.size(), number + 1);
    Interval rest = slab.items;
    const bool hides =
        !slab.crosses_a_link && rest.size() >= 8 * halo &&
        rest.size() * item_cells(scheme) * scheme.type.bytes >= least_bytes_to_hide_behind;
    const auto add_edge = [&](Interval edge) {
      pieces.emplace_back(piece_of(scheme, true, slab, edge, steps)).is_awaited = true;
    };
    if (hides && sends_low) add_edge({std::exchange(rest.begin, rest.begin + halo), rest.begin});
    if (hides && sends_high) add_edge({rest.end - halo, std::exchange(rest.end, rest.end - halo)});
    Piece& last =
        pieces.emplace_back(piece_of(scheme, is_cut(scheme, slabs.size()), slab, rest, steps));
    last.is_awaited = !hides && (sends_low || sends_high);
    last.turn = 1 + slab.turn;
  }
  return pieces;
}

}  // namespace weft::detail
