

#include <memory>
#include <optional>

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

/// Restores `out` where it is: from a copy on its device, unless it lies on several.
template <class T>
auto restorer(const weft::Context& context, const weft::Buffer<T>& out, const Matrices<T>& old) {
  return [&context, &old, out, kept = upload(context, old)] {
    const weft::Device home = out.home();
    if (home == out.slice(out.size() - 1, 1).home()) {
      weft::copy(weft::Batch(kept, 1, {out.size(), 1}), weft::Batch(out, 1, {out.size(), 1}),
                 {home});
    } else {
      out.assign(old.values);
    }
    context.wait();
  };
}

template <class T>
Contender<T> on_grids(const Problem<T>& problem, const weft::Context& context) {
  const Case& task = problem.task;
  const auto grid_of = [&](const std::vector<T>& values) {
    return context.grid<T>(extents_of(task), values);
  };
  const weft::Grid<T> u = grid_of(problem.out.values);
  const weft::Stencil stencil(problem.points);
  const weft::StencilOptions options = {task.steps, task.boundary};
  Contender<T> contender{"weft", restorer(context, u.values(), problem.out),
                         [=] { weft::apply(stencil, u, options).wait(); },
                         [u] { return Result<T>{u.to_host()}; }};
  if (!is_wave(task)) return contender;
  const weft::Grid<T> old = grid_of(problem.out.values);
  const weft::Grid<T> c = grid_of(std::vector<T>(problem.out.size(), wave_coefficient));
  const weft::Update wave("u' = 2*u - old + c*lap(u); old' = u", {{"lap", stencil}});
  contender.run = [=] { weft::apply(wave, {{"u", u}, {"old", old}, {"c", c}}, options).wait(); };
  contender.reset = [first = contender.reset,
                     second = restorer(context, old.values(), problem.out)] {
    first();
    second();
  };
  return contender;
}

template <class T>
weft::Event call(const Case& task, const weft::Batch<T>& a, const weft::Batch<T>& b,
                 const weft::Batch<T>& out, weft::Placement on) {
  constexpr auto left = weft::Side::left;
  constexpr auto lower = weft::Triangle::lower;
  constexpr auto stored = weft::Diagonal::stored;
  const std::string_view family = task.family;
  const T beta = task.reads_c ? 1 : 0;
  if (family == "gemm") return weft::gemm(1, a, b, beta, out, on);
  if (family == "gemv") return weft::gemv(1, a, b, beta, out, on);
  if (family == "symm") return weft::symm(left, lower, 1, a, b, beta, out, on);
  if (family == "syrk") return weft::syrk(lower, 1, a, beta, out, on);
  if (family == "trmm") return weft::trmm(left, lower, stored, 1, a, out, on);
  if (family == "trsm") return weft::trsm(left, lower, stored, 1, a, out, on);
  if (family == "axpy") return weft::axpy(level1_alpha, a, out, on);
  if (family == "scal") return weft::scal(level1_alpha, out, on);
  if (family == "dot") return weft::dot(a, b, out, on);
  if constexpr (weft::Real<T>) {
    if (family == "nrm2") return weft::nrm2(a, out, on);
  }
  if (!is_solver(task)) return weft::copy(a, out, on);
  const auto top = [&] {
    return task.size_count != 0 ? out : out.block(0, 0, {a.shape().cols, 1});
  };
  const weft::Status status = family == "solve"     ? weft::solve(a, out, on)
                              : family == "inverse" ? weft::inverse(a, out, on)
                                                    : weft::lstsq(a, b, top(), on);
  status.take();
  return status.event();
}

/// What the last factorisation has left beside its factors.
template <class T>
class Factored {
 public:
  weft::Event start(const Case& task, const weft::Batch<T>& a) {
    if (task.family == "qr") return qr_.emplace(weft::qr(a)).event();
    status_ = task.family == "lu" ? lu_.emplace(weft::lu(a)).status()
                                  : weft::cholesky(weft::Triangle::lower, a).status();
    return status_.event();
  }

  Result<T> result(const weft::Buffer<T>& out) const {
    status_.take();
    return {out.to_host(), lu_ ? lu_->pivots().to_host() : std::vector<std::int32_t>(),
            qr_ ? qr_->taus().to_host() : std::vector<T>()};
  }

 private:
  weft::Status status_;
  std::optional<weft::Lu<T>> lu_;
  std::optional<weft::Qr<T>> qr_;
};

/// Makes a case's calls, and waits for them.
template <class T>
void run_calls(const Problem<T>& problem, const weft::Context& context,
               const std::array<weft::Batch<T>, 3>& operands) {
  const Case& task = problem.task;
  std::vector<weft::Event> events;
  for (Index call = 0; call < task.calls; ++call) {
    const Index first = task.count * call / task.calls;
    const auto part = [&](int operand) {
      return operands[operand].slice(first, task.count * (call + 1) / task.calls - first);
    };
    weft::Placement placement;
    if (task.calls > 1) placement.on = context.device(call % std::ssize(context.devices()));
    events.push_back(bench::call(task, part(0), part(1), part(2), placement));
  }
  for (const weft::Event& event : events) event.wait();
}

template <class T>
std::array<weft::Batch<T>, 3> views_of(const Problem<T>& problem,
                                       const std::array<weft::Buffer<T>, 3>& values) {
  const Case& task = problem.task;
  return {view_of(values[0], problem.a, task.transpose_a),
          view_of(values[1], problem.b, task.transpose_b), view_of(values[2], problem.out)};
}

template <class T>
std::function<void()> ragged_call(const Problem<T>& problem,
                                  const std::array<weft::Buffer<T>, 3>& values) {
  std::array<std::vector<weft::Shape>, 3> shapes;
  for (const RaggedEntry& entry : problem.ragged) {
    shapes[0].emplace_back(entry.m, entry.k);
    shapes[1].emplace_back(entry.k, entry.n);
    shapes[2].emplace_back(entry.m, entry.n);
  }
  const auto views = [shapes, values] {
    return std::array{weft::Batch(values[0], shapes[0]), weft::Batch(values[1], shapes[1]),
                      weft::Batch(values[2], shapes[2])};
  };
  return [&task = problem.task, views, kept = views()] {
    const auto [a, b, c] = task.has_new_shapes ? views() : kept;
    weft::gemm(1, a, b, T(task.reads_c ? 1 : 0), c).wait();
  };
}

/// Each run lends the arrays anew.
template <class T>
Contender<T> on_host_arrays(const Problem<T>& problem, const weft::Context& context) {
  const auto place = [&](const std::vector<T>& values) {
    std::shared_ptr<void> owner;
    std::span<T> array;
    const auto keep = [&](const auto& made) {
      std::ranges::copy(values, made->begin());
      array = *made;
      owner = made;
    };
    if (problem.task.host == "pinned") {
      keep(std::make_shared<weft::PinnedArray<T>>(context.pinned<T>(std::ssize(values))));
    } else {
      keep(std::make_shared<std::vector<T>>(values.size()));
    }
    return std::pair(array, owner);
  };
  const std::array arrays = {place(problem.a.values), place(problem.b.values),
                             place(problem.out.values)};
  const std::span<T> out = arrays[2].first;
  const auto lend = [&context](std::span<T> array, const Matrices<T>& layout) {
    return context.lend(layout.count, {layout.leading, layout.cols}, array).values();
  };
  return {"weft", [&problem, out] { std::ranges::copy(problem.out.values, out.begin()); },
          [&problem, &context, arrays, lend] {
            run_calls(problem, context,
                      views_of(problem,
                               {lend(arrays[0].first, problem.a), lend(arrays[1].first, problem.b),
                                lend(arrays[2].first, problem.out)}));
          },
          [out] { return Result<T>{{out.begin(), out.end()}}; }};
}

}  // namespace

template <class T>
Contender<T> weft_contender(const Problem<T>& problem, const weft::Context& context) {
  const Case& task = problem.task;
  if (!task.host.empty()) return on_host_arrays(problem, context);
  if constexpr (weft::Real<T>) {
    if (task.family == "stencil") return on_grids(problem, context);
  }
  weft::Buffer<T> out;
  Contender<T> contender{"weft"};
  const auto factored = std::make_shared<Factored<T>>();
  if (task.family == "ragged") {
    out = upload(context, problem.out);
    contender.run =
        ragged_call(problem, {upload(context, problem.a), upload(context, problem.b), out});
  } else {
    out = upload(context, problem.out);
    const auto operands =
        views_of(problem, {upload(context, problem.a), upload(context, problem.b), out});
    if (is_factorisation(task)) {
      contender.run = [&task, a = operands[2], factored] { factored->start(task, a).wait(); };
    } else {
      contender.run = [&problem, &context, operands] { run_calls(problem, context, operands); };
    }
  }
  contender.reset = [factored, restore = restorer(context, out, problem.out)] {
    *factored = {};
    restore();
  };
  contender.result = [factored, out] { return factored->result(out); };
  return contender;
}

template <class T>
Contender<T> weft_on_ragged(const Problem<T>& whole, const std::vector<Problem<T>>& parts,
                            const weft::Context& context) {
  const Case& task = whole.task;
  std::array<std::vector<weft::Shape>, 3> shapes;
  std::vector<weft::Submatrix> solutions;
  for (Index entry = 0; entry < task.count; ++entry) {
    const std::array own = shapes_of(parts[entry % task.size_count].task);
    for (std::size_t at = 0; at < 3; ++at) shapes[at].push_back(own[at]);
    solutions.push_back({0, 0, {own[0].cols, 1}});
  }
  const weft::Buffer<T> out = upload(context, whole.out);
  const weft::Batch<T> all(out, shapes[2]);
  const auto factored = std::make_shared<Factored<T>>();
  return {"weft", restorer(context, out, whole.out),
          [&task, factored, a = weft::Batch(upload(context, whole.a), shapes[0]),
           b = weft::Batch(upload(context, whole.b), shapes[1]),
           x = task.family == "lstsq" ? all.blocks(solutions) : all] {
            (is_factorisation(task) ? factored->start(task, x) : call(task, a, b, x, {})).wait();
          },
          [factored, out] { return factored->result(out); }};
}

template <class T>
Contender<T> weft_on_parts(const std::vector<Problem<T>>& parts, const weft::Context& context) {
  std::vector<std::function<void()>> resets;
  std::vector<std::function<void()>> starts;
  for (const Problem<T>& part : parts) {
    const weft::Buffer<T> out = upload(context, part.out);
    resets.push_back(restorer(context, out, part.out));
    starts.push_back([&task = part.task, on = views_of(part, {upload(context, part.a),
                                                              upload(context, part.b), out})] {
      is_factorisation(task) ? Factored<T>().start(task, on[2])
                             : call(task, on[0], on[1], on[2], {});
    });
  }
  return {"uniform batches",
          [resets] {
            for (const auto& reset : resets) reset();
          },
          [starts, &context] {
            for (const auto& start : starts) start();
            context.wait();
          }};
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define INSTANTIATE(T)                                                                    \
  template Contender<T> weft_contender(const Problem<T>&, const weft::Context&);          \
  template Contender<T> weft_on_ragged(const Problem<T>&, const std::vector<Problem<T>>&, \
                                       const weft::Context&);                             \
  template Contender<T> weft_on_parts(const std::vector<Problem<T>>&, const weft::Context&);
// NOLINTEND(bugprone-macro-parentheses)
FOR_ALL_SCALARS(INSTANTIATE)
#undef INSTANTIATE

}  // namespace bench
