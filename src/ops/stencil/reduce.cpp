// A grid's sum, norm and maximum: each run of cells where it lies, and then the runs' results.
#include "ops/blas/job.hpp"
#include "ops/stencil/grid.hpp"

namespace weft::detail {

Event reduce(GridReduction reduction, const GridState& grid, BatchView& result, bool is_new,
             SourceLocation where) {
  constexpr std::array<std::pair<const char*, Routine>, 3> reductions = {
      {{"sum", Routine::sum}, {"norm", Routine::norm}, {"maximum", Routine::maximum}}};
  const auto [name, routine] = reductions[std::to_underlying(reduction)];
  const Call call{name, where};
  return as_call(call, [&] {
    Runtime& runtime = runtime_of(grid.values.storage, "the grid");
    const auto runs = [&](const BufferView& values, Index first, Index count, Index length) {
      return as_batch({values.storage, first, count * length}, count, {length, 1}, where);
    };
    const auto reduce_runs = [&](const BatchView& x, BatchView& into, bool makes_it) {
      return reduce(call, routine, x, x, into, makes_it, {});
    };
    const Index size = grid.values.size;
    if (routine == Routine::maximum && size == 0 && grid.count > 0)
      fail(ErrorCode::invalid_argument, "the grid has no cells");
    const Index length = size == 0 ? 0 : run_length(grid);
    if (grid.count * length == size)
      return reduce_runs(runs(grid.values, 0, grid.count, length), result, is_new);

    const Index whole = size / length;
    const BufferView partials =
        make_buffer(runtime, grid.values.storage->storage().type, ceil_div(size, length));
    BatchView of_whole = runs(partials, 0, whole, 1);
    reduce_runs(runs(grid.values, 0, whole, length), of_whole, false);
    if (whole < partials.size) {
      BatchView of_rest = runs(partials, whole, 1, 1);
      reduce_runs(runs(grid.values, whole * length, 1, size % length), of_rest, false);
    }
    return reduce_runs(runs(partials, 0, 1, partials.size), result, is_new);
  });
}

}  // namespace weft::detail
