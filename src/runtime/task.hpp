#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "exec/operation.hpp"
#include "runtime/storage.hpp"
#include "weft/kernel.hpp"

namespace weft::detail {

class Check;
struct Segment;

/// What a task does with a region. Its kernel gets a pointer to the region's first element.
struct Use {
  Storage* storage = nullptr;
  Region region;
  Mode mode = Mode::read;
  /// What one replica must cover. Uses of a task that overlap must see the same memory.
  Interval range = region.hull;

  bool reads() const { return mode != Mode::overwrite; }
  bool writes() const { return mode != Mode::read; }
  Index bytes() const { return region.empty() ? 0 : region.size() * storage->type.bytes; }
  bool is_contiguous() const { return !region.empty() && region.size() == region.hull.size(); }
};

inline Use all_of(Storage& storage, Mode mode) {
  return {&storage, storage.geometry.region(Interval{0, storage.geometry.size()}), mode};
}

/// The suspects of what `uses` read. Throws if some of that was never written. Under the lock.
std::vector<SuspectsPtr> survey_inputs(std::span<const Use> uses);

/// Widens the ranges of uses that overlap, until any two of one storage are equal or apart.
void share_ranges(std::vector<Use*> uses);

/// Work with its accesses: what built-in operations and users' kernels both submit.
/// It is a launch, unless it has a `body` or a `segment`.
struct Task {
  /// The next argument is a buffer.
  void add(Use use) {
    uses.push_back(std::move(use));
    launch.arguments.emplace_back();
    const Use& added = uses.back();
    const auto shares = [&](const Use& other) { return other.storage == added.storage; };
    if (std::ranges::any_of(uses.begin(), uses.end() - 1, shares)) widen_ranges();
  }
  /// The next argument is a value.
  void add_bytes(const void* value, Index size);
  template <Element T>
  void add_value(const T& value) {
    add_bytes(&value, sizeof(T));
  }
  void clear_arguments() {
    uses.clear();
    launch.arguments.clear();
    launch.values.clear();
  }
  /// Makes room for the arguments of a built-in kernel.
  void reserve_arguments();
  /// Lets the last use see the same memory as those that it overlaps.
  void widen_ranges();
  /// Whether it is a host task that writes.
  bool may_poison() const { return body && std::ranges::any_of(uses, &Use::writes); }

  int device = 0;
  backend::Launch launch;
  std::vector<Use> uses;

  /// If set, the kernel has a last parameter, where it flags its first failed entry.
  std::shared_ptr<Check> check;
  Index first_entry = 0;  ///< The call's number for the kernel's entry 0.

  bool is_awaited = false;  ///< Another device is likely to need what it writes.
  /// Set if a recording may choose the device. It throws, and changes nothing, if the task can't
  /// run there.
  std::function<void(Task&, int device)> move_to;

  std::shared_ptr<backend::UsersRoutine> routine;  ///< The launch's kernel, if a user made it.
  std::shared_ptr<HostBody> body;
  std::shared_ptr<Completion> completion;  ///< Set if the body only starts the work.
  std::shared_ptr<Segment> segment;
};

/// Points the buffer arguments of `launch`, a copy of the task's, at `replica_for(number of use)`.
void bind(const Task& task, backend::Launch& launch, const auto& replica_for) {
  auto argument = launch.arguments.begin();
  for (std::size_t number = 0; number < task.uses.size(); ++number, ++argument) {
    const Use& use = task.uses[number];
    while (argument->size != 0) ++argument;
    if (use.region.empty()) continue;
    *argument = use.storage->address(*replica_for(number), use.region.hull.begin);
  }
}

}  // namespace weft::detail
