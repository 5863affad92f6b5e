#include "ops/stencil/tasks.hpp"

#include <ranges>

#include "ops/cluster/ranks.hpp"
#include "runtime/views.hpp"

namespace weft::detail {
namespace {

/// `Problem` in cl_kernels/stencil/pass.cl.
struct PassProblem {
  TiledBox tiled;
  std::array<Interval, 3> windows;
  Index first_written = 0;
};

Interval counted_from(Index origin, Interval cells) {
  return {cells.begin - origin, cells.end - origin};
}

Use use_of_cells(Storage& storage, Interval cells, Mode mode) {
  return {&storage, storage.geometry.region(cells), mode};
}

void add_numbers(Task& task, const Scheme& scheme) {
  std::vector<double> numbers = scheme.numbers;
  if (numbers.empty()) numbers.push_back(0);
  const std::vector<float> singles(numbers.begin(), numbers.end());
  task.add_bytes(
      needs_double(scheme.type) ? static_cast<const void*>(numbers.data()) : singles.data(),
      std::ssize(numbers) * scheme.type.bytes);
}

}  // namespace

Storage& values_of(const Scheme& scheme, int name) {
  return scheme.grids[name]->values.storage->storage();
}
Storage& spare_of(const Scheme& scheme, int name) {
  return scheme.grids[name]->spare.storage->storage();
}

PassTasks::PassTasks(const Scheme& scheme, std::span<const Slab> slabs, Index steps, bool back)
    : scheme_(&scheme), back_(back) {
  const Index size = halo_cells(scheme, steps);
  for (int side = 0; side < 2; ++side) {
    const std::optional<int> rank = neighbouring_rank(scheme, side);
    if (!rank || size == 0) continue;
    if (size * scheme.type.bytes > backend::Network::most_bytes) {
      fail(ErrorCode::unsupported, "a halo has {}, and a message at most 2 GiB",
           format_bytes(size * scheme.type.bytes));
    }
    const Interval share = scheme.share();
    const Index first =
        ((side == 0 ? share.begin - size : share.end) + scheme.grid_cells()) % scheme.grid_cells();
    Halo& halo = halos_[side].emplace(*rank, Interval{first, first + size});
    while (halo.buffers.size() < scheme.inputs.size())
      halo.buffers.push_back(make_buffer(*scheme.runtime, scheme.type, size));
  }

  std::map<std::pair<Index, std::size_t>, std::vector<Task>> rounds;
  for (const Piece& piece : pieces_of(scheme, slabs, steps)) {
    const auto plan = plan_pass(scheme, piece.pass, scheme.runtime->info(piece.device));
    for (std::size_t number = 0; number < plan->size(); ++number) {
      rounds[{piece.turn, number}].push_back(
          task_for_piece(piece, (*plan)[number], number == 0 ? Mode::overwrite : Mode::update));
    }
  }
  rounds_.assign_range(rounds | std::views::values | std::views::as_rvalue);
}

Use PassTasks::reading(const Piece& piece, Storage& from, std::size_t input, int window) const {
  const Interval cells = piece.read[window];
  const Interval share = scheme_->share();
  if (cells.empty() || share.contains(cells)) {
    Use use = use_of_cells(from, counted_from(share.begin, cells), Mode::read);
    // Edges and interior share the allocation of their slab.
    if (window == 0) use.range = counted_from(share.begin, hull(cells, piece.slab));
    return use;
  }
  for (const std::optional<Halo>& halo : halos_) {
    if (!halo || !halo->cells.contains(cells)) continue;
    return use_of_cells(halo->buffers[input].storage->storage(),
                        counted_from(halo->cells.begin, cells), Mode::read);
  }
  fail(ErrorCode::out_of_memory, "device {} has no room for a slab as thick as the stencil's reach",
       piece.device);
}

Task PassTasks::task_for_piece(const Piece& piece, const PassLaunch& launch, Mode mode) const {
  const Scheme& scheme = *scheme_;
  Task task = task_for(*scheme.runtime, piece.device, launch.plan);
  task.is_awaited = piece.is_awaited;
  for (const auto [number, input] : std::views::enumerate(scheme.inputs)) {
    const bool is_in_spare = back_ && std::ranges::contains(scheme.outputs, input.name);
    Storage& from = (is_in_spare ? spare_of : values_of)(scheme, input.name);
    for (int window = 0; window < piece.pass.windows; ++window)
      task.add(reading(piece, from, number, window));
  }
  const Index first = scheme.share().begin;
  for (const int name : scheme.outputs) {
    Use use = use_of_cells((back_ ? values_of : spare_of)(scheme, name),
                           counted_from(first, piece.written), mode);
    use.range = counted_from(first, piece.slab);
    task.add(std::move(use));
  }
  for (const auto [place, values] : scheme.late_numbers) {
    const BufferView own{values->storage, values->first + piece.grids.begin, piece.grids.size()};
    task.add(
        {&values->storage->storage(), region_of(values->size == 1 ? *values : own), Mode::read});
  }
  const Index origin = piece.grids.begin * scheme.grid_cells();
  PassProblem problem{launch.tiled, piece.read, piece.written.begin - origin};
  problem.windows[0] = counted_from(origin, piece.read[0]);
  task.add_value(problem);
  add_numbers(task, scheme);
  return task;
}

void PassTasks::check(const Call& call) const {
  const Scheme& scheme = *scheme_;
  std::vector<Use> inputs;
  inputs.reserve(scheme.inputs.size() + scheme.late_numbers.size());
  for (const Scheme::Input& input : scheme.inputs)
    inputs.push_back(all_of(values_of(scheme, input.name), Mode::read));
  for (const auto [place, values] : scheme.late_numbers)
    inputs.push_back({&values->storage->storage(), region_of(*values), Mode::read});
  scheme.runtime->inspect(inputs, true, call);
  for (const Task& task : std::views::join(rounds_)) scheme.runtime->footprint(task, task.device);
}

std::vector<Task> PassTasks::messages(const Call& call) {
  const Scheme& scheme = *scheme_;
  Ranks* ranks = scheme.leader().ranks.get();
  std::vector<Task> tasks;
  for (const auto [number, input] : std::views::enumerate(scheme.inputs)) {
    if (has_sent_ && scheme.formula->names[input.name].result < 0) continue;
    // What goes towards lower ranks, and then towards higher ones.
    for (int side = 0; side < 2; ++side) {
      if (const std::optional<Halo>& ahead = halos_[side]) {
        const Index size = ahead->cells.size();
        const Index first = side == 0 ? 0 : scheme.share().size() - size;
        tasks.push_back(ranks->sending(
            ahead->rank,
            use_of_cells(values_of(scheme, input.name), {first, first + size}, Mode::read)));
      }
      if (const std::optional<Halo>& behind = halos_[1 - side]) {
        tasks.push_back(ranks->receiving(
            behind->rank, all_of(behind->buffers[number].storage->storage(), Mode::overwrite),
            call));
      }
    }
  }
  has_sent_ = true;
  return tasks;
}

void PassTasks::submit(const Call& call, TicketSet& work) const {
  for (const std::vector<Task>& tasks : rounds_) scheme_->runtime->submit(tasks, call, work);
}

}  // namespace weft::detail
