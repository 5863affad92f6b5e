#include "jit/batching.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "jit/signature.hpp"

namespace weft::jit {
namespace {

/// `pattern` for each allocation, with its number for `{0}`.
std::string for_allocations(std::string_view pattern) {
  std::string text;
  for (int number = 0; number < batch_allocations; ++number)
    text += fmt::format(fmt::runtime(pattern), number);
  return text;
}

/// Work-item functions that see only their own launch, which is `depth` groups deep.
std::string prelude(Index depth) {
  return fmt::format(R"(
static inline size_t weft_get_num_groups(uint axis) {{ return axis == 2 ? {0} : get_num_groups(axis); }}
static inline size_t weft_get_group_id(uint axis) {{
  return axis == 2 ? get_group_id(2) % {0} : get_group_id(axis);
}}
static inline size_t weft_get_global_size(uint axis) {{
  return axis == 2 ? {0} * get_local_size(2) : get_global_size(axis);
}}
static inline size_t weft_get_global_id(uint axis) {{
  return axis == 2 ? weft_get_group_id(2) * get_local_size(2) + get_local_id(2) : get_global_id(axis);
}}
static inline size_t weft_row_number(void) {{ return get_group_id(2) / {0}; }}
static inline global char* weft_pointer({1}long place) {{
  global char* start = 0;
  {2}
  return start + place / 16;
}}
)",
                     depth, for_allocations("global char* memory{0}, "),
                     for_allocations("start = (place & 15) == {0} ? memory{0} : start; "));
}

/// Turns the kernel's parameters into variables.
void rewrite_entry(Tokens& tokens, const Definition& definition, const RowLayout& layout,
                   bool guarded) {
  std::string statements = fmt::format(
      "{{ global const char* weft_row = weft_table + weft_row_number() * {}; ", layout.bytes);
  const auto in_row = [&](std::string_view type, Index offset) {
    return fmt::format("*(global const {}*)(weft_row + {})", type, offset);
  };
  for (std::size_t index = 0; index < definition.spans.size(); ++index) {
    const Parameter& parameter = definition.parameters[index];
    const std::string type = variable_type(tokens, definition.spans[index]);
    const std::string value =
        parameter.is_pointer
            ? fmt::format("({})weft_pointer({}{})", type, for_allocations("weft_memory{0}, "),
                          in_row("long", layout.offsets[index]))
            : in_row(parameter.type, layout.offsets[index]);
    statements += fmt::format("{} {} = {}; ", type, parameter.name, value);
  }
  for (Index axis = 0; axis < 3 && guarded; ++axis) {
    statements += fmt::format("if (weft_get_global_id({}) >= {}) return; ", axis,
                              in_row("ulong", layout.offsets.back() + 8 * axis));
  }
  for (std::size_t index = definition.name + 2; index < definition.closing_parenthesis; ++index)
    tokens.replace(index, "");
  tokens.replace(definition.closing_parenthesis, for_allocations("global char* weft_memory{0}, ") +
                                                     "global const char* restrict weft_table)");
  tokens.replace(definition.opening_brace, statements);
}

}  // namespace

RowLayout::RowLayout(const backend::Launch& launch) {
  Index widest = 8;
  const auto append = [&](Index size) {
    const Index alignment = std::min<Index>(size & -size, 128);
    widest = std::max(widest, alignment);
    offsets.push_back(detail::round_up(bytes, alignment));
    bytes = offsets.back() + size;
  };
  for (const backend::Argument& argument : launch.arguments)
    append(argument.size != 0 ? argument.size : 8);
  if (launch.range) append(sizeof *launch.range);
  bytes = detail::round_up(std::max<Index>(bytes, 1), widest);
}

Source batched(const Source& source, const backend::Launch& launch) {
  Tokens tokens(source.text);
  for (const Definition& definition : find_kernel(tokens, source.name))
    rewrite_entry(tokens, definition, RowLayout(launch), source.guarded);
  std::string text = prelude(launch.groups[2]);
  for (const char* name : {"get_num_groups", "get_group_id", "get_global_size", "get_global_id"})
    text += fmt::format("#undef {0}\n#define {0} weft_{0}\n", name);
  return {.text = text + tokens.edited(), .name = source.name};
}

}  // namespace weft::jit
