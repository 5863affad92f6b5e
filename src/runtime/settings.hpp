#pragma once

#include <string>
#include <string_view>

#include "weft/types.hpp"

namespace weft::detail {

/// Whose kernels run the products that a vendor's library can do too.
enum class Provider { faster, weft, vendor };

/// What a context takes from the environment, besides its devices.
struct Settings {
  Index memory_limit = 0;  ///< For each device, in bytes; 0 for none.
  std::string trace_path;
  std::string graph_path;
  Provider provider = Provider::faster;

  static Settings from_environment();
};

/// "1000000", "512M", "1.5 GiB", "2gb". K, M, G and T are binary, with or without "iB"; kB, MB, GB
/// and TB are decimal. Throws, naming `variable`.
Index parse_bytes(std::string_view text, const char* variable);

}  // namespace weft::detail
