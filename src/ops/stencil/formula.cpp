#include "ops/stencil/formula.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "base/error.hpp"

namespace weft {
namespace detail {
namespace {

std::vector<StencilPoint> in_memory_order(std::vector<StencilPoint> points) {
  if (points.empty()) fail(ErrorCode::invalid_argument, "a stencil needs at least one point");
  std::ranges::sort(points, {}, [](const StencilPoint& point) {
    return Offset{point.offset[2], point.offset[1], point.offset[0]};
  });
  const Offset* before = nullptr;
  for (const auto& [offset, weight] : points) {
    const auto refuse = [&, at = offset](ErrorCode code, std::string_view problem) {
      fail(code, "the point at ({}, {}, {}) {}", at[0], at[1], at[2], problem);
    };
    const auto [least, most] = std::ranges::minmax(offset);
    if (least < -max_stencil_radius || most > max_stencil_radius) {
      refuse(ErrorCode::unsupported,
             fmt::format("is past the largest radius, {}", max_stencil_radius));
    }
    if (!std::isfinite(weight))
      refuse(ErrorCode::invalid_argument, fmt::format("has the weight {}", weight));
    if (before != nullptr && *before == offset)
      refuse(ErrorCode::invalid_argument, "is given twice");
    before = &offset;
  }
  return points;
}

}  // namespace

int FormulaBuilder::add(Node node) {
  const auto [known, is_new] = known_.try_emplace(
      {node.kind, node.index, node.offset, std::bit_cast<std::uint64_t>(node.number), node.looped,
       node.function, node.operands},
      static_cast<int>(formula_->nodes.size()));
  if (is_new) formula_->nodes.push_back(std::move(node));
  return known->second;
}

void FormulaBuilder::note_read(int name, Offset offset) {
  Name& read = formula_->names[name];
  read.is_read = true;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    read.reach[axis] = std::max(read.reach[axis], std::abs(offset[axis]));
    read.ahead[axis] = std::max(read.ahead[axis], offset[axis]);
  }
}

int FormulaBuilder::read(int name, Offset offset) {
  note_read(name, offset);
  return add({Node::Kind::name, name, offset});
}

int FormulaBuilder::number(double value) { return add({.number = value}); }

int FormulaBuilder::call(std::string_view function, std::vector<int> operands) {
  return add({.kind = Node::Kind::call, .function = function, .operands = std::move(operands)});
}

int FormulaBuilder::weighted_sum(const std::vector<StencilPoint>& points, int name) {
  formula_->names[name].is_grid = true;
  if (std::ssize(points) > most_unrolled_points) {
    auto& looped = formula_->looped_stencils;
    const auto [known, is_new] = first_weights_.try_emplace(&points, looped.size());
    if (is_new) looped.push_back(points);
    if (std::cmp_greater(std::ranges::distance(std::views::join(looped)), most_looped_points)) {
      fail(ErrorCode::unsupported, "an update's stencils of over {} points may have {} in all",
           most_unrolled_points, most_looped_points);
    }
    for (const StencilPoint& point : points) note_read(name, point.offset);
    return add({.kind = Node::Kind::looped_sum, .index = name, .looped = known->second});
  }
  std::vector<double>& weights = formula_->weights;
  const auto [known, is_new] = first_weights_.try_emplace(&points, weights.size());
  int sum = number(0);
  int weight = known->second;
  for (const StencilPoint& point : points) {
    const bool is_given_late = weight < most_run_time_weights;
    if (is_new && is_given_late) weights.push_back(point.weight);
    const int factor = is_given_late ? add({Node::Kind::weight, weight++}) : number(point.weight);
    sum = call("fma", {factor, read(name, point.offset), sum});
  }
  return sum;
}

void FormulaBuilder::sign() {
  std::string& signature = formula_->signature;
  for (const Node& node : formula_->nodes) {
    append_bytes(signature, node.kind, node.index, node.offset, node.number, node.looped);
    signature.append(node.function).push_back('(');
    for (const int operand : node.operands) append_bytes(signature, operand);
  }
  for (const Name& name : formula_->names) append_bytes(signature, name.result);
  for (const std::vector<StencilPoint>& points : formula_->looped_stencils) {
    append_bytes(signature, points.size());
    for (const auto& [offset, weight] : points) append_bytes(signature, offset, weight);
  }
}

}  // namespace detail

Stencil::Stencil(std::vector<StencilPoint> points, SourceLocation where) {
  detail::as_call({"Stencil", where}, [&] {
    points_ = detail::in_memory_order(std::move(points));
    const auto formula = std::make_shared<detail::Formula>();
    formula->names = {{.text = "the grid"}};
    detail::FormulaBuilder builder(*formula);
    formula->names.front().result = builder.weighted_sum(points_, 0);
    formula->updated = {0};
    builder.sign();
    formula_ = formula;
  });
}

Update::Update(std::string_view equations, const std::vector<NamedStencil>& stencils,
               SourceLocation where)
    : formula_(detail::as_call({"Update", where},
                               [&] { return detail::parse_update(equations, stencils); })) {}

}  // namespace weft
