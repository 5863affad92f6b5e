#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace weft::jit {

struct Token {
  enum class Kind : std::uint8_t { end, name, number, text, symbol };

  Kind kind = Kind::end;
  std::string_view text;
  int line = 0;
  int directive = 0;  ///< Numbers the preprocessor line that it is on; 0 outside of one.
  int braces = 0;     ///< How many enclose it.
  int parentheses = 0;

  bool is_name() const { return kind == Kind::name; }
  bool is(std::string_view other) const { return text == other; }
  bool is_any(std::initializer_list<std::string_view> others) const;
  /// `keyword` with or without two leading underscores.
  bool is_qualifier(std::string_view keyword) const;
};

/// The tokens of OpenCL C, before preprocessing, and edits to them that keep every line in place.
class Tokens {
 public:
  /// `source` must outlive this.
  explicit Tokens(std::string_view source);

  std::size_t size() const { return tokens_.size(); }
  /// Out of range on either side, a token of kind `end`.
  const Token& operator[](std::size_t index) const;

  /// The bracket that closes the one at `open`, or `size()`.
  std::size_t closing(std::size_t open) const;
  /// Whether no space lies between a token and the next.
  bool touches_next(std::size_t index) const;
  /// Whether the token is the name that a `#define` defines.
  bool is_macro_name(std::size_t index) const;

  void replace(std::size_t index, std::string text) { edits_[index] = {true, std::move(text)}; }
  /// The token as edited so far.
  std::string_view current(std::size_t index) const;
  std::string edited() const;

 private:
  struct Edit {
    bool made = false;
    std::string text;
  };

  std::string_view source_;
  std::vector<Token> tokens_;
  std::vector<Edit> edits_;
};

}  // namespace weft::jit
