#include "base/text.hpp"

#include <cstdlib>

namespace weft::detail {
namespace {
constexpr std::string_view white_space = " \t\r\n\f\v";
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return std::string(trimmed(value != nullptr ? value : ""));
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string folded(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (white_space.contains(letter)) continue;
    // Not std::tolower: a Turkish locale would change the I of NVIDIA.
    result += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

}  // namespace weft::detail
