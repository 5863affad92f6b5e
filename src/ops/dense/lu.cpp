// LU factorisation, and solves that use it.
#include <algorithm>

#include "ops/batched.hpp"
#include "ops/dense/plan.hpp"
#include "weft/dense.hpp"

namespace weft::detail {
namespace {

constexpr ElementType int32 = element_type<std::int32_t>;

/// The tasks of a call that has a Status.
class CheckedCall {
 public:
  CheckedCall(Runtime& runtime, const Call& call, Index count,
              std::shared_ptr<Check> included = nullptr)
      : runtime_(&runtime),
        call_(call),
        codes_(make_batch(runtime, int32, count, {1, 1})),
        check_(std::make_shared<Check>(call, std::move(included))) {}

  const BatchView& codes() const { return codes_; }

  /// Gives a task the arguments that follow its matrices.
  void add(Task task, Interval entries, const auto& problem) {
    task.add(use_of(codes_, entries, Mode::overwrite));
    task.add_value(entries.size());
    task.add_value(problem);
    task.check = check_;
    task.first_entry = entries.begin;
    tasks_.push_back(std::move(task));
  }

  Status submit() {
    Event event = runtime_->submit(tasks_, call_);
    return {Buffer<std::int32_t>({codes_.storage, 0, codes_.count}), check_, std::move(event)};
  }

 private:
  Runtime* runtime_;
  Call call_;
  BatchView codes_;
  std::shared_ptr<Check> check_;
  std::vector<Task> tasks_;
};

void check_order(const BatchView& a) {
  check_entries({{"a", &a}}, [&](Index entry, const auto& where) {
    const Shape shape = shape_at(a, entry);
    if (std::max(shape.rows, shape.cols) > max_dense_order) {
      fail(ErrorCode::unsupported, "a is {}{}, and the limit is {} rows and columns",
           to_string(shape), where(), max_dense_order);
    }
  });
}

double factoring_operations(Shape shape) {
  const auto steps = static_cast<double>(std::min(shape.rows, shape.cols));
  return steps * steps * (static_cast<double>(std::max(shape.rows, shape.cols)) - steps / 3);
}

BatchView make_pivots(Runtime& runtime, const BatchView& a) {
  const auto pivots_of = [&](Index entry) {
    const Shape shape = shape_at(a, entry);
    return Shape(std::min(shape.rows, shape.cols), 1);
  };
  if (!a.ragged) return make_batch(runtime, int32, a.count, pivots_of(0));
  std::vector<Shape> shapes(a.count);
  for (Index entry = 0; entry < a.count; ++entry) shapes[entry] = pivots_of(entry);
  return make_batch(runtime, int32, shapes);
}

void check_system(const BatchView& a, const BatchView& b, const BatchView& x) {
  check_entries({{"a", &a}, {"b", &b}, {"x", &x}}, [&](Index entry, const auto& where) {
    const Shape matrix = shape_at(a, entry);
    const Shape sides = shape_at(b, entry);
    const auto refuse = [&](std::string_view problem) {
      fail(ErrorCode::shape_mismatch, "a is {} and b is {}{}: {}", to_string(matrix),
           to_string(sides), where(), problem);
    };
    if (matrix.rows != matrix.cols) refuse("a must be square");
    if (sides.rows != matrix.rows) refuse("b needs as many rows as a");
    if (shape_at(x, entry) != sides) {
      refuse(fmt::format("x needs the shape of b, but it is {}", to_string(shape_at(x, entry))));
    }
  });
  check_order(a);
  check_output({"x", &x}, {{"a", &a}});
  if (x != b) check_output({"x", &x}, {{"b", &b}});
}

/// From the factors in `a` if `lu` is set.
Status solve_with(const LuState* lu, const BatchView& a, const BatchView& b, const BatchView& x,
                  Placement placement, SourceLocation where) {
  const Call call{"solve", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}, {"b", &b}, {"x", &x}});
    check_system(a, b, x);
    CheckedCall checked(runtime, call, a.count, lu != nullptr ? lu->status.check() : nullptr);
    // The matrices outweigh the solutions, so the work follows them first.
    const auto operations = [&](Index entry) {
      const Shape shape = shape_at(b, entry);
      return (lu != nullptr ? 0 : factoring_operations(shape_at(a, entry))) +
             2.0 * static_cast<double>(shape.rows * shape.rows * shape.cols);
    };
    for (const Share& share :
         launches_for(runtime, {&a, &x, &b, &checked.codes()}, operations, placement)) {
      const Interval entries = share.items;
      const Index first = entries.begin;
      const Shape shape = shape_at(b, first);
      const SolveProblem problem{shape.rows,
                                 shape.cols,
                                 sides_for_a_group(shape.cols, entries.size()),
                                 strides_at(a, first),
                                 strides_at(b, first),
                                 strides_at(x, first),
                                 static_cast<Index>(a.conjugated),
                                 static_cast<Index>(b.conjugated),
                                 static_cast<Index>(x.conjugated)};
      Task task =
          task_for(runtime, share, [=, type = type_of(a)](const backend::DeviceInfo& device) {
            return plan_solve(type, problem, entries.size(), lu != nullptr, device);
          });
      task.add(use_of(a, entries, Mode::read));
      task.add(lu != nullptr ? use_of(lu->pivots, entries, Mode::read) : Use{});
      task.add(use_of(b, entries, Mode::read));
      task.add(use_of(x, entries, Mode::overwrite));
      checked.add(std::move(task), entries, problem);
    }
    return checked.submit();
  });
}

}  // namespace

LuState lu(const BatchView& a, Placement placement, SourceLocation where) {
  const Call call{"lu", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}});
    check_order(a);
    check_output({"a", &a}, {});
    BatchView pivots = make_pivots(runtime, a);
    CheckedCall checked(runtime, call, a.count);
    const auto operations = [&](Index entry) { return factoring_operations(shape_at(a, entry)); };
    for (const Share& share :
         launches_for(runtime, {&a, &pivots, &checked.codes()}, operations, placement)) {
      const Interval entries = share.items;
      const Shape shape = shape_at(a, entries.begin);
      const LuProblem problem{shape.rows, shape.cols, strides_at(a, entries.begin),
                              static_cast<Index>(a.conjugated)};
      Task task =
          task_for(runtime, share, [=, type = type_of(a)](const backend::DeviceInfo& device) {
            return plan_lu(type, problem, entries.size(), device);
          });
      task.add(use_of(a, entries, Mode::update));
      task.add(use_of(pivots, entries, Mode::overwrite));
      checked.add(std::move(task), entries, problem);
    }
    return LuState{a, std::move(pivots), checked.submit()};
  });
}

Status solve(const LuState& lu, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where) {
  return solve_with(&lu, lu.factors, b, x, placement, where);
}

Status solve(const BatchView& a, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where) {
  return solve_with(nullptr, a, b, x, placement, where);
}

}  // namespace weft::detail
