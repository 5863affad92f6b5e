#include <algorithm>
#include <cmath>
#include <set>

#include "ops/stencil/plan.hpp"

namespace weft {
namespace detail {
namespace {

/// `Part` in stencil.cl.
struct Part {
  Interval own;
  Interval near;
  Index last_planes_first = 0;
  Index boundary = 0;
};

void check_points(const std::vector<StencilPoint>& points) {
  if (points.empty()) fail(ErrorCode::invalid_argument, "a stencil needs at least one point");
  std::set<std::array<int, 3>> seen;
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
    if (!seen.insert(offset).second) refuse(ErrorCode::invalid_argument, "is given twice");
  }
}

void check_options(const Stencil& stencil, const Extents& extents, const StencilOptions& options) {
  if (options.boundary.kind == Boundary::Kind::unnamed) {
    fail(
        ErrorCode::invalid_argument,
        "name the boundary: Boundary::periodic, Boundary::zero_gradient or Boundary::fixed(value)");
  }
  if (options.steps < 0) fail(ErrorCode::invalid_argument, "steps is {}", options.steps);
  const auto reach = reach_of(stencil);
  for (int axis = std::max(extents.dimensions, 1); axis < 3; ++axis) {
    if (reach[axis] == 0) continue;
    fail(ErrorCode::shape_mismatch, "the stencil reaches along {}, but the grid has {} dimensions",
         "xyz"[axis], extents.dimensions);
  }
}

/// The task that takes one part of a grid from `from` to `to`.
Task step_task(Runtime& runtime, const Stencil& stencil, const Extents& extents,
               const GridPart& part, Boundary boundary, Storage& from, Storage& to) {
  const int last_axis = extents.dimensions - 1;
  const Interval all{0, from.geometry.size()};
  const Index halo = reach_of(stencil)[last_axis] * (all.end / extents.cells[last_axis]);
  const Interval own{part.first, part.first + part.size};
  const Interval near = intersection({own.begin - halo, own.end + halo}, all);
  // What a periodic grid wraps round to, unless it is near anyway.
  Interval first_planes;
  Interval last_planes;
  if (boundary.kind == Boundary::Kind::periodic) {
    first_planes = intersection(Interval{0, own.end + halo - all.end}, {0, near.begin});
    last_planes = intersection(Interval{all.end + own.begin - halo, all.end}, {near.end, all.end});
  }

  const int device = part.device.index();
  Task task = task_for(runtime, device,
                       plan_stencil(stencil, from.type, extents, part.size, runtime.info(device)));
  for (const Interval cells : {near, first_planes, last_planes}) {
    task.add({&from, from.geometry.region(cells), Mode::read});
  }
  task.add({&to, to.geometry.region(own), Mode::overwrite});
  add_scalar(task, from.type, boundary.value);
  task.add_value(Part{own, near, last_planes.begin, static_cast<Index>(boundary.kind)});
  task.add_value(extents.cells);
  return task;
}

}  // namespace

Event apply(const Stencil& stencil, const GridState& grid, const StencilOptions& options,
            SourceLocation where) {
  const Call call{"apply", where};
  return as_call(call, [&] {
    Runtime& runtime = runtime_of(grid.values.storage, "the grid");
    check_options(stencil, grid.extents, options);
    const std::array storages = {&grid.values.storage->storage(), &grid.spare.storage->storage()};
    const auto tasks_for = [&](const Stencil& applied, Index step) {
      std::vector<Task> tasks;
      for (const GridPart& part : grid.parts) {
        tasks.push_back(step_task(runtime, applied, grid.extents, part, options.boundary,
                                  *storages[step % 2], *storages[1 - step % 2]));
      }
      return tasks;
    };
    std::array<std::vector<Task>, 2> steps;
    for (Index step = 0; step < std::min<Index>(options.steps, 2); ++step)
      steps[step] = tasks_for(stencil, step);
    TicketSet work;
    for (Index step = 0; step < options.steps; ++step) runtime.submit(steps[step % 2], call, work);
    if (options.steps % 2 == 1) {
      // A recording must leave the values where its next run will look for them.
      if (runtime.is_recording()) {
        runtime.submit(tasks_for({{{}, 1}}, 1), call, work);
      } else {
        runtime.exchange(*storages[0], *storages[1]);
      }
    }
    return runtime.event_for(std::move(work));
  });
}

}  // namespace detail

Stencil::Stencil(std::vector<StencilPoint> points, SourceLocation where)
    : points_(std::move(points)) {
  detail::as_call({"Stencil", where}, [&] { detail::check_points(points_); });
}

}  // namespace weft
