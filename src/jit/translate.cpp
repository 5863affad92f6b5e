#include "jit/translate.hpp"

#include <fmt/core.h>

#include "jit/cuda_dialect.hpp"
#include "jit/files.hpp"
#include "jit/signature.hpp"

namespace weft::jit {
namespace {

/// Gives a pointer parameter a byte offset. Returns the statement that adds the two.
std::string add_offset(Tokens& tokens, const Definition::Span& span) {
  const bool is_array = span.name + 1 != span.end;
  std::string type;
  for (std::size_t index = span.first; index < span.name; ++index) {
    // A constant buffer may be no larger than 64 KiB, however little of it a slice covers.
    if (tokens[index].is_qualifier("constant")) tokens.replace(index, "__global const");
    type.append(tokens.current(index)).append(" ");
  }
  for (std::size_t index = span.name + 1; index < span.end; ++index) tokens.replace(index, "");
  const std::string_view name = tokens[span.name].text;
  const char* star = is_array ? "*" : "";
  tokens.replace(span.name, fmt::format("{0} weft_base_{1}, long weft_offset_{1}", star, name));
  return fmt::format("{0}{1} {2} = ({0}{1})((__global char*)weft_base_{2} + weft_offset_{2}); ",
                     type, star, name);
}

void rewrite_entry(Tokens& tokens, const Definition& definition, const Source& source,
                   backend::Api api) {
  std::string opening = "{ ";
  if (api == backend::Api::cuda) {
    tokens.replace(definition.qualifier, "extern \"C\" __global__");
  } else {
    for (std::size_t index = 0; index < definition.spans.size(); ++index) {
      if (definition.parameters[index].is_pointer) {
        opening += add_offset(tokens, definition.spans[index]);
      }
    }
  }
  tokens.replace(definition.name, entry_name(source.name));
  if (source.guarded) {
    const std::size_t close = definition.closing_parenthesis;
    if (tokens[close - 1].is("void")) tokens.replace(close - 1, "");
    tokens.replace(close,
                   fmt::format("{}ulong4 weft_range)", definition.spans.empty() ? "" : ", "));
    opening +=
        "if (get_global_id(0) >= weft_range.x || get_global_id(1) >= weft_range.y || "
        "get_global_id(2) >= weft_range.z) return; ";
  }
  tokens.replace(definition.opening_brace, opening + source.preamble);
}

}  // namespace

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
