// The language of updates, which docs/stencils.md describes.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "ops/stencil/scanner.hpp"

namespace weft::detail {
namespace {

constexpr int most_nesting = 100;
constexpr int most_exponent = 64;

struct Function {
  std::string_view name;
  std::string_view in_kernel;
  int operands = 1;
};

constexpr std::array<Function, 9> functions = {{{"abs", "fabs"},
                                                {"cos", "cos"},
                                                {"exp", "exp"},
                                                {"log", "log"},
                                                {"max", "larger_of", 2},
                                                {"min", "smaller_of", 2},
                                                {"sin", "sin"},
                                                {"sqrt", "sqrt"},
                                                {"tanh", "tanh"}}};

class UpdateParser {
 public:
  UpdateParser(std::string_view text, const std::vector<NamedStencil>& stencils, Formula& formula)
      : text_(text), formula_(&formula), builder_(formula) {
    for (const auto& [name, stencil] : stencils) {
      if (!is_name(trimmed(name)))
        fail(ErrorCode::invalid_argument, "a stencil is called \"{}\", which is no name", name);
      if (!stencils_.emplace(trimmed(name), &stencil).second)
        fail(ErrorCode::invalid_argument, "two stencils are called \"{}\"", name);
    }
  }

  void parse() {
    while (!text_.is_at_end()) {
      if (text_.take(';')) continue;
      equation();
      if (!text_.is_at_end() && !text_.starts_line() && !text_.take(';'))
        text_.miss("an operator, or the end of the equation");
    }
    if (formula_->updated.empty())
      refuse(text_.position(), "no grid is updated: write its new value as u' = ...");
    builder_.sign();
  }

 private:
  template <class... Values>
  [[noreturn]] static void refuse(TextPosition at, fmt::format_string<Values...> cause,
                                  Values&&... values) {
    fail_at(at, ErrorCode::invalid_argument, cause, std::forward<Values>(values)...);
  }

  void equation() {
    const TextPosition at = text_.position();
    const std::optional<std::string_view> name = text_.take_name();
    if (!name) text_.miss("a name");
    const bool is_new_value = text_.take('\'');
    text_.expect('=');
    const int value = sum();
    if (is_new_value) {
      Name& grid = formula_->names[formula_->updated.emplace_back(grid_called(*name, at))];
      if (grid.result >= 0) refuse(at, "{}' has been given already", *name);
      grid.result = value;
    } else if (std::ranges::contains(formula_->names, *name, &Name::text)) {
      refuse(at, "{0} has been used already; a grid's new value is written {0}'", *name);
    } else if (!shorthands_.emplace(*name, value).second) {
      refuse(at, "{} has been given already", *name);
    }
  }

  int sum() {
    for (int value = product();;) {
      const bool adds = text_.take('+');
      if (!adds && !text_.take('-')) return value;
      value = builder_.call(adds ? "plus" : "minus", {value, product()});
    }
  }

  int product() {
    for (int value = factor();;) {
      const bool multiplies = text_.take('*');
      if (!multiplies && !text_.take('/')) return value;
      value = builder_.call(multiplies ? "product" : "over", {value, factor()});
    }
  }

  int factor() {
    if (++nesting_ > most_nesting || formula_->nodes.size() > most_nodes) {
      fail_at(text_.position(), ErrorCode::unsupported,
              "an update may have {} terms and operations, nested {} deep", most_nodes,
              most_nesting);
    }
    const int value = text_.take('-')   ? builder_.call("negated", {factor()})
                      : text_.take('+') ? factor()
                                        : power();
    --nesting_;
    return value;
  }

  int power() {
    const int base = term();
    if (!text_.take('^')) return base;
    const TextPosition at = text_.position();
    const double exponent = whole_number();
    if (exponent < 1 || exponent > most_exponent)
      refuse(at, "the exponent is {}, and not from 1 to {}", exponent, most_exponent);
    int value = base;
    for (int times = 1; times < exponent; ++times) value = builder_.call("product", {value, base});
    return value;
  }

  double whole_number() {
    const TextPosition at = text_.position();
    const bool is_negative = text_.take('-');
    if (!is_negative) text_.take('+');
    const std::optional<double> number = text_.take_number();
    if (!number) text_.miss("a whole number");
    if (*number != std::floor(*number)) refuse(at, "{} is not a whole number", *number);
    return is_negative ? -*number : *number;
  }

  int term() {
    const TextPosition at = text_.position();
    if (const std::optional<double> number = text_.take_number()) return builder_.number(*number);
    if (text_.take('(')) {
      const int value = sum();
      text_.expect(')');
      return value;
    }
    const std::optional<std::string_view> name = text_.take_name();
    if (!name) text_.miss("a number, a name or \"(\"");
    if (text_.take('(')) return call(*name, at);
    if (text_.take('[')) {
      const int grid = grid_called(*name, at);
      return builder_.read(grid, offset());
    }
    if (text_.take('\'')) {
      const int value = formula_->names[grid_called(*name, at)].result;
      if (value < 0) refuse(at, "{}' has not been given yet", *name);
      return value;
    }
    const auto shorthand = shorthands_.find(*name);
    return shorthand != shorthands_.end() ? shorthand->second
                                          : builder_.read(name_called(*name, at), {});
  }

  Offset offset() {
    Offset offset{};
    for (int& along : offset) {
      const TextPosition at = text_.position();
      const double distance = whole_number();
      if (std::abs(distance) > max_stencil_radius) {
        fail_at(at, ErrorCode::unsupported, "the offset {} is past the largest radius, {}",
                distance, max_stencil_radius);
      }
      along = static_cast<int>(distance);
      if (&along == &offset.back() || !text_.take(',')) break;
    }
    text_.expect(']');
    return offset;
  }

  int call(std::string_view name, TextPosition at) {
    if (const auto stencil = stencils_.find(name); stencil != stencils_.end()) {
      const TextPosition grid_at = text_.position();
      const std::optional<std::string_view> grid = text_.take_name();
      if (!grid) text_.miss("the name of a grid");
      text_.expect(')');
      return builder_.weighted_sum(stencil->second->points(), grid_called(*grid, grid_at));
    }
    const auto* function = std::ranges::find(functions, folded(name), &Function::name);
    if (function == functions.end()) {
      auto known = std::ranges::to<std::vector>(std::views::keys(stencils_));
      for (const Function& one : functions) known.push_back(one.name);
      refuse(at, "{} is none of the stencils and functions: {}", name, fmt::join(known, ", "));
    }
    std::vector<int> operands = {sum()};
    if (function->operands == 2) {
      text_.expect(',');
      operands.push_back(sum());
    }
    text_.expect(')');
    return builder_.call(function->in_kernel, std::move(operands));
  }

  int name_called(std::string_view text, TextPosition at) {
    std::vector<Name>& names = formula_->names;
    const auto number = std::ranges::find(names, text, &Name::text) - names.begin();
    if (std::cmp_equal(number, most_names))
      fail_at(at, ErrorCode::unsupported, "an update may have {} grids and numbers", most_names);
    if (number == std::ssize(names)) names.push_back({std::string(text), at});
    return static_cast<int>(number);
  }

  int grid_called(std::string_view text, TextPosition at) {
    if (shorthands_.contains(text))
      refuse(at, "{} has been given by an equation, so it is no grid", text);
    const int number = name_called(text, at);
    formula_->names[number].is_grid = true;
    return number;
  }

  Scanner text_;
  Formula* formula_;
  FormulaBuilder builder_;
  std::map<std::string_view, const Stencil*> stencils_;
  std::map<std::string_view, int> shorthands_;
  int nesting_ = 0;
};

}  // namespace

std::shared_ptr<const Formula> parse_update(std::string_view text,
                                            const std::vector<NamedStencil>& stencils) {
  const auto formula = std::make_shared<Formula>();
  UpdateParser(text, stencils, *formula).parse();
  return formula;
}

}  // namespace weft::detail
