#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/stencil.hpp"

namespace weft {

/// A stencil that an update calls like a function of a grid.
struct NamedStencil {
  std::string name;
  Stencil stencil;
};

/// One time step of several grids, as equations: "u' = 2*u - old + c*lap(u); old' = u".
/// docs/stencils.md has the language. A bad text is refused with its line and column.
class Update {
 public:
  /// Parses the text, and compiles nothing yet.
  WEFT_API explicit Update(std::string_view equations,
                           const std::vector<NamedStencil>& stencils = {},
                           SourceLocation where = SourceLocation::current());

  const detail::Formula& formula() const { return *formula_; }

 private:
  std::shared_ptr<const detail::Formula> formula_;
};

/// What a name in an update stands for.
struct Binding {
  /// A grid with the call's boundaries.
  template <Real T>
  Binding(std::string_view grid_name, const Grid<T>& grid) : Binding(grid_name, grid.state()) {}
  /// A grid with other boundaries than the call's.
  template <Real T>
  Binding(std::string_view grid_name, const Grid<T>& grid, const Boundaries& own)
      : name(grid_name), value(grid.state()), boundary(own) {}
  /// A number. Another value needs no new kernel.
  Binding(std::string_view number_name, double number) : name(number_name), value(number) {}
  /// A number that the devices read when they get to it: one for all grids of a batch, or one for
  /// each.
  template <Real T>
  Binding(std::string_view number_name, const Buffer<T>& numbers)
      : name(number_name), value(numbers.view()) {}

  Binding(std::string_view grid_name, const detail::GridState& grid)
      : name(grid_name), value(grid) {}

  std::string name;
  std::variant<detail::GridState, double, detail::BufferView> value;
  std::optional<Boundaries> boundary;
};

/// Takes `options.steps` steps. Each name of the update needs one binding, and the grids the same
/// type, extents and count. The work goes where the first grid that is updated has its parts.
WEFT_API Event apply(const Update& update, std::span<const Binding> bindings,
                     const StencilOptions& options,
                     SourceLocation where = SourceLocation::current());
inline Event apply(const Update& update, std::initializer_list<Binding> bindings,
                   const StencilOptions& options,
                   SourceLocation where = SourceLocation::current()) {
  return apply(update, std::span(bindings), options, where);
}

}  // namespace weft
