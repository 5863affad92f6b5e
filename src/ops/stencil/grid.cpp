#include <algorithm>

#include "base/element_type.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {
namespace {

std::vector<Share> share_planes(Runtime& runtime, ElementType type, Index planes, Index size,
                                const GridPlacement& placement) {
  const bool in_double = needs_double(type);
  const Index plane_bytes = size / planes * type.bytes;
  const Workload workload{planes, static_cast<double>(plane_bytes)};
  if (placement.over.empty()) {
    return spread(helpers_among(runtime, capable_devices(runtime, in_double), in_double), workload);
  }
  std::vector<Helper> equals;
  for (const Device device : placement.over) {
    runtime.index_of(device);
    equals.push_back({capable_devices(runtime, in_double, {device}).front()});
  }
  return shares_of(equals, workload);
}

GridState make_grid(Runtime& runtime, ElementType type, const Extents& extents,
                    std::span<const std::byte> values, const GridPlacement& placement,
                    const Call& call) {
  const auto [x, y, z] = extents.cells;
  const Index size = checked_product(checked_product(x, y), z);
  if (const Index given = std::ssize(values) / type.bytes; given != size) {
    fail(ErrorCode::shape_mismatch,
         "the host array has {} values, but a grid of {} x {} x {} needs {}", given, x, y, z, size);
  }
  GridState grid{extents, {}, make_buffer(runtime, type, size), make_buffer(runtime, type, size)};
  if (size == 0) return grid;

  const Index planes = extents.cells.at(extents.dimensions - 1);
  for (const Share& share : share_planes(runtime, type, planes, size, placement)) {
    const Interval own = share.items;
    const GridPart part{
        {&runtime, share.device}, own.begin * (size / planes), own.size() * (size / planes)};
    runtime.upload(grid.values.storage->storage(),
                   region_of(BufferView{grid.values.storage, part.first, part.size}),
                   &values[part.first * type.bytes], part.device, call);
    grid.parts.push_back(part);
  }
  return grid;
}

}  // namespace
}  // namespace detail

detail::GridState Context::make_grid(detail::ElementType type, Extents extents,
                                     std::span<const std::byte> values,
                                     const GridPlacement& placement, SourceLocation where) const {
  const detail::Call call{"Context::grid", where};
  return detail::as_call(
      call, [&] { return detail::make_grid(*runtime_, type, extents, values, placement, call); });
}

}  // namespace weft
