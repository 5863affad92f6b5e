#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// The variable's value without surrounding white space; empty if it is unset.
std::string environment(const char* name);

std::string_view trimmed(std::string_view text);

/// In lower case and without white space: the form in which typed names are compared.
std::string folded(std::string_view text);

}  // namespace weft::detail
