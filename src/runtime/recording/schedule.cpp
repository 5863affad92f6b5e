#include "runtime/recording/schedule.hpp"

#include <algorithm>
#include <bitset>
#include <limits>
#include <numeric>

namespace weft::detail {
namespace {

constexpr int never = std::numeric_limits<int>::max();

/// The one device that some tasks run on, if there is one.
class Site {
 public:
  void add(int device) { device_ = device_ == nowhere || device_ == device ? device : host; }
  /// Whether a dependency between those tasks and one on `device` takes more than a queue's order.
  bool is_away_from(int device) const {
    return device_ != nowhere && (device_ != device || device == host);
  }

 private:
  static constexpr int nowhere = -2;
  int device_ = nowhere;
};

/// Tasks to come after.
struct Earlier {
  void add(Time time, int device) {
    if (time.stage > stage) site = {};
    if (time.stage >= stage) site.add(device);
    stage = std::max(stage, time.stage);
    next_level = std::max(next_level, time.level + 1);
  }
  void push_back(Time& time, int device) const {
    time.stage = std::max(time.stage, stage + (site.is_away_from(device) ? 1 : 0));
    time.level = std::max(time.level, next_level);
  }

  int stage = 0;
  Site site;  ///< Of those in that stage.
  int next_level = 0;
};

/// What has touched a cell so far.
class History {
 public:
  /// Makes `time` late enough for a task to touch the cell.
  void push_back(Time& time, Mode mode, int device) {
    if (mode == Mode::accumulate && adding_on_ != device) {
      adding_on_ = device;
      before_adders_ = all_;
      colours_.reset();
    }
    const Earlier& for_writer = mode == Mode::accumulate ? before_adders_ : all_;
    (mode == Mode::read ? writers_ : for_writer).push_back(time, device);
  }
  /// The first level from `level` on at which nothing adds into the cell.
  int free_level(int level) const {
    for (; colour_of(level) < colours_.size(); ++level) {
      if (!colours_[colour_of(level)]) return level;
    }
    return std::max(level, writers_.next_level);
  }
  void add(Time time, Mode mode, int device) {
    all_.add(time, device);
    if (mode != Mode::read) writers_.add(time, device);
    if (mode != Mode::accumulate) {
      adding_on_ = host;
    } else if (colour_of(time.level) < colours_.size()) {
      colours_.set(colour_of(time.level));
    }
  }

 private:
  std::size_t colour_of(int level) const { return level - before_adders_.next_level; }

  Earlier writers_;
  Earlier all_;
  // The run of accumulations that the cell is in, if any.
  int adding_on_ = host;
  Earlier before_adders_;
  std::bitset<64> colours_;
};

/// Each item as early as it can be, with accumulations coloured greedily.
std::vector<Time> earliest(std::span<const Recorded> items, const Cells& cells,
                           bool in_program_order) {
  std::vector<History> histories(cells.size());
  std::vector<Time> times(items.size());
  for (std::size_t item = 0; item < items.size(); ++item) {
    const int device = items[item].task.device;
    const auto mode_of = [&](const Touch& touch) {
      const bool is_ordered = device == host || in_program_order;
      return touch.mode == Mode::accumulate && is_ordered ? Mode::update : touch.mode;
    };
    Time& time = times[item];
    if (in_program_order) time.level = static_cast<int>(item);
    for (const Touch& touch : cells.of(item))
      histories[touch.cell].push_back(time, mode_of(touch), device);
    for (int tried = -1; std::exchange(tried, time.level) != time.level;) {
      for (const Touch& touch : cells.of(item)) {
        if (mode_of(touch) == Mode::accumulate)
          time.level = histories[touch.cell].free_level(time.level);
      }
    }
    for (const Touch& touch : cells.of(item))
      histories[touch.cell].add(time, mode_of(touch), device);
  }
  return times;
}

/// Tasks that wait for an earlier one.
struct Later {
  void add(int own_deadline, int device) {
    deadline = std::min(deadline, own_deadline);
    site.add(device);
  }

  int deadline = never;
  Site site;
};

void add_deadlines(std::span<const Recorded> items, const Cells& cells, std::span<Time> times) {
  std::vector<std::size_t> backwards(items.size());
  std::ranges::iota(backwards, 0);
  std::ranges::sort(backwards, std::greater(), [&](std::size_t item) { return times[item]; });
  std::vector<Later> next_writer(cells.size());
  std::vector<Later> up_to_next_writer(cells.size());
  for (const std::size_t item : backwards) {
    const int device = items[item].task.device;
    int& deadline = times[item].deadline = never;
    for (const Touch& touch : cells.of(item)) {
      const Later& later = (touch.writes() ? up_to_next_writer : next_writer)[touch.cell];
      deadline =
          std::min(deadline, later.site.is_away_from(device) ? times[item].stage : later.deadline);
    }
    for (const Touch& touch : cells.of(item)) {
      if (touch.writes()) {
        next_writer[touch.cell] = up_to_next_writer[touch.cell] = {};
        next_writer[touch.cell].add(deadline, device);
      }
      up_to_next_writer[touch.cell].add(deadline, device);
    }
  }
}

}  // namespace

std::vector<Time> schedule(std::span<const Recorded> items, const Cells& cells,
                           bool in_program_order) {
  std::vector<Time> times = earliest(items, cells, in_program_order);
  if (!in_program_order) add_deadlines(items, cells, times);
  return times;
}

}  // namespace weft::detail
