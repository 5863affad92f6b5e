#include "jit/files.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace weft::jit {

std::string_view embedded_file(std::string_view path) {
  static const auto& files = *new std::map<std::string_view, std::string_view>{
#include "cl_kernels.inc"
  };
  return files.at(path);
}

std::string with_includes(std::string_view path) {
  constexpr std::string_view directive = "#include \"";
  std::string result = fmt::format("#line 1 \"{}\"\n", path);
  std::string_view rest = embedded_file(path);
  for (int line = 1; !rest.empty(); ++line) {
    const std::string_view text = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(text.size());
    if (text.starts_with(directive)) {
      result += with_includes(text.substr(directive.size(), text.rfind('"') - directive.size()));
      result += fmt::format("#line {} \"{}\"\n", line + 1, path);
    } else {
      result += text;
    }
  }
  return result;
}

}  // namespace weft::jit
