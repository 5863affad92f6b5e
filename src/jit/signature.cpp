#include "jit/signature.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace weft::jit {
namespace {

using Kind = detail::ElementType::Kind;

std::size_t skip_attributes(const Tokens& tokens, std::size_t index) {
  while (tokens[index].is_any({"__attribute__", "GROUPS_OF"}))
    index = tokens.closing(index + 1) + 1;
  return index;
}

/// "unsigned long int" is "ulong".
std::string type_name(const std::vector<std::string_view>& words) {
  std::string name;
  bool is_unsigned = false;
  for (const std::string_view word : words) {
    if (word == "unsigned") {
      is_unsigned = true;
    } else if (word != "signed" && (word != "int" || name.empty())) {
      name = name.empty() || name == "int" ? std::string(word) : fmt::format("{} {}", name, word);
    }
  }
  return (is_unsigned ? "u" : "") + (name.empty() ? "int" : name);
}

Parameter parse_parameter(const Tokens& tokens, const Aliases& aliases, Definition::Span& span) {
  const bool is_array = tokens[span.end - 1].is("]") && tokens[span.end - 2].is("[");
  span.name = span.end - (is_array ? 3 : 1);
  const Token& name = tokens[span.name];
  std::vector<Token> type;
  for (std::size_t index = span.first; index < span.name; ++index) {
    aliases.expand(tokens[index], type);
  }
  const auto is_plain = [](const Token& token) { return token.is_name() || token.is("*"); };
  if (!name.is_name() || type.empty() || !std::ranges::all_of(type, is_plain)) {
    refuse(tokens[span.first], "write each of a kernel's parameters as a type and a name");
  }

  Parameter parameter{.name = std::string(name.text), .is_pointer = is_array};
  std::vector<std::string_view> words;
  bool after_star = false;
  for (const Token& token : type) {
    if (token.is_qualifier("local")) {
      refuse(name, fmt::format("the parameter '{}' is local memory: declare it as an array inside "
                               "the kernel",
                               name.text));
    }
    if (token.is("*")) {
      if (parameter.is_pointer) refuse(name, "a kernel can't take a pointer to pointers");
      parameter.is_pointer = after_star = true;
    } else if (token.is("const") || token.is_qualifier("constant")) {
      parameter.is_const = parameter.is_const || !after_star;
    } else if (!after_star && !token.is_qualifier("global") && !token.is_qualifier("private") &&
               !token.is_qualifier("restrict") && !token.is("volatile")) {
      words.push_back(token.text);
    }
  }
  parameter.type = type_name(words);
  return parameter;
}

void parse_parameters(const Tokens& tokens, const Aliases& aliases, Definition& definition) {
  std::size_t first = definition.name + 2;
  const std::size_t close = definition.closing_parenthesis;
  if (first == close || (first + 1 == close && tokens[first].is("void"))) return;
  for (std::size_t index = first; index <= close; ++index) {
    if (index != close && !tokens[index].is(",")) continue;
    Definition::Span span{first, 0, index};
    definition.parameters.push_back(parse_parameter(tokens, aliases, span));
    definition.spans.push_back(span);
    first = index + 1;
  }
}

}  // namespace

void refuse(const Token& token, std::string_view reason) {
  detail::fail(ErrorCode::compile_failed, "line {}: {}", token.line, reason);
}

Aliases::Aliases(const Tokens& tokens) {
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    std::vector<Token> meaning;
    if (tokens.is_macro_name(index) && !(tokens[index + 1].is("(") && tokens.touches_next(index))) {
      for (std::size_t at = index + 1; tokens[at].directive == token.directive; ++at) {
        meaning.push_back(tokens[at]);
      }
      define(token.text, std::move(meaning));
    } else if (token.is("typedef") && token.directive == 0 && token.braces == 0) {
      std::size_t at = index + 1;
      for (; tokens[at].is_name() || tokens[at].is("*"); ++at) meaning.push_back(tokens[at]);
      if (!tokens[at].is(";") || meaning.size() < 2) continue;
      meaning.pop_back();
      define(tokens[at - 1].text, std::move(meaning));
    }
  }
}

void Aliases::define(std::string_view name, std::vector<Token> meaning) {
  const bool names_itself = std::ranges::contains(meaning, name, &Token::text);
  const auto [known, is_new] = meanings_.try_emplace(name, std::move(meaning));
  if (!is_new || names_itself) known->second.reset();
}

void Aliases::expand(const Token& token, std::vector<Token>& expansion, int depth) const {
  constexpr int deepest = 16;
  constexpr std::size_t longest = 64;
  const auto known = meanings_.find(token.text);
  if (known == meanings_.end() || !known->second || depth == deepest ||
      expansion.size() > longest) {
    expansion.push_back(token);
    return;
  }
  for (const Token& part : *known->second) expand(part, expansion, depth + 1);
}

std::vector<Definition> find_kernel(const Tokens& tokens, std::string_view name) {
  const Aliases aliases(tokens);
  std::vector<Definition> found;
  std::vector<std::string_view> others;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (!tokens[index].is_qualifier("kernel") || tokens[index].directive != 0) continue;
    const std::size_t result = skip_attributes(tokens, index + 1);
    Definition definition{.qualifier = index, .name = skip_attributes(tokens, result + 1)};
    if (!tokens[result].is("void") || !tokens[definition.name + 1].is("(")) continue;
    definition.closing_parenthesis = tokens.closing(definition.name + 1);
    definition.opening_brace = skip_attributes(tokens, definition.closing_parenthesis + 1);
    if (!tokens[definition.opening_brace].is("{")) continue;
    if (!tokens[definition.name].is(name)) {
      others.push_back(tokens[definition.name].text);
      continue;
    }
    parse_parameters(tokens, aliases, definition);
    if (!found.empty() && found.front().parameters != definition.parameters) {
      refuse(tokens[definition.name], "the kernel is defined again with other parameters");
    }
    found.push_back(std::move(definition));
  }
  if (found.empty()) {
    detail::fail(
        ErrorCode::compile_failed,
        "the source has no 'kernel void {}(...) {{' outside of macros; its kernels are: {}", name,
        others.empty() ? "none" : fmt::format("{}", fmt::join(others, ", ")));
  }
  return found;
}

std::string variable_type(const Tokens& tokens, const Definition::Span& span) {
  const auto is_const = [&](std::size_t index) { return tokens[index].is("const"); };
  std::string type;
  for (std::size_t index = span.first; index < span.name; ++index) {
    const bool has_const = is_const(index - 1) || is_const(index + 1) || is_const(index + 2);
    if (tokens[index].is_qualifier("constant")) {
      type += has_const ? "__global " : "__global const ";
    } else {
      type.append(tokens.current(index)).append(" ");
    }
  }
  return span.name + 1 != span.end ? type + "*" : type;
}

std::optional<BuiltinType> builtin_type(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, detail::ElementType>, 10> scalars = {{
      {"char", {Kind::integer, 1}},
      {"uchar", {Kind::integer, 1}},
      {"short", {Kind::integer, 2}},
      {"ushort", {Kind::integer, 2}},
      {"int", {Kind::integer, 4}},
      {"uint", {Kind::integer, 4}},
      {"long", {Kind::integer, 8}},
      {"ulong", {Kind::integer, 8}},
      {"float", {Kind::real, 4}},
      {"double", {Kind::real, 8}},
  }};
  static constexpr std::array<std::pair<std::string_view, int>, 6> widths = {
      {{"", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}}};
  for (const auto& [scalar, lane] : scalars) {
    if (!name.starts_with(scalar)) continue;
    for (const auto& [suffix, lanes] : widths) {
      if (name.substr(scalar.size()) == suffix) return BuiltinType{lane, lanes};
    }
  }
  return std::nullopt;
}

}  // namespace weft::jit
