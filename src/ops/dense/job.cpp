#include "ops/dense/job.hpp"

#include "ops/blas/tiles.hpp"
#include "ops/dense/blocked.hpp"
#include "ops/dense/bundles.hpp"

namespace weft::detail {
namespace {

bool is_ragged(const DenseJob& job) {
  return job.a.ragged || job.notes.ragged || job.b.ragged || job.x.ragged;
}

double operations_in(const DenseJob& job, Index entry) {
  const Shape shape = shape_at(job.a, entry);
  const auto steps = static_cast<double>(std::min(shape.rows, shape.cols));
  const auto longest = static_cast<double>(std::max(shape.rows, shape.cols));
  const double sides = job.x.storage ? static_cast<double>(shape_at(job.x, entry).cols) : 0;
  return steps *
         ((job.work == Work::solve ? 0 : steps * (longest - steps / 3)) + 2 * longest * sides);
}

}  // namespace

DenseJob DenseJob::slice(Interval entries) const {
  DenseJob part = *this;
  for (BatchView* view : {&part.a, &part.notes, &part.b, &part.x, &part.codes}) {
    if (!view->storage) continue;
    *view = detail::slice(*view, entries.begin, entries.size(), {});
    if (view->ragged && entries.size() == 1) *view = broadcast(*view, 1, {});
  }
  part.first_entry += entries.begin;
  return part;
}

DenseJob DenseJob::turned_if(bool is_turned) const {
  DenseJob job = *this;
  if (!is_turned) return job;
  job.a = adjoint(a);
  job.parts.adjoint = job.parts.short_b = 1;
  job.parts.short_x = 0;
  return job;
}

DenseLaunch DenseJob::launch_at(Index entry, Index count) const {
  const Shape shape = shape_at(a, entry);
  DenseProblem problem{shape.rows, shape.cols, x.storage ? shape_at(x, entry).cols : 0,
                       {},         parts,      first_step};
  const std::array views = operands();
  for (std::size_t at = 0; at < views.size(); ++at)
    problem.operands[at] = layout_from(*views[at], entry);
  return {method, work, type_of(a), problem, count, false, is_part};
}

Index entries_within(Index bytes, const DensePlan& plan, ElementType type) {
  if (plan.slot == 0) return std::numeric_limits<std::int32_t>::max();
  return std::max<Index>(bytes / (plan.slot * plan.plan.groups[1] * type.bytes), 1);
}

void DenseLaunches::add(const DenseJob& job, Interval entries) {
  if (is_ragged(job) && entries.size() > 1) return add_ragged(job, entries);
  const DenseJob oriented = job.turned_if(job.turns(shape_at(job.a, entries.begin)));
  if (!is_blocked(oriented.launch_at(entries.begin, entries.size()), device()))
    return add_uniform(oriented, entries);
  add_blocked(*this, oriented.slice(entries));
}

void DenseLaunches::add_uniform(const DenseJob& job, Interval entries) {
  Piece piece{job.launch_at(entries.begin, entries.size())};
  piece.plan = plan_dense(piece.launch, device());
  const Index step =
      even_part(entries.size(), entries_within(scratch_limit(), piece.plan, piece.launch.type));
  for (Index first = entries.begin; first < entries.end; first += step) {
    piece.entries = intersection(entries, {first, first + step});
    piece.count = piece.entries.size();
    add_piece(job, piece);
  }
}

void DenseLaunches::add_ragged(const DenseJob& job, Interval entries) {
  const std::shared_ptr<const Bundles> bundles =
      bundles_of(*runtime_, call_, job, {share_.device, entries}, scratch_limit());
  launches_->keep(bundles);
  scratch(type_of(job.a), bundles->scratch_elements);
  for (const Bundles::Class& one : bundles->classes) {
    Storage& table = bundles->table->storage();
    add_piece(job, {one.launch,
                    one.plan,
                    entries,
                    one.bundles,
                    {&table, table.geometry.region(one.bytes), Mode::read},
                    &one == bundles->classes.data()});
  }
  for (const Index entry : bundles->blocked) add(job, {entry, entry + 1});
}

void DenseLaunches::add_piece(const DenseJob& job, const Piece& piece) {
  const DenseLaunch& launch = piece.launch;
  const Index groups =
      ceil_div(piece.count, piece.plan.rounds * (launch.is_ragged ? 1 : piece.plan.bundle));
  Plan plan = piece.plan.plan;
  plan.groups[0] = groups;
  DenseProblem problem = launch.problem;
  problem.group_sides = piece.plan.group_sides;
  problem.slot = piece.plan.slot;

  add(plan, [&](Task& task) {
    const Interval entries = piece.entries;
    const Mode writes = piece.is_first ? Mode::overwrite : Mode::update;
    const bool solves = job.work != Work::factor;
    task.add(use_of(job.a, entries, solves ? Mode::read : Mode::update));
    task.add(use_if_there(job.notes, entries, solves ? Mode::read : writes));
    if (solves) {
      task.add(use_if_there(job.b, entries, Mode::read));
      task.add(use_of(job.x, entries, writes));
    }
    task.add(use_if_there(job.codes, entries, job.first_step != 0 ? Mode::update : writes));
    task.add(piece.table);
    task.add(scratch(launch.type, problem.slot * groups * plan.groups[1]));
    task.add_value(piece.count);
    task.add_value(problem);
    if (!job.check) task.add(Use{});
    task.check = job.check;
    task.first_entry = job.first_entry + entries.begin;
    if (!share_.is_movable || job.is_part) return;
    task.move_to = [runtime = runtime_, launch, first = piece.plan, groups](Task& moved,
                                                                            int device) {
      DensePlan other = plan_dense(launch, runtime->info(device));
      if (!other.is_like(first)) fail(ErrorCode::unsupported, "its plan is for another device");
      other.plan.groups[0] = groups;
      aim(*runtime, moved, device, other.plan);
    };
  });
}

Use DenseLaunches::scratch(ElementType type, Index elements) {
  if (elements == 0) return {};
  if (elements > scratch_.size) {
    if (scratch_.storage) launches_->flush();
    scratch_ = make_buffer(*runtime_, type, elements);
  }
  return all_of(scratch_.storage->storage(), Mode::overwrite);
}

Event run(Runtime& runtime, const Call& call, const DenseJob& job, Placement placement) {
  // The matrices outweigh the solutions, so the work follows them first.
  const auto there = [&](const BatchView& view) { return view.storage ? &view : &job.a; };
  const auto operations = [&](Index entry) { return operations_in(job, entry); };
  const Reach reach = is_ragged(job) ? Reach{true, most_elements_in_tiles} : Reach{};
  const std::vector<Share> shares =
      job.work == Work::factor
          ? launches_for(runtime, {&job.a, there(job.notes), there(job.codes)}, operations,
                         placement, reach)
          : launches_for(runtime,
                         {&job.a, &job.x, there(job.b), there(job.notes), there(job.codes)},
                         operations, placement, reach);

  const bool may_take_several =
      shares.size() > 1 || is_ragged(job) || job.a.shape.rows > most_in_registers;
  if (may_take_several) {
    refuse_early(runtime, call, shares,
                 {{&job.a, Mode::read},
                  {&job.b, Mode::read},
                  {&job.notes, job.work == Work::solve ? Mode::read : Mode::overwrite},
                  {&job.x, Mode::overwrite}});
  }
  return run_shares<DenseLaunches>(
      runtime, call, shares,
      [&](DenseLaunches& launches, Interval entries) { launches.add(job, entries); });
}

}  // namespace weft::detail
