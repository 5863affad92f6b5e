#include <optional>
#include <utility>

#include "ops/batched.hpp"
#include "ops/blas/tiles.hpp"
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

/// Its operands in the kernel's order, from the entries of `share`.
Task with_arguments(Task task, const Product& product, const Share& share, const GemmLaunch& launch,
                    Use tiles) {
  const auto& [alpha, a, b, beta, c] = product;
  const bool multiplies = launch.problem.k != 0;
  const Interval read = multiplies ? share.items : Interval{};
  task.add(use_of(a, read, Mode::read));
  task.add(use_of(b, read, Mode::read));
  task.add(use_of(c, share.items, beta == 0.0 ? Mode::overwrite : Mode::update));
  task.add(std::move(tiles));
  add_scalar(task, launch.type, multiplies ? alpha : 0);
  add_scalar(task, launch.type, beta);
  task.add_value(launch.count);
  task.add_value(launch.problem);
  return task;
}

GemmProblem problem_for(const Product& product, Shape shape, Index k, const auto& strides_of) {
  const auto& [alpha, a, b, beta, c] = product;
  return {shape.rows,
          shape.cols,
          alpha == 0.0 ? 0 : k,
          strides_of(a),
          strides_of(b),
          strides_of(c),
          static_cast<Index>(a.conjugated),
          static_cast<Index>(b.conjugated),
          static_cast<Index>(beta != 0.0)};
}

std::optional<Task> uniform_task(Runtime& runtime, const Product& product, const Share& share) {
  const auto& [alpha, a, b, beta, c] = product;
  const Index first = share.items.begin;
  const GemmLaunch launch{
      type_of(c),
      problem_for(product, shape_at(c, first), shape_at(a, first).cols,
                  [&](const BatchView& view) { return strides_at(view, first); }),
      share.items.size(),
      {offset_at(a, first), offset_at(b, first), offset_at(c, first)}};
  if (launch.problem.m == 0 || launch.problem.n == 0 || (launch.problem.k == 0 && beta == 1.0))
    return std::nullopt;
  Task task = task_for(runtime, share, [launch](const backend::DeviceInfo& device) {
    return plan_gemm(launch, device);
  });
  return with_arguments(std::move(task), product, share, launch, {});
}

/// `kept` gets the list of tiles, which must live until the task has been submitted.
std::optional<Task> ragged_task(Runtime& runtime, const Product& product, const Share& share,
                                const Call& call,
                                std::vector<std::shared_ptr<StorageHandle>>& kept) {
  const ElementType type = type_of(product.c);
  const Shape largest = tile_shape(type, runtime.info(share.device));
  const auto list_tiles = [&] {
    const std::vector<Tile> tiles =
        tiles_of(product.a, product.b, product.c, share.items, largest,
                 runtime.info(share.device).mapping != backend::Mapping::cpu);
    return runtime.table(std::as_bytes(std::span(tiles)), share.device, call);
  };
  Storage& tiles =
      kept.emplace_back(remembered({&product.c, &product.a, &product.b},
                                   {share.items.begin, share.items.end, largest.rows, largest.cols},
                                   list_tiles))
          ->storage();
  const auto strides_of = [](const BatchView& view) {
    return view.transposed ? Strides{0, 0, 1} : Strides{0, 1, 0};
  };
  const GemmLaunch launch{type, problem_for(product, {}, 1, strides_of),
                          tiles.geometry.size() / Index{sizeof(Tile)}};
  if (launch.count == 0 || (product.alpha == 0.0 && product.beta == 1.0)) return std::nullopt;
  Task task = task_for(runtime, share, [launch, largest](const backend::DeviceInfo& device) {
    if (tile_shape(launch.type, device) != largest)
      fail(ErrorCode::unsupported, "its tiles are for another device");
    return plan_ragged_gemm(launch, device);
  });
  return with_arguments(std::move(task), product, share, launch, all_of(tiles, Mode::read));
}

}  // namespace

Event gemm(std::complex<double> alpha, const BatchView& a, const BatchView& b,
           std::complex<double> beta, const BatchView& c, Placement placement,
           SourceLocation where) {
  const Call call{"gemm", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}, {"b", &b}, {"c", &c}});
    remembered({&c, &a, &b}, {}, [&] {
      check_shapes(a, b, c);
      return true;
    });
    check_output({"c", &c}, {{"a", &a}, {"b", &b}});
    const Product product = with_plain_output({alpha, a, b, beta, c});
    std::vector<Task> tasks;
    const auto operations = [&](Index entry) {
      const Shape left = shape_at(a, entry);
      return 2.0 * static_cast<double>(left.rows * left.cols) *
             static_cast<double>(shape_at(b, entry).cols);
    };
    const bool is_ragged = a.ragged || b.ragged || c.ragged;
    std::vector<std::shared_ptr<StorageHandle>> lists;
    for (const Share& share :
         launches_for(runtime, {&c, &a, &b}, operations, placement,
                      is_ragged ? Reach{true, most_elements_in_tiles} : Reach{})) {
      auto task = is_ragged && share.items.size() > 1
                      ? ragged_task(runtime, product, share, call, lists)
                      : uniform_task(runtime, product, share);
      if (task) tasks.push_back(std::move(*task));
    }
    return runtime.submit(tasks, call);
  });
}

}  // namespace weft::detail
