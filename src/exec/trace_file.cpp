#include "exec/trace_file.hpp"

#include <cerrno>
#include <cstring>
#include <map>
#include <utility>

#include "base/error.hpp"

namespace weft::detail {

std::shared_ptr<TraceFile> TraceFile::open(const std::string& path, Format format,
                                           const char* variable) {
  if (path.empty()) return nullptr;
  // Kept to the end, so that a later context adds to the file.
  static auto& files = *new std::map<std::string, std::shared_ptr<TraceFile>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<TraceFile>& known = files[path];
  if (!known) {
    auto made = std::make_shared<TraceFile>(path, format);
    if (!made->file_) {
      fail(ErrorCode::invalid_argument, "{} is \"{}\", which can't be written: {}", variable, path,
           std::strerror(errno));
    }
    known = std::move(made);
  }
  if (known->format_.header != format.header) {
    fail(ErrorCode::invalid_argument, "the trace and the graph can't both go to \"{}\"", path);
  }
  return known;
}

TraceFile::TraceFile(const std::string& path, Format format)
    : file_(path, std::ios::binary), format_(format) {
  file_ << format.header;
}

void TraceFile::append(std::string_view record) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_empty_, false)) file_ << format_.separator;
  file_ << record;
}

void TraceFile::flush() {
  const std::scoped_lock lock(mutex_);
  const auto end = file_.tellp();
  file_ << format_.trailer << std::flush;
  file_.seekp(end);
}

}  // namespace weft::detail
