// From a call of `apply` to passes over memory.
#include <fmt/ranges.h>

#include "ops/cluster/ranks.hpp"
#include "ops/stencil/tasks.hpp"

namespace weft::detail {
namespace {

constexpr Index most_recorded_passes = 100000;

/// Takes steps in passes that differ by at most one of them. Every kernel is ready before the first
/// starts.
class Stepper {
 public:
  Stepper(Scheme scheme, Index steps, const Call& call)
      : scheme_(std::move(scheme)), steps_(steps), call_(call), slabs_(slabs_of(scheme_)) {}

  /// The most that suits all devices.
  Index steps_in_a_pass() const {
    Index fused = std::clamp<Index>(steps_, 1, most_steps_across(scheme_, slabs_));
    for (const Slab& slab : slabs_) {
      fused = steps_to_fuse(scheme_, whole_piece(scheme_, slabs_, slab, fused).pass,
                            scheme_.runtime->info(slab.device));
    }
    return fused;
  }

  /// What ranks must agree on.
  std::string subject() const {
    std::vector<Index> grids;
    grids.reserve(scheme_.grids.size());
    for (const GridState* grid : scheme_.grids) grids.push_back(grid != nullptr ? grid->number : 0);
    return fmt::format(
        "{} steps on the grids {}, with the periodic axes {:03b} and the formula {:x}", steps_,
        fmt::join(grids, ", "), scheme_.periodic_axes,
        std::hash<std::string>{}(scheme_.formula->signature));
  }

  void prepare(Index fused) {
    if (steps_ == 0 || slabs_.empty()) return;
    passes_ = (steps_ - 1) / fused + 1;
    if (is_recorded_) {
      prepare_to_record();
    } else if (passes_ == steps_) {
      handovers_ = take_handovers(scheme_);
    }
    for (const Index pass : {Index{0}, Index{1}, passes_ - 2, passes_ - 1}) {
      if (pass >= 0 && pass < passes_) tasks_of(pass);
    }
    // Other ranks will wait for this one's messages, so it must not back out later.
    for (const auto& [kind, tasks] : kinds_) {
      if (scheme_.leader().ranks) tasks.check(call_);
    }
  }

  Event run() {
    TicketSet work;
    for (Index pass = 0; pass < passes_; ++pass) {
      PassTasks& tasks = tasks_of(pass);
      try {
        for (const Task& message : tasks.messages(call_))
          scheme_.runtime->submit({&message, 1}, call_, work);
        tasks.submit(call_, work);
      } catch (...) {
        if (!is_recorded_ && (pass > 0 || scheme_.leader().ranks)) give_up(pass);
        throw;
      }
      if (!is_recorded_) exchange_storages();
    }
    for (const PassTasks& copy : copies_) copy.submit(call_, work);
    return scheme_.runtime->event_for(std::move(work));
  }

 private:
  PassTasks& tasks_of(Index pass) {
    const Index steps = steps_ / passes_ + (pass < steps_ % passes_ ? 1 : 0);
    const bool back = is_recorded_ && pass % 2 == 1;
    return kinds_.try_emplace({steps, back}, scheme_, slabs_, steps, back).first->second;
  }

  /// Grids that are left at another step than was asked for must not pass for results.
  void give_up(Index pass) {
    // Dropped messages tell the neighbours.
    while (scheme_.leader().ranks && ++pass < passes_) tasks_of(pass).messages(call_);
    for (const int name : scheme_.formula->updated) {
      const Use values = all_of(values_of(scheme_, name), Mode::overwrite);
      scheme_.runtime->poison({&values, 1}, call_);
    }
  }

  /// A recording must leave the values where its next run will look for them.
  void prepare_to_record() {
    if (passes_ > most_recorded_passes) {
      fail(ErrorCode::unsupported,
           "{} steps take {} passes, and a call may record {}; record fewer, and run them often",
           steps_, passes_, most_recorded_passes);
    }
    if (passes_ < steps_) passes_ += passes_ % 2;
    if (passes_ % 2 == 0) return;
    static const Update copy("u' = u");
    for (const int name : scheme_.outputs) {
      const Binding& binding = copied_.emplace_back("u", *scheme_.grids[name]);
      copies_.emplace_back(copiers_.emplace_back(bind_scheme(copy.formula(), {&binding, 1}, {})),
                           slabs_, 1, true);
    }
  }

  void exchange_storages() const {
    Runtime& runtime = *scheme_.runtime;
    for (const int name : scheme_.outputs)
      runtime.exchange(values_of(scheme_, name), spare_of(scheme_, name));
    // The spare at the start of a chain has each giver's old values in turn.
    Storage* spare = nullptr;
    for (const auto [taker, giver] : handovers_) {
      if (spare == nullptr || std::ranges::contains(scheme_.outputs, giver))
        spare = &spare_of(scheme_, giver);
      runtime.exchange(values_of(scheme_, taker), *spare);
    }
  }

  Scheme scheme_;
  Index steps_;
  Call call_;
  std::vector<Slab> slabs_;
  bool is_recorded_ = scheme_.runtime->is_recording();
  Index passes_ = 0;
  std::vector<Handover> handovers_;
  /// By their steps, and whether they go back from the spares.
  std::map<std::pair<Index, bool>, PassTasks> kinds_;
  // For the end of a recorded call.
  std::list<Binding> copied_;
  std::list<Scheme> copiers_;
  std::vector<PassTasks> copies_;
};

Ranks* ranks_among(std::span<const Binding> bindings) {
  for (const Binding& binding : bindings) {
    const auto* grid = std::get_if<GridState>(&binding.value);
    if (grid != nullptr && grid->ranks) return grid->ranks.get();
  }
  return nullptr;
}

Event apply_formula(const Formula& formula, std::span<const Binding> bindings,
                    const StencilOptions& options, SourceLocation where) {
  const Call call{"apply", where};
  return as_call(call, [&] {
    Ranks* ranks = ranks_among(bindings);
    std::optional<Stepper> stepper;
    const Index fused = agree(ranks, call, [&] {
      if (options.steps < 0) fail(ErrorCode::invalid_argument, "steps is {}", options.steps);
      stepper.emplace(bind_scheme(formula, bindings, options.boundary), options.steps, call);
      return Proposal{ranks != nullptr ? stepper->subject() : "", stepper->steps_in_a_pass()};
    });
    agree(ranks, call, [&] {
      stepper->prepare(fused);
      return Proposal{};
    });
    return stepper->run();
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
