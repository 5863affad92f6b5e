#pragma once

#include <filesystem>
#include <string>

namespace testing {

/// A new folder, removed with all that is in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;
  std::string output;  ///< Standard output and error.

  bool has(std::string_view text) const { return output.contains(text); }
};

/// Runs a shell command in `folder`, where $BUILD is the build folder.
Outcome run(const std::string& command, const TemporaryFolder& folder = {});

std::string contents(const std::filesystem::path& file);

}  // namespace testing
