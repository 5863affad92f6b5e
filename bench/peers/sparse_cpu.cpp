// OpenMP loops over SuiteSparseQR and Eigen's SparseQR. Each thread keeps an analysis.
#include <cblas.h>
#include <omp.h>

#include <Eigen/SparseQR>
#include <complex>
#include <deque>
#include <memory>
#include <suitesparse/SuiteSparseQR.hpp>

#include "sparse.hpp"

namespace bench {
namespace {

/// In the form that both take, so that no conversion is timed.
template <class Own, class Integer, class T>
std::vector<Eigen::SparseMatrix<Own, Eigen::ColMajor, Integer>> matrices_of(
    const SparseProblem<T>& problem) {
  const reference::Csr& csr = problem.csr;
  std::vector<Eigen::SparseMatrix<Own, Eigen::ColMajor, Integer>> matrices;
  matrices.reserve(problem.count);
  for (Index entry = 0; entry < problem.count; ++entry) {
    matrices.emplace_back(Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>>(
                              csr.shape.rows, csr.shape.cols, csr.size(), csr.starts.data(),
                              csr.columns.data(), &problem.values[entry * csr.size()])
                              .template cast<Own>());
  }
  return matrices;
}

/// It has double precision only.
template <class T>
class SuiteSparseSolver {
 public:
  using Own = std::conditional_t<weft::Complex<T>, std::complex<double>, double>;
  using Integer = SuiteSparse_long;
  using Matrix = Eigen::SparseMatrix<Own, Eigen::ColMajor, Integer>;

  SuiteSparseSolver(Matrix& pattern, bool reorders) {
    cholmod_l_start(&common_);
    cholmod_sparse a = view_of(pattern);
    factors_ = SuiteSparseQR_symbolic<Own>(reorders ? SPQR_ORDERING_BEST : SPQR_ORDERING_NATURAL, 0,
                                           &a, &common_);
  }
  SuiteSparseSolver(const SuiteSparseSolver&) = delete;
  SuiteSparseSolver& operator=(const SuiteSparseSolver&) = delete;
  ~SuiteSparseSolver() {
    SuiteSparseQR_free(&factors_, &common_);
    cholmod_l_finish(&common_);
  }

  void solve(Matrix& matrix, Own* b, Own* x) {
    cholmod_sparse a = view_of(matrix);
    SuiteSparseQR_numeric<Own>(SPQR_NO_TOL, &a, factors_, &common_);
    cholmod_dense side{a.nrow, 1, a.nrow, a.nrow, b, nullptr, a.xtype, CHOLMOD_DOUBLE};
    cholmod_dense* turned = SuiteSparseQR_qmult<Own>(SPQR_QTX, factors_, &side, &common_);
    cholmod_dense* solution =
        SuiteSparseQR_solve<Own>(SPQR_RETX_EQUALS_B, factors_, turned, &common_);
    std::copy_n(static_cast<Own*>(solution->x), a.ncol, x);
    cholmod_l_free_dense(&turned, &common_);
    cholmod_l_free_dense(&solution, &common_);
  }

 private:
  static cholmod_sparse view_of(Matrix& matrix) {
    return {.nrow = static_cast<std::size_t>(matrix.rows()),
            .ncol = static_cast<std::size_t>(matrix.cols()),
            .nzmax = static_cast<std::size_t>(matrix.nonZeros()),
            .p = matrix.outerIndexPtr(),
            .i = matrix.innerIndexPtr(),
            .x = matrix.valuePtr(),
            .itype = CHOLMOD_LONG,
            .xtype = weft::Complex<T> ? CHOLMOD_COMPLEX : CHOLMOD_REAL,
            .dtype = CHOLMOD_DOUBLE,
            .sorted = 1,
            .packed = 1};
  }

  cholmod_common common_{};
  SuiteSparseQR_factorization<Own>* factors_ = nullptr;
};

/// Its matrices come in the order that it is to use.
template <class T>
class EigenSolver {
 public:
  using Own = T;
  using Integer = int;
  using Matrix = Eigen::SparseMatrix<T>;

  EigenSolver(Matrix& pattern, bool /*reorders*/) {
    qr_.setPivotThreshold(0);
    qr_.analyzePattern(pattern);
  }

  void solve(Matrix& matrix, T* b, T* x) {
    using Vector = Eigen::Map<Eigen::VectorX<T>>;
    qr_.factorize(matrix);
    Vector(x, matrix.cols()) = qr_.solve(Vector(b, matrix.rows()));
  }

 private:
  Eigen::SparseQR<Matrix, Eigen::NaturalOrdering<int>> qr_;
};

template <class Solver, class T>
Contender<T> loop_over(const char* name, const SparseProblem<T>& problem, bool reorders) {
  using Own = Solver::Own;
  struct Loop {
    std::vector<typename Solver::Matrix> matrices;
    std::vector<Own> b, x;
    std::deque<Solver> solvers;
  };
  const weft::Shape shape = problem.csr.shape;
  const auto loop = std::make_shared<Loop>(
      Loop{matrices_of<Own, typename Solver::Integer>(problem),
           {problem.b.begin(), problem.b.end()},
           std::vector(problem.count * shape.cols, reference::poison<Own>())});
  for (int thread = 0; thread < omp_get_max_threads(); ++thread)
    loop->solvers.emplace_back(loop->matrices.front(), reorders);
  const auto run = [loop, shape] {
#pragma omp parallel for schedule(dynamic)
    for (std::size_t entry = 0; entry < loop->matrices.size(); ++entry) {
      loop->solvers[omp_get_thread_num()].solve(loop->matrices[entry], &loop->b[entry * shape.rows],
                                                &loop->x[entry * shape.cols]);
    }
  };
  return {name, [] {}, run,
          [loop, pattern = problem.first(1)] {
            return pattern.result_from({loop->x.begin(), loop->x.end()});
          }};
}

}  // namespace

template <class T>
void add_sparse_cpu_peers(const SparseProblem<T>& problem, Contenders<T>& contenders) {
  openblas_set_num_threads(1);
  // All systems would take them up to minutes. A sample stays in the cache, which favours them.
  const Index for_each_thread = 1 + 200'000 / (problem.csr.size() + 1);
  const SparseProblem<T> some = problem.first(omp_get_max_threads() * for_each_thread);
  contenders.push_back(loop_over<SuiteSparseSolver<T>>("SuiteSparseQR (natural)", some, false));
  contenders.push_back(loop_over<SuiteSparseSolver<T>>("SuiteSparseQR (reordered)", some, true));
  const SparseProblem<T> few = problem.first(omp_get_max_threads() * (1 + for_each_thread / 16));
  contenders.push_back(loop_over<EigenSolver<T>>("Eigen (natural)", few, false));
  const bool is_square = few.csr.shape.rows == few.csr.shape.cols;
  contenders.push_back(loop_over<EigenSolver<T>>(
      "Eigen (COLAMD)", reordered(few, colamd_places(few.csr), is_square), false));
}

#define INSTANTIATE_SPARSE_PEERS(T) \
  template void add_sparse_cpu_peers(const SparseProblem<T>&, Contenders<T>&);
FOR_ALL_SCALARS(INSTANTIATE_SPARSE_PEERS)

}  // namespace bench
