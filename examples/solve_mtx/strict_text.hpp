#pragma once

#include <istream>
#include <string>

namespace matrix_market {

/// A file's text with no comments, in the spelling that CHOLMOD knows. It throws, naming the line,
/// for what CHOLMOD would guess at or pass over: a missing banner, a number such as 2,5,
/// missing values, and more entries than are declared.
std::string strict_text(std::istream& file);

}  // namespace matrix_market
