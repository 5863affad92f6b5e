// From a call of `apply` to passes over memory.
#include <ranges>

#include "ops/stencil/slabs.hpp"
#include "runtime/views.hpp"

namespace weft::detail {
namespace {

constexpr Index most_recorded_passes = 100000;

/// `Problem` in cl_kernels/stencil/pass.cl.
struct PassProblem {
  TiledBox tiled;
  std::array<Interval, 3> windows;
  Index first_written = 0;
};

Storage& values_of(const Scheme& scheme, int name) {
  return scheme.grids[name]->values.storage->storage();
}
Storage& spare_of(const Scheme& scheme, int name) {
  return scheme.grids[name]->spare.storage->storage();
}

/// Edges and interior share the allocation of their slab.
Use use_within_slab(Storage& storage, const Piece& piece, Interval cells, Mode mode) {
  return {&storage, storage.geometry.region(cells), mode, hull(cells, piece.slab)};
}

void add_numbers(Task& task, const Scheme& scheme) {
  std::vector<double> numbers = scheme.numbers;
  if (numbers.empty()) numbers.push_back(0);
  const std::vector<float> singles(numbers.begin(), numbers.end());
  task.add_bytes(
      needs_double(scheme.type) ? static_cast<const void*>(numbers.data()) : singles.data(),
      std::ssize(numbers) * scheme.type.bytes);
}

/// From the grids' values to their spares, or `back`.
Task task_for_piece(const Scheme& scheme, const Piece& piece, const PassLaunch& launch, Mode mode,
                    bool back) {
  Task task = task_for(*scheme.runtime, piece.device, launch.plan);
  task.is_awaited = piece.is_awaited;
  for (const Scheme::Input& input : scheme.inputs) {
    const bool is_in_spare = back && std::ranges::contains(scheme.outputs, input.name);
    Storage& from = (is_in_spare ? spare_of : values_of)(scheme, input.name);
    task.add(use_within_slab(from, piece, piece.read[0], Mode::read));
    for (int halo = 1; halo < piece.pass.windows; ++halo)
      task.add({&from, from.geometry.region(piece.read[halo]), Mode::read});
  }
  for (const int name : scheme.outputs)
    task.add(
        use_within_slab((back ? values_of : spare_of)(scheme, name), piece, piece.written, mode));
  for (const auto [place, values] : scheme.late_numbers) {
    const BufferView own{values->storage, values->first + piece.grids.begin, piece.grids.size()};
    task.add(
        {&values->storage->storage(), region_of(values->size == 1 ? *values : own), Mode::read});
  }
  const Index origin = piece.grids.begin * scheme.grid_cells();
  PassProblem problem{launch.tiled, piece.read, piece.written.begin - origin};
  problem.windows[0] = {piece.read[0].begin - origin, piece.read[0].end - origin};
  task.add_value(problem);
  add_numbers(task, scheme);
  return task;
}

/// The tasks of a pass, in rounds. Those of one round are independent.
using Rounds = std::vector<std::vector<Task>>;

Rounds rounds_for(const Scheme& scheme, std::span<const Slab> slabs, Index steps, bool back) {
  std::map<std::pair<Index, std::size_t>, std::vector<Task>> rounds;
  for (const Piece& piece : pieces_of(scheme, slabs, steps)) {
    const auto plan = plan_pass(scheme, piece.pass, scheme.runtime->info(piece.device));
    for (std::size_t number = 0; number < plan->size(); ++number) {
      rounds[{piece.turn, number}].push_back(task_for_piece(
          scheme, piece, (*plan)[number], number == 0 ? Mode::overwrite : Mode::update, back));
    }
  }
  return std::ranges::to<Rounds>(rounds | std::views::values | std::views::as_rvalue);
}

Index passes_for(const Scheme& scheme, std::span<const Slab> slabs, Index steps) {
  Index fused = std::min(steps, most_steps_across(scheme, slabs));
  for (const Slab& slab : slabs) {
    fused = steps_to_fuse(scheme, whole_piece(scheme, slabs, slab, fused).pass,
                          scheme.runtime->info(slab.device));
  }
  return (steps - 1) / fused + 1;
}

/// Takes steps in passes that differ by at most one of them. Every kernel is ready before the first
/// starts.
class Stepper {
 public:
  Stepper(Scheme scheme, const Call& call)
      : scheme_(std::move(scheme)), call_(call), slabs_(slabs_of(scheme_)) {}

  Event take(Index steps) && {
    if (steps > 0 && !slabs_.empty()) {
      const Index passes = passes_for(scheme_, slabs_, steps);
      scheme_.runtime->is_recording() ? record(steps, passes) : run(steps, passes);
    }
    return scheme_.runtime->event_for(std::move(work_));
  }

 private:
  void submit(const Rounds& rounds) {
    for (const std::vector<Task>& tasks : rounds) scheme_.runtime->submit(tasks, call_, work_);
  }

  void run(Index steps, Index passes) {
    const std::vector<Handover> handovers =
        passes == steps ? take_handovers(scheme_) : std::vector<Handover>();
    const Index longer = steps % passes;
    const Rounds usual = rounds_for(scheme_, slabs_, steps / passes, false);
    const Rounds longest =
        longer > 0 ? rounds_for(scheme_, slabs_, steps / passes + 1, false) : Rounds();
    for (Index pass = 0; pass < passes; ++pass) {
      submit(pass < longer ? longest : usual);
      for (const int name : scheme_.outputs)
        scheme_.runtime->exchange(values_of(scheme_, name), spare_of(scheme_, name));
      // The spare at the start of a chain has each giver's old values in turn.
      Storage* spare = nullptr;
      for (const auto [taker, giver] : handovers) {
        if (std::ranges::contains(scheme_.outputs, giver)) spare = &spare_of(scheme_, giver);
        scheme_.runtime->exchange(values_of(scheme_, taker), *spare);
      }
    }
  }

  /// A recording must leave the values where its next run will look for them.
  void record(Index steps, Index passes) {
    if (passes > most_recorded_passes) {
      fail(ErrorCode::unsupported,
           "{} steps take {} passes, and a call may record {}; record fewer, and run them often",
           steps, passes, most_recorded_passes);
    }
    if (passes < steps) passes += passes % 2;
    std::map<std::pair<Index, bool>, Rounds> kinds;
    const auto rounds_of = [&](Index pass) -> const Rounds& {
      const std::pair kind(steps / passes + (pass < steps % passes ? 1 : 0), pass % 2 == 1);
      Rounds& rounds = kinds[kind];
      if (rounds.empty()) rounds = rounds_for(scheme_, slabs_, kind.first, kind.second);
      return rounds;
    };
    for (Index pass = 0; pass < passes; ++pass) rounds_of(pass);
    const Rounds copies = passes % 2 == 1 ? copies_back() : Rounds();
    for (Index pass = 0; pass < passes; ++pass) submit(rounds_of(pass));
    submit(copies);
  }

  Rounds copies_back() const {
    const Update copy("u' = u");
    Rounds rounds;
    for (const int name : scheme_.outputs) {
      const Binding binding("u", *scheme_.grids[name]);
      rounds.append_range(
          rounds_for(bind_scheme(copy.formula(), {&binding, 1}, {}), slabs_, 1, true));
    }
    return rounds;
  }

  Scheme scheme_;
  Call call_;
  std::vector<Slab> slabs_;
  TicketSet work_;
};

Event apply_formula(const Formula& formula, std::span<const Binding> bindings,
                    const StencilOptions& options, SourceLocation where) {
  const Call call{"apply", where};
  return as_call(call, [&] {
    if (options.steps < 0) fail(ErrorCode::invalid_argument, "steps is {}", options.steps);
    return Stepper(bind_scheme(formula, bindings, options.boundary), call).take(options.steps);
  });
}

}  // namespace

Event apply(const Stencil& stencil, const GridState& grid, const StencilOptions& options,
            SourceLocation where) {
  const Binding binding(stencil.formula().names.front().text, grid);
  return apply_formula(stencil.formula(), {&binding, 1}, options, where);
}

}  // namespace weft::detail

weft::Event weft::apply(const Update& update, std::span<const Binding> bindings,
                        const StencilOptions& options, SourceLocation where) {
  return detail::apply_formula(update.formula(), bindings, options, where);
}
