#include "ops/cluster/devices.hpp"

#include <sched.h>

#include <ranges>

#include "base/box.hpp"

namespace weft::detail {
namespace {

/// A launcher may have given each rank cores of its own.
cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

bool is_one_whole_cpu(std::span<const Choice> choices) {
  const backend::Offer& offer = *choices.front().offer;
  return choices.size() == 1 && offer.max_parts > 1 &&
         choices.front().units == std::vector{offer.info.description.compute_units};
}

}  // namespace

std::string hardware_key(std::span<const Choice> choices) {
  std::string key;
  for (const auto& [offer, units] : choices)
    key += offer->info.description.name + offer->info.card + static_cast<char>(units.size());
  const cpu_set_t cores = allowed_cores();
  if (is_one_whole_cpu(choices)) key.append(reinterpret_cast<const char*>(&cores), sizeof(cores));
  return key;
}

std::vector<std::unique_ptr<backend::Device>> open_share(std::span<const Choice> choices, int rank,
                                                         int ranks) {
  std::vector<Choice> dealt(choices.begin(), choices.end());
  if (is_one_whole_cpu(choices)) {
    const cpu_set_t cores = allowed_cores();
    std::vector<int>& units = dealt.front().units;
    const int usable = std::clamp(CPU_COUNT(&cores), 1, units.front());
    const int parts = std::min({ranks, usable, choices.front().offer->max_parts});
    units.assign(parts, usable / parts);
  }
  const Index count =
      std::ranges::distance(dealt | std::views::transform(&Choice::units) | std::views::join);
  Interval own = count < ranks ? Interval{rank % count, rank % count + 1}
                               : Interval{count * rank / ranks, count * (rank + 1) / ranks};

  std::vector<std::unique_ptr<backend::Device>> devices;
  for (const auto& [offer, units] : dealt) {
    const Interval taken = intersection(own, {0, std::ssize(units)});
    if (!taken.empty()) {
      auto parts = offer->open(units);
      std::move(parts.begin() + taken.begin, parts.begin() + taken.end,
                std::back_inserter(devices));
    }
    own = {own.begin - std::ssize(units), own.end - std::ssize(units)};
  }
  return devices;
}

}  // namespace weft::detail
