#include "ops/stencil/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/element_type.hpp"

namespace weft::detail {
namespace {

/// In hexadecimal, which is exact and knows no locale.
std::string literal(double number, ElementType type) {
  return needs_double(type) ? fmt::format("{:a}", number)
                            : fmt::format("{:a}f", static_cast<float>(number));
}

/// A macro of one index, which is a constant expression if the index is.
std::string table_macro(std::string_view name, std::span<const int> values, int usual = 0) {
  std::string text = fmt::format("#define {}(at) (", name);
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (values[at] != usual) text += fmt::format("(at) == {} ? {} : ", at, values[at]);
  }
  return text + fmt::format("{})\n", usual);
}

bool reads_grid(const Scheme& scheme, const Node& node) {
  return node.kind == Node::Kind::name && scheme.grids[node.index] != nullptr;
}

/// Writes the statements of one step. Each node is worked out at a stage: when the newest plane is
/// that far ahead of the cell's. Without stages, all planes are at hand.
class StepWriter {
 public:
  StepWriter(const Scheme& scheme, bool is_staged, bool has_next)
      : scheme_(&scheme), is_staged_(is_staged), nodes_(scheme.formula->nodes) {
    const int reach = scheme.reach[2];
    for (const auto [output, name] : std::views::enumerate(scheme.outputs))
      goals_.push_back({fmt::format("RESULT({})", output), result_of(name), reach});
    for (const auto [number, input] : std::views::enumerate(scheme.inputs)) {
      if (!has_next) break;
      goals_.push_back(
          {fmt::format("NEXT({})", number), result_of(input.name), reach + lag(input)});
    }
    schedule();
  }

  int kept() const { return first_kept_.back(); }

  std::string text() const {
    std::string text;
    // Late stages go first, so that what they read is dead before its successor needs a register.
    auto order = std::ranges::to<std::vector>(std::views::iota(0, static_cast<int>(nodes_.size())));
    std::ranges::stable_sort(
        order, {}, [&](int node) { return stages_[node] == timeless ? timeless : -stages_[node]; });
    for (const int node : order) {
      if (is_needed_[node]) text += statement(node);
    }
    for (const Goal& goal : goals_)
      text += fmt::format(" \\\n  {} = {};", goal.target, value_at(goal.node, goal.stage));
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      for (int delay = delays_[node]; delay > 0; --delay) {
        text += fmt::format(" \\\n  {} = {};", value_at(node, stages_[node] + delay),
                            value_at(node, stages_[node] + delay - 1));
      }
    }
    return text + '\n';
  }

 private:
  struct Goal {
    std::string target;
    int node = 0;
    int stage = 0;
  };

  /// The stage of what is the same for all cells.
  static constexpr int timeless = -1000;

  int lag(const Scheme::Input& input) const { return scheme_->reach[2] - input.ahead; }

  /// A grid that is not updated keeps its values.
  int result_of(int name) {
    if (const int result = scheme_->formula->names[name].result; result >= 0) return result;
    const auto own = std::ranges::find_if(nodes_, [&](const Node& node) {
      return node.kind == Node::Kind::name && node.index == name && node.offset == Offset{};
    });
    const auto number = static_cast<int>(own - nodes_.begin());
    if (own == nodes_.end()) nodes_.push_back({Node::Kind::name, name});
    return number;
  }

  void schedule() {
    for (const Node& node : nodes_) {
      int stage = timeless;
      if (is_staged_ && reads_grid(*scheme_, node)) {
        stage = scheme_->along_kernel_axes(node.offset)[2] +
                lag(scheme_->inputs[scheme_->places[node.index]]);
      }
      for (const int operand : node.operands) stage = std::max(stage, stages_[operand]);
      stages_.push_back(stage);
    }
    is_needed_.resize(nodes_.size());
    delays_.resize(nodes_.size());
    for (const Goal& goal : goals_) need(goal.node, goal.stage);
    for (Index node = std::ssize(nodes_) - 1; node >= 0; --node) {
      if (!is_needed_[node]) continue;
      for (const int operand : nodes_[node].operands) need(operand, stages_[node]);
    }
    for (const int delay : delays_) first_kept_.push_back(first_kept_.back() + delay);
  }

  void need(int node, int stage) {
    is_needed_[node] = true;
    if (stages_[node] != timeless) delays_[node] = std::max(delays_[node], stage - stages_[node]);
  }

  std::string value_at(int node, int stage) const {
    if (stages_[node] == timeless || stages_[node] == stage) return fmt::format("term{}", node);
    return fmt::format("KEPT({})", first_kept_[node] + stage - stages_[node] - 1);
  }

  std::string expression(int number) const {
    const Node& node = nodes_[number];
    if (node.kind == Node::Kind::weight) return fmt::format("NUMBER({})", node.index);
    if (node.kind == Node::Kind::number) return literal(node.number, scheme_->type);
    if (node.kind == Node::Kind::call) {
      std::vector<std::string> operands;
      operands.reserve(node.operands.size());
      for (const int operand : node.operands)
        operands.push_back(value_at(operand, stages_[number]));
      return fmt::format("{}({})", node.function, fmt::join(operands, ", "));
    }
    const int place = scheme_->places[node.index];
    if (!reads_grid(*scheme_, node)) return fmt::format("NUMBER({})", place);
    const auto [x, y, z] = scheme_->along_kernel_axes(node.offset);
    return is_staged_ ? fmt::format("NEWEST({}, {}, {})", place, x, y)
                      : fmt::format("AT({}, {}, {}, {})", place, x, y, z);
  }

  std::string statement(int number) const {
    const Node& node = nodes_[number];
    if (node.kind != Node::Kind::looped_sum)
      return fmt::format(" \\\n  const Value term{} = {};", number, expression(number));
    return fmt::format(" \\\n  LOOPED_SUM(term{0}, {1}, {2}, weights{3}, offsets{3})", number,
                       scheme_->places[node.index],
                       scheme_->formula->looped_stencils[node.looped].size(), node.looped);
  }

  const Scheme* scheme_;
  bool is_staged_;
  std::vector<Node> nodes_;
  std::vector<Goal> goals_;
  // For each node.
  std::vector<int> stages_;
  std::vector<bool> is_needed_;
  std::vector<int> delays_;  ///< How many stages later its last use is.
  std::vector<int> first_kept_ = {0};
};

std::string looped_tables(const Scheme& scheme) {
  std::string text;
  for (const auto [number, points] : std::views::enumerate(scheme.formula->looped_stencils)) {
    std::string weights;
    std::string offsets;
    for (const auto& [offset, weight] : points) {
      weights += literal(weight, scheme.type) + ',';
      offsets += fmt::format("{{{}}},", fmt::join(scheme.along_kernel_axes(offset), ","));
    }
    text += fmt::format(
        "constant {0} weights{1}[] = {{{2}}};\nconstant char offsets{1}[][3] = {{{3}}};\n",
        needs_double(scheme.type) ? "double" : "float", number, weights, offsets);
  }
  return text;
}

}  // namespace

Effort effort_of(const Scheme& scheme) {
  constexpr std::array<std::string_view, 7> slow = {"cos", "exp",  "log", "over",
                                                    "sin", "sqrt", "tanh"};
  Effort effort;
  for (const Node& node : scheme.formula->nodes) {
    if (reads_grid(scheme, node)) ++effort.loads;
    if (node.kind == Node::Kind::call)
      effort.operations += std::ranges::contains(slow, node.function) ? 20 : 1;
    if (node.kind != Node::Kind::looped_sum) continue;
    const auto points = static_cast<int>(scheme.formula->looped_stencils[node.looped].size());
    effort.loads += 2 * points;
    effort.operations += points;
  }
  return effort;
}

int corner_reach(const Scheme& scheme, int input) {
  int reach = 0;
  for (const Node& node : scheme.formula->nodes) {
    if (reads_grid(scheme, node) && scheme.places[node.index] == input && node.offset[0] != 0)
      reach = std::max(reach, std::abs(scheme.along_kernel_axes(node.offset)[1]));
  }
  return reach;
}

int kept_values(const Scheme& scheme, bool is_fused) {
  return StepWriter(scheme, true, is_fused).kept();
}

std::string update_macros(const Scheme& scheme) {
  std::vector<int> outside;
  for (const Scheme::Input& input : scheme.inputs) outside.append_range(input.outside);
  return table_macro("REACH", scheme.reach) + table_macro("OUTSIDE", outside, -1) +
         looped_tables(scheme) + "#define UPDATE" + StepWriter(scheme, false, true).text();
}

std::string staged_macros(const Scheme& scheme, bool is_fused) {
  std::vector<int> reaches;
  std::vector<int> corners;
  std::vector<int> lags;
  std::vector<int> shown_as = {0};
  for (const auto [number, input] : std::views::enumerate(scheme.inputs)) {
    reaches.append_range(input.reach);
    corners.push_back(corner_reach(scheme, static_cast<int>(number)));
    lags.push_back(scheme.reach[2] - input.ahead);
    shown_as.push_back(shown_as.back() + (input.reach[1] > 0 ? 1 : 0));
  }
  const StepWriter writer(scheme, true, is_fused);
  return table_macro("INPUT_REACH", reaches) + table_macro("CORNER_REACH", corners) +
         table_macro("LAG", lags) + table_macro("SHOWN_AS", shown_as) +
         fmt::format("#define SHOWN_INPUTS {}\n#define KEPT_VALUES {}\n#define STAGED_UPDATE{}",
                     shown_as.back(), writer.kept(), writer.text());
}

std::string kernel_entry(const Scheme& scheme, std::string_view name, int windows) {
  std::string parameters;
  std::string body;
  for (std::size_t input = 0; input < scheme.inputs.size(); ++input) {
    for (int window = 0; window < windows; ++window) {
      parameters += fmt::format("global const Real* restrict input{}_{}, ", input, window);
      body += fmt::format("  pass.inputs[{0}][{1}] = input{0}_{1};\n", input, window);
    }
  }
  for (std::size_t output = 0; output < scheme.outputs.size(); ++output) {
    parameters += fmt::format("global Real* restrict output{}, ", output);
    body += fmt::format("  pass.outputs[{0}] = output{0};\n", output);
  }
  for (const auto [place, values] : scheme.late_numbers) {
    parameters += fmt::format("global const Real* restrict number{}, ", place);
    body += fmt::format("  pass.numbers.at[{0}] = number{0}[{1}];\n", place,
                        values->size == 1 ? "0" : "my_grid(&pass.problem)");
  }
  return fmt::format(
      "kernel GROUPS_OF(GROUP_SIZE) void {}({}Problem problem, Numbers numbers) {{\n"
      "  TEAM_VARIABLE(Scratch, scratch);\n"
      "  Pass pass = {{problem, numbers}};\n{}"
      "  update_tile(&scratch, &pass);\n}}\n",
      name, parameters, body);
}

}  // namespace weft::detail
