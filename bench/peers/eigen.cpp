#include "peers/eigen.hpp"

#include <Eigen/LU>

namespace bench {
namespace {

template <class T, int N>
using Square = Eigen::Matrix<T, N, N>;

template <class T, int N>
void multiply(Entry<T> at) {
  using Input = Eigen::Map<const Square<T, N>>;
  Eigen::Map<Square<T, N>>(at.out).noalias() = Input(at.a) * Input(at.b);
}

/// What PartialPivLU runs, without its copy, its norm and its permutation matrix.
template <class T, int N>
void factor_in_place(T* matrix, std::int32_t* pivots) {
  int exchanges = 0;
  Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int, N>::blocked_lu(N, N, matrix, N, pivots,
                                                                           exchanges);
}

template <class T, int N>
void factor(Entry<T> at) {
  factor_in_place<T, N>(at.out, at.pivots);
  for (int k = 0; k < N; ++k) ++at.pivots[k];
}

template <class T, int N>
void solve(Entry<T> at) {
  factor_in_place<T, N>(at.a, at.pivots);
  for (int k = 0; k < N; ++k) std::swap(at.out[k], at.out[at.pivots[k]]);
  const Eigen::Map<const Square<T, N>> factors(at.a);
  Eigen::Map<Eigen::Matrix<T, N, 1>> x(at.out);
  factors.template triangularView<Eigen::UnitLower>().solveInPlace(x);
  factors.template triangularView<Eigen::Upper>().solveInPlace(x);
}

template <class T, int N>
EntryFunction<T> of_size(const Case& task) {
  if (task.family == "gemm" && task.sizes == std::vector<Index>{N, N, N}) return multiply<T, N>;
  if (task.family == "lu" && task.sizes == std::vector<Index>{N, N}) return factor<T, N>;
  if (task.family == "solve" && task.sizes == std::vector<Index>{N, 1}) return solve<T, N>;
  if constexpr (N < 32) return of_size<T, 2 * N>(task);
  return nullptr;
}

}  // namespace

template <class T>
EntryFunction<T> fixed_size_eigen(const Case& task) {
  const bool plain = task.padding == 0 && !task.transpose_a && !task.transpose_b && !task.reads_c;
  return plain ? of_size<T, 4>(task) : nullptr;
}

template EntryFunction<float> fixed_size_eigen(const Case&);
template EntryFunction<double> fixed_size_eigen(const Case&);

}  // namespace bench
