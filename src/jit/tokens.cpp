#include "jit/tokens.hpp"

#include <algorithm>
#include <utility>

namespace weft::jit {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of a backslash and line end at the front of `rest`, or 0.
std::size_t continuation(std::string_view rest) {
  if (!rest.starts_with('\\')) return 0;
  const std::size_t end = rest.find_first_not_of(" \t\r", 1);
  return end != std::string_view::npos && rest[end] == '\n' ? end + 1 : 0;
}

/// The length of what separates tokens at the front of `rest`, or 0.
std::size_t gap(std::string_view rest) {
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  if (rest.starts_with("//")) {
    std::size_t length = 2;
    while (length < rest.size() && rest[length] != '\n') {
      length += std::max<std::size_t>(continuation(rest.substr(length)), 1);
    }
    return length;
  }
  return static_cast<unsigned char>(rest[0]) <= ' ' ? 1 : continuation(rest);
}

std::size_t number_length(std::string_view rest) {
  const auto is_exponent_sign = [&](std::size_t at) {
    return (rest[at] == '+' || rest[at] == '-') && std::string_view("eEpP").contains(rest[at - 1]);
  };
  std::size_t at = 1;
  while (at < rest.size() && (is_word(rest[at]) || rest[at] == '.' || is_exponent_sign(at))) ++at;
  return at;
}

std::size_t quoted_length(std::string_view rest) {
  std::size_t at = 1;
  while (at < rest.size() && rest[at] != rest[0] && rest[at] != '\n')
    at += rest[at] == '\\' ? 2 : 1;
  return at < rest.size() && rest[at] == rest[0] ? at + 1 : std::min(at, rest.size());
}

Token first_token(std::string_view rest) {
  using Kind = Token::Kind;
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {Kind::number, rest.substr(0, number_length(rest))};
  }
  if (is_word(rest[0])) {
    return {Kind::name, rest.substr(0, std::ranges::find_if_not(rest, is_word) - rest.begin())};
  }
  if (rest[0] == '"' || rest[0] == '\'') return {Kind::text, rest.substr(0, quoted_length(rest))};
  for (const std::string_view symbol : {"<<=", ">>=", "<<", ">>", "->", "##"}) {
    if (rest.starts_with(symbol)) return {Kind::symbol, rest.substr(0, symbol.size())};
  }
  return {Kind::symbol, rest.substr(0, 1)};
}

/// Counts the brackets around tokens that come in order.
struct Nesting {
  void place(Token& token) {
    braces = std::max(braces - static_cast<int>(token.is("}")), 0);
    parentheses = std::max(parentheses - static_cast<int>(token.is(")")), 0);
    token.braces = braces;
    token.parentheses = parentheses;
    braces += static_cast<int>(token.is("{"));
    parentheses += static_cast<int>(token.is("("));
  }

  int braces = 0;
  int parentheses = 0;
};

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> others) const {
  return std::ranges::find(others, text) != others.end();
}

bool Token::is_qualifier(std::string_view keyword) const {
  return text == keyword || (text.starts_with("__") && text.substr(2) == keyword);
}

Tokens::Tokens(std::string_view source) : source_(source) {
  int line = 1;
  int directive = 0;
  bool at_line_start = true;
  Nesting in_code;
  Nesting in_directive;
  std::vector<Nesting> at_if;  // Each branch of an #if starts from the same depth.
  for (std::string_view rest = source; !rest.empty();) {
    if (const std::size_t length = gap(rest); length != 0) {
      if (rest[0] == '\n') {
        at_line_start = true;
        directive = 0;
      }
      line += static_cast<int>(std::ranges::count(rest.substr(0, length), '\n'));
      rest.remove_prefix(length);
      continue;
    }
    Token token = first_token(rest);
    if (std::exchange(at_line_start, false) && token.is("#")) {
      directive = line;
      in_directive = {};
    } else if (directive != 0 && tokens_.back().is("#")) {
      if (token.is_any({"if", "ifdef", "ifndef"})) at_if.push_back(in_code);
      if (token.is_any({"else", "elif"}) && !at_if.empty()) in_code = at_if.back();
      if (token.is("endif") && !at_if.empty()) at_if.pop_back();
    }
    token.line = line;
    token.directive = directive;
    (directive != 0 ? in_directive : in_code).place(token);
    rest.remove_prefix(token.text.size());
    tokens_.push_back(token);
  }
  edits_.resize(tokens_.size());
}

const Token& Tokens::operator[](std::size_t index) const {
  static const Token end;
  return index < size() ? tokens_[index] : end;
}

std::size_t Tokens::closing(std::size_t open) const {
  const Token& first = (*this)[open];
  const bool brace = first.is("{");
  for (std::size_t index = open + 1; index < size(); ++index) {
    const Token& token = tokens_[index];
    const bool closes = brace ? token.is("}") && token.braces == first.braces
                              : token.is(")") && token.parentheses == first.parentheses;
    if (closes && token.directive == first.directive) return index;
  }
  return size();
}

bool Tokens::touches_next(std::size_t index) const {
  return (*this)[index].text.end() == (*this)[index + 1].text.begin();
}

bool Tokens::is_macro_name(std::size_t index) const {
  return (*this)[index].directive != 0 && (*this)[index - 1].is("define") &&
         (*this)[index - 2].is("#");
}

std::string_view Tokens::current(std::size_t index) const {
  return edits_[index].made ? edits_[index].text : tokens_[index].text;
}

std::string Tokens::edited() const {
  std::string result;
  const char* copied = source_.begin();
  for (std::size_t index = 0; index < size(); ++index) {
    if (!edits_[index].made) continue;
    result.append(copied, tokens_[index].text.begin()).append(edits_[index].text);
    copied = tokens_[index].text.end();
  }
  return result.append(copied, source_.end());
}

}  // namespace weft::jit
