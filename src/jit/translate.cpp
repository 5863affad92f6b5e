#include "jit/translate.hpp"

#include <fmt/ranges.h>

#include <algorithm>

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
