#include "peers/eigen.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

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
void invert(Entry<T> at) {
  Eigen::Map<Square<T, N>>(at.out).noalias() = Eigen::Map<const Square<T, N>>(at.a).inverse();
}

template <class T, int N>
void factor_cholesky(Entry<T> at) {
  Eigen::Map<Square<T, N>> matrix(at.out);
  Eigen::internal::llt_inplace<T, Eigen::Lower>::unblocked(matrix);
}

template <class T, int N>
void factor_qr(Entry<T> at) {
  Eigen::Map<Square<T, N>> matrix(at.out);
  Eigen::Map<Eigen::Matrix<T, N, 1>> taus(at.taus);
  std::array<T, N> work{};
  Eigen::internal::householder_qr_inplace_unblocked(matrix, taus, work.data());
}

/// B is factored along, as a last column.
template <class T, int N>
void least_squares(Entry<T> at) {
  Eigen::Matrix<T, 2 * N, N + 1> both;
  both.template leftCols<N>() = Eigen::Map<const Eigen::Matrix<T, 2 * N, N>>(at.a);
  both.col(N) = Eigen::Map<const Eigen::Matrix<T, 2 * N, 1>>(at.out);
  Eigen::Matrix<T, N + 1, 1> taus;
  std::array<T, N + 1> work{};
  Eigen::internal::householder_qr_inplace_unblocked(both, taus, work.data());
  Eigen::Map<Eigen::Matrix<T, N, 1>> x(at.out);
  x = both.col(N).template head<N>();
  both.template topLeftCorner<N, N>().template triangularView<Eigen::Upper>().solveInPlace(x);
}

template <class T, int N>
EntryFunction<T> of_size(const Case& task) {
  // In double only, as each takes long to compile.
  if constexpr (std::is_same_v<T, double>) {
    const bool is_square = task.sizes == std::vector<Index>{N, N};
    if (task.family == "inverse" && is_square) return invert<T, N>;
    if (task.family == "cholesky" && is_square) return factor_cholesky<T, N>;
    if (task.family == "qr" && is_square) return factor_qr<T, N>;
    if (task.family == "lstsq" && task.sizes == std::vector<Index>{Index{2} * N, N})
      return least_squares<T, N>;
  }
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
