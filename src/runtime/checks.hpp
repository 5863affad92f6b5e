#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memories.hpp"

namespace weft::detail {

/// A call whose entries can fail one by one.
struct CheckState {
  Call call;
  std::atomic<bool> taken = false;
  std::atomic<bool> abandoned = false;  ///< Its Status is gone, so it can never be taken.
};

/// The part of a Status that can be taken.
class Check {
 public:
  /// Taking this one takes `included` too, whose failures its codes repeat.
  explicit Check(const Call& call, std::shared_ptr<Check> included = nullptr);
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() { state_->abandoned = true; }

  void take() const;
  const std::shared_ptr<CheckState>& state() const { return state_; }

 private:
  std::shared_ptr<CheckState> state_;
  std::shared_ptr<Check> included_;
};

/// A page of flags on one device, a word for each checked launch. A kernel lowers its word to
/// 2 × entry + (1 if only lost in rounding), so a launch that goes well never touches it.
struct FlagPage {
  static constexpr std::size_t size = 256;
  static constexpr std::uint32_t clear = 0xffffffff;
  using Slots = std::bitset<size>;

  struct Slot {
    std::shared_ptr<CheckState> check;
    Index first_entry = 0;
    Ticket launch;
    std::uint32_t flag = clear;
  };

  Index number = 0;
  int device = 0;
  Lease flags;  ///< Until every flag is known.
  Ticket cleared;
  std::vector<Slot> slots;
  Slots known;
  Slots raised;
};

/// The launches that some values stem from, and that may have flagged an entry.
struct Suspects {
  struct OnPage {
    std::shared_ptr<FlagPage> page;
    FlagPage::Slots slots;
  };

  std::vector<OnPage> pages;  ///< Oldest first.
};

/// Makes a failed entry stick to all that is computed from it, with no synchronisation: values
/// carry their suspects, and flags are read when the values are, or a full page at a time.
/// Call it under the context's lock.
class Checks {
 public:
  /// Flags on their way to the host.
  struct Reading {
    Suspects::OnPage wanted;
    Lease staging;
    Ticket copy;
  };

  Checks(std::size_t devices, Executor& executor, Memories& memories)
      : executor_(&executor), memories_(&memories), open_(devices) {}

  /// The page with the next free slot of `device`. The slot is taken by `fill_slot`.
  const std::shared_ptr<FlagPage>& open_page(int device, const Call& call, Lock& lock);
  /// Returns the new slot, as the suspects of what the launch wrote.
  SuspectsPtr fill_slot(int device, FlagPage::Slot slot);

  /// The union, without the launches that are known not to matter. Null if none is left.
  static SuspectsPtr merged(std::span<const SuspectsPtr> parts);

  /// Starts to read the flags of `suspects` that are not known yet.
  std::vector<Reading> start_reading(const SuspectsPtr& suspects, const Call& call);
  /// Waits for those, then throws for the first raised flag whose status has not been taken.
  void verify(const SuspectsPtr& suspects, std::vector<Reading>& readings, Lock& lock);

 private:
  Reading start_reading(const Suspects::OnPage& wanted, const Call& call);
  std::shared_ptr<Failure> finish_reading(Reading& reading, Lock& lock);
  std::shared_ptr<FlagPage> new_page(int device, const Call& call);
  void collect_full_pages(Lock& lock);

  Executor* executor_;
  Memories* memories_;
  std::vector<std::shared_ptr<FlagPage>> open_;
  std::list<Reading> full_;
  Index pages_made_ = 0;
};

}  // namespace weft::detail
