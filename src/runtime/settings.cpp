#include "runtime/settings.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace weft::detail {

namespace {

Provider parse_provider(const std::string& text) {
  const std::string name = folded(text);
  if (name == "weft") return Provider::weft;
  if (name == "vendor") return Provider::vendor;
  if (name.empty() || name == "auto") return Provider::faster;
  fail(ErrorCode::invalid_argument, "WEFT_PROVIDER is \"{}\"; write weft, vendor or auto", text);
}

}  // namespace

Index parse_bytes(std::string_view text, const char* variable) {
  const std::string clean = folded(text);
  double amount = 0;
  const auto [end, error] = std::from_chars(clean.data(), clean.data() + clean.size(), amount);
  std::string_view unit = end;
  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  if (prefix != std::string_view::npos) {
    unit.remove_prefix(1);
    amount *= std::pow(unit == "b" ? 1000 : 1024, prefix + 1);
    if (unit.starts_with('i')) unit.remove_prefix(1);
  }
  if (error != std::errc() || !(unit.empty() || unit == "b") || !(amount >= 1 && amount < 0x1p60)) {
    fail(ErrorCode::invalid_argument, "{} is \"{}\"; write a size such as 512MiB or 1.5GB",
         variable, text);
  }
  return static_cast<Index>(amount);
}

Settings Settings::from_environment() {
  const std::string limit = environment("WEFT_MEMORY_LIMIT");
  return {limit.empty() ? 0 : parse_bytes(limit, "WEFT_MEMORY_LIMIT"), environment("WEFT_TRACE"),
          environment("WEFT_GRAPH"), parse_provider(environment("WEFT_PROVIDER"))};
}

}  // namespace weft::detail
