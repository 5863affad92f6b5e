// The sparse calls: their checks, and their launches.
#include "ops/chain.hpp"
#include "ops/sparse/plan.hpp"

namespace weft::detail {
namespace {

/// The runtime of the analysis, which must be that of the operands.
Runtime& sparse_runtime(const SparseSystem& a, std::initializer_list<Operand> operands) {
  Runtime& runtime = common_runtime(operands);
  runtime.storage_of(a.analysis->table, "the SparseQr");
  if (a.is_factored) return runtime;
  const Index size = a.analysis->size;
  check_entries({{"values", &a.matrices}}, size, [&](Index entry, const auto& where) {
    const Shape shape = shape_at(a.matrices, entry);
    if (shape == Shape(size, 1) || shape == Shape(1, size)) return;
    fail(ErrorCode::shape_mismatch,
         "values is {}{}, but the pattern has {} values, so it must be {}", to_string(shape),
         where(), size, to_string({size, 1}));
  });
  return runtime;
}

/// Refuses operands that do not fit `left` = A `right`.
void check_equation(Shape a, const Operand& left, const Operand& right) {
  check_entries({left, right}, a.rows * (max_sparse_side + 1) + a.cols,
                [&](Index entry, const auto& where) {
                  const Shape product = shape_at(*left.view, entry);
                  const Shape factor = shape_at(*right.view, entry);
                  if (product.rows == a.rows && factor == Shape(a.cols, product.cols)) return;
                  fail(ErrorCode::shape_mismatch,
                       "the pattern is {}, {} is {} and {} is {}{}: they need {} and {} rows, and "
                       "equally many columns",
                       to_string(a), left.name, to_string(product), right.name, to_string(factor),
                       where(), a.rows, a.cols);
                });
}

/// As a column, whichever way they lie.
DenseProblem::Layout layout_of_values(const BatchView& values, Index entry) {
  return layout_from(shape_at(values, entry).cols == 1 ? values : transposed(values), entry);
}

/// One call of sparse_qr.cl on whole batches. An operand that it lacks has no storage.
struct SparseJob {
  const SparseAnalysis* analysis;
  BatchView values;
  BatchView factors;
  BatchView b;
  BatchView x;
  BatchView codes;
  std::shared_ptr<Check> check;  ///< Set if it factors.

  Index sides_at(Index entry) const {
    const Shape shape = x.storage ? shape_at(x, entry) : Shape();
    return shape.rows == 0 ? 0 : shape.cols;
  }
};

void add_launch(LaunchChain& launches, const SparseJob& job, Interval entries) {
  const bool factors = job.check != nullptr;
  const ElementType type = type_of(factors ? job.values : job.factors);
  const SparseAnalysis& analysis = *job.analysis;
  const SparsePlan planned = plan_sparse_qr(
      {entries.size(), job.sides_at(entries.begin), analysis.size,
       factors ? layout_of_values(job.values, entries.begin) : DenseProblem::Layout{},
       layout_from(job.b, entries.begin), layout_from(job.x, entries.begin),
       static_cast<Index>(!factors), static_cast<Index>(factors && job.factors.storage)},
      analysis, type, launches.scratch_limit(most_sparse_scratch_bytes), launches.device());
  const Index groups = planned.plan.groups[0];
  const BatchView slots = launches.temporary("slots", type, groups, {planned.slot_elements, 1});
  BatchView units_taken;
  if (groups < planned.problem.units) {
    units_taken = launches.temporary("units taken", element_type<float>, 1, {1, 1});
    launches.add(zeroing(units_taken));
  }
  launches.add(planned.plan, [&](Task& task) {
    const Mode results = factors ? Mode::overwrite : Mode::read;
    task.add(use_if_there(job.values, entries, Mode::read));
    task.add(use_if_there(job.factors, entries, results));
    task.add(use_if_there(job.b, entries, Mode::read));
    task.add(use_if_there(job.x, entries, Mode::overwrite));
    task.add(use_of(job.codes, entries, results));
    task.add(all_of(analysis.table->storage(), Mode::read));
    task.add(use_of(slots, {0, groups}, Mode::overwrite));
    task.add(use_if_there(units_taken, {0, 1}, Mode::update));
    task.add_value(planned.problem);
    if (!factors) task.add(Use{});
    task.check = job.check;
    task.first_entry = entries.begin;
  });
}

Event run_job(Runtime& runtime, const Call& call, const SparseJob& job, Placement placement) {
  const SparseAnalysis& analysis = *job.analysis;
  const BatchView& first = job.values.storage ? job.values : job.factors;
  const auto there = [&](const BatchView& view) { return view.storage ? &view : &first; };
  const auto operations = [&](Index entry) {
    return (job.check ? analysis.summary.operations : 0) +
           4 * static_cast<double>(analysis.summary.factor_size * job.sides_at(entry));
  };
  const std::vector<Share> shares =
      launches_for(runtime, {&first, there(job.x), there(job.b), there(job.factors), &job.codes},
                   operations, placement);
  if (shares.size() > 1) {
    refuse_early(runtime, call, shares,
                 {{&first, Mode::read}, {&job.b, Mode::read}, {&job.x, Mode::overwrite}});
  }
  return run_shares(runtime, call, shares, [&](LaunchChain& launches, Interval entries) {
    add_launch(launches, job, entries);
  });
}

Status run_factoring(Runtime& runtime, const Call& call, SparseJob job, Placement placement) {
  return run_with_status(runtime, job, job.values.count,
                         std::make_shared<Check>(call, rank_deficiency, nullptr),
                         [&] { return run_job(runtime, call, job, placement); });
}

}  // namespace

SparseSystem factor(const SparseSystem& a, Placement placement, SourceLocation where) {
  const Call call{"SparseQr::factor", where};
  return as_call(call, [&] {
    Runtime& runtime = sparse_runtime(a, {{"values", &a.matrices}});
    const BatchView factors = make_batch(runtime, type_of(a.matrices), a.matrices.count,
                                         {a.analysis->summary.factor_size, 1});
    return SparseSystem{
        a.analysis, factors, true, a.matrices.conjugated,
        run_factoring(runtime, call, {a.analysis.get(), a.matrices, factors}, placement)};
  });
}

Status solve(const SparseSystem& a, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where) {
  const Call call{a.is_factored ? "solve" : "SparseQr::solve", where};
  return as_call(call, [&] {
    const Operand matrices{a.is_factored ? "factors" : "values", &a.matrices};
    Runtime& runtime = sparse_runtime(a, {matrices, {"b", &b}, {"x", &x}});
    check_equation(a.analysis->shape, {"b", &b}, {"x", &x});
    check_output({"x", &x}, {matrices});
    if (x != b) check_output({"x", &x}, {{"b", &b}});
    // The kernel takes values as they are stored. For a wide A it factors the transpose, and solves
    // with the adjoint of that. Either may leave it with the conjugate of the system.
    const bool conjugates = (a.conjugated || a.matrices.conjugated) != a.analysis->is_wide;
    SparseJob job{
        a.analysis.get(), {}, {}, conjugates ? conjugated(b) : b, conjugates ? conjugated(x) : x};
    (a.is_factored ? job.factors : job.values) = a.matrices;
    if (!a.is_factored) return run_factoring(runtime, call, job, placement);
    job.codes = as_batch(a.status.untaken_codes().view(), x.count, {1, 1}, where);
    return Status(a.status.untaken_codes(), a.status.check(),
                  run_job(runtime, call, job, placement));
  });
}

Event multiply(Number alpha, const SparseSystem& a, const BatchView& x, Number beta,
               const BatchView& y, Placement placement, SourceLocation where) {
  const Call call{"SparseQr::multiply", where};
  return as_call(call, [&] {
    const SparseAnalysis& analysis = *a.analysis;
    const BatchView& values = a.matrices;
    Runtime& runtime = sparse_runtime(a, {{"values", &values}, {"x", &x}, {"y", &y}});
    check_equation(analysis.shape, {"y", &y}, {"x", &x});
    check_output({"y", &y}, {{"values", &values}, {"x", &x}});
    const auto operations = [&](Index entry) {
      return 2 * static_cast<double>(analysis.size * shape_at(y, entry).cols);
    };
    Launches launches(runtime, call);
    for (const Share& share : launches_for(runtime, {&values, &y, &x}, operations, placement)) {
      const Index first = share.items.begin;
      const SparseProduct product{share.items.size(),
                                  analysis.shape.rows,
                                  shape_at(y, first).cols,
                                  layout_of_values(values, first),
                                  layout_from(x, first),
                                  layout_from(y, first),
                                  static_cast<Index>(alpha != 0.0),
                                  static_cast<Index>(beta != 0.0)};
      if (product.rows * product.sides == 0) continue;
      Task task = task_for(runtime, share,
                           [product, size = analysis.size, type = type_of(y)](const auto& device) {
                             return plan_sparse_product(product, size, type, device);
                           });
      task.add(alpha != 0.0 ? use_of(values, share.items, Mode::read) : Use{});
      task.add(alpha != 0.0 ? use_of(x, share.items, Mode::read) : Use{});
      task.add(use_of(y, share.items, beta != 0.0 ? Mode::update : Mode::overwrite));
      task.add(all_of(analysis.pattern->storage(), Mode::read));
      add_scalar(task, type_of(y), alpha);
      add_scalar(task, type_of(y), beta);
      task.add_value(product);
      launches.add(std::move(task));
    }
    return launches.finish();
  });
}

}  // namespace weft::detail
