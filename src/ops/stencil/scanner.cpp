#include "ops/stencil/scanner.hpp"

#include <algorithm>
#include <charconv>

namespace weft::detail {
namespace {

bool is_numeral(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_name(char letter) {
  return is_numeral(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

std::string_view word_at(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && !is_numeral(text.front()) && word_at(text) == text;
}

Scanner::Scanner(std::string_view text) : rest_(text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  move_on(0);
}

void Scanner::move_on(std::size_t length) {
  starts_line_ = length == 0;
  for (;;) {
    position_.column += static_cast<int>(length);
    rest_.remove_prefix(length);
    if (rest_.starts_with('#') || rest_.starts_with("//")) {
      length = std::min(rest_.find_first_of("\r\n"), rest_.size());
    } else if (rest_.starts_with('\n') || rest_.starts_with('\r')) {
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
      position_ = {position_.line + 1, 1};
      starts_line_ = true;
      length = 0;
    } else if (rest_.starts_with(' ') || rest_.starts_with('\t')) {
      length = 1;
    } else {
      return;
    }
  }
}

bool Scanner::take(char symbol) {
  if (!rest_.starts_with(symbol)) return false;
  move_on(1);
  return true;
}

std::optional<std::string_view> Scanner::take_name() {
  const std::string_view word = word_at(rest_);
  if (!is_name(word)) return std::nullopt;
  move_on(word.size());
  return word;
}

std::optional<double> Scanner::take_number() {
  if (rest_.empty() || (!is_numeral(rest_.front()) && rest_.front() != '.')) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
  if (error == std::errc::invalid_argument) return std::nullopt;
  const std::string_view digits = rest_.substr(0, end - rest_.data());
  if (error != std::errc())
    fail_at(position_, ErrorCode::invalid_argument, "{:.40} is out of range", digits);
  move_on(digits.size());
  return number;
}

void Scanner::expect(char symbol) {
  if (!take(symbol)) miss(fmt::format("\"{}\"", symbol));
}

void Scanner::miss(std::string_view wanted) const {
  std::string found = "the end";
  if (!rest_.empty()) {
    const auto first = static_cast<unsigned char>(rest_.front());
    const std::string_view word = word_at(rest_);
    found = first < ' ' || first > '~'
                ? fmt::format("the byte 0x{:02X}", first)
                : fmt::format("\"{:.40}\"", word.empty() ? rest_.substr(0, 1) : word);
  }
  fail_at(position_, ErrorCode::invalid_argument, "expected {}, but found {}", wanted, found);
}

}  // namespace weft::detail
