// A grid's sum, norm and maximum: each run of cells where it lies, then the runs' results, and then
// those of the ranks.
#include <cmath>

#include "ops/blas/job.hpp"
#include "ops/cluster/ranks.hpp"
#include "ops/stencil/grid.hpp"

namespace weft::detail {
namespace {

Event reduce_share(const Call& call, Routine routine, const GridState& grid, BatchView& result,
                   bool is_new) {
  Runtime& runtime = runtime_of(grid.values.storage, "the grid");
  const auto runs = [&](const BufferView& values, Index first, Index count, Index length) {
    return as_batch({values.storage, first, count * length}, count, {length, 1}, call.where);
  };
  const auto reduce_runs = [&](const BatchView& x, BatchView& into, bool makes_it) {
    return reduce(call, routine, x, x, into, makes_it, {});
  };
  if (routine == Routine::maximum && grid.count > 0 && std::ranges::contains(grid.extents.cells, 0))
    fail(ErrorCode::invalid_argument, "the grid has no cells");
  const Index size = grid.values.size;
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
}

/// Joins the second array's number to the first's.
template <class T>
std::shared_ptr<HostBody> joining(Routine routine) {
  return make_host_body([routine](HostArrays arrays) {
    T& own = *reinterpret_cast<T*>(arrays[0].data());
    const T other = *reinterpret_cast<const T*>(arrays[1].data());
    if (routine == Routine::sum || std::isunordered(own, other)) {
      own += other;
    } else {
      own = routine == Routine::norm ? std::hypot(own, other) : std::max(own, other);
    }
  });
}

/// Up a binomial tree of the ranks that hold cells, and down one of all ranks.
void join_ranks(const Call& call, Routine routine, const GridState& grid, Storage& total) {
  Ranks& ranks = *grid.ranks;
  const int rank = ranks.rank;
  const auto reach = static_cast<int>(rank == 0 ? power_of_two_above(ranks.size) : rank & -rank);
  const BufferView buffer = make_buffer(*ranks.runtime, total.type, 1);
  Storage& other = buffer.storage->storage();
  const Task join{
      .device = host,
      .uses = {all_of(total, Mode::update), all_of(other, Mode::read)},
      .body = needs_double(total.type) ? joining<double>(routine) : joining<float>(routine)};
  std::vector<Task> tasks;
  for (int distance = 1; distance < reach && rank + distance < holding_ranks(grid); distance *= 2) {
    tasks.push_back(ranks.receiving(rank + distance, all_of(other, Mode::overwrite), call));
    tasks.push_back(join);
  }
  if (rank > 0 && rank < holding_ranks(grid))
    tasks.push_back(ranks.sending(rank - reach, all_of(total, Mode::read)));
  if (rank > 0)
    tasks.push_back(ranks.receiving(rank - reach, all_of(total, Mode::overwrite), call));
  for (int distance = reach / 2; distance > 0; distance /= 2) {
    if (rank + distance < ranks.size)
      tasks.push_back(ranks.sending(rank + distance, all_of(total, Mode::read)));
  }
  for (const Task& task : tasks) ranks.runtime->submit({&task, 1}, call);
}

}  // namespace

Event reduce(GridReduction reduction, const GridState& grid, BatchView& result, bool is_new,
             SourceLocation where) {
  constexpr std::array<std::pair<const char*, Routine>, 3> reductions = {
      {{"sum", Routine::sum}, {"norm", Routine::norm}, {"maximum", Routine::maximum}}};
  const auto [name, routine] = reductions[std::to_underlying(reduction)];
  const Call call{name, where};
  return as_call(call, [&] {
    if (!grid.ranks) return reduce_share(call, routine, grid, result, is_new);
    Runtime& runtime = *grid.ranks->runtime;
    BatchView total;
    grid.ranks->agree(call, [&] {
      reduce_share(call, routine, grid, total, true);
      if (!is_new) {
        common_runtime({{"the grid", &total}, {"result", &result}});
        check_same_shapes({"the reduction", &total}, {"result", &result});
      }
      return Proposal{fmt::format("of grid {}", grid.number)};
    });
    join_ranks(call, routine, grid, total.storage->storage());
    if (is_new) result = make_batch(runtime, type_of(total), 1, {1, 1});
    return run(runtime, call, copying(total, result), {});
  });
}

}  // namespace weft::detail
