#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/tokens.hpp"
#include "weft/types.hpp"

namespace weft::jit {

/// The typedefs and object-like macros that a source defines in only one way.
class Aliases {
 public:
  explicit Aliases(const Tokens& tokens);

  /// Appends `token`, or what it stands for.
  void expand(const Token& token, std::vector<Token>& expansion, int depth = 0) const;

 private:
  void define(std::string_view name, std::vector<Token> meaning);

  std::map<std::string_view, std::optional<std::vector<Token>>> meanings_;
};

struct Parameter {
  std::string name;
  std::string type;  ///< Without qualifiers, and for a pointer what it points to.
  bool is_pointer = false;
  bool is_const = false;  ///< Of what a pointer points to.

  bool operator==(const Parameter&) const = default;
};

/// Where a kernel is defined, in token numbers.
struct Definition {
  struct Span {
    std::size_t first = 0;
    std::size_t name = 0;
    std::size_t end = 0;
  };

  std::size_t qualifier = 0;
  std::size_t name = 0;
  std::size_t closing_parenthesis = 0;
  std::size_t opening_brace = 0;
  std::vector<Span> spans;
  std::vector<Parameter> parameters;
};

/// The definitions of kernel `name`: one, or several with equal parameters under `#if`.
/// Throws if there is none, or if weft can't pass one of its parameters.
std::vector<Definition> find_kernel(const Tokens& tokens, std::string_view name);

/// A parameter's type as written, for a variable that takes its place. A constant buffer may be no
/// larger than 64 KiB, however little of it a slice covers, so those become global.
std::string variable_type(const Tokens& tokens, const Definition::Span& span);

/// A built-in scalar type of OpenCL C, or a vector of them.
struct BuiltinType {
  detail::ElementType lane;
  int lanes = 1;

  Index bytes() const { return lane.bytes * (lanes == 3 ? 4 : lanes); }
};

std::optional<BuiltinType> builtin_type(std::string_view name);

/// Refuses a user's source, naming the line.
[[noreturn]] void refuse(const Token& token, std::string_view reason);

}  // namespace weft::jit
