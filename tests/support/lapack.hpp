#pragma once

#include <complex>
#include <cstdint>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include "support/reference_dense.hpp"

namespace reference {

/// Returns LAPACK's info.
template <class T>
int getrf(int rows, int cols, T* a, int leading, std::int32_t* pivots) {
  return for_type<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work,
                     LAPACKE_zgetrf_work)(LAPACK_COL_MAJOR, rows, cols, a, leading, pivots);
}

template <class T>
int gesv(int order, int sides, T* a, int a_leading, std::int32_t* pivots, T* b, int b_leading) {
  return for_type<T>(LAPACKE_sgesv_work, LAPACKE_dgesv_work, LAPACKE_cgesv_work,
                     LAPACKE_zgesv_work)(LAPACK_COL_MAJOR, order, sides, a, a_leading, pivots, b,
                                         b_leading);
}

template <class T>
int potrf(int order, T* a, int leading) {
  return for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work,
                     LAPACKE_zpotrf_work)(LAPACK_COL_MAJOR, 'L', order, a, leading);
}

/// The work that those which follow take: enough for their blocked algorithms.
template <class T>
std::vector<T>& work_for(int side) {
  thread_local std::vector<T> work;
  work.resize(std::max(work.size(), std::size_t{128} * (side + 1)));
  return work;
}

template <class T>
int getri(int order, T* a, int leading, const std::int32_t* pivots) {
  std::vector<T>& work = work_for<T>(order);
  return for_type<T>(LAPACKE_sgetri_work, LAPACKE_dgetri_work, LAPACKE_cgetri_work,
                     LAPACKE_zgetri_work)(LAPACK_COL_MAJOR, order, a, leading, pivots, work.data(),
                                          static_cast<int>(work.size()));
}

template <class T>
int geqrf(int rows, int cols, T* a, int leading, T* taus) {
  std::vector<T>& work = work_for<T>(cols);
  return for_type<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work,
                     LAPACKE_zgeqrf_work)(LAPACK_COL_MAJOR, rows, cols, a, leading, taus,
                                          work.data(), static_cast<int>(work.size()));
}

/// `a` needs a spare column: OpenBLAS 0.3.21 reads one element past the end of a complex row.
template <class T>
int gels(int rows, int cols, int sides, T* a, int a_leading, T* b, int b_leading) {
  std::vector<T>& work = work_for<T>(std::max({rows, cols, sides}));
  return for_type<T>(LAPACKE_sgels_work, LAPACKE_dgels_work, LAPACKE_cgels_work,
                     LAPACKE_zgels_work)(LAPACK_COL_MAJOR, 'N', rows, cols, sides, a, a_leading, b,
                                         b_leading, work.data(), static_cast<int>(work.size()));
}

}  // namespace reference
