#include <fmt/core.h>

#include <memory>

#include "contender.hpp"
#include "problem.hpp"

namespace bench {
namespace {

template <class T>
weft::Batch<T> view_of(const weft::Buffer<T>& values, const Matrices<T>& layout,
                       bool transposed = false) {
  const auto view = weft::Batch(values, layout.count, {layout.leading, layout.cols})
                        .block(0, 0, {layout.rows, layout.cols});
  return transposed ? view.transposed() : view;
}

template <class T>
weft::Buffer<T> upload(const weft::Context& context, const Matrices<T>& matrices) {
  return context.batch<T>(matrices.count, {matrices.leading, matrices.cols}, matrices.values)
      .values();
}

template <class T>
weft::Kernel copy_kernel(const weft::Context& context) {
  return context.kernel(fmt::format("kernel void copy(global const {0}* from, global {0}* to) {{"
                                    "  to[get_global_id(0)] = from[get_global_id(0)]; }}",
                                    reference::for_type<T>("float", "double", "float2", "double2")),
                        "copy");
}

}  // namespace

template <class T>
Contender<T> weft_contender(const Problem<T>& problem, const weft::Context& context) {
  const Case& task = problem.task;
  weft::Buffer<T> out;
  Contender<T> contender{"weft"};
  const auto lu = std::make_shared<weft::Lu<T>>();
  if (task.family == "stencil") {
    if constexpr (weft::Real<T>) {
      const auto grid = context.grid<T>(extents_of(task), problem.out.values);
      out = grid.values();
      contender.run = [grid, stencil = weft::Stencil(problem.points), steps = task.steps] {
        weft::apply(stencil, grid, {.steps = steps, .boundary = weft::Boundary::periodic}).wait();
      };
    }
  } else {
    out = upload(context, problem.out);
    const bool is_product = task.family == "gemm";
    const auto a = view_of(upload(context, problem.a), problem.a, is_product && task.transpose_a);
    const auto b = view_of(upload(context, problem.b), problem.b, task.transpose_b);
    const auto c = view_of(out, problem.out);
    if (is_product) {
      contender.run = [a, b, c, beta = T(task.reads_c ? 1 : 0)] {
        weft::gemm(1, a, b, beta, c).wait();
      };
    } else if (task.family == "lu") {
      contender.run = [c, lu] { (*lu = weft::lu(c)).status().event().wait(); };
    } else {
      contender.run = [a, c] {
        const weft::Status status = weft::solve(a, c);
        status.take();
        status.event().wait();
      };
    }
  }
  contender.reset = [&context, lu, out, old = upload(context, problem.out),
                     copy = copy_kernel<T>(context)] {
    *lu = {};
    context.launch(copy, {out.size()}, weft::read(old), weft::overwrite(out)).wait();
  };
  contender.result = [lu, out, has_pivots = task.family == "lu"] {
    lu->status().take();
    return Result<T>{out.to_host(),
                     has_pivots ? lu->pivots().to_host() : std::vector<std::int32_t>()};
  };
  return contender;
}

#define INSTANTIATE(T) \
  template Contender<T> weft_contender(const Problem<T>&, const weft::Context&);
FOR_ALL_SCALARS(INSTANTIATE)

}  // namespace bench
