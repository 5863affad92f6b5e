#include <utility>

#include "ops/batched.hpp"
#include "ops/blas/gemm_plan.hpp"
#include "weft/blas.hpp"

namespace weft::detail {
namespace {

struct Product {
  std::complex<double> alpha;
  BatchView a;
  BatchView b;
  std::complex<double> beta;
  BatchView c;
};

void check_shapes(const BatchView& a, const BatchView& b, const BatchView& c) {
  const std::initializer_list<Operand> operands = {{"a", &a}, {"b", &b}, {"c", &c}};
  for (Index entry = 0; entry < distinct_entries(operands); ++entry) {
    const Shape left = shape_at(a, entry);
    const Shape right = shape_at(b, entry);
    if (left.cols != right.rows) {
      fail(ErrorCode::shape_mismatch,
           "a is {} and b is {}{}: a needs as many columns as b has rows", to_string(left),
           to_string(right), in_entry(operands, entry));
    }
    if (const Shape result(left.rows, right.cols); result != shape_at(c, entry)) {
      fail(ErrorCode::shape_mismatch, "a is {} and b is {}{}, so c must be {}, but it is {}",
           to_string(left), to_string(right), in_entry(operands, entry), to_string(result),
           to_string(shape_at(c, entry)));
    }
  }
}

/// The same product for C as it is stored, which is how the kernel writes it.
Product with_plain_output(Product product) {
  auto& [alpha, a, b, beta, c] = product;
  if (c.transposed) std::swap(a, b);
  if (c.conjugated) {
    alpha = std::conj(alpha);
    beta = std::conj(beta);
  }
  for (BatchView* view : {&a, &b, &c}) {
    view->transposed = view->transposed != c.transposed;
    view->conjugated = view->conjugated != c.conjugated;
  }
  return product;
}

void add_task(Runtime& runtime, const Product& product, const Share& share,
              std::vector<Task>& tasks) {
  const auto& [alpha, a, b, beta, c] = product;
  const Index first = share.items.begin;
  const Shape shape = shape_at(c, first);
  const Index k = alpha == 0.0 ? 0 : shape_at(a, first).cols;
  if (shape.rows == 0 || shape.cols == 0 || (k == 0 && beta == 1.0)) return;

  const GemmLaunch launch{type_of(c),
                          {shape.rows, shape.cols, k, strides_at(a, first), strides_at(b, first),
                           strides_at(c, first), static_cast<Index>(a.conjugated),
                           static_cast<Index>(b.conjugated), static_cast<Index>(beta != 0.0)},
                          share.items.size(),
                          {offset_at(a, first), offset_at(b, first), offset_at(c, first)}};
  Task task = task_for(runtime, share, [launch](const backend::DeviceInfo& device) {
    return plan_gemm(launch, device);
  });
  const Interval read = k == 0 ? Interval{} : share.items;
  task.add(use_of(a, read, Mode::read));
  task.add(use_of(b, read, Mode::read));
  task.add(use_of(c, share.items, beta == 0.0 ? Mode::overwrite : Mode::update));
  add_scalar(task, launch.type, k == 0 ? 0 : alpha);
  add_scalar(task, launch.type, beta);
  task.add_value(launch.count);
  task.add_value(launch.problem);
  tasks.push_back(std::move(task));
}

}  // namespace

Event gemm(std::complex<double> alpha, const BatchView& a, const BatchView& b,
           std::complex<double> beta, const BatchView& c, Placement placement,
           SourceLocation where) {
  const Call call{"gemm", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}, {"b", &b}, {"c", &c}});
    check_shapes(a, b, c);
    check_output({"c", &c}, {{"a", &a}, {"b", &b}});
    const Product product = with_plain_output({alpha, a, b, beta, c});
    std::vector<Task> tasks;
    const auto operations = [&](Index entry) {
      const Shape left = shape_at(a, entry);
      return 2.0 * static_cast<double>(left.rows * left.cols) *
             static_cast<double>(shape_at(b, entry).cols);
    };
    for (const Share& share : launches_for(runtime, {&c, &a, &b}, operations, placement)) {
      add_task(runtime, product, share, tasks);
    }
    return runtime.submit(tasks, call);
  });
}

}  // namespace weft::detail
