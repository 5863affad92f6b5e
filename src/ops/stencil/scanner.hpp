#pragma once

#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "ops/stencil/formula.hpp"

namespace weft::detail {

template <class... Values>
[[noreturn]] void fail_at(TextPosition at, ErrorCode code, fmt::format_string<Values...> cause,
                          Values&&... values) {
  fail(code, "line {}, column {}: {}", at.line, at.column,
       fmt::format(cause, std::forward<Values>(values)...));
}

/// Reads an update's text. It always stands at the start of a token, or at the end.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  bool is_at_end() const { return rest_.empty(); }
  bool starts_line() const { return starts_line_; }
  TextPosition position() const { return position_; }

  /// Each of these moves on only if the next token is of its kind.
  bool take(char symbol);
  std::optional<std::string_view> take_name();
  std::optional<double> take_number();

  void expect(char symbol);
  /// Throws that `wanted` should be here.
  [[noreturn]] void miss(std::string_view wanted) const;

 private:
  void move_on(std::size_t length);

  std::string_view rest_;
  TextPosition position_;
  bool starts_line_ = true;
};

bool is_name(std::string_view text);

}  // namespace weft::detail
