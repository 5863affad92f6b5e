#include "jit/disk_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "base/text.hpp"

namespace weft::jit {
namespace {

namespace fs = std::filesystem;

constexpr const char* extension = ".weft-kernel";

/// An entry is this line, the whole key and the binary. Hashes only name files and find damage.
std::string header(const std::string& key, std::string_view binary) {
  return fmt::format("weft {:016x} {:016x}\n", key.size(), std::hash<std::string_view>{}(binary));
}

/// An entry is code, which no other user may have written.
bool is_private(const fs::path& file) {
  struct stat status{};
  return lstat(file.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

fs::path DiskCache::default_folder() {
  if (fs::path own = detail::environment("WEFT_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path all = detail::environment("XDG_CACHE_HOME"); !all.empty()) return all / "weft";
  const fs::path home = detail::environment("HOME");
  return home.empty() ? home : home / ".cache" / "weft";
}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}{}", std::hash<std::string>{}(key), extension);
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  if (folder_.empty() || !is_private(path_of(key))) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string entry = std::move(contents).str();
  const std::size_t start = header(key, {}).size() + key.size();
  if (entry.size() <= start) return std::nullopt;
  std::string binary = entry.substr(start);
  if (!entry.starts_with(header(key, binary) + key)) return std::nullopt;
  return binary;
}

void DiskCache::store(const std::string& key, const std::string& binary) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  if (fs::create_directories(folder_, ignored)) {
    fs::permissions(folder_, fs::perms::owner_all, ignored);
  }
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("draft-{:x}{:x}{}", random(), random(), extension);
  std::ofstream file(draft, std::ios::binary);
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write, ignored);
  file << header(key, binary) << key << binary;
  file.close();
  if (file) fs::rename(draft, path_of(key), ignored);
  fs::remove(draft, ignored);
  shrink();
}

std::vector<DiskCache::Entry> DiskCache::entries() const {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() != extension) continue;
    const auto bytes = static_cast<Index>(entry->file_size(error));
    if (!error) entries.emplace_back(entry->last_write_time(error), bytes, entry->path());
  }
  std::ranges::sort(entries, std::greater(), &Entry::written);
  return entries;
}

void DiskCache::shrink() const {
  std::error_code error;
  Index kept = 0;
  for (const auto& [written, bytes, path] : entries()) {
    kept += bytes;
    if (kept > max_bytes_) fs::remove(path, error);
  }
}

}  // namespace weft::jit
