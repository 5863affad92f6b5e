// The calls that work element by element: combinations and reductions.
#include "ops/blas/job.hpp"

namespace weft::detail {
namespace {

Job combination(Factor alpha, const BatchView& x, Factor beta, const BatchView& y) {
  const Job job = with_plain_output({Routine::combine, alpha, x, x, beta, y});
  return y.transposed ? transposed(job) : job;
}

/// Y = alpha X + beta Y.
Event combine(const Call& call, Factor alpha, const BatchView& x, Factor beta, const Operand& y,
              Placement placement) {
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"x", &x}, y});
    check_same_shapes({"x", &x}, y);
    BatchView alike = x;
    alike.conjugated = y.view->conjugated;
    if (alike == *y.view) {
      check_output(y, {});
    } else {
      check_output(y, {{"x", &x}});
    }
    return run(runtime, call, combination(alpha, x, beta, *y.view), placement);
  });
}

/// Turns the inputs so that their columns are as long as can be.
Job with_long_columns(Job job) {
  const auto has_no_gaps = [](const BatchView& view) {
    return !view.ragged && (view.leading == view.shape.rows || view.shape.cols == 1);
  };
  const bool is_row = !job.a.ragged && shape_at(job.a, 0).rows == 1;
  const bool is_column = !job.a.ragged && shape_at(job.a, 0).cols == 1;
  const bool flattens = has_no_gaps(job.a) && has_no_gaps(job.b) &&
                        (job.a.transposed == job.b.transposed || is_row || is_column);
  const bool turns = is_row || (job.a.transposed && !is_column);
  for (BatchView* view : {&job.a, &job.b}) {
    view->transposed = !flattens && view->transposed != turns;
    if (!flattens) continue;
    view->shape = {view->shape.rows * view->shape.cols, 1};
    view->leading = view->shape.rows;
  }
  return job;
}

Shape blocks_in(Shape shape) {
  if (shape.rows * shape.cols == 0) return {1, 1};
  return {ceil_div(shape.rows, reduced_block.rows), ceil_div(shape.cols, reduced_block.cols)};
}

/// A new batch with a number for each block of `x`, or none if each entry is one block.
std::optional<BatchView> partial_results(Runtime& runtime, const BatchView& x, ElementType type) {
  const Shape single(1, 1);
  if (!x.ragged) {
    const Shape blocks = blocks_in(shape_at(x, 0));
    if (blocks == single) return std::nullopt;
    return make_batch(runtime, type, x.count, blocks);
  }
  const auto shapes = remembered({&x}, {}, [&]() -> std::shared_ptr<const RaggedShapes> {
    std::vector<Shape> blocks(x.count);
    for (Index entry = 0; entry < x.count; ++entry) blocks[entry] = blocks_in(shape_at(x, entry));
    if (std::ranges::count(blocks, single) == x.count) return nullptr;
    return make_batch(runtime, type, blocks).ragged;
  });
  if (!shapes) return std::nullopt;
  BatchView batch{.count = x.count, .ragged = shapes};
  batch.storage = make_buffer(runtime, type, size_of(batch)).storage;
  return batch;
}

}  // namespace

Event reduce(const Call& call, Routine routine, const BatchView& x, const BatchView& y,
             BatchView& result, bool is_new, Placement placement) {
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"x", &x}, {"y", &y}});
    check_same_shapes({"x", &x}, {"y", &y});
    const ElementType type = routine == Routine::norm
                                 ? ElementType{ElementType::Kind::real, real_bytes(type_of(x))}
                                 : type_of(x);
    if (is_new) result = make_batch(runtime, type, x.count, {1, 1});
    common_runtime({{"x", &x}, {"result", &result}});
    check_entries({{"result", &result}}, [&](Index entry, const auto& where) {
      if (const Shape shape = shape_at(result, entry); shape != Shape(1, 1))
        fail(ErrorCode::shape_mismatch, "result is {}{}, not 1 x 1", to_string(shape), where());
    });
    check_output({"result", &result}, {{"x", &x}, {"y", &y}});

    Launches launches(runtime, call);
    std::vector<BatchView> partials;
    Job job = with_long_columns(with_plain_output({routine, 1, x, y, 0, result}));
    const BatchView last = job.c;
    while (const auto blocks = partial_results(runtime, job.a, type)) {
      job.c = partials.emplace_back(*blocks);
      launches.add(job, placement);
      launches.flush();
      job = with_long_columns(
          {routine == Routine::dot ? Routine::sum : routine, 1, job.c, job.c, 0, last});
    }
    launches.add(job, placement);
    return launches.finish();
  });
}

Job copying(const BatchView& x, const BatchView& y) { return combination(1, x, 0, y); }

Event axpy(Number alpha, const BatchView& x, const BatchView& y, Placement placement,
           SourceLocation where) {
  return combine({"axpy", where}, alpha, x, 1, {"y", &y}, placement);
}

Event scal(Number alpha, const BatchView& x, Placement placement, SourceLocation where) {
  return combine({"scal", where}, alpha, x, 0, {"x", &x}, placement);
}

Event copy(const BatchView& x, const BatchView& y, Placement placement, SourceLocation where) {
  return combine({"copy", where}, 1, x, 0, {"y", &y}, placement);
}

Event dot(const BatchView& x, const BatchView& y, BatchView& result, bool is_new,
          Placement placement, SourceLocation where) {
  return reduce({"dot", where}, Routine::dot, x, y, result, is_new, placement);
}

Event nrm2(const BatchView& x, BatchView& result, bool is_new, Placement placement,
           SourceLocation where) {
  return reduce({"nrm2", where}, Routine::norm, x, x, result, is_new, placement);
}

}  // namespace weft::detail
