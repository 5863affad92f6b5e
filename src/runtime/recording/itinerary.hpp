#pragma once

#include <optional>
#include <vector>

#include "runtime/recording/schedule.hpp"
#include "runtime/recording/segment.hpp"

namespace weft::detail {

/// Work that is submitted together. What runs on one device needs nothing from another.
struct Wave {
  std::vector<const Recorded*> others;  ///< Uploads and host tasks.
  std::vector<Member> launches;
  std::vector<Task> fused;       ///< The launches as segments, a device at a time in turn.
  std::vector<Task> one_by_one;  ///< The launches as tasks of their own, once they are needed.
  std::vector<Task> deliveries;  ///< Read the messages that the launches pack.
};

/// What a run of a placed recording submits: its tasks with partial sums and messages, in the order
/// that keeps the devices busiest.
class Itinerary {
 public:
  /// Blocks if a kernel must be compiled.
  Itinerary(Runtime& runtime, const Program& recorded);
  Itinerary(const Itinerary&) = delete;
  Itinerary& operator=(const Itinerary&) = delete;
  ~Itinerary();

  /// What it reads before it writes it.
  std::span<const Use> inputs() const { return inputs_; }
  /// A segment fails as a whole. So wherever poison is about, tasks must go `one_by_one`. The
  /// results are the same, bit for bit.
  void submit(bool one_by_one, const Call& call, TicketSet& work);

 private:
  bool fits_devices() const;
  void find_inputs();
  void add_waves(std::span<const Time> times, std::vector<std::size_t>& wave_of);
  void choose_batches(std::span<Member> launches, std::span<const Time> times);
  std::size_t segment_length(std::span<const Member> members) const;
  void add_segments(Wave& wave);
  void submit_one_by_one(Wave& wave, TicketSet& work);

  Runtime* runtime_;
  Program program_;
  Index bytes_ = 0;
  bool fits_ = true;
  bool can_fuse_ = true;
  Cells cells_{{}};
  std::optional<SegmentMaker> maker_;
  std::vector<Use> inputs_;
  std::vector<Wave> waves_;
};

/// Submits one item as it was recorded.
void submit(Runtime& runtime, const Recorded& item, TicketSet& work);

}  // namespace weft::detail
