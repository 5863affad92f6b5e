#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "runtime/task.hpp"

namespace weft::detail {

/// Lets devices add into one place at once. All but its home add into zeroed partial sums of their
/// own, which are merged, oldest first, before anything else touches the place.
///
/// It only rewrites a stream of tasks, so live calls and recordings share it. Call it without the
/// context's lock, from one thread at a time.
class Partials {
 public:
  /// Takes a task that must come before the one being looked at.
  using Emit = std::function<void(const Task&)>;

  /// With `reuses`, a place gets the same storage each time, as a recording keeps them all.
  explicit Partials(Runtime& runtime, bool reuses = false) : runtime_(&runtime), reuses_(reuses) {}

  /// Any thread may ask.
  bool empty() const { return count_ == 0; }

  /// Merges what `uses` touch in any way but by accumulating.
  void merge_before(std::span<const Use> uses, const Emit& emit);
  void merge_all(const Emit& emit);
  /// Points the uses of a launch that accumulate away from their home at partial sums.
  void redirect(Task& launch, const Emit& emit);
  /// Forgets the partial sums of a storage that is being destroyed.
  void drop(const Storage& storage);

 private:
  struct Partial {
    Index number = 0;
    Use target;
    int device = 0;
    std::shared_ptr<StorageHandle> sums;
  };
  using ByStart = std::multimap<Index, Partial>;
  struct OfStorage {
    ByStart open;
    Index longest = 0;
    Index size = 0;  ///< Of all that are open.
  };

  bool needs_partial(const Use& use, int device) const;
  const Partial& partial_for(const Use& use, int device, const Emit& emit);
  void merge(std::vector<ByStart::iterator> partials, const Emit& emit);

  Runtime* runtime_;
  bool reuses_;
  std::map<std::tuple<const Storage*, Interval, int>, std::shared_ptr<StorageHandle>> used_;
  std::unordered_map<const Storage*, OfStorage> storages_;
  std::atomic<Index> count_ = 0;
  Index made_ = 0;
};

}  // namespace weft::detail
