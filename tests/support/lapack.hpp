#pragma once

#include <complex>
#include <cstdint>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include "support/reference.hpp"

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

}  // namespace reference
