#include "strict_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <regex>
#include <sstream>

#include "weft/sparse.hpp"

namespace matrix_market {
namespace {

class Lines {
 public:
  explicit Lines(std::istream& file) : file_(&file) {}

  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::runtime_error(fmt::format("line {}: {}", number_, cause));
  }

  /// The words of the next line that is no comment; none at the end of the file.
  std::vector<std::string> next() {
    for (std::string line; std::getline(*file_, line);) {
      ++number_;
      std::istringstream text(line);
      std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
      if (!words.empty() && words[0][0] != '%') return words;
    }
    return {};
  }

  double number_in(const std::string& word) const {
    char* end = nullptr;
    const double number = std::strtod(word.c_str(), &end);
    if (*end != '\0' || !std::isfinite(number)) refuse(word + " is not a finite number");
    return number;
  }

  weft::Index integer_in(const std::string& word, weft::Index most) const {
    const double number = number_in(word);
    if (number != std::floor(number) || number < 0 || number > most)
      refuse(fmt::format("{} is not an integer from 0 to {}", word, most));
    return static_cast<weft::Index>(number);
  }

 private:
  std::istream* file_;
  int number_ = 1;
};

}  // namespace

std::string strict_text(std::istream& file) {
  std::string banner;
  std::getline(file, banner);
  std::ranges::transform(banner, banner.begin(), [](unsigned char c) { return std::tolower(c); });
  std::smatch kind;
  Lines lines(file);
  banner = banner.substr(0, 200);
  if (!std::regex_search(banner, kind,
                         std::regex(R"(%%matrixmarket\s+matrix\s+(coordinate|array)\s+)"
                                    R"((real|integer|complex|pattern)\s+)"
                                    R"((general|symmetric|skew-symmetric|hermitian))")))
    lines.refuse("it needs a banner such as %%MatrixMarket matrix coordinate real general");
  const std::size_t indices = kind[1] == "coordinate" ? 2 : 0;
  const std::size_t parts = kind[2] == "complex" ? 2 : kind[2] == "pattern" ? 0 : 1;

  const std::vector<std::string> sizes = lines.next();
  if (sizes.size() != 2 + indices / 2)
    lines.refuse(fmt::format("it needs {} sizes", 2 + indices / 2));
  const std::array sides = {lines.integer_in(sizes[0], weft::max_sparse_side),
                            lines.integer_in(sizes[1], weft::max_sparse_side)};
  if (kind[3] != "general" && sides[0] != sides[1])
    lines.refuse("a symmetric matrix must be square");
  const weft::Index in_array = kind[3] == "general"          ? sides[0] * sides[1]
                               : kind[3] == "skew-symmetric" ? sides[0] * (sides[0] - 1) / 2
                                                             : sides[0] * (sides[0] + 1) / 2;
  const weft::Index entries =
      indices == 0 ? in_array : lines.integer_in(sizes[2], weft::max_sparse_size);

  std::string text = fmt::format("%%MatrixMarket matrix {} {} {}\n{}\n", kind.str(1), kind.str(2),
                                 kind.str(3), fmt::join(sizes, " "));
  for (weft::Index entry = 0; entry < entries; ++entry) {
    const std::vector<std::string> words = lines.next();
    if (words.empty())
      lines.refuse(fmt::format("the file ends after {} of {} entries", entry, entries));
    if (words.size() != indices + parts)
      lines.refuse(fmt::format("it needs {} numbers", indices + parts));
    for (std::size_t at = 0; at < words.size(); ++at)
      at < indices ? lines.integer_in(words[at], sides[at]) : lines.number_in(words[at]);
    text += fmt::format("{}\n", fmt::join(words, " "));
  }
  if (!lines.next().empty()) lines.refuse(fmt::format("only {} entries are declared", entries));
  return text;
}

}  // namespace matrix_market
