#pragma once

#include <memory>
#include <utility>

namespace weft {

namespace detail {
struct EventState;
}

/// All the work of one call. Reading a result waits by itself, so most programs drop their events.
class Event {
 public:
  /// An event that has finished.
  Event() = default;
  explicit Event(std::shared_ptr<const detail::EventState> state) : state_(std::move(state)) {}

  /// Blocks until the work has ended. Throws the root cause if it failed or was skipped.
  void wait() const;
  /// Whether the work has ended, well or not. Never blocks.
  bool finished() const;

 private:
  std::shared_ptr<const detail::EventState> state_;
};

}  // namespace weft
