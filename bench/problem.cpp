#include "problem.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>
#include <ranges>

namespace bench {
namespace {

std::mt19937_64& random() {
  static std::mt19937_64 generator(std::random_device{}());
  return generator;
}

template <class T>
Matrices<T> make_matrices(const Case& task, Index rows, Index cols, bool transposed = false,
                          bool poisoned = false) {
  if (transposed) std::swap(rows, cols);
  Matrices<T> made{task.count, rows, cols, rows + task.padding};
  made.values.resize(made.size(), reference::poison<T>());
  constexpr Index part = Index{1} << 16;
  const Index drawn = poisoned ? 0 : made.size();
  const std::uint64_t seed = random()();
#pragma omp parallel for if (drawn > part)
  for (Index first = 0; first < drawn; first += part) {
    std::mt19937_64 own(seed + first);
    std::ranges::copy(reference::random_values<T>(std::min(part, drawn - first), own),
                      &made.values[first]);
  }
  return made;
}

template <class T>
reference::Matrix<T> entry_of(const Matrices<T>& layout, const std::vector<T>& values, Index entry,
                              bool transposed = false) {
  return {values.data() + entry * layout.stride(), transposed ? layout.cols : layout.rows,
          transposed ? layout.rows : layout.cols, layout.leading, transposed};
}

template <class T>
double blas_error(const Case& task, reference::Matrix<T> a, reference::Matrix<T> b,
                  reference::Matrix<T> old, reference::Matrix<T> now) {
  using reference::Structure;
  const std::string& family = task.family;
  const T beta = task.reads_c ? 1 : 0;
  if (family == "dot") return reference::dot_error(a, b, now(0, 0));
  if (family == "nrm2") return reference::norm_error(a, now(0, 0).real());
  if (family == "scal") return reference::axpby_error<T>(level1_alpha, old, 0, {}, now);
  if (!is_product(task))
    return reference::axpby_error<T>(family == "axpy" ? level1_alpha : 1, a, beta, old, now);
  if (family == "trsm") std::swap(old, now);
  if (is_triangular(task))
    return reference::gemm_error<T>(1, a.as(Structure::triangular, false), old, 0, {}, now);
  const auto symmetric = [](reference::Matrix<T> one) {
    return one.as(Structure::symmetric, false);
  };
  if (family == "syrk")
    return reference::gemm_error<T>(1, a, a.turned(false), beta, symmetric(old), symmetric(now));
  return reference::gemm_error<T>(1, family == "symm" ? symmetric(a) : a, b, beta, old, now);
}

template <class T>
double entry_error(const Problem<T>& problem, const Result<T>& result, Index entry) {
  const Case& task = problem.task;
  if (!problem.ragged.empty()) {
    const auto [m, n, k, a, b, c] = problem.ragged[entry];
    return reference::gemm_error<T>(1, {&problem.a.values[a], m, k}, {&problem.b.values[b], k, n},
                                    task.reads_c ? 1 : 0, {&problem.out.values[c], m, n},
                                    {&result.out[c], m, n});
  }
  const auto old = entry_of(problem.out, problem.out.values, entry);
  const auto now = entry_of(problem.out, result.out, entry);
  const Index notes = entry * std::min(old.rows, old.cols);
  if (task.family == "lu") return reference::lu_error(old, now, &result.pivots[notes]);
  if (task.family == "qr") return reference::qr_error(old, now, &result.taus[notes]);
  if (task.family == "cholesky") return reference::cholesky_error(old, now);
  const auto a = entry_of(problem.a, problem.a.values, entry, task.transpose_a);
  if (task.family == "solve") return reference::solve_error(a, old, now);
  if (task.family == "inverse") {
    // Some libraries make X A the identity, and others A X.
    const double error = reference::inverse_error(a, now);
    return error <= 1 ? error : reference::inverse_error(a.turned(false), now.turned(false));
  }
  if (task.family == "lstsq") return reference::lstsq_error<T>(a, old, {now.values, a.cols, 1});
  return blas_error(task, a, entry_of(problem.b, problem.b.values, entry, task.transpose_b), old,
                    now);
}

/// Keeps the solutions of a triangular system near its right-hand sides in size, and makes a
/// Hermitian matrix positive definite.
template <class T>
void make_dominant(Matrices<T>& a) {
  for (Index col = 0; col < a.count * a.cols; ++col) {
    T* column = &a.values[col * a.leading];
    for (Index row = 0; row < a.rows; ++row) column[row] /= reference::RealOf<T>(a.rows);
    column[col % a.cols] = 1.5 + std::real(column[col % a.cols]) / 4;
  }
}

bool reads_output(const Case& task) {
  if (task.family == "inverse" || task.family == "lstsq") return false;
  return task.reads_c || !is_blas(task) || is_triangular(task) || task.family == "scal";
}

/// The elements that one entry must move, of a symmetric or triangular matrix only those of its
/// triangle, and its operations if it is real.
Work work_in_entry(const Case& task) {
  const std::string& family = task.family;
  const auto [a, b, out] = shapes_of(task);
  const auto size = [](weft::Shape shape, bool is_triangle) {
    const auto rows = static_cast<double>(shape.rows);
    return is_triangle ? rows * (rows + 1) / 2 : rows * static_cast<double>(shape.cols);
  };
  const double of_a = size(a, is_triangular(task) || family == "symm");
  const double of_out = size(out, family == "syrk" || family == "cholesky");
  const double elements = of_a + size(b, false) + (reads_output(task) ? 2 : 1) * of_out;
  const auto m = static_cast<double>(out.rows);
  const auto n = static_cast<double>(out.cols);
  const double steps = std::min(m, n);
  const double of_lu = steps * steps * (std::max(m, n) - steps / 3);
  if (is_factorisation(task))
    return {elements, family == "lu" ? of_lu : family == "qr" ? 2 * of_lu : of_lu / 2};
  if (family == "inverse") return {elements, 3 * of_lu};
  const auto k = static_cast<double>(a.cols);
  if (family == "lstsq") return {elements - m + k, 2 * k * k * (m - k / 3) + 4 * m * k};
  if (family == "solve") return {elements, 2 * m * m * (m / 3 + n)};
  if (!is_product(task)) return {elements, 2 * std::max(of_a, of_out)};
  return {elements, 2 * (is_triangular(task) ? of_a * n : of_out * k)};
}

/// m, n and k of an entry.
std::array<int, 3> draw_sizes(const std::string& mix, Index entry) {
  if (mix == "wide")
    return {32, static_cast<int>(std::pow(4097, std::generate_canonical<double, 53>(random()))),
            32};
  std::uniform_int_distribution size(1, mix == "small" ? 32 : 128);
  if (mix == "skewed")
    size = entry % 200 == 199 ? std::uniform_int_distribution(256, 512)
                              : std::uniform_int_distribution(4, 32);
  return {size(random()), size(random()), size(random())};
}

template <class T>
void make_ragged(Problem<T>& problem) {
  RaggedEntry next;
  for (Index entry = 0; entry < problem.task.count; ++entry) {
    const auto [m, n, k] = draw_sizes(problem.task.mix, entry);
    problem.ragged.push_back({m, n, k, next.a, next.b, next.c});
    next = {0, 0, 0, next.a + Index{m} * k, next.b + Index{k} * n, next.c + Index{m} * n};
  }
  const Case one{.count = 1};
  problem.a = make_matrices<T>(one, next.a, 1);
  problem.b = make_matrices<T>(one, next.b, 1);
  problem.out = make_matrices<T>(one, next.c, 1, false, !problem.task.reads_c);
}

/// A grid that starts as one Fourier mode stays one, so any number of steps has a closed form.
/// Adding two modes of high and low frequency shows a wrong neighbour and a wrong step count.
struct Mode {
  std::array<double, 3> wave{};

  std::complex<double> at(const std::array<Index, 3>& cell) const {
    return std::polar(1.0, std::inner_product(wave.begin(), wave.end(), cell.begin(), 0.0));
  }
};

std::array<Mode, 2> modes_of(const weft::Extents& extents) {
  std::array<Mode, 2> modes;
  for (int axis = 0; axis < extents.dimensions; ++axis) {
    const double unit = 2 * std::numbers::pi / static_cast<double>(extents.cells[axis]);
    modes[0].wave[axis] = unit * (axis + 1);
    modes[1].wave[axis] = unit * std::ceil(0.1 / unit);
  }
  return modes;
}

/// What `steps` do to a mode that the stencil multiplies by `gain`. A wave starts at rest.
std::complex<double> growth(const Case& task, std::complex<double> gain, Index steps) {
  std::complex<double> now = 1;
  for (std::complex<double> old = 1; steps > 0; --steps)
    old = std::exchange(now,
                        is_wave(task) ? (2.0 + wave_coefficient * gain) * now - old : gain * now);
  return now;
}

/// Calls `visit(index, value)` with the exact value after `steps` of every cell that no face has
/// reached.
void exact_grid(const Case& task, const std::vector<weft::StencilPoint>& points, Index steps,
                const auto& visit) {
  const weft::Extents extents = extents_of(task);
  const auto modes = modes_of(extents);
  std::array<std::vector<std::complex<double>>, 2> along_x;
  for (std::size_t mode = 0; mode < 2; ++mode) {
    std::complex<double> gain = 0;
    for (const auto& [offset, weight] : points)
      gain += weight * modes[mode].at({offset[0], offset[1], offset[2]});
    gain = growth(task, gain, steps);
    for (Index x = 0; x < extents.cells[0]; ++x)
      along_x[mode].push_back(gain * modes[mode].at({x, 0, 0}));
  }
  const bool is_periodic = task.boundary.kind == weft::Boundary::Kind::periodic;
  const Index rim = is_periodic ? 0 : steps * std::ranges::max(points.back().offset);
  const auto inner = [&](int axis) {
    const Index skipped = axis < extents.dimensions ? rim : 0;
    if (2 * skipped >= extents.cells[axis])
      throw std::invalid_argument(task.name + " can't be checked, as its faces reach every cell");
    return std::views::iota(skipped, extents.cells[axis] - skipped);
  };
  for (const Index z : inner(2)) {
    for (const Index y : inner(1)) {
      const std::array row = {modes[0].at({0, y, z}), modes[1].at({0, y, z})};
      for (const Index x : inner(0)) {
        visit(x + extents.cells[0] * (y + extents.cells[1] * z),
              (row[0] * along_x[0][x] + row[1] * along_x[1][x]).real());
      }
    }
  }
}

template <class T>
void make_grid(Problem<T>& problem) {
  double total = 0;
  for (const auto& offset : offsets_of(problem.task.stencil)) {
    problem.points.push_back({offset, 1 + std::generate_canonical<double, 53>(random())});
    total += problem.points.back().weight;
  }
  for (auto& [offset, weight] : problem.points) {
    // The Laplacian of order 8.
    constexpr std::array by_distance = {-205.0 / 24, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    weight = is_wave(problem.task) ? by_distance[std::abs(offset[0] + offset[1] + offset[2])]
                                   : weight / total;
  }
  const auto cells = extents_of(problem.task).cells;
  problem.out = {cells[2], cells[0], cells[1], cells[0]};
  problem.out.values.resize(problem.out.size());
  exact_grid(problem.task, problem.points, 0, [&](Index index, double value) {
    problem.out.values[index] = reference::make_scalar<T>(value, 0);
  });
}

template <class T>
double grid_error(const Problem<T>& problem, const Result<T>& result) {
  const Index steps = problem.task.steps + 1;
  const Index roundings =
      steps * (is_wave(problem.task) ? steps : std::ssize(problem.points)) + 4 * problem.out.rows;
  reference::Worst worst;
  exact_grid(problem.task, problem.points, problem.task.steps, [&](Index index, double value) {
    worst.add(std::abs(std::real(result.out[index]) - value),
              2 * roundings * reference::epsilon<T>);
  });
  return worst.ratio();
}

}  // namespace

weft::Extents extents_of(const Case& task) {
  const std::vector<Index>& size = task.sizes;
  return size.size() == 2 ? weft::Extents(size[0], size[1])
                          : weft::Extents(size[0], size[1], size[2]);
}

template <class T>
Problem<T> make_problem(const Case& task) {
  Problem<T> problem{task};
  if (task.family == "stencil") {
    make_grid(problem);
    return problem;
  }
  if (task.family == "ragged") {
    make_ragged(problem);
    return problem;
  }
  const auto [a, b, out] = shapes_of(task);
  problem.a = make_matrices<T>(task, a.rows, a.cols, task.transpose_a);
  problem.b = make_matrices<T>(task, b.rows, b.cols, task.transpose_b);
  problem.out = make_matrices<T>(task, out.rows, out.cols, false,
                                 !reads_output(task) && task.family != "syrk");
  if (task.family == "trsm") make_dominant(problem.a);
  if (task.family == "cholesky") make_dominant(problem.out);
  if (task.family == "inverse") problem.out = problem.a;
  if (task.family == "lstsq") problem.out = problem.b;
  return problem;
}

template <class T>
double error_of(const Problem<T>& problem, const Result<T>& result) {
  if (problem.task.family == "stencil") return grid_error(problem, result);
  const Matrices<T>& out = problem.out;
  Index with_nan = 0;
  for (Index entry = 0; entry < out.count; ++entry) {
    bool has_nan = false;
    for (Index col = 0; col < out.cols; ++col) {
      const T* column = &result.out[entry * out.stride() + col * out.leading];
      has_nan = has_nan || std::any_of(column, column + out.rows, reference::is_nan<T>);
    }
    with_nan += static_cast<Index>(has_nan);
  }
  // Among millions of random float systems, one may be exactly singular.
  const Index allowed = is_solver(problem.task) ? out.count / 1000000 : 0;
  if (with_nan > allowed) return std::numeric_limits<double>::infinity();

  const Index count = problem.task.count;
  const auto affordable =
      static_cast<Index>(4e6 * static_cast<double>(count) / work_of(problem).operations);
  double worst = entry_error(problem, result, count - 1);
  for (Index sample = 0; sample < std::min<Index>(affordable, 256); ++sample) {
    worst = std::max(worst, entry_error(problem, result, static_cast<Index>(random()() % count)));
  }
  return worst;
}

template <class T>
Work work_of(const Problem<T>& problem) {
  const Case& task = problem.task;
  if (!problem.ragged.empty()) {
    const Index elements =
        problem.a.size() + problem.b.size() + (task.reads_c ? 2 : 1) * problem.out.size();
    Work work{static_cast<double>(elements * sizeof(T))};
    for (const RaggedEntry& entry : problem.ragged)
      work.operations += (weft::Complex<T> ? 8.0 : 2.0) * entry.m * entry.n * entry.k;
    return work;
  }
  const auto m = static_cast<double>(task.sizes[0]);
  const auto n = static_cast<double>(task.sizes[1]);
  const auto k = static_cast<double>(task.sizes.size() > 2 ? task.sizes[2] : 1);
  if (task.family == "stencil") {
    const double updates = m * n * k * static_cast<double>(task.steps);
    return {(is_wave(task) ? 4 * updates : 2 * m * n * k) * sizeof(T),
            2 * updates * static_cast<double>(offsets_of(task.stencil).size())};
  }
  const Work entry = work_in_entry(task);
  const auto count = static_cast<double>(task.count);
  return {entry.bytes * count * sizeof(T), entry.operations * count * (weft::Complex<T> ? 4 : 1)};
}

#define INSTANTIATE(T)                                           \
  template Problem<T> make_problem(const Case&);                 \
  template double error_of(const Problem<T>&, const Result<T>&); \
  template Work work_of(const Problem<T>&);
FOR_ALL_SCALARS(INSTANTIATE)
#undef INSTANTIATE

}  // namespace bench
