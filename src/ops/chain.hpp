#pragma once

#include <map>

#include "ops/blas/job.hpp"
#include "weft/status.hpp"

/// Calls that take scratch memory, or launches that follow each other.
namespace weft::detail {

/// The most scratch memory that a call takes on a device, unless one entry needs more.
inline constexpr Index most_scratch_bytes = 256 * mebibyte;

/// Collects the launches of one call on one device.
class LaunchChain {
 public:
  LaunchChain(Runtime& runtime, const Call& call, Launches& launches, Share share)
      : runtime_(&runtime), call_(call), launches_(&launches), share_(share) {}

  Runtime& runtime() const { return *runtime_; }
  const backend::DeviceInfo& device() const { return runtime_->info(share_.device); }
  /// The most scratch memory that the call may take, in bytes.
  Index scratch_limit(Index most = most_scratch_bytes) const;

  /// At least `count` entries of scratch memory, in place of those that `role`, a literal, had
  /// before.
  BatchView temporary(std::string_view role, ElementType type, Index count, Shape shape);

  /// Each of these follows all that came before it.
  void add(const Job& job);
  void add(const Plan& plan, const std::function<void(Task&)>& add_arguments);

 protected:
  Runtime* runtime_;
  Call call_;
  Launches* launches_;
  Share share_;

 private:
  std::map<std::string_view, BatchView> temporaries_;
  bool has_added_ = false;
};

/// Calls `add(chain, entries)` for each share, with one `Kind` of chain for each device.
template <class Kind = LaunchChain>
Event run_shares(Runtime& runtime, const Call& call, std::span<const Share> shares,
                 const auto& add) {
  std::map<int, Kind> on_devices;
  return Launches::in_stages(runtime, call, [&](Launches& launches) {
    for (const Share& share : shares)
      add(on_devices.try_emplace(share.device, runtime, call, launches, share).first->second,
          share.items);
  });
}

inline constexpr CheckState::Wording rank_deficiency = {"is rank deficient", "exactly zero"};

/// Gives `job` its `check`, and `codes` for `count` entries, and then calls `run()`.
template <class AnyJob>
Status run_with_status(Runtime& runtime, AnyJob& job, Index count,
                       const std::shared_ptr<Check>& check, const auto& run) {
  job.codes = make_batch(runtime, element_type<std::int32_t>, count, {1, 1});
  job.check = check;
  return {Buffer<std::int32_t>({job.codes.storage, 0, count}), job.check, run()};
}

/// Throws what a later launch on these operands would, before the first has changed anything.
void refuse_early(Runtime& runtime, const Call& call, std::span<const Share> shares,
                  std::initializer_list<std::pair<const BatchView*, Mode>> operands);

/// An operand that a call lacks has no storage.
inline Use use_if_there(const BatchView& view, Interval entries, Mode mode) {
  return view.storage ? use_of(view, entries, mode) : Use{};
}

}  // namespace weft::detail
