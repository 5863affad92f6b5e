#include "jit/translate.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "jit/cuda_dialect.hpp"
#include "jit/files.hpp"
#include "jit/signature.hpp"

namespace weft::jit {
namespace {

/// Renames a pointer parameter. Returns the statement that gives its name to it plus `offset`
/// bytes.
std::string add_offset(Tokens& tokens, const Definition::Span& span, std::string_view offset) {
  const std::string type = variable_type(tokens, span);
  const std::string_view name = tokens[span.name].text;
  for (std::size_t index = span.first; index < span.end; ++index) tokens.replace(index, "");
  tokens.replace(span.name, fmt::format("{} weft_base_{}", type, name));
  return fmt::format("{0} {1} = ({0})((__global char*)weft_base_{1} + {2}); ", type, name, offset);
}

/// What is added to a kernel: parameters after its own, and statements before its own.
struct Additions {
  std::vector<std::string> parameters;
  std::string statements;
  std::vector<std::string> range;  ///< Its extent along each axis, as expressions.
};

Additions additions_for_opencl(Tokens& tokens, const Definition& definition, bool guarded) {
  const std::size_t count =
      std::ranges::count(definition.parameters, true, &Parameter::is_pointer) + (guarded ? 3 : 0);
  Additions added;
  std::vector<std::string> extras;
  while (extras.size() < count) {
    const std::string name = fmt::format("weft_extras_{}", added.parameters.size());
    const std::size_t length = backend::extras_in_vector(count - extras.size());
    added.parameters.push_back(fmt::format("long{} {}", length, name));
    for (std::size_t lane = 0; lane < length; ++lane)
      extras.push_back(fmt::format("{}.s{:x}", name, lane));
  }
  auto extra = extras.begin();
  for (std::size_t index = 0; index < definition.spans.size(); ++index) {
    if (definition.parameters[index].is_pointer)
      added.statements += add_offset(tokens, definition.spans[index], *extra++);
  }
  if (guarded) added.range.assign(extra, extra + 3);
  return added;
}

Additions additions_for_cuda(Tokens& tokens, const Definition& definition, bool guarded) {
  tokens.replace(definition.qualifier, "extern \"C\" __global__");
  if (!guarded) return {};
  return {{"weft_range_type weft_range"},
          "",
          {"weft_range.along[0]", "weft_range.along[1]", "weft_range.along[2]"}};
}

void rewrite_entry(Tokens& tokens, const Definition& definition, const Source& source,
                   backend::Api api) {
  Additions added = api == backend::Api::cuda
                        ? additions_for_cuda(tokens, definition, source.guarded)
                        : additions_for_opencl(tokens, definition, source.guarded);
  tokens.replace(definition.name, entry_name(source.name));
  if (!added.parameters.empty()) {
    const std::size_t close = definition.closing_parenthesis;
    if (tokens[close - 1].is("void")) tokens.replace(close - 1, "");
    tokens.replace(close, fmt::format("{}{})", definition.spans.empty() ? "" : ", ",
                                      fmt::join(added.parameters, ", ")));
  }
  for (std::size_t axis = 0; axis < added.range.size(); ++axis) {
    added.statements +=
        fmt::format("if (get_global_id({}) >= (size_t){}) return; ", axis, added.range[axis]);
  }
  tokens.replace(definition.opening_brace, "{ " + added.statements + source.preamble);
}

/// The names in `struct Name {` and in `typedef struct { ... } Name;`.
std::set<std::string_view> struct_names(const Tokens& tokens) {
  std::set<std::string_view> names;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is("}") && tokens[at + 1].is_name() && tokens[at + 2].is(";"))
      names.insert(tokens[at + 1].text);
    if (tokens[at].is_any({"struct", "union"}) && tokens[at + 1].is_name())
      names.insert(tokens[at + 1].text);
  }
  return names;
}

/// Whether the body that starts at `brace` may change a variable, or a part of it.
bool may_change(const Tokens& tokens, std::size_t brace, std::string_view name) {
  const auto steps = [&](std::size_t at) {
    return tokens[at].is_any({"+", "-"}) && tokens[at + 1].is(tokens[at].text);
  };
  const auto assigns = [&](std::size_t at) {
    if (tokens[at + 1].is("=")) return tokens[at].is_any({"+", "-", "*", "/", "%", "&", "|", "^"});
    return tokens[at].is_any({"=", "<<=", ">>="});
  };
  for (std::size_t at = brace, end = tokens.closing(brace); at < end; ++at) {
    if (!tokens[at].is(name)) continue;
    std::size_t after = at + 1;
    for (int subscripts = 0; after < end && (subscripts > 0 || tokens[after].is_any({".", "["}));
         ++after) {
      subscripts +=
          static_cast<int>(tokens[after].is("[")) - static_cast<int>(tokens[after].is("]"));
      if (tokens[after].is(".")) ++after;
    }
    if (assigns(after) || steps(after) || steps(at - 2) || tokens[at - 1].is("&")) return true;
  }
  return false;
}

}  // namespace

std::string with_copied_structs(std::string_view text) {
  Tokens tokens(text);
  const std::set<std::string_view> structs = struct_names(tokens);
  for (std::size_t open = 0; open < tokens.size(); ++open) {
    if (!tokens[open].is("(") || tokens[open].braces != 0 || tokens[open].directive != 0) continue;
    const std::size_t close = tokens.closing(open);
    std::string copies;
    for (std::size_t at = open + 2; at < close && tokens[close + 1].is("{"); ++at) {
      const std::string_view type = tokens[at - 1].text;
      if (!structs.contains(type) || !tokens[at].is_name() || !tokens[at + 1].is_any({",", ")"}))
        continue;
      if (!may_change(tokens, close + 1, tokens[at].text)) continue;
      const std::string_view tag =
          tokens[at - 2].is_any({"struct", "union"}) ? tokens[at - 2].text : "";
      copies += fmt::format(" {0} {1} {2} = weft_given_{2};", tag, type, tokens[at].text);
      tokens.replace(at, fmt::format("weft_given_{}", tokens[at].text));
    }
    if (!copies.empty()) tokens.replace(close + 1, "{" + copies);
    open = close;
  }
  return tokens.edited();
}

std::string entry_name(std::string_view name) { return fmt::format("weft_kernel_{}", name); }

std::string translate(const Source& source, backend::Api api) {
  Tokens tokens(source.text);
  const bool for_cuda = api == backend::Api::cuda;
  if (for_cuda) rewrite_for_cuda(tokens);
  for (const Definition& definition : find_kernel(tokens, source.name)) {
    rewrite_entry(tokens, definition, source, api);
  }
  // OpenCL gets no prelude, because NVIDIA's compiler ignores #line in its log.
  if (!for_cuda) return tokens.edited() + '\n';
  return fmt::format("{}#line 1 \"{}.cl\"\n{}\n\nWEFT_END\n", embedded_file("dialect/cuda.cuh"),
                     source.name, tokens.edited());
}

}  // namespace weft::jit
