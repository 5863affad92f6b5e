#include "support/process.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/text.hpp"

namespace testing {

namespace fs = std::filesystem;

namespace {
/// Khronos's loader cuts this variable short in place, so children get it as it was at the start.
const std::string icd_files = weft::detail::environment("OCL_ICD_FILENAMES");
}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "weft-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("can't make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Outcome run(const std::string& command, const TemporaryFolder& folder) {
  setenv("BUILD", fs::canonical("/proc/self/exe").parent_path().parent_path().c_str(), 1);
  if (!icd_files.empty()) setenv("OCL_ICD_FILENAMES", icd_files.c_str(), 1);
  setenv("FOLDER", folder.path().c_str(), 1);
  const int status = std::system(("cd \"$FOLDER\" && (" + command + ") > output 2>&1").c_str());
  return {status, contents(folder.path() / "output")};
}

std::string contents(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace testing
