#pragma once

#include <memory>
#include <utility>

#include "weft/error.hpp"
#include "weft/event.hpp"
#include "weft/types.hpp"

namespace weft {

namespace detail {
class Replay;
}

/// Calls that were recorded by `Context::record`. It keeps the data that they use alive.
/// This is a handle. If it has host or native tasks, the last copy waits for them when it is
/// destroyed.
class Recording {
 public:
  Recording() = default;
  explicit Recording(std::shared_ptr<detail::Replay> state) : state_(std::move(state)) {}

  /// Submits the calls again, `times` over, on the values that their data has by then.
  WEFT_API Event run(Index times = 1, SourceLocation where = SourceLocation::current()) const;

 private:
  std::shared_ptr<detail::Replay> state_;
};

}  // namespace weft
