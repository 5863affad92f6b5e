#include <ranges>

#include "c/handles.hpp"

namespace weft::c {
namespace {

Boundaries boundaries_from(const weft_face* faces, int dimensions) {
  Boundaries all;
  for (int face = 0; faces != nullptr && face < 2 * dimensions; ++face) {
    const auto kind =
        checked<Boundary::Kind>(faces[face].kind, WEFT_FIXED, WEFT_PERIODIC, "weft_face_kind");
    Faces& axis = all.axes[face / 2];
    (face % 2 == 0 ? axis.low : axis.high) = {
        kind, kind == Boundary::Kind::fixed ? faces[face].value : 0};
  }
  return all;
}

Binding binding_from(const weft_binding& given) {
  Binding binding(&needed(given.name, "a binding's name"), given.number);
  if (given.grid != nullptr) {
    const GridState& grid = open(given.grid, given.name);
    binding.value = grid;
    if (given.faces != nullptr)
      binding.boundary = boundaries_from(given.faces, grid.extents.dimensions);
  } else if (given.numbers != nullptr) {
    binding.value = open(given.numbers, given.name);
  }
  return binding;
}

void reduce_into(GridReduction reduction, weft_grid* grid, weft_batch* result) {
  const GridState& cells = open(grid, "grid");
  BatchView view = open_as(type_in(cells.values), result, "result");
  detail::reduce(reduction, cells, view, false, {});
}

}  // namespace

extern "C" {

WEFT_API weft_code weft_grid_new(weft_context* context, weft_type type, int64_t count,
                                 int dimensions, const int64_t* extents, const void* values,
                                 int device, weft_grid** grid) {
  return making(__func__, grid, [&] {
    Runtime& runtime = runtime_in(context);
    const ElementType element = any_type(type);
    if (element.kind != ElementType::Kind::real)
      fail(ErrorCode::invalid_argument, "a grid holds WEFT_F32 or WEFT_F64");
    Extents shape(1, 1, 1);
    shape.dimensions = checked_dimensions(dimensions);
    std::ranges::copy(array_of(extents, dimensions, "extents"), shape.cells.begin());
    GridPlacement placement;
    if (const Device chosen = on(runtime, device).on) placement.over = {chosen};
    std::span<const std::byte> bytes;
    if (values != nullptr)
      bytes =
          bytes_of(values, std::ranges::fold_left(shape.cells, count, checked_product), element);
    return new_grid(runtime, element, count, shape, values != nullptr ? &bytes : nullptr, placement,
                    {});
  });
}

WEFT_API weft_code weft_grid_values(weft_grid* grid, weft_buffer** values) {
  return making(__func__, values, [&] { return open(grid, "grid").values; });
}

WEFT_API weft_code weft_grid_sum(weft_grid* grid, weft_batch* result) {
  return guarded(__func__, [&] { reduce_into(GridReduction::sum, grid, result); });
}

WEFT_API weft_code weft_grid_norm(weft_grid* grid, weft_batch* result) {
  return guarded(__func__, [&] { reduce_into(GridReduction::norm, grid, result); });
}

WEFT_API weft_code weft_grid_maximum(weft_grid* grid, weft_batch* result) {
  return guarded(__func__, [&] { reduce_into(GridReduction::maximum, grid, result); });
}

WEFT_API weft_code weft_stencil_new(int64_t count, const weft_point* points,
                                    weft_stencil** stencil) {
  return making(__func__, stencil, [&] {
    std::vector<StencilPoint> all;
    for (const auto& [offset, weight] : array_of(points, count, "points"))
      all.push_back({std::to_array(offset), weight});
    return Stencil(std::move(all), {});
  });
}

WEFT_API weft_code weft_stencil_apply(weft_stencil* stencil, weft_grid* grid, int64_t steps,
                                      const weft_face* faces) {
  return guarded(__func__, [&] {
    const GridState& cells = open(grid, "grid");
    detail::apply(open(stencil, "stencil"), cells,
                  {steps, boundaries_from(faces, cells.extents.dimensions)}, {});
  });
}

WEFT_API weft_code weft_update_new(const char* equations, int64_t count, const char* const* names,
                                   weft_stencil* const* stencils, weft_update** update) {
  return making(__func__, update, [&] {
    std::vector<NamedStencil> named;
    for (const auto [name, stencil] :
         std::views::zip(array_of(names, count, "names"), array_of(stencils, count, "stencils")))
      named.push_back({&needed(name, "a stencil's name"), open(stencil, name)});
    return Update(&needed(equations, "equations"), named, {});
  });
}

WEFT_API weft_code weft_update_apply(weft_update* update, int64_t count,
                                     const weft_binding* bindings, int64_t steps,
                                     const weft_face* faces) {
  return guarded(__func__, [&] {
    std::vector<Binding> all;
    int dimensions = 0;
    for (const weft_binding& given : array_of(bindings, count, "bindings")) {
      if (const auto* grid = std::get_if<GridState>(&all.emplace_back(binding_from(given)).value))
        dimensions = dimensions == 0 ? grid->extents.dimensions : dimensions;
    }
    weft::apply(open(update, "update"), all, {steps, boundaries_from(faces, dimensions)}, {});
  });
}

}  // extern "C"
}  // namespace weft::c
