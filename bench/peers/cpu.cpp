// OpenMP loops over native libraries, built for this machine.
#include <cblas.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "contender.hpp"
#include "peers/eigen.hpp"
#include "problem.hpp"
#include "support/lapack.hpp"

#ifdef HAVE_LIBXSMM
#include <libxsmm.h>
#endif

namespace bench {
namespace {

/// An array on a cache line's boundary, as weft's are.
template <class T>
std::shared_ptr<T> aligned_array(std::size_t size) {
  return {static_cast<T*>(std::aligned_alloc(64, (size * sizeof(T) + 127) / 64 * 64)), std::free};
}

/// The peers' shared arrays. A run overwrites `out`, and for a solver also `a`.
template <class T>
struct Arrays {
  explicit Arrays(const Problem<T>& inputs)
      : problem(&inputs),
        a(aligned_array<T>(inputs.a.size())),
        b(aligned_array<T>(inputs.b.size())),
        out(aligned_array<T>(inputs.out.size())),
        pivots(is_dense(inputs.task) ? inputs.task.count * steps() : 0),
        taus(inputs.task.family == "qr" ? pivots.size() : 0) {
    std::ranges::copy(inputs.a.values, a.get());
    std::ranges::copy(inputs.b.values, b.get());
    reset();
  }

  Index steps() const {
    return is_factorisation(problem->task) ? std::min(problem->out.rows, problem->out.cols)
                                           : problem->out.rows;
  }
  void reset() {
    const auto restore = [](const std::vector<T>& from, T* to) {
#pragma omp parallel for schedule(static)
      for (std::size_t at = 0; at < from.size(); ++at) to[at] = from[at];
    };
    if (is_solver(problem->task)) restore(problem->a.values, a.get());
    restore(problem->out.values, out.get());
  }
  Entry<T> entry(Index index) {
    return {a.get() + index * problem->a.stride(), b.get() + index * problem->b.stride(),
            out.get() + index * problem->out.stride(),
            pivots.data() + (pivots.empty() ? 0 : index * steps()),
            taus.data() + (taus.empty() ? 0 : index * steps())};
  }

  const Problem<T>* problem;
  std::shared_ptr<T> a;
  std::shared_ptr<T> b;
  std::shared_ptr<T> out;
  std::vector<std::int32_t> pivots;
  std::vector<T> taus;
};

/// The arrays are shared, so a result is that of one more run.
template <class T>
Contender<T> on_arrays(const char* name, const std::shared_ptr<Arrays<T>>& arrays,
                       const std::function<void()>& run) {
  return {name, [arrays] { (*arrays).reset(); }, run,
          [arrays, run] {
            (*arrays).reset();
            run();
            const T* out = arrays->out.get();
            return Result<T>{
                {out, out + arrays->problem->out.size()}, arrays->pivots, arrays->taus};
          }};
}

template <class T>
Contender<T> loop(const char* name, const std::shared_ptr<Arrays<T>>& arrays, const auto& body) {
  return on_arrays<T>(name, arrays, [arrays, body] {
    const Index count = arrays->problem->task.count;
#pragma omp parallel for schedule(static)
    for (Index index = 0; index < count; ++index) body(arrays->entry(index));
  });
}

template <class T>
void add_libxsmm([[maybe_unused]] const std::shared_ptr<Arrays<T>>& arrays,
                 [[maybe_unused]] Contenders<T>& contenders) {
#ifdef HAVE_LIBXSMM
  if constexpr (weft::Real<T>) {
    const Problem<T>& problem = *arrays->problem;
    const Sizes s(problem);
    const int flags = LIBXSMM_GEMM_FLAGS(problem.task.transpose_a ? 'T' : 'N',
                                         problem.task.transpose_b ? 'T' : 'N');
    for (const int prefetch : {LIBXSMM_GEMM_PREFETCH_NONE, LIBXSMM_GEMM_PREFETCH_AL2BL2_VIA_C}) {
      const libxsmm_mmfunction<T> kernel(flags, s.m, s.n, s.k, s.lda, s.ldb, s.ldc, T(1),
                                         T(problem.task.reads_c ? 1 : 0), prefetch);
      if (!kernel) continue;
      const Index a_stride = problem.a.stride();
      const Index b_stride = problem.b.stride();
      contenders.push_back(loop("LIBXSMM", arrays, [=](Entry<T> at) {
        kernel(at.a, at.b, at.out, at.a + a_stride, at.b + b_stride, at.out);
      }));
    }
  }
#endif
}

/// CBLAS takes a real scalar by value, and a complex one by address.
template <class T>
auto scalar(const T& value) {
  return reference::for_type<T>(value, value, &value, &value);
}

#define CBLAS(routine) \
  reference::for_type<T>(cblas_s##routine, cblas_d##routine, cblas_c##routine, cblas_z##routine)

CBLAS_TRANSPOSE operation(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

template <class T>
void call_openblas(const Case& task, const Sizes& s, const T* a, const T* b, T* c) {
  CBLAS(gemm)
  (CblasColMajor, operation(task.transpose_a), operation(task.transpose_b), s.m, s.n, s.k,
   scalar(T(1)), a, s.lda, b, s.ldb, scalar(T(task.reads_c ? 1 : 0)), c, s.ldc);
}

/// Empty for a routine that it lacks, and for level 1 on matrices with gaps.
template <class T>
std::function<void(Entry<T>)> openblas_for(const Problem<T>& problem) {
  const Case& task = problem.task;
  const Sizes s(problem);
  const T one = 1;
  const T beta = task.reads_c ? 1 : 0;
  const T alpha = level1_alpha;
  const auto size = static_cast<int>(task.sizes[0] * task.sizes[1]);
  const auto triangular = [=](auto routine) {
    return [=](Entry<T> at) {
      routine(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, s.m, s.n,
              scalar(one), at.a, s.lda, at.out, s.ldc);
    };
  };
  std::map<std::string, std::function<void(Entry<T>)>> calls = {
      {"gemm", [&task, s](Entry<T> at) { call_openblas(task, s, at.a, at.b, at.out); }},
      {"gemv",
       [=, &problem](Entry<T> at) {
         CBLAS(gemv)
         (CblasColMajor, operation(problem.task.transpose_a), problem.a.rows, problem.a.cols,
          scalar(one), at.a, s.lda, at.b, 1, scalar(beta), at.out, 1);
       }},
      {"symm",
       [=](Entry<T> at) {
         CBLAS(symm)
         (CblasColMajor, CblasLeft, CblasLower, s.m, s.n, scalar(one), at.a, s.lda, at.b, s.ldb,
          scalar(beta), at.out, s.ldc);
       }},
      {"syrk",
       [=](Entry<T> at) {
         CBLAS(syrk)
         (CblasColMajor, CblasLower, CblasNoTrans, s.m, s.k, scalar(one), at.a, s.lda, scalar(beta),
          at.out, s.ldc);
       }},
      {"trmm", triangular(CBLAS(trmm))},
      {"trsm", triangular(CBLAS(trsm))},
      {"axpy",
       [=](Entry<T> at) {
         CBLAS(axpy)
         (size, scalar(alpha), at.a, 1, at.out, 1);
       }},
      {"scal",
       [=](Entry<T> at) {
         CBLAS(scal)
         (size, scalar(alpha), at.out, 1);
       }},
      {"copy", [=](Entry<T> at) {
         CBLAS(copy)
         (size, at.a, 1, at.out, 1);
       }}};
  if constexpr (weft::Real<T>) {
    const auto dot = reference::for_type<T>(cblas_sdot, cblas_ddot, 0, 0);
    const auto nrm2 = reference::for_type<T>(cblas_snrm2, cblas_dnrm2, 0, 0);
    calls["dot"] = [=](Entry<T> at) { *at.out = dot(size, at.a, 1, at.b, 1); };
    calls["nrm2"] = [=](Entry<T> at) { *at.out = nrm2(size, at.a, 1); };
  }
  return is_product(task) || task.padding == 0 ? calls[task.family] : nullptr;
}

template <class T>
std::function<void(Entry<T>)> lapacke_for(const Problem<T>& problem) {
  const Sizes s(problem);
  const std::map<std::string, std::function<void(Entry<T>)>> calls = {
      {"lu", [s](Entry<T> at) { reference::getrf(s.m, s.n, at.out, s.ldc, at.pivots); }},
      {"solve",
       [s](Entry<T> at) { reference::gesv(s.m, s.n, at.a, s.lda, at.pivots, at.out, s.ldc); }},
      {"inverse",
       [s](Entry<T> at) {
         reference::getrf(s.m, s.m, at.out, s.ldc, at.pivots);
         reference::getri(s.m, at.out, s.ldc, at.pivots);
       }},
      {"cholesky", [s](Entry<T> at) { reference::potrf(s.m, at.out, s.ldc); }},
      {"qr", [s](Entry<T> at) { reference::geqrf(s.m, s.n, at.out, s.ldc, at.taus); }},
      {"lstsq", [s](Entry<T> at) { reference::gels(s.m, s.k, 1, at.a, s.lda, at.out, s.ldc); }}};
  return calls.at(problem.task.family);
}

template <class T>
void add_ragged_peers(const std::shared_ptr<Arrays<T>>& arrays, Contenders<T>& contenders) {
  const Problem<T>& problem = *arrays->problem;
  const auto add = [&](const char* name, const auto& body) {
    contenders.push_back(on_arrays<T>(name, arrays, [arrays, &problem, body] {
#pragma omp parallel for schedule(dynamic, 16)
      for (std::size_t index = 0; index < problem.ragged.size(); ++index) {
        const RaggedEntry& entry = problem.ragged[index];
        body(index, arrays->a.get() + entry.a, arrays->b.get() + entry.b,
             arrays->out.get() + entry.c);
      }
    }));
  };
  const auto openblas = [&problem](std::size_t index, const T* a, const T* b, T* c) {
    call_openblas(problem.task, Sizes(problem.ragged[index]), a, b, c);
  };
  add("OpenBLAS", openblas);
#ifdef HAVE_LIBXSMM
  // It leaves large entries to BLAS, as its own `libxsmm_gemm` does.
  if constexpr (weft::Real<T>) {
    std::vector<libxsmm_mmfunction<T>> kernels(problem.ragged.size());
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      const Sizes s(problem.ragged[index]);
      if (Index{s.m} * s.n * s.k > LIBXSMM_MAX_MNK) continue;
      kernels[index] = {LIBXSMM_GEMM_FLAG_NONE,
                        s.m,
                        s.n,
                        s.k,
                        s.lda,
                        s.ldb,
                        s.ldc,
                        T(1),
                        T(problem.task.reads_c ? 1 : 0),
                        LIBXSMM_GEMM_PREFETCH_NONE};
    }
    add("LIBXSMM", [kernels, openblas](std::size_t index, const T* a, const T* b, T* c) {
      kernels[index] ? kernels[index](a, b, c) : openblas(index, a, b, c);
    });
  }
#endif
}

/// One row of a periodic grid, from the rows that its points read.
template <class T, std::size_t Points>
void stencil_row(const std::vector<weft::StencilPoint>& points, const std::array<Index, 3>& cells,
                 Index row, const T* from, T* __restrict to) {
  std::array<const T*, Points> rows{};
  std::array<T, Points> weights{};
  for (std::size_t at = 0; at < Points; ++at) {
    const Index y = (row % cells[1] + points[at].offset[1] + 2 * cells[1]) % cells[1];
    const Index z = (row / cells[1] + points[at].offset[2] + 2 * cells[2]) % cells[2];
    rows[at] = from + (z * cells[1] + y) * cells[0] + points[at].offset[0];
    weights[at] = static_cast<T>(points[at].weight);
  }
  constexpr Index edge = 2;
#pragma omp simd
  for (Index x = edge; x < cells[0] - edge; ++x) {
    T sum = 0;
#pragma GCC unroll 27
    for (std::size_t at = 0; at < Points; ++at) sum += weights[at] * rows[at][x];
    to[x] = sum;
  }
  for (Index side = -edge; side < edge; ++side) {
    const Index x = (side + 2 * cells[0]) % cells[0];
    to[x] = 0;
    for (std::size_t at = 0; at < Points; ++at) {
      const int shift = points[at].offset[0];
      to[x] += weights[at] * rows[at][(x + shift + 2 * cells[0]) % cells[0] - shift];
    }
  }
}

template <class T>
Contender<T> openmp_stencil(const std::shared_ptr<Arrays<T>>& arrays) {
  const Problem<T>& problem = *arrays->problem;
  const std::map<std::size_t, decltype(&stencil_row<T, 5>)> by_points = {
      {5, stencil_row<T, 5>},   {7, stencil_row<T, 7>},   {9, stencil_row<T, 9>},
      {13, stencil_row<T, 13>}, {25, stencil_row<T, 25>}, {27, stencil_row<T, 27>}};
  arrays->a = aligned_array<T>(problem.out.size());
  return on_arrays<T>(
      "OpenMP", arrays, [arrays, &problem, update = by_points.at(problem.points.size())] {
        const auto cells = extents_of(problem.task).cells;
        for (Index step = 0; step < problem.task.steps; ++step) {
#pragma omp parallel for schedule(static)
          for (Index row = 0; row < cells[1] * cells[2]; ++row) {
            update(problem.points, cells, row, arrays->out.get(), arrays->a.get() + row * cells[0]);
          }
          std::swap(arrays->a, arrays->out);
        }
      });
}

}  // namespace

template <class T>
void add_cpu_peers(const Problem<T>& problem, Contenders<T>& contenders) {
  openblas_set_num_threads(1);
  const auto arrays = std::make_shared<Arrays<T>>(problem);
  const std::string& family = problem.task.family;
  if (family == "stencil") {
    if (is_wave(problem.task) || problem.task.boundary.kind != weft::Boundary::Kind::periodic)
      return;
    if constexpr (weft::Real<T>) contenders.push_back(openmp_stencil(arrays));
    return;
  }
  if (family == "ragged") return add_ragged_peers(arrays, contenders);
  if (is_blas(problem.task)) {
    if (family == "gemm" || family == "gemv") add_libxsmm(arrays, contenders);
    if (const auto body = openblas_for(problem))
      contenders.push_back(loop("OpenBLAS", arrays, body));
  } else {
    contenders.push_back(loop("LAPACKE", arrays, lapacke_for(problem)));
  }
  if constexpr (weft::Real<T>) {
    if (const auto body = fixed_size_eigen<T>(problem.task)) {
      contenders.push_back(loop("Eigen", arrays, body));
    }
  }
}

#define INSTANTIATE(T) template void add_cpu_peers(const Problem<T>&, Contenders<T>&);
FOR_ALL_SCALARS(INSTANTIATE)
#undef INSTANTIATE

}  // namespace bench
