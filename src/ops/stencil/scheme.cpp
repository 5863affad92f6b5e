#include "ops/stencil/scheme.hpp"

#include <algorithm>
#include <cmath>

#include "base/element_type.hpp"
#include "base/text.hpp"
#include "ops/stencil/grid.hpp"
#include "ops/stencil/scanner.hpp"

namespace weft::detail {
namespace {

/// The binding of each name.
std::vector<const Binding*> matched(const Formula& formula, std::span<const Binding> bindings) {
  std::vector<const Binding*> bound(formula.names.size());
  for (const Binding& binding : bindings) {
    const auto name = std::ranges::find(formula.names, trimmed(binding.name), &Name::text);
    if (name == formula.names.end())
      fail(ErrorCode::invalid_argument, "the update has no \"{}\" to bind", binding.name);
    if (std::exchange(bound[name - formula.names.begin()], &binding) != nullptr)
      fail(ErrorCode::invalid_argument, "{} is bound twice", name->text);
  }
  for (std::size_t number = 0; number < bound.size(); ++number) {
    const Name& name = formula.names[number];
    if (bound[number] == nullptr)
      fail_at(name.first_use, ErrorCode::invalid_argument, "{} is not bound", name.text);
    if (name.is_grid && !std::holds_alternative<GridState>(bound[number]->value)) {
      fail_at(name.first_use, ErrorCode::invalid_argument,
              "{} is used as a grid, but bound to a number", name.text);
    }
  }
  return bound;
}

class Binder {
 public:
  Binder(const Formula& formula, std::span<const Binding> bindings)
      : bound_(matched(formula, bindings)) {
    scheme_.formula = &formula;
    scheme_.numbers = formula.weights;
    scheme_.places.resize(bound_.size(), -1);
    scheme_.outputs = formula.updated;
    for (const Binding* binding : bound_)
      scheme_.grids.push_back(std::get_if<GridState>(&binding->value));
    if (std::ranges::count(scheme_.grids, nullptr) + most_grids < bound_.size())
      fail(ErrorCode::unsupported, "an update may have {} grids", most_grids);
    const GridState& leader = scheme_.leader();
    scheme_.runtime = &runtime_of(leader.values.storage, leader_name());
    scheme_.type = leader.values.storage->storage().type;
    scheme_.dimensions = leader.extents.dimensions;
    scheme_.extents = leader.extents.cells;
    if (scheme_.dimensions == 2) std::swap(scheme_.extents[1], scheme_.extents[2]);
  }

  Scheme bind(const Boundaries& boundary) && {
    for (int name = 0; name < std::ssize(bound_); ++name)
      scheme_.grids[name] != nullptr ? bind_grid(name) : bind_number(name);
    first_outside_ = std::ssize(scheme_.numbers);
    for (int axis = 0; axis < 3; ++axis) bind_faces(axis, boundary);
    if (!needs_double(scheme_.type)) check_fit_for_floats();
    return std::move(scheme_);
  }

 private:
  const char* text_of(int name) const { return scheme_.formula->names[name].text.c_str(); }
  const char* leader_name() const { return text_of(scheme_.outputs.front()); }

  /// How many steps a pass takes would otherwise show in the result.
  void check_storage(int name, const BufferView& view) const {
    if (scheme_.runtime->storage_of(view.storage, text_of(name)).type != scheme_.type) {
      fail(ErrorCode::invalid_argument, "one of {} and {} holds floats, and the other doubles",
           leader_name(), text_of(name));
    }
    for (const int output : scheme_.outputs) {
      if (output == name || scheme_.grids[output]->values.storage != view.storage) continue;
      fail(ErrorCode::invalid_argument, "{} shares its values with {}, which is updated",
           text_of(name), text_of(output));
    }
  }

  void bind_grid(int name) {
    const GridState& grid = *scheme_.grids[name];
    check_storage(name, grid.values);
    if (const GridState& leader = scheme_.leader();
        grid.extents != leader.extents || grid.count != leader.count) {
      fail(ErrorCode::shape_mismatch, "{} is {}, but {} is {}", text_of(name), extents_text(grid),
           leader_name(), extents_text(leader));
    }
    if (grid.ranks != scheme_.leader().ranks) {
      fail(ErrorCode::invalid_argument, "{} and {} are not spread over the same cluster",
           text_of(name), leader_name());
    }
    const Name& used = scheme_.formula->names[name];
    for (int axis = scheme_.dimensions; axis < 3; ++axis) {
      if (used.reach[axis] == 0) continue;
      fail(ErrorCode::shape_mismatch, "the stencil reaches along {}, but {} has {} dimensions",
           "xyz"[axis], used.text, scheme_.dimensions);
    }
    if (!used.is_read) return;
    const Offset reach = scheme_.along_kernel_axes(used.reach);
    scheme_.places[name] = static_cast<int>(scheme_.inputs.size());
    scheme_.inputs.push_back({name, reach, scheme_.along_kernel_axes(used.ahead)[2]});
    for (int axis = 0; axis < 3; ++axis)
      scheme_.reach[axis] = std::max(scheme_.reach[axis], reach[axis]);
  }

  void bind_number(int name) {
    const int place = scheme_.places[name] = static_cast<int>(scheme_.numbers.size());
    const auto* values = std::get_if<BufferView>(&bound_[name]->value);
    scheme_.numbers.push_back(values == nullptr ? std::get<double>(bound_[name]->value) : 0);
    if (values == nullptr) return;
    check_storage(name, *values);
    if (const Index count = scheme_.leader().count; values->size != 1 && values->size != count) {
      fail(ErrorCode::shape_mismatch, "{} has {} values, and not 1 or one for each of {} grids",
           text_of(name), values->size, count);
    }
    scheme_.late_numbers.push_back({place, values});
  }

  /// Equal values share a place, which saves the kernels work.
  int place_outside(double value) {
    std::vector<double>& numbers = scheme_.numbers;
    const auto bits = [](double number) { return std::bit_cast<std::uint64_t>(number); };
    const auto place =
        std::ranges::find(numbers.begin() + first_outside_, numbers.end(), bits(value), bits) -
        numbers.begin();
    if (place == std::ssize(numbers)) numbers.push_back(value);
    return static_cast<int>(place);
  }

  void bind_faces(int axis, const Boundaries& common) {
    using Kind = Boundary::Kind;
    const int given_axis = std::min(axis, scheme_.dimensions - 1);
    std::optional<bool> is_periodic;
    for (Scheme::Input& input : scheme_.inputs) {
      if (input.reach[axis] == 0) continue;
      const Faces faces = bound_[input.name]->boundary.value_or(common).axes[given_axis];
      for (int side = 0; side < 2; ++side) {
        const auto [kind, value] = side == 0 ? faces.low : faces.high;
        if (kind == Kind::unnamed) {
          fail(ErrorCode::invalid_argument,
               "name the boundary of {} along {}: Boundary::periodic, Boundary::zero_gradient or "
               "Boundary::fixed(value)",
               text_of(input.name), "xyz"[given_axis]);
        }
        if (std::exchange(is_periodic, kind == Kind::periodic) == (kind != Kind::periodic)) {
          fail(ErrorCode::invalid_argument,
               "along {}, both faces of all grids must be periodic, or none", "xyz"[given_axis]);
        }
        if (kind == Kind::fixed) input.outside[2 * axis + side] = place_outside(value);
        if (kind == Kind::zero_gradient) scheme_.mirrors |= 1 << (2 * axis + side);
      }
    }
    if (is_periodic.value_or(true)) scheme_.periodic_axes |= 1 << axis;
  }

  void check_fit_for_floats() const {
    const auto check = [](double number) {
      if (std::isfinite(number) && !std::isfinite(static_cast<float>(number)))
        fail(ErrorCode::invalid_argument, "{} is too large for a grid of floats", number);
    };
    std::ranges::for_each(scheme_.numbers, check);
    std::ranges::for_each(scheme_.formula->nodes, check, &Node::number);
    for (const auto& points : scheme_.formula->looped_stencils)
      std::ranges::for_each(points, check, &StencilPoint::weight);
  }

  std::vector<const Binding*> bound_;
  Scheme scheme_;
  Index first_outside_ = 0;
};

}  // namespace

Scheme bind_scheme(const Formula& formula, std::span<const Binding> bindings,
                   const Boundaries& boundary) {
  return Binder(formula, bindings).bind(boundary);
}

std::vector<Handover> take_handovers(Scheme& scheme) {
  const Formula& formula = *scheme.formula;
  const auto copied_by = [&](int name) {
    const Node& node = formula.nodes[formula.names[name].result];
    return node.kind == Node::Kind::name && node.offset == Offset{} ? node.index : -1;
  };
  const std::vector<int> all = scheme.outputs;
  std::vector<Handover> handovers;
  for (const int computed : all) {
    if (copied_by(computed) >= 0) continue;
    for (int giver = computed;;) {
      const auto taker = std::ranges::find(all, giver, copied_by);
      if (taker == all.end()) break;
      handovers.push_back({*taker, std::exchange(giver, *taker)});
      std::erase(scheme.outputs, *taker);
    }
  }
  return handovers;
}

}  // namespace weft::detail
