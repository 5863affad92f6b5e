// Chooses among the GPU's stencil kernels, by a model of an H100's compute units.
#include <ranges>

#include "ops/stencil/tiling.hpp"

namespace weft::detail {
namespace {

constexpr Index row_lanes = 32;
constexpr Index unit_registers = 65536;
constexpr Index unit_work_items = 2048;
constexpr double gpu_cycles_in_a_microsecond = 1750;
constexpr double launch_time = 4;
/// A compute unit's share of the memory's speed.
constexpr double bytes_in_a_cycle = 12.5;

Index most_local_bytes(const backend::DeviceInfo& device) {
  return std::max(usable_local_bytes(device),
                  std::min(device.extended_local_bytes, 127 * kibibyte));
}

/// How many work-groups a compute unit holds.
Index resident_groups(const backend::DeviceInfo& device, Index group_size, Index local_bytes,
                      Index registers) {
  const Index unit_local_bytes = device.extended_local_bytes > 0 ? 228 * kibibyte : 96 * kibibyte;
  const Index warps = unit_registers / 4 / (round_up(registers, 8) * row_lanes) * 4;
  return std::min({unit_work_items / group_size, unit_local_bytes / (local_bytes + kibibyte),
                   warps * row_lanes / round_up(group_size, row_lanes), Index{32}});
}

/// What a work-group takes, in cycles: of its unit if that is kept busy, and from start to end if
/// it is alone.
struct GroupTime {
  double busy = 0;
  double alone = 0;
};

double time_for_groups(const backend::DeviceInfo& device, double groups, Index resident,
                       GroupTime each) {
  const double on_a_unit =
      std::ceil(groups / static_cast<double>(device.description.compute_units));
  const double waves = std::ceil(on_a_unit / static_cast<double>(resident));
  return launch_time +
         std::hypot(on_a_unit * each.busy, waves * each.alone) / gpu_cycles_in_a_microsecond;
}

/// Cycles of a unit for each cell and step.
double arithmetic_cycles(const Setting& setting) {
  return static_cast<double>(setting.effort.operations * setting.scheme.type.bytes) / 512;
}

Tiling tile_directly(const Setting& setting, const Pass& pass) {
  const auto& [scheme, device, effort] = setting;
  if (pass.steps > 1) return {};
  const Sizes sizes = pass.sizes();
  const Index most_group = power_of_two_below(std::min<Index>(device.max_group, 256));
  const bool is_large = product_of(sizes) > 1 << 20 && effort.loads <= 32;
  const Index turns = is_large ? 4 : 1;
  const Index group_size = product_of(sizes) <= 64 ? std::min<Index>(most_group, 64) : most_group;
  Sizes tile{};
  Index rest = turns * group_size;
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_last = axis == scheme.last_axis();
    tile[axis] =
        even_part(sizes[axis], is_last ? rest : std::min<Index>(rest, axis == 0 ? 128 : 4));
    rest /= tile[axis];
  }
  const auto moved = static_cast<Index>(scheme.inputs.size() + scheme.outputs.size());
  const double cell =
      std::max(1.15 * static_cast<double>(moved * scheme.type.bytes) / bytes_in_a_cycle,
               0.3 + 0.15 * effort.loads + arithmetic_cycles(setting));
  const double groups = static_cast<double>(pass.grids) * product_of(tiles_in(pass, tile));
  return {.time = time_for_groups(device, groups, 4,
                                  {cell * static_cast<double>(turns * group_size), 1500}),
          .kernel = "stencil_direct",
          .tile = tile,
          .group_size = group_size,
          .macros = {{"TURNS", turns}}};
}

/// The shape of a work-group of stencil_stream.cl.
struct GroupShape {
  Index cells_x = 1;
  Index cells_y = 1;
  Index rows = 1;
  Index depth = 1;
};

/// The facts of a scheme that decide what a GroupShape costs.
class StreamModel {
 public:
  StreamModel(const Setting& setting, const Pass& pass)
      : setting_(&setting), pass_(&pass), kept_(kept_values(setting.scheme, pass.steps > 1)) {
    for (int input = 0; input < std::ssize(setting.scheme.inputs); ++input)
      corners_.push_back(corner_reach(setting.scheme, input));
  }

  Tiling tiling_with(const GroupShape& block) const {
    const auto& [scheme, device, effort] = *setting_;
    const Pass& pass = *pass_;
    const Sizes sizes = pass.sizes();
    const Index group_size = block.rows * row_lanes;
    // Tiles start at whole sectors of memory.
    const Index sector = 32 / scheme.type.bytes;
    const Index most_x =
        (row_lanes * block.cells_x - 2 * pass.steps * scheme.reach[0]) / sector * sector;
    const Index most_y = block.rows * block.cells_y - 2 * pass.steps * scheme.reach[1];
    const Index registers = registers_for(block);
    const Index local_bytes = local_bytes_for(block);
    if (most_x <= 0 || most_y <= 0 || group_size > device.max_group ||
        local_bytes > most_local_bytes(device) || registers > 255) {
      return {};
    }
    const Index resident = resident_groups(device, group_size, local_bytes, registers);
    if (resident == 0) return {};

    Tiling best{.kernel = "stencil_stream", .group_size = group_size, .is_staged = true};
    Sizes tile = {round_up(even_part(sizes[0], most_x), sector), even_part(sizes[1], most_y),
                  sizes[2]};
    const GroupTime plane = plane_time(block, tile);
    const double columns = static_cast<double>(pass.grids) * product_of(tiles_in(pass, tile));
    const auto wave = static_cast<double>(resident * device.description.compute_units);
    for (const double waves : {0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0}) {
      const Index pieces = std::max<Index>(static_cast<Index>(waves * wave / columns), 1);
      tile[2] = ceil_div(sizes[2], pieces);
      const auto planes = static_cast<double>(tile[2] + 2 * pass.steps * scheme.reach[2] + 3);
      const double time =
          time_for_groups(device, columns * static_cast<double>(ceil_div(sizes[2], tile[2])),
                          resident, {planes * plane.busy, planes * plane.alone});
      if (time < best.time) std::tie(best.time, best.tile) = std::pair(time, tile);
    }
    best.macros = {{"STEPS", pass.steps},
                   {"CELLS_X", block.cells_x},
                   {"CELLS_Y", block.cells_y},
                   {"DEPTH", block.depth}};
    return best;
  }

 private:
  Index words() const { return setting_->scheme.type.bytes / 4; }

  /// What a work-item takes from others in a step: along x, and along y.
  std::pair<Index, Index> halo_cells(const GroupShape& block) const {
    std::pair<Index, Index> cells;
    for (const auto& [input, corner] : std::views::zip(setting_->scheme.inputs, corners_)) {
      cells.first += 2 * input.reach[0] * (block.cells_y + 2 * corner);
      cells.second += 2 * input.reach[1] * block.cells_x;
    }
    return cells;
  }

  Index registers_for(const GroupShape& block) const {
    const auto [along_x, along_y] = halo_cells(block);
    const Index cells = block.cells_x * block.cells_y;
    const Index values = cells * (pass_->steps * kept_ + std::ssize(setting_->scheme.inputs)) +
                         (along_x + along_y) / 2;
    return 50 + 2 * (block.cells_x + block.cells_y) + values * words();
  }

  /// `Scratch` in team/planes.cl, or a little more.
  Index local_bytes_for(const GroupShape& block) const {
    const Scheme& scheme = setting_->scheme;
    const Index reach = scheme.reach[1];
    const Index width = row_lanes * block.cells_x;
    const Index line = block.cells_x * scheme.type.bytes % 32 == 0 ? width + width / 8 : width;
    const Index planes = block.depth * std::ssize(scheme.inputs) + std::ssize(scheme.outputs);
    const Index shown =
        std::ranges::count_if(scheme.inputs, [](const auto& input) { return input.reach[1] > 0; });
    Index cells = planes * block.rows * block.cells_y * line +
                  2 * shown * (block.rows + 2 * ceil_div(reach, block.cells_y)) *
                      std::min(block.cells_y, 2 * reach) * width;
    if (setting_->device.mapping != backend::Mapping::nvidia)
      cells += (block.cells_y + 2 * reach) * block.cells_x * (block.rows * row_lanes + 16);
    return cells * scheme.type.bytes + 256;
  }

  GroupTime plane_time(const GroupShape& block, const Sizes& tile) const {
    const Scheme& scheme = setting_->scheme;
    const auto [along_x, along_y] = halo_cells(block);
    const Index steps = pass_->steps;
    const Index inputs = std::ssize(scheme.inputs);
    const Index outputs = std::ssize(scheme.outputs);
    const Index cells = block.cells_x * block.cells_y;
    const double arithmetic =
        arithmetic_cycles(*setting_) * static_cast<double>(steps * cells * row_lanes);
    const auto exchanges = static_cast<double>(
        words() * (steps * (along_x + 2 * along_y) + 3 * cells * (inputs + outputs)));
    const Sizes held = with_halo(scheme, tile, steps, 0);
    // The cache has most of a halo.
    const double moved =
        static_cast<double>(inputs * (3 * tile[0] * tile[1] + held[0] * held[1])) / 4 +
        static_cast<double>(outputs * tile[0] * tile[1]);
    const double memory = moved * static_cast<double>(scheme.type.bytes) / bytes_in_a_cycle;
    const double on_chip =
        static_cast<double>(block.rows) * (std::hypot(arithmetic, exchanges) + 15);
    const double latency =
        std::max(static_cast<double>(steps) * (block.rows > 1 ? 120 : 50) + 4 * arithmetic + 150,
                 1000 / static_cast<double>(block.depth));
    return {std::pow(std::pow(on_chip, 4) + std::pow(memory, 4), 0.25), latency};
  }

  const Setting* setting_;
  const Pass* pass_;
  Index kept_;
  std::vector<int> corners_;
};

std::vector<GroupShape> blocks_to_try(const Scheme& scheme) {
  const Index pair = 16 / scheme.type.bytes;
  if (scheme.reach[1] == 0) return {{pair, 1, 1, 4}, {2 * pair, 1, 1, 4}};
  std::vector<GroupShape> blocks;
  for (const Index cells_x : {pair / 2, pair}) {
    for (const Index cells_y : {1, 2, 3, 4, 5, 6, 8}) {
      for (const Index rows : {4, 8, 12, 16}) blocks.push_back({cells_x, cells_y, rows, 2});
    }
  }
  return blocks;
}

Tiling tile_as_streams(const Setting& setting, const Pass& pass) {
  constexpr Index most_steps = 16;
  constexpr Index most_unrolled_operations = 2048;
  const Scheme& scheme = setting.scheme;
  if (scheme.dimensions == 1 || !scheme.formula->looped_stencils.empty() ||
      pass.steps > most_steps ||
      pass.steps * setting.effort.operations > most_unrolled_operations ||
      scheme.extents[0] * scheme.extents[1] >> 29 != 0) {
    return {};
  }
  const StreamModel model(setting, pass);
  Tiling best;
  for (const GroupShape& block : blocks_to_try(scheme)) {
    if (Tiling tiling = model.tiling_with(block); tiling.time < best.time) best = std::move(tiling);
  }
  for (const Pass& shell : shells_of(scheme, pass))
    best.time += tile_in_local_memory(setting, shell).time;
  return best;
}

}  // namespace

Tiling tile_in_local_memory(const Setting& setting, const Pass& pass) {
  const auto& [scheme, device, effort] = setting;
  const Index inputs = std::ssize(scheme.inputs);
  const Index cell_bytes = 2 * std::max<Index>(inputs, 1) * scheme.type.bytes + 4;
  const Index most_room = most_local_bytes(device) / cell_bytes;
  // Few sizes make few kernels.
  const auto room_for = [&](double cells) {
    return std::min(power_of_two_above(std::max<Index>(std::llround(cells), 128)), most_room);
  };
  const auto group_for = [&](Index room) {
    return power_of_two_below(
        std::min({std::max<Index>(room / 4, 32), device.max_group, Index{512}}));
  };
  const double cell_step =
      0.1 + std::max(static_cast<double>((effort.loads + inputs) * scheme.type.bytes) / 110,
                     arithmetic_cycles(setting));
  const auto steps = static_cast<double>(pass.steps);

  const auto [tile, time] = best_tile(pass, 1, [&](const Sizes& own) {
    const double held = product_of(with_halo(scheme, own, pass.steps, 3));
    if (held > static_cast<double>(most_room)) return never;
    const Index room = room_for(held);
    const Index group_size = group_for(room);
    const double moved = static_cast<double>(inputs) * held +
                         static_cast<double>(scheme.outputs.size()) * product_of(own);
    const double busy = held * (1 + steps * cell_step) +
                        moved * static_cast<double>(scheme.type.bytes) / bytes_in_a_cycle / 2;
    const double turns = std::ceil(held / static_cast<double>(group_size));
    return time_for_groups(
        device, static_cast<double>(pass.grids) * product_of(tiles_in(pass, own)),
        std::max<Index>(resident_groups(device, group_size, room * cell_bytes, 64), 1),
        {busy, 2000 + steps * (40 + turns * (80 + 10 * effort.operations))});
  });
  if (time == never) return {};
  const Index room = room_for(product_of(with_halo(scheme, tile, pass.steps, 3)));
  return {.time = time,
          .kernel = "stencil_tiles",
          .tile = tile,
          .group_size = group_for(room),
          .macros = {{"ROOM", room}},
          .takes_any_steps = true};
}

Tiling tile_for_gpu(const Setting& setting, const Pass& pass) {
  const Scheme& scheme = setting.scheme;
  for (int axis = 0; axis < 3; ++axis) {
    // The fusing kernels expect a cell beyond a face to have its image within the grid.
    if (!scheme.is_periodic(axis) && scheme.extents[axis] < scheme.reach[axis])
      return tile_directly(setting, pass);
  }
  return std::ranges::min({tile_directly(setting, pass), tile_in_local_memory(setting, pass),
                           tile_as_streams(setting, pass)},
                          {}, &Tiling::time);
}

}  // namespace weft::detail
