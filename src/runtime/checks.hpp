#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/memories.hpp"

namespace weft::detail {

/// One run of a call whose entries can fail one by one.
struct CheckState {
  /// What an entry is if it fails, and what its pivot is then.
  struct Wording {
    const char* entry = "";
    const char* pivot = "";
  };

  Call call;
  Wording wording;
  std::atomic<bool> taken = false;
  std::atomic<bool> abandoned = false;  ///< It can never be taken any more.
};

/// The part of a Status that can be taken. Any thread may call it.
class Check {
 public:
  /// Taking this one takes `included` too, whose failures its codes repeat.
  Check(const Call& call, CheckState::Wording wording, std::shared_ptr<Check> included);
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() { state_->abandoned = true; }

  void take();
  /// Starts another run of the call. The Status then tells of that run alone.
  void renew();
  std::shared_ptr<CheckState> state();

 private:
  std::mutex mutex_;
  std::shared_ptr<CheckState> state_;
  std::shared_ptr<Check> included_;
};

/// A page of flags on one device, a word for each checked launch. A kernel lowers its word to
/// 2 x entry + (1 if only lost in rounding), so a launch that goes well never touches it.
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

  backend::Argument address(std::size_t slot) const {
    return {flags.block.memory.get(), static_cast<Index>(slot * sizeof(clear))};
  }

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
/// Call it, and destroy what it returns, under the context's lock.
class Checks {
 public:
  /// Flags on their way to the host.
  struct Reading {
    Suspects::OnPage wanted;
    Lease staging;
    Ticket copy;
  };

  /// The suspects of values that the host is about to see, less those whose status was taken.
  struct Inquiry {
    Suspects suspects;
    std::vector<Reading> readings;
  };

  Checks(std::size_t devices, Executor& executor, Memories& memories)
      : executor_(&executor), memories_(&memories), open_(devices) {}

  /// A page whose flags are being cleared.
  std::shared_ptr<FlagPage> new_page(int device, const Call& call);
  /// The page of `device` whose next `slots` slots are free. They are taken by `fill_slot`.
  FlagPage& open_page(int device, std::size_t slots, const Call& call, Lock& lock);
  /// Returns the new slot, as the suspects of what the launch wrote.
  SuspectsPtr fill_slot(int device, FlagPage::Slot slot);

  /// The union, without the launches that are known not to matter. Null if none is left.
  static SuspectsPtr merged(std::span<const SuspectsPtr> parts);

  /// Whether reading values with these suspects could ever throw.
  static bool may_throw(const SuspectsPtr& suspects);

  Inquiry inquire(const SuspectsPtr& suspects, const Call& call);
  /// Waits for the readings, then throws for the first raised flag.
  void conclude(Inquiry& inquiry, Lock& lock);

 private:
  Reading start_reading(const Suspects::OnPage& wanted, const Call& call);
  std::shared_ptr<Failure> finish_reading(Reading& reading, Lock& lock);
  void collect_full_pages(Lock& lock);

  Executor* executor_;
  Memories* memories_;
  std::vector<std::shared_ptr<FlagPage>> open_;
  std::list<Reading> full_;
  Index pages_made_ = 0;
};

}  // namespace weft::detail
