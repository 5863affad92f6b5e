#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <vector>

#include "exec/operation.hpp"
#include "runtime/storage.hpp"
#include "weft/kernel.hpp"

namespace weft::detail {

struct CheckState;

/// What a task does with a region. Its kernel gets a pointer to the region's first element.
struct Use {
  Storage* storage = nullptr;
  Region region;
  Mode mode = Mode::read;

  bool reads() const { return mode != Mode::overwrite; }
  bool writes() const { return mode != Mode::read; }
};

/// A launch with its accesses: what built-in operations and users' kernels both submit.
struct Task {
  /// The next argument is a buffer.
  void add(Use use) {
    uses.push_back(std::move(use));
    launch.arguments.emplace_back();
  }
  /// The next argument is a value.
  void add_bytes(const void* value, Index size) {
    const auto* bytes = static_cast<const std::byte*>(value);
    launch.arguments.push_back({nullptr, std::ssize(launch.values), size});
    launch.values.insert(launch.values.end(), bytes, bytes + size);
  }
  template <Element T>
  void add_value(const T& value) {
    add_bytes(&value, sizeof(T));
  }

  int device = 0;
  backend::Launch launch;
  std::vector<Use> uses;

  /// If set, the kernel has a last parameter, where it flags its first failed entry.
  std::shared_ptr<CheckState> check;
  Index first_entry = 0;  ///< The call's number for the kernel's entry 0.
};

}  // namespace weft::detail
