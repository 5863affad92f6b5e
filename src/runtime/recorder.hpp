#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/runtime.hpp"
#include "track/region_map.hpp"

namespace weft::detail {

/// One recorded task. With `input` it is an upload into its only use, on `device` if that is set.
struct Recorded {
  Task task;
  Call call;
  std::shared_ptr<const std::vector<std::byte>> input;
  Device device;
};

/// While it lives, it takes what its thread submits to a runtime.
class Recorder {
 public:
  explicit Recorder(const Runtime& runtime);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// This thread's recorder for `runtime`, or null.
  static Recorder* of(const Runtime& runtime);

  void add(Recorded item);
  /// The devices on which recorded tasks last wrote parts of `region`, in no order.
  std::vector<Home> homes(const Storage& storage, const Region& region) const;

  std::vector<Recorded> items;
  std::map<const Storage*, std::shared_ptr<StorageHandle>> storages;

 private:
  const Runtime* runtime_;
  Recorder* outer_;  ///< For another runtime.
  std::map<const Storage*, RegionMap<std::optional<int>>> writers_;
};

}  // namespace weft::detail
