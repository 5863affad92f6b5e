#include "jit/cuda_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "jit/signature.hpp"

namespace weft::jit {
namespace {

bool is_reserved_in_cpp(const Token& token) {
  return token.is_any({"alignas",  "alignof",  "and",       "blockDim",  "blockIdx",  "catch",
                       "class",    "compl",    "constexpr", "decltype",  "delete",    "explicit",
                       "export",   "friend",   "gridDim",   "mutable",   "namespace", "new",
                       "noexcept", "not",      "nullptr",   "operator",  "or",        "protected",
                       "public",   "template", "this",      "threadIdx", "throw",     "try",
                       "typeid",   "typename", "using",     "virtual",   "warpSize",  "xor"});
}

/// Whether `local` at `index` puts variables in local memory, as opposed to pointing there.
bool declares_local_memory(const Tokens& tokens, std::size_t index) {
  const Token& keyword = tokens[index];
  if (keyword.parentheses > 0) return false;  // A parameter or a cast.
  std::optional<bool> declares;
  bool is_pointer = false;
  bool decided = false;
  for (std::size_t at = index + 1; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.directive != keyword.directive) break;
    if (token.is("__attribute__")) at = tokens.closing(at + 1);
    if (!decided && token.is_any({"*", "[", "=", ",", ";"})) {
      decided = true;
      is_pointer = token.is("*");
      if (declares == is_pointer) refuse(keyword, "declare local arrays and pointers separately");
      declares = !is_pointer;
    }
    if (token.is(";")) break;
    if (token.is(",") && token.parentheses == 0 && token.braces == keyword.braces) decided = false;
  }
  if (!declares || (*declares && tokens[index - 1].is("typedef"))) {
    refuse(keyword, "write 'local' where the variable is declared, not in a macro or a typedef");
  }
  return *declares;
}

/// Whether the parenthesis at `open` could start a cast, as opposed to a list of arguments.
bool may_open_cast(const Tokens& tokens, std::size_t open) {
  const Token& before = tokens[open - 1];
  if (tokens.is_macro_name(open - 1)) return !tokens.touches_next(open - 1);
  return !before.is_name() || before.is_any({"return", "else", "do"}) ||
         before.directive != tokens[open].directive;
}

bool has_comma(const Tokens& tokens, std::size_t open) {
  const std::size_t close = tokens.closing(open);
  for (std::size_t at = open + 1; at < close; ++at) {
    if (tokens[at].is(",") && tokens[at].parentheses == tokens[open].parentheses + 1) return true;
  }
  return false;
}

/// `(float4)(a, b, c, d)` would be a comma expression in C++, so it becomes `float4(a, b, c, d)`.
void rewrite_literal(Tokens& tokens, const Aliases& aliases, std::size_t open) {
  if (!tokens[open + 1].is_name() || !may_open_cast(tokens, open)) return;
  const std::size_t close = tokens.closing(open);
  if (!tokens[close + 1].is("(") || tokens[close + 1].directive != tokens[open].directive) return;
  std::vector<Token> type;
  for (std::size_t at = open + 1; at < close; ++at) aliases.expand(tokens[at], type);
  const bool is_vector = std::ranges::count(type, "*", &Token::text) == 0 &&
                         std::ranges::any_of(type, [](const Token& token) {
                           return builtin_type(token.text).value_or(BuiltinType{}).lanes > 1;
                         });
  if (!is_vector && !has_comma(tokens, close + 1)) return;
  tokens.replace(open, " weft_type<");
  tokens.replace(close, ">");
}

/// OpenCL C takes a shift count modulo the width. An object-like macro is left, as `#if` may use
/// it.
void rewrite_shift(Tokens& tokens, std::size_t index) {
  const Token& shift = tokens[index];
  if (shift.directive != 0) {
    std::size_t first = index;
    while (tokens[first - 1].directive == shift.directive) --first;
    const std::size_t name = first + 2;
    if (!tokens.is_macro_name(name) || !tokens[name + 1].is("(") || !tokens.touches_next(name)) {
      return;
    }
  }
  tokens.replace(index, fmt::format("{} weft_shift() {}", shift.text,
                                    shift.text.ends_with('=') ? "=" : shift.text));
}

/// Whether a token is a whole argument of a macro that pastes, and so part of another name.
bool is_pasted(const Tokens& tokens, std::size_t index) {
  if (!tokens[index - 1].is_any({"(", ","}) || !tokens[index + 1].is_any({",", ")"})) return false;
  std::size_t open = index;
  while (open > 0 && tokens[open].parentheses >= tokens[index].parentheses) --open;
  int definition = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is(tokens[open - 1].text) && tokens.is_macro_name(at))
      definition = tokens[at].directive;
    if (definition != 0 && tokens[at].directive == definition && tokens[at].is("##")) return true;
  }
  return false;
}

}  // namespace

void rewrite_for_cuda(Tokens& tokens) {
  const Aliases aliases(tokens);
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.is_any({"global", "local"}) && is_pasted(tokens, index)) continue;
    if (token.is_qualifier("kernel") || token.is_qualifier("global") ||
        token.is_qualifier("private") || token.is("register")) {
      tokens.replace(index, "");
    } else if (token.is_qualifier("local")) {
      tokens.replace(index, declares_local_memory(tokens, index) ? "__shared__" : "");
    } else if (token.is_qualifier("constant")) {
      tokens.replace(index, tokens[index - 1].is("const") || tokens[index + 1].is("const") ||
                                    tokens[index + 2].is("const")
                                ? ""
                                : "const");
    } else if (token.is("restrict")) {
      tokens.replace(index, "__restrict__");
    } else if (is_reserved_in_cpp(token)) {
      tokens.replace(index, fmt::format("weft_name_{}", token.text));
    } else if (token.is("(")) {
      rewrite_literal(tokens, aliases, index);
    } else if (token.is_any({"<<", ">>", "<<=", ">>="})) {
      rewrite_shift(tokens, index);
    }
  }
}

}  // namespace weft::jit
