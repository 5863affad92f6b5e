#include "ops/blas/job.hpp"

#include "ops/blas/tiles.hpp"
#include "ops/blas/vendor.hpp"

namespace weft::detail {
namespace {

bool is_ragged(const Job& job) { return job.a.ragged || job.b.ragged || job.c.ragged; }

/// Whether it would leave C as it is. A Hermitian C does too, as in BLAS.
bool changes_nothing(const Job& job, Index k) { return k == 0 && job.beta == 1.0; }

/// Whether it is a combination of two arrays, whose elements pair up in the order of memory.
bool is_flat(const Job& job) {
  if (job.routine != Routine::combine || !is_one_array(job.c)) return false;
  const bool are_vectors = !job.c.ragged && std::min(job.c.shape.rows, job.c.shape.cols) == 1;
  return job.alpha == 0.0 ||
         (is_one_array(job.a) && (job.a.transposed == job.c.transposed || are_vectors));
}

OperandLayout layout_at(const BatchView& view, Index entry, Form form) {
  OperandLayout layout{strides_at(view, entry), static_cast<Index>(view.conjugated), form};
  layout.form.by_rows = static_cast<Index>(view.transposed);
  // A single row with no gaps is a single column that lies the other way, and one long run.
  if (const Index length = stored_shape(view, entry).cols;
      leading_at(view, entry) == 1 && length > 1) {
    (view.transposed ? layout.step.col : layout.step.row) = length;
    layout.form.by_rows ^= 1;
  }
  return layout;
}

BlockLaunch launch_of(const Job& job, Shape shape, Index k, const auto& layout_of) {
  return {job.routine,
          type_of(job.a),
          {shape.rows, shape.cols, job.alpha == 0.0 ? 0 : k, layout_of(job.a, job.forms[0]),
           layout_of(job.b, job.forms[1]), layout_of(job.c, job.forms[2]),
           static_cast<Index>(job.beta != 0.0), static_cast<Index>(job.unit_diagonal)}};
}

/// Gives a task A, B and C.
void add_operands(Task& task, const Job& job, Interval entries, Index k) {
  const bool reads_a = k != 0 && !is_triangular(job.routine);
  const bool reads_b = k != 0 && (is_product(job.routine) || job.routine == Routine::dot);
  const bool keeps_c =
      job.beta != 0.0 || is_triangular(job.routine) || job.forms[2].one_triangle != 0;
  task.add(reads_a ? use_of(job.a, entries, Mode::read) : Use{});
  task.add(reads_b ? use_of(job.b, entries, Mode::read) : Use{});
  task.add(use_of(job.c, entries, keeps_c ? Mode::update : Mode::overwrite));
}

/// Gives a task the arguments that follow its operands.
void add_details(Task& task, const Job& job, const BlockLaunch& launch, Use tiles, Use notes) {
  task.add(std::move(tiles));
  task.add(std::move(notes));
  add_scalar(task, launch.type, launch.problem.k != 0 ? job.alpha : 0);
  add_scalar(task, launch.type, job.beta);
  task.add_value(launch.count);
  task.add_value(launch.problem);
}

}  // namespace

Job transposed(Job job) {
  if (job.routine == Routine::gemm) std::swap(job.a, job.b);
  for (BatchView* view : {&job.a, &job.b, &job.c}) view->transposed = !view->transposed;
  job.forms[2].upper ^= job.forms[2].one_triangle;
  return job;
}

Job with_plain_output(Job job) {
  if (!job.c.conjugated) return job;
  job.alpha = std::conj(job.alpha);
  job.beta = std::conj(job.beta);
  for (BatchView* view : {&job.a, &job.b, &job.c}) view->conjugated = !view->conjugated;
  return job;
}

std::vector<Share> Launches::shares_of(const Job& job, Placement placement) const {
  const auto operations = [&](Index entry) {
    const Shape shape = shape_at(job.a, entry);
    const Index each = is_product(job.routine) ? shape_at(job.b, entry).cols : 1;
    return (is_triangular(job.routine) ? 1.0 : 2.0) * static_cast<double>(shape.rows * shape.cols) *
           static_cast<double>(each);
  };
  const Reach reach = is_ragged(job) ? Reach{true, most_elements_in_tiles} : Reach{};
  // A reduction's inputs outweigh its results, so the work follows them first.
  if (is_reduction(job.routine))
    return launches_for(*runtime_, {&job.a, &job.b, &job.c}, operations, placement, reach);
  if (job.routine == Routine::gemm)
    return launches_for(*runtime_, {&job.c, &job.a, &job.b}, operations, placement, reach);
  return launches_for(*runtime_, {&job.c, &job.b}, operations, placement, reach);
}

void Launches::add(const Job& job, const Share& share) {
  if (is_flat(job)) return add_flat(job, share);
  if (is_ragged(job) && share.items.size() > 1) return add_ragged(job, share);
  add_uniform(job, share);
}

void Launches::add(const Job& job, Placement placement) {
  for (const Share& share : shares_of(job, placement)) add(job, share);
}

void Launches::add_uniform(const Job& job, const Share& share) {
  const Index first = share.items.begin;
  const Shape shape = shape_at(is_reduction(job.routine) ? job.a : job.c, first);
  if (is_reduction(job.routine) && shape.rows * shape.cols == 0) return add(zeroing(job.c), share);
  BlockLaunch launch =
      launch_of(job, shape, is_product(job.routine) ? shape_at(job.a, first).cols : 1,
                [&](const BatchView& view, Form form) { return layout_at(view, first, form); });
  if (shape.rows * shape.cols == 0 || changes_nothing(job, launch.problem.k)) return;
  launch.count = share.items.size();
  launch.offsets = {offset_at(job.a, first), offset_at(job.b, first), offset_at(job.c, first)};

  if (prefers_vendor(*runtime_, launch, share.device)) {
    Task& task = tasks_.emplace_back(vendor_task(*runtime_, launch, share));
    add_operands(task, job, share.items, launch.problem.k);
    task.add_value(vendor_product(launch, job.alpha, job.beta));
    return;
  }
  Task& task = tasks_.emplace_back(task_for(
      *runtime_, share, [launch](const auto& device) { return plan_blocks(launch, device); }));
  add_operands(task, job, share.items, launch.problem.k);
  add_details(task, job, launch, {}, {});
}

void Launches::add_ragged(const Job& job, const Share& share) {
  BlockLaunch launch = launch_of(job, {}, 1, [](const BatchView& view, Form form) {
    form.by_rows = static_cast<Index>(view.transposed);
    return OperandLayout{{}, static_cast<Index>(view.conjugated), form};
  });
  if (changes_nothing(job, launch.problem.k)) return;
  launch.is_ragged = true;
  launch.is_chained = job.is_chained;
  const Shape largest = tile_shape(launch, runtime_->info(share.device));
  const Tiles table =
      remembered({&job.c, &job.a, &job.b},
                 {share.device, share.items.begin, share.items.end, static_cast<Index>(job.routine),
                  job.forms[0].one_triangle, job.forms[2].one_triangle},
                 [&] { return list_tiles(*runtime_, call_, job, share, largest); });
  if (table.heads == 0) return;
  launch.count = table.heads;
  keep(table.tiles);
  keep(table.notes);

  Task& task = tasks_.emplace_back(
      task_for(*runtime_, share, [launch, largest](const backend::DeviceInfo& device) {
        if (tile_shape(launch, device) != largest)
          fail(ErrorCode::unsupported, "its tiles are for another device");
        return plan_blocks(launch, device);
      }));
  add_operands(task, job, share.items, launch.problem.k);
  add_details(task, job, launch, all_of(table.tiles->storage(), Mode::read),
              all_of(table.notes->storage(), Mode::read));
}

void Launches::add_flat(const Job& job, const Share& share) {
  const Interval span = span_of(job.c, share.items);
  const FlatLaunch launch{type_of(job.c), span.size(), span.begin, job.alpha != 0.0,
                          job.beta != 0.0};
  if (span.empty() || changes_nothing(job, static_cast<Index>(launch.reads_x))) return;
  Task& task = tasks_.emplace_back(task_for(
      *runtime_, share, [launch](const auto& device) { return plan_flat(launch, device); }));
  task.add(launch.reads_x ? use_of(job.a, share.items, Mode::read) : Use{});
  task.add(use_of(job.c, share.items, launch.reads_y ? Mode::update : Mode::overwrite));
  add_scalar(task, launch.type, job.alpha);
  add_scalar(task, launch.type, job.beta);
  task.add_value(launch.size);
  task.add_value(static_cast<Index>(job.a.conjugated));
}

void Launches::flush() {
  if (!submitted_) submitted_.emplace();
  runtime_->submit(tasks_, call_, *submitted_);
  for (Task& task : tasks_) {
    for (Use& use : task.uses) {
      if (use.writes() && !use.region.empty())
        written_.emplace_back(use.storage->handle->weak_from_this(), std::move(use));
    }
  }
  tasks_.clear();
}

void Launches::poison_written() const {
  for (const auto& [handle, use] : written_) {
    if (const auto kept = handle.lock(); kept && !runtime_->is_recording())
      runtime_->poison({&use, 1}, call_);
  }
}

void Launches::run_now() {
  TicketSet work;
  runtime_->submit_unchecked(tasks_, call_, work);
  tasks_.clear();
}

Event Launches::finish() {
  if (!submitted_) return runtime_->submit(tasks_, call_);
  flush();
  return runtime_->event_for(std::move(*submitted_));
}

Event run(Runtime& runtime, const Call& call, const Job& job, Placement placement) {
  Launches launches(runtime, call);
  launches.add(job, placement);
  return launches.finish();
}

}  // namespace weft::detail
