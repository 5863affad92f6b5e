#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "weft/export.h"

namespace weft {

namespace detail {

class Runtime;
class TicketSet;
struct Promise;

/// One ticket, which is the usual case and allocates nothing; or any work at all.
struct EventState {
  std::shared_ptr<Runtime> runtime;
  std::uint32_t lane = 0;
  std::uint64_t sequence = 0;
  std::shared_ptr<Promise> promise;
  std::shared_ptr<const TicketSet> work;
};

}  // namespace detail

/// All the work of one call. Reading a result waits by itself, so most programs drop their events.
class Event {
 public:
  /// An event that has finished.
  Event() = default;
  explicit Event(detail::EventState state) : state_(std::move(state)) {}

  /// Blocks until the work has ended. Throws the root cause if it failed or was skipped.
  WEFT_API void wait() const;
  /// Whether the work has ended, well or not. Never blocks.
  WEFT_API bool finished() const;

  const detail::EventState& state() const { return state_; }

 private:
  detail::EventState state_;
};

}  // namespace weft
