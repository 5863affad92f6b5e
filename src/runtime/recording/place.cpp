#include "runtime/recording/place.hpp"

#include <algorithm>
#include <numeric>

#include "base/element_type.hpp"
#include "runtime/placement.hpp"
#include "runtime/recording/cells.hpp"
#include "runtime/recording/partition.hpp"

namespace weft::detail {
namespace {

// What it costs to have any transfer in a step, and what each byte of one costs, as work.
constexpr double transfer_latency = 3 * launch_work;
constexpr double transfer_cost = 4;
/// Data stays where it is unless moving it makes a step faster by more than this.
constexpr double worth_moving = 1.05;
/// If more than one cell in this many must stay where it is, the rest follows those.
constexpr Index few_enough_to_ignore = 10;
constexpr std::size_t most_anchors = 16;

/// A device for each cell and each item, and what that is likely to cost.
struct Division {
  std::vector<int> homes;
  std::vector<int> devices;
  double bytes_moved = 0;
  double time = 0;
};

/// Only what launches write is placed. What they only read is copied once, to wherever it is read.
class Placer {
 public:
  Placer(Runtime& runtime, std::span<Recorded> items);

  bool run();

 private:
  struct CellState {
    int vertex = -1;  ///< In order of first use, if a launch writes it.
    int home = host;
    bool stays = false;
  };

  void find_homes();
  std::span<const int> anchors_of(std::size_t item);
  double critical_path() const;
  WeightedGraph graph();
  std::vector<int> devices_for(std::span<const int> parts, std::span<const Helper> helpers) const;
  Division division_on(std::span<const Helper> helpers);
  Division assess(std::vector<int> homes);
  bool apply(const Division& division);

  Runtime* runtime_;
  std::span<Recorded> items_;
  Cells cells_;
  std::vector<CellState> states_;
  std::vector<double> work_;
  std::vector<Helper> helpers_;
  int vertices_ = 0;
  double critical_path_ = 0;
  std::vector<int> anchors_;
};

Placer::Placer(Runtime& runtime, std::span<Recorded> items)
    : runtime_(&runtime), items_(items), cells_(items), states_(cells_.size()) {
  for (const Recorded& item : items) work_.push_back(work_of(item.task));
  critical_path_ = critical_path();
  find_homes();
  bool in_double = false;
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const int home = states_[cell].home;
    in_double = in_double || (needs_double(cells_[cell].storage->type) && home != host &&
                              runtime.info(home).description.has_double);
  }
  helpers_ = helpers_among(runtime, capable_devices(runtime, in_double), in_double);
}

void Placer::find_homes() {
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const Whereabouts found = runtime_->whereabouts(*cells_[cell].storage, cells_[cell].region());
    states_[cell].home = found.device;
    states_[cell].stays = found.device != host && (found.is_pinned || found.is_claimed);
  }
  for (std::size_t item = 0; item < items_.size(); ++item) {
    const Task& task = items_[item].task;
    for (const Touch& touch : cells_.of(item)) {
      if (task.device == host || !touch.writes()) continue;
      CellState& state = states_[touch.cell];
      if (state.vertex < 0) state.vertex = vertices_++;
      const bool is_forced = !state.stays && !task.move_to && touch.mode != Mode::accumulate;
      if (is_forced || state.home == host) state.home = task.device;
      state.stays = state.stays || is_forced;
    }
  }
}

/// The cells at whose home a launch may run: its first output, or any that it only adds to.
std::span<const int> Placer::anchors_of(std::size_t item) {
  anchors_.clear();
  if (!items_[item].is_launch()) return anchors_;
  for (const Touch& touch : cells_.of(item)) {
    if (touch.mode == Mode::accumulate) {
      if (anchors_.size() < most_anchors) anchors_.push_back(touch.cell);
    } else if (touch.writes()) {
      anchors_.assign(1, touch.cell);
      break;
    }
  }
  return anchors_;
}

/// The work in the longest chain of tasks, which no number of devices shortens.
double Placer::critical_path() const {
  struct Ends {
    double of_writers = 0;
    double of_all = 0;
    double without_adders = 0;
  };
  std::vector<Ends> ends(cells_.size());
  double longest = 0;
  for (std::size_t item = 0; item < items_.size(); ++item) {
    double start = 0;
    for (const Touch& touch : cells_.of(item)) {
      const Ends& before = ends[touch.cell];
      const double for_writer =
          touch.mode == Mode::accumulate ? before.without_adders : before.of_all;
      start = std::max(start, touch.writes() ? for_writer : before.of_writers);
    }
    const double end = start + work_[item];
    for (const Touch& touch : cells_.of(item)) {
      Ends& after = ends[touch.cell];
      after.of_all = std::max(after.of_all, end);
      if (touch.writes()) after.of_writers = std::max(after.of_writers, end);
      if (touch.mode != Mode::accumulate)
        after.without_adders = std::max(after.without_adders, end);
    }
    longest = std::max(longest, end);
  }
  return longest;
}

/// An edge weighs the bytes that cross it if each task runs at any one of its anchors.
WeightedGraph Placer::graph() {
  WeightedGraph graph{std::vector<double>(vertices_)};
  for (std::size_t item = 0; item < items_.size(); ++item) {
    const std::span<const int> anchors = anchors_of(item);
    const double chance = 1 / static_cast<double>(std::max<std::size_t>(anchors.size(), 1));
    for (const int anchor : anchors) {
      graph.vertices[states_[anchor].vertex] += chance * work_[item];
      for (const Touch& touch : cells_.of(item)) {
        if (touch.cell == anchor || states_[touch.cell].vertex < 0) continue;
        graph.edges.push_back({states_[anchor].vertex, states_[touch.cell].vertex,
                               chance * static_cast<double>(cells_[touch.cell].bytes())});
      }
    }
  }
  return graph;
}

/// Among helpers of equal speed, each part goes to the one that has most of it already.
std::vector<int> Placer::devices_for(std::span<const int> parts,
                                     std::span<const Helper> helpers) const {
  constexpr double weight_of_staying = 1e6;
  const auto devices = static_cast<std::size_t>(runtime_->device_count());
  std::vector<double> there(helpers.size() * devices);
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const CellState& state = states_[cell];
    if (state.vertex < 0) continue;
    there[parts[state.vertex] * devices + state.home] +=
        static_cast<double>(cells_[cell].bytes()) * (state.stays ? weight_of_staying : 1);
  }
  std::vector<std::pair<std::size_t, int>> pairs;
  for (std::size_t part = 0; part < helpers.size(); ++part) {
    for (const Helper& helper : helpers) {
      if (helper.speed == helpers[part].speed) pairs.emplace_back(part, helper.device);
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), [&](const auto& pair) {
    return there[pair.first * devices + pair.second];
  });
  std::vector<int> chosen(helpers.size(), host);
  for (const auto& [part, device] : pairs) {
    if (chosen[part] == host && std::ranges::count(chosen, device) == 0) chosen[part] = device;
  }
  return chosen;
}

/// Divides the data among the first of the helpers, which `helpers` are.
Division Placer::division_on(std::span<const Helper> helpers) {
  std::vector<double> speeds(helpers.size());
  std::ranges::transform(helpers, speeds.begin(), &Helper::speed);
  const std::vector<int> parts =
      helpers.size() == 1 ? std::vector<int>(vertices_) : partition(graph(), speeds);
  const std::vector<int> devices = devices_for(parts, helpers_);
  std::vector<int> homes(cells_.size());
  std::ranges::transform(states_, homes.begin(), [&](const CellState& state) {
    return state.stays || state.vertex < 0 ? state.home : devices[parts[state.vertex]];
  });
  return assess(std::move(homes));
}

/// A task with several anchors runs where that adds the fewest bytes, and then where it evens
/// loads.
Division Placer::assess(std::vector<int> homes) {
  const auto count = static_cast<std::size_t>(runtime_->device_count());
  std::vector<double> speeds(count, 1.0 / 64);
  for (const Helper& helper : helpers_) speeds[helper.device] = helper.speed;
  std::vector<double> loads(count);
  std::vector<double> traffic(count);
  std::vector<bool> crosses(2 * cells_.size() * count);
  Division division{std::move(homes)};
  // The bytes that running an item on a device adds to the traffic.
  const auto new_bytes = [&](std::size_t item, int device, bool commits) {
    double bytes = 0;
    for (const Touch& touch : cells_.of(item)) {
      if (states_[touch.cell].vertex < 0 || division.homes[touch.cell] == device) continue;
      auto is_known = crosses[(2 * touch.cell + static_cast<int>(touch.writes())) * count + device];
      if (!is_known) bytes += static_cast<double>(cells_[touch.cell].bytes());
      if (commits) is_known = true;
    }
    return bytes;
  };
  for (std::size_t item = 0; item < items_.size(); ++item) {
    int device = items_[item].task.device;
    if (const auto anchors = anchors_of(item); items_[item].task.move_to && !anchors.empty()) {
      device = division.homes[std::ranges::min(anchors, {}, [&](int anchor) {
        const int home = division.homes[anchor];
        return std::pair(new_bytes(item, home, false), traffic[home]);
      })];
    }
    division.devices.push_back(device);
    if (device == host) continue;
    loads[device] += work_[item] / speeds[device];
    traffic[device] += new_bytes(item, device, true);
  }
  division.bytes_moved = std::accumulate(traffic.begin(), traffic.end(), 0.0);
  division.time = std::max(std::ranges::max(loads), critical_path_) +
                  (division.bytes_moved > 0 ? transfer_latency : 0) +
                  transfer_cost * std::ranges::max(traffic);
  return division;
}

/// Returns whether tasks share data across devices.
bool Placer::apply(const Division& division) {
  std::vector<bool> is_settled(cells_.size());
  for (std::size_t item = 0; item < items_.size(); ++item) {
    Task& task = items_[item].task;
    if (task.device == host) continue;
    try {
      if (const int device = division.devices[item]; device != task.device) {
        runtime_->footprint(task, device);
        task.move_to(task, device);
      }
    } catch (const Error& error) {
      // It stays where it can run, and its data comes to it.
      if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::out_of_memory) throw;
    }
    for (const Touch& touch : cells_.of(item)) {
      const CellState& state = states_[touch.cell];
      if (state.stays || is_settled[touch.cell]) continue;
      is_settled[touch.cell] = true;
      const Cell& cell = cells_[touch.cell];
      runtime_->settle(*cell.storage, cell.region(),
                       {state.vertex < 0 ? task.device : division.homes[touch.cell]});
    }
  }
  return division.bytes_moved > 0;
}

bool Placer::run() {
  std::vector<int> homes(cells_.size());
  std::ranges::transform(states_, homes.begin(), &CellState::home);
  const Division as_it_is = assess(std::move(homes));
  const auto staying = std::ranges::count_if(
      states_, [](const CellState& state) { return state.vertex >= 0 && state.stays; });
  if (staying * few_enough_to_ignore > vertices_) return apply(as_it_is);
  Division best = division_on(std::span(helpers_).first(1));
  if (helpers_.size() > 1 && critical_path_ < best.time) {
    if (Division divided = division_on(helpers_); divided.time < best.time)
      best = std::move(divided);
  }
  const bool stays =
      as_it_is.time <= best.time * (as_it_is.bytes_moved <= best.bytes_moved ? worth_moving : 1);
  return apply(stays ? as_it_is : best);
}

}  // namespace

bool place(Runtime& runtime, std::span<Recorded> items) { return Placer(runtime, items).run(); }

}  // namespace weft::detail
