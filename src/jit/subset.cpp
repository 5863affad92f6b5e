#include "jit/subset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "jit/files.hpp"
#include "jit/signature.hpp"

namespace weft::jit {
namespace {

using Names = std::set<std::string_view>;

/// The subset's functions are the names in CUDA's prelude, so the two can't drift apart.
const Names& prelude_names() {
  static const Names names = [] {
    Names found = {"if",     "else",   "for",           "while",   "do",      "switch",
                   "return", "sizeof", "__attribute__", "_Pragma", "defined", "case"};
    const Tokens tokens(embedded_file("dialect/cuda.cuh"));
    for (std::size_t index = 0; index < tokens.size(); ++index) found.insert(tokens[index].text);
    return found;
  }();
  return names;
}

/// Conversions between vector types, whose names the prelude pastes together.
bool is_conversion(std::string_view name) {
  for (const std::string_view prefix : {"convert_", "as_"}) {
    if (!name.starts_with(prefix)) continue;
    const auto type = builtin_type(name.substr(prefix.size()));
    return type && type->lanes <= 4;
  }
  return false;
}

/// Names that the source gives a meaning of its own: functions, types, macros and members.
Names own_names(const Tokens& tokens) {
  Names names;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.directive == 0 && token.braces == 0) names.insert(token.text);
    if (tokens.is_macro_name(index)) {
      const bool takes_arguments = tokens[index + 1].is("(") && tokens.touches_next(index);
      const std::size_t last = takes_arguments ? tokens.closing(index + 1) : index;
      for (std::size_t at = index; at <= last; ++at) names.insert(tokens[at].text);
    }
    const auto opens_type = [&](std::size_t at) { return tokens[at].is_any({"struct", "union"}); };
    if (token.is("{") && (opens_type(index - 1) || opens_type(index - 2))) {
      const std::size_t close = tokens.closing(index);
      for (std::size_t at = index; at < close; ++at) names.insert(tokens[at].text);
    }
  }
  return names;
}

bool is_foreign_type(const Token& token) {
  const std::string_view name = token.text;
  const auto type = builtin_type(name);
  return (type && type->lanes > 4) || (name.starts_with("image") && name.ends_with("d_t")) ||
         token.is_any({"half", "half2", "half3", "half4", "half8", "half16", "sampler_t", "event_t",
                       "image1d_array_t", "image1d_buffer_t", "image2d_array_t", "ext_vector_type",
                       "vector_size", "asm", "__asm__", "__asm"});
}

bool is_call(const Tokens& tokens, std::size_t index) {
  const Token& token = tokens[index];
  // In a macro, a name after a type is a function that the macro defines.
  const bool is_defined_here = tokens[index - 1].is("##") ||
                               (tokens[index - 1].is_name() && !tokens.is_macro_name(index - 1) &&
                                !tokens[index - 1].is_any({"return", "else"}));
  return token.is_name() && tokens[index + 1].is("(") && !is_defined_here &&
         !builtin_type(token.text);
}

}  // namespace

void check_subset(const Tokens& tokens) {
  const Names own = own_names(tokens);
  // A macro that pastes names can define functions that no token shows.
  bool pastes = false;
  for (std::size_t index = 0; index < tokens.size(); ++index)
    pastes = pastes || tokens[index].is("##");

  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    const auto outside = [&](std::string_view what) {
      refuse(token, fmt::format("{} '{}' is outside the portable subset of OpenCL C (see "
                                "docs/kernels.md); {{.opencl_only = true}} allows it",
                                what, token.text));
    };
    if (token.is("__attribute__") && tokens[index + 3].is_any({"aligned", "packed"})) {
      index = tokens.closing(index + 1);
    } else if (token.is("pragma") && tokens[index - 1].is("#")) {
      while (tokens[index + 1].directive == token.directive) ++index;
    } else if (token.is("include") && tokens[index - 1].is("#")) {
      outside("the directive");
    } else if (is_foreign_type(token)) {
      outside("the name");
    } else if (own.contains(token.text) || pastes) {
      continue;
    } else if (token.is_name() && tokens[index - 1].is_any({".", "->"}) &&
               !tokens[index - 2].is(".")) {
      if (!token.is_any({"x", "y", "z", "w", "s0", "s1", "s2", "s3"})) outside("the swizzle");
    } else if (is_call(tokens, index) && !prelude_names().contains(token.text) &&
               !is_conversion(token.text)) {
      outside("the function");
    }
  }
}

bool sees_groups(const Tokens& tokens) {
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (token.is_qualifier("local") || token.text.contains("_group_") ||
        token.is_any(
            {"barrier", "get_local_id", "get_local_size", "get_num_groups", "get_global_size"})) {
      return true;
    }
  }
  return false;
}

}  // namespace weft::jit
