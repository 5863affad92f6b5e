#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/types.hpp"

namespace weft::jit {

/// Compiled kernels, shared between processes. It is disposable: an entry that is damaged, or a
/// folder that can't be written, only costs a compile.
class DiskCache {
 public:
  /// WEFT_CACHE_DIR, or else `weft` in the user's cache folder. Empty if there is none.
  static std::filesystem::path default_folder();

  explicit DiskCache(std::filesystem::path folder, Index max_bytes = Index{512} << 20)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  std::optional<std::string> load(const std::string& key) const;
  /// Atomic. Removes the oldest entries if the cache has grown too large.
  void store(const std::string& key, const std::string& binary) const;

  struct Entry {
    std::filesystem::file_time_type written;
    Index bytes = 0;
    std::filesystem::path path;
  };
  /// The newest first. Other files in the folder are none of the cache's.
  std::vector<Entry> entries() const;

 private:
  std::filesystem::path path_of(const std::string& key) const;
  void shrink() const;

  std::filesystem::path folder_;
  Index max_bytes_;
};

}  // namespace weft::jit
