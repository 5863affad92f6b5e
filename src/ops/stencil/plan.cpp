#include "ops/stencil/plan.hpp"

#include <mutex>
#include <unordered_map>

#include "ops/blas/blocking.hpp"
#include "ops/stencil/tiling.hpp"

namespace weft::detail {
namespace {

constexpr Index most_fused_steps = 1000;
/// In bytes for each µs.
constexpr double link_rate = 20e3;

/// All that a plan depends on.
std::string plan_key(const Scheme& scheme, const Pass& pass, const backend::DeviceInfo& device) {
  std::string key;
  key.reserve(scheme.formula->signature.size() + 512);
  append_bytes(key, pass, scheme.type.bytes, scheme.dimensions, scheme.extents,
               scheme.periodic_axes, scheme.mirrors, scheme.numbers.size(), scheme.inputs.size(),
               scheme.outputs.size(), scheme.late_numbers.size());
  for (const Scheme::Input& input : scheme.inputs) append_bytes(key, input);
  for (const int output : scheme.outputs) append_bytes(key, output);
  for (const auto [place, values] : scheme.late_numbers)
    append_bytes(key, place, values->size == 1);
  append_bytes(key, device.api, device.mapping, device.nvidia_arch,
               device.description.compute_units, device.local_bytes, device.extended_local_bytes,
               device.cache_bytes, device.vector_bytes, device.has_avx512, device.max_group);
  return key + scheme.formula->signature;
}

/// Planning takes longer than many a pass, so the latest plans are kept.
template <class Make>
auto planned(std::string key, const Make& make) {
  constexpr std::size_t most_plans = 1024;
  static std::mutex mutex;
  static auto& plans = *new std::unordered_map<std::string, decltype(make())>;
  std::unique_lock lock(mutex);
  if (const auto known = plans.find(key); known != plans.end()) return known->second;
  lock.unlock();
  auto plan = make();
  lock.lock();
  if (plans.size() == most_plans) plans.clear();
  plans.emplace(std::move(key), plan);
  return plan;
}

Tiling tiling_for(const Setting& setting, const Pass& pass) {
  return setting.device.mapping == backend::Mapping::cpu ? tile_for_cpu(setting, pass)
                                                         : tile_for_gpu(setting, pass);
}

PassLaunch launch_for(const Setting& setting, const Pass& pass, const Tiling& tiling) {
  const Scheme& scheme = setting.scheme;
  TiledBox tiled{scheme.extents};
  bool folds_often = tiling.takes_any_steps;
  for (int axis = 0; axis < 3; ++axis) {
    tiled.first[axis] = pass.box[axis].begin;
    tiled.end[axis] = pass.box[axis].end;
    folds_often = folds_often || pass.steps * scheme.reach[axis] > scheme.extents[axis];
  }
  tiled.tile = tiling.tile;
  tiled.tiles = tiles_in(pass, tiling.tile);
  tiled.steps = pass.steps;

  Plan plan{typed_variant(tiling.kernel, scheme.type, tiling.width), tiling.group_size};
  plan.groups[0] = pass.grids * tiled.tiles[0] * tiled.tiles[1] * tiled.tiles[2];
  jit::Variant& variant = plan.variant;
  variant.macros.append_range(tiling.macros);
  variant.define({{"GROUP_SIZE", tiling.group_size},
                  {"MASKS", mask_bits(tiling.width, scheme.type, setting.device)},
                  {"INPUTS", std::ssize(scheme.inputs)},
                  {"OUTPUTS", std::ssize(scheme.outputs)},
                  {"NUMBERS", std::ssize(scheme.numbers)},
                  {"WINDOWS", pass.windows},
                  {"PERIODIC_AXES", scheme.periodic_axes},
                  {"LONG_AXES", static_cast<Index>(std::ranges::max(scheme.extents) >> 29 != 0)},
                  {"FOLDS_OFTEN", static_cast<Index>(folds_often)}});
  variant.text = update_macros(scheme);
  if (tiling.is_staged) variant.text += staged_macros(scheme, pass.steps > 1);
  variant.entry = kernel_entry(scheme, tiling.kernel, pass.windows);
  return {std::move(plan), tiled};
}

}  // namespace

std::vector<Pass> shells_of(const Scheme& scheme, const Pass& pass) {
  std::vector<Pass> shells;
  for (int axis = 0; axis < 3; ++axis) {
    const Index depth = (pass.steps - 1) * scheme.reach[axis];
    const Index extent = scheme.extents[axis];
    for (int side = 0; side < 2; ++side) {
      Pass near = pass;
      near.box[axis] = intersection(
          pass.box[axis], side == 0 ? Interval{0, depth} : Interval{extent - depth, extent});
      if (scheme.has_mirror(axis, side) && !near.box[axis].empty()) shells.push_back(near);
    }
  }
  return shells;
}

Sizes with_halo(const Scheme& scheme, Sizes tile, Index steps, int wrapping_axes) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index extent = scheme.extents[axis];
    const bool is_closed =
        !scheme.is_periodic(axis) || (tile[axis] == extent && axis < wrapping_axes);
    tile[axis] += 2 * steps * scheme.reach[axis];
    if (is_closed) tile[axis] = std::min<Index>(tile[axis], extent + 2 * scheme.reach[axis]);
  }
  return tile;
}

std::vector<Index> tile_lengths(Index size, Index unit) {
  std::vector<Index> lengths = {size};
  for (Index parts = 2; lengths.back() > unit; parts += power_of_two_below(parts) / 2) {
    const Index length = round_up(ceil_div(size, parts), unit);
    if (length < lengths.back()) lengths.push_back(length);
  }
  return lengths;
}

std::shared_ptr<const PassPlan> plan_pass(const Scheme& scheme, const Pass& pass,
                                          const backend::DeviceInfo& device) {
  return planned(plan_key(scheme, pass, device), [&] {
    const Setting setting{scheme, device};
    const Tiling tiling = tiling_for(setting, pass);
    PassPlan plan = {launch_for(setting, pass, tiling)};
    for (const Pass& shell : tiling.is_staged ? shells_of(scheme, pass) : std::vector<Pass>())
      plan.push_back(launch_for(setting, shell, tile_in_local_memory(setting, shell)));
    return std::make_shared<const PassPlan>(std::move(plan));
  });
}

Index steps_to_fuse(const Scheme& scheme, const Pass& pass, const backend::DeviceInfo& device) {
  if (pass.steps == 1) return 1;
  Pass tried = pass;
  tried.steps = std::min(pass.steps, most_fused_steps);
  return planned(plan_key(scheme, tried, device), [&, most = tried.steps] {
    Scheme single = scheme;
    take_handovers(single);
    const double time_on_link = product_of(pass.sizes()) / link_rate *
                                static_cast<double>(pass.crosses_a_link * pass.grids *
                                                    std::ssize(scheme.inputs) * scheme.type.bytes);
    std::pair<double, Index> best = {never, 1};
    for (Index steps = 1; tried.steps < most || steps == 1; steps += steps < 16 ? 1 : steps / 2) {
      tried.steps = std::min(steps, most);
      const double time =
          std::max(tiling_for({steps == 1 ? single : scheme, device}, tried).time, time_on_link);
      if (time == never) break;
      best = std::min(best, {time / static_cast<double>(tried.steps), tried.steps});
    }
    return best.second;
  });
}

}  // namespace weft::detail
