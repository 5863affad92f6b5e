#pragma once

#include <fstream>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace weft::detail {

/// A file of records between a header and a trailer, which is complete after every flush.
/// All contexts of a process that name one path share it. Any thread may call it.
class TraceFile {
 public:
  struct Format {
    const char* header;
    const char* separator;
    const char* trailer;
  };

  /// Null for an empty path. Throws, naming `variable`, if the file can't be written.
  static std::shared_ptr<TraceFile> open(const std::string& path, Format format,
                                         const char* variable);

  TraceFile(const std::string& path, Format format);

  void append(std::string_view record);
  void flush();

 private:
  std::mutex mutex_;
  std::ofstream file_;
  Format format_;
  bool is_empty_ = true;
};

}  // namespace weft::detail
