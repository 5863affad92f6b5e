#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/runtime.hpp"

namespace weft::detail {

/// One recorded task. With `input` it is an upload into its only use, on `device` if that is set.
struct Recorded {
  bool is_launch() const { return task.device != host; }

  Task task;
  Call call;
  std::shared_ptr<const std::vector<std::byte>> input;
  Device device;
};

/// Recorded tasks in an order that they may run in. It keeps their data alive.
struct Program {
  void add(Recorded item);

  std::vector<Recorded> items;
  std::unordered_map<const Storage*, std::shared_ptr<StorageHandle>> storages;
};

/// While it lives, it takes what its thread submits to a runtime.
class Recorder {
 public:
  explicit Recorder(Runtime& runtime);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// This thread's recorder for `runtime`, or null.
  static Recorder* of(const Runtime& runtime);

  /// Also gives the item's data the homes that running it would, for later calls to follow.
  void add(Recorded item);

  Program program;

 private:
  Runtime* runtime_;
  Recorder* outer_;  ///< For another runtime.
};

}  // namespace weft::detail
