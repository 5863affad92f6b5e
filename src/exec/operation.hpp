#pragma once

#include <functional>
#include <mutex>
#include <variant>

#include "backend/backend.hpp"
#include "base/error.hpp"

namespace weft::detail {

/// The host's place among the device numbers.
inline constexpr int host = -1;

using HostCall = std::function<void()>;

/// One node of the graph. A copy belongs to the device at either end, or to the host.
struct Operation {
  int device = host;
  std::variant<backend::Launch, backend::Copy, HostCall> work;
  Call call;
};

/// Holds a context's one mutex. A function that takes it may release it while it waits.
using Lock = std::unique_lock<std::mutex>;

}  // namespace weft::detail
