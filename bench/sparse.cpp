#include "sparse.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/text.hpp"
#include "ops/sparse/ordering.hpp"
#include "ops/sparse/plan.hpp"
#include "recorded.hpp"
#include "solve_mtx/matrix_market.hpp"

namespace bench {
namespace {

using reference::Csr;

/// A pattern, and the values that each system's are near.
struct Model {
  Csr csr;
  std::vector<std::complex<double>> values;
};

Model model_from_file(const std::string& name) {
  std::error_code unreadable;
  for (const auto& file : std::filesystem::directory_iterator(
           weft::detail::environment("WEFT_TEST_MATRICES"), unreadable)) {
    if (weft::detail::folded(file.path().filename().string()) != name + ".mtx") continue;
    const matrix_market::Matrix matrix = matrix_market::read(file.path());
    return {reference::csr_of(matrix), matrix.values};
  }
  throw std::invalid_argument(fmt::format(
      "the pattern \"{}\" is not band, or grid and a side, or a file in WEFT_TEST_MATRICES", name));
}

template <class T>
SparseProblem<T> make_sparse_problem(const Case& task) {
  const std::string& name = task.pattern;
  const bool is_grid = name.starts_with("grid") && name.size() > 4 && name.size() < 8 &&
                       name.find_first_not_of("0123456789", 4) == std::string::npos;
  const Model model = name == "band" ? Model{reference::band(186, 37)}
                      : is_grid      ? Model{reference::grid(std::stoi(name.substr(4)))}
                                     : model_from_file(name);
  const Csr& csr = model.csr;
  std::mt19937_64 random(std::random_device{}());
  SparseProblem<T> problem{csr, task.count,
                           reference::random_values<T>(task.count * csr.size(), random),
                           reference::random_values<T>(task.count * csr.shape.rows, random),
                           std::vector<int>(csr.shape.cols)};
  std::ranges::iota(problem.places, 0);
  for (Index entry = 0; entry < task.count; ++entry) {
    csr.for_each([&](Index row, Index col, Index at) {
      T& value = problem.values[entry * csr.size() + at];
      if (model.values.empty()) {
        value += row == col ? 8 : 0;
      } else {
        value = reference::perturbed(model.values[at], value);
      }
    });
  }
  return problem;
}

void take_and_wait(const weft::Status& status) {
  status.take();
  status.event().wait();
}

/// The `pivots` of its result are its status. In `sparse_product`, Y = A X has the X of all ones.
template <class T>
Contender<T> weft_on_sparse(const Case& task, const SparseProblem<T>& problem,
                            const weft::Context& context) {
  const auto [rows, cols] = problem.csr.shape;
  const weft::SparseQr<T> qr(context, problem.csr.pattern());
  const auto values = context.batch<T>(problem.count, {problem.csr.size(), 1}, problem.values);
  const auto b = context.batch<T>(problem.count, {rows, 1}, problem.b);
  const auto x =
      context.batch<T>(problem.count, {cols, 1}, std::vector<T>(problem.count * cols, 1));
  const auto last = std::make_shared<weft::Status>();
  const auto wait_for = [last](const weft::Status& status) { take_and_wait(*last = status); };

  const weft::Batch<T> out = task.family == "sparse_product" ? b : x;
  out.assign(std::vector(out.size(), reference::poison<T>()));
  Contender<T> contender{"weft", [] {}, [=] { wait_for(qr.solve(values, b, x)); },
                         [out, last] {
                           return Result<T>{out.to_host(), last->check()
                                                               ? last->to_host()
                                                               : std::vector<std::int32_t>()};
                         }};
  if (task.family == "sparse_solve")
    contender.run = [=, factors = qr.factor(values)] { wait_for(weft::solve(factors, b, x)); };
  if (task.family == "sparse_product")
    contender.run = [=] { qr.multiply(1, values, x, 0, b).wait(); };
  return contender;
}

template <class T>
Contender<T> weft_on_dense(const SparseProblem<T>& all, const Bench& bench) {
  const Csr& csr = all.csr;
  const Index entry_bytes = std::max<Index>(csr.shape.rows * csr.shape.cols, 1) * Index{sizeof(T)};
  const SparseProblem<T> problem =
      all.first((Index{bench.on_cpu() ? 128 : 2048} << 20) / entry_bytes);
  std::vector<T> dense;
  for (Index entry = 0; entry < problem.count; ++entry) {
    std::ranges::copy(
        reference::densified<T>(csr, {problem.values.data() + entry * csr.size(), csr.size(), 1}),
        std::back_inserter(dense));
  }
  const weft::Context& context = bench.contexts.front();
  const auto a = context.batch<T>(problem.count, csr.shape, dense);
  const auto b = context.batch<T>(problem.count, {csr.shape.rows, 1}, problem.b);
  const auto x = context.batch<T>(problem.count, {csr.shape.cols, 1});
  const auto run = [=] { take_and_wait(weft::lstsq(a, b, x)); };
  return {"weft's lstsq", [] {}, run, [x] { return Result<T>{x.to_host()}; }};
}

/// In units of its bound, over a sample of the first `count` systems, unless they have no solution.
template <class T>
double sparse_error(const Case& task, const SparseProblem<T>& problem, const Result<T>& result,
                    Index count) {
  const Csr& csr = problem.csr;
  const auto [rows, cols] = csr.shape;
  const std::vector<T>& out = result.out;
  const std::vector<T> ones(cols, 1);
  double worst = 0;
  for (Index entry = count - 1; entry >= 0; entry -= 1 + count / 40) {
    if (!result.pivots.empty() && result.pivots[entry] > 0) continue;
    const reference::Matrix<T> values{problem.values.data() + entry * csr.size(), csr.size(), 1};
    const double error =
        task.family == "sparse_product"
            ? reference::product_error<T>(1, csr, values, {ones.data(), cols, 1}, 0, {},
                                          {out.data() + entry * rows, rows, 1})
            : reference::backward_error<T>(csr, values, {problem.b.data() + entry * rows, rows, 1},
                                           {out.data() + entry * cols, cols, 1}) /
                  reference::backward_bound(csr);
    worst = std::max(worst, error);
  }
  return worst;
}

/// weft's row, but for its time.
template <class T>
Measurement sparse_row(const Case& task, const SparseProblem<T>& problem, const Bench& bench) {
  namespace detail = weft::detail;
  detail::Runtime& runtime = bench.contexts.front().runtime();
  const Csr& csr = problem.csr;
  const auto analysis =
      detail::analyse(runtime, detail::element_type<T>, csr.pattern().state(), {});
  const weft::SparseSummary summary = analysis->summary;
  const bool factors = task.family == "sparse_qr";
  const Index read = task.family == "sparse_solve" ? summary.factor_size : csr.size();
  const double each = factors ? summary.operations : 2 * static_cast<double>(read);
  const Work work{
      static_cast<double>(task.count * (read + csr.shape.rows + csr.shape.cols) * sizeof(T)),
      static_cast<double>(task.count) * each * (weft::Complex<T> ? 4 : 1)};
  Measurement row{task.name, "", 0, floor_for<T>(work, bench)};
  if (!factors) return row;
  const detail::SparsePlan plan = detail::plan_sparse_qr(
      {task.count, 1, csr.size(), {{csr.size(), 1}}}, *analysis, detail::element_type<T>,
      detail::most_sparse_scratch_bytes, runtime.info(0));
  row.remark =
      fmt::format("{}, scratch {:.0f} MB", summary.is_reordered ? "COLAMD" : "natural",
                  static_cast<double>(plan.plan.groups[0] * plan.slot_elements * sizeof(T)) / 1e6);
  return row;
}

}  // namespace

template <class T>
SparseProblem<T> reordered(const SparseProblem<T>& problem, const std::vector<int>& places,
                           bool keeps_diagonal) {
  const Csr& csr = problem.csr;
  const Index rows = csr.shape.rows;
  std::vector<int> old_rows(rows);
  for (int row = 0; row < rows; ++row) old_rows[keeps_diagonal ? places[row] : row] = row;
  SparseProblem<T> moved{{csr.shape}, problem.count, {}, {}, places};
  std::vector<int> old_places;
  for (const int row : old_rows) {
    std::map<int, int> sorted;
    for (int at = csr.starts[row]; at < csr.starts[row + 1]; ++at)
      sorted[places[csr.columns[at]]] = at;
    for (const auto& [col, at] : sorted) {
      moved.csr.columns.push_back(col);
      old_places.push_back(at);
    }
    moved.csr.end_row();
  }
  for (Index entry = 0; entry < problem.count; ++entry) {
    for (const int at : old_places) moved.values.push_back(problem.values[entry * csr.size() + at]);
    for (const int row : old_rows) moved.b.push_back(problem.b[entry * rows + row]);
  }
  return moved;
}

std::vector<int> colamd_places(const Csr& csr) {
  return weft::detail::colamd_places(weft::detail::tall_rows_of(*csr.pattern().state()));
}

template <class T>
std::vector<Measurement> measure_sparse(const Case& task, const Bench& bench) {
  const SparseProblem<T> problem = make_sparse_problem<T>(task);
  const auto [rows, cols] = problem.csr.shape;
  if (rows * cols == 0) throw std::invalid_argument(task.name + " has nothing to time");
  Contenders<T> contenders;
  for (const weft::Context& context : bench.contexts)
    contenders.push_back(weft_on_sparse(task, problem, context));
  const bool has_peers = bench.peers && task.family == "sparse_qr";
  std::vector<double> scratch;
#ifdef HAVE_CUBLAS
  if (has_peers && rows >= cols && bench.device().name.contains("NVIDIA"))
    scratch = add_cusolver(problem, contenders);
#endif
  if (has_peers && rows >= cols && bench.on_cpu()) add_sparse_cpu_peers(problem, contenders);
  if (has_peers) contenders.push_back(weft_on_dense(problem, bench));

  const std::vector<double> times = race(contenders, bench.on_cpu());
  std::vector<Measurement> measured(bench.contexts.size(), sparse_row(task, problem, bench));
  Measurement& last = measured.back();
  for (std::size_t at = 0; at < contenders.size(); ++at) {
    const std::string& name = contenders[at].name;
    const Result<T> result = contenders[at].result();
    if (const auto flagged = std::ssize(result.pivots) - std::ranges::count(result.pivots, 0))
      measured[at].remark += fmt::format("; {} flagged", flagged);
    const Index count = std::ssize(result.out) / (task.family == "sparse_product" ? rows : cols);
    const double time = times[at] * static_cast<double>(task.count) / static_cast<double>(count);
    if (is_right(task, name, sparse_error(task, problem, result, count), at < measured.size()))
      (at < measured.size() ? measured[at].value : last.peers[name]) = time;
    if (at >= measured.size() && at - measured.size() < scratch.size())
      last.remark += fmt::format("; {} {:.0f} MB", name, scratch[at - measured.size()] / 1e6);
  }
  // It is a bound to keep, and no other library's.
  if (const auto dense = last.peers.extract("weft's lstsq"))
    last.remark += fmt::format("; dense lstsq {:.0f}", dense.mapped());
  if (has_peers && is_h100(bench.device())) last.recorded = recorded_on_h100(task.name);
  return measured;
}

#define INSTANTIATE_SPARSE(T)                                                                  \
  template SparseProblem<T> reordered(const SparseProblem<T>&, const std::vector<int>&, bool); \
  template std::vector<Measurement> measure_sparse<T>(const Case&, const Bench&);
FOR_ALL_SCALARS(INSTANTIATE_SPARSE)

}  // namespace bench
