#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <variant>

#include "backend/backend.hpp"
#include "base/error.hpp"
#include "base/ticket.hpp"
#include "weft/host_task.hpp"

namespace weft::detail {

struct Held;

/// The end of what a host call has started outside the graph. The call lasts until then, with no
/// thread, unless it has failed.
struct Completion {
  bool has_come = false;
  std::shared_ptr<Failure> failure;
  std::shared_ptr<Held> waiting;
};

struct HostCall {
  std::shared_ptr<HostBody> body;
  std::vector<std::span<std::byte>> arrays;
  bool may_poison = false;  ///< It is a user's, and it writes.
  bool is_copy = false;
  std::shared_ptr<Completion> completion;
};

/// Baked launches, and perhaps one more behind them.
struct Baked {
  std::shared_ptr<const backend::Graph> graph;
  Index launches = 0;

  std::optional<backend::Launch> last;
};

/// A wait for a mark in a user's queue.
using Fence = std::shared_ptr<backend::Mark>;

/// One node of the graph. A copy belongs to the device at either end, or to the host.
struct Operation {
  int device = host;
  std::variant<backend::Launch, backend::Copy, HostCall, Baked, Fence> work;
  Call call;
  bool is_awaited = false;   ///< Another device is likely to need what it writes.
  std::uint64_t traced = 0;  ///< Its number in the trace.
};

/// Holds a context's one mutex. A function that takes it may release it while it waits.
using Lock = std::unique_lock<std::mutex>;

}  // namespace weft::detail
