#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "case.hpp"
#include "support/reference_dense.hpp"
#include "weft/weft.hpp"

namespace bench {

/// Matrices in a host array, as they are stored.
template <class T>
struct Matrices {
  Index stride() const { return leading * cols; }
  Index size() const { return stride() * count; }

  Index count = 0;
  Index rows = 0;
  Index cols = 0;
  Index leading = 0;
  std::vector<T> values;
};

/// One product of a ragged batch, and where its operands start.
struct RaggedEntry {
  int m = 0, n = 0, k = 0;
  Index a = 0, b = 0, c = 0;
};

/// The inputs of a case. `out` has the old values of the array that the call writes. A symmetric or
/// triangular matrix is the lower one, on the left. For the peers that work in place, `out` starts
/// as A in `inverse`, and as B in `lstsq`.
template <class T>
struct Problem {
  Case task;
  Matrices<T> a;
  Matrices<T> b;
  Matrices<T> out;
  std::vector<weft::StencilPoint> points;
  std::vector<RaggedEntry> ragged;  ///< If it is, each operand is one long column.
};

/// Of `axpy` and `scal`.
inline constexpr double level1_alpha = 0.75;

/// Of the Laplacian in the wave equation, in every cell.
inline constexpr double wave_coefficient = 0.125;

/// The sizes of a problem, as BLAS takes them.
struct Sizes {
  template <class T>
  explicit Sizes(const Problem<T>& problem)
      : m(static_cast<int>(problem.out.rows)),
        n(static_cast<int>(problem.out.cols)),
        k(static_cast<int>(problem.task.sizes.back())),
        lda(static_cast<int>(problem.a.leading)),
        ldb(static_cast<int>(problem.b.leading)),
        ldc(static_cast<int>(problem.out.leading)) {}

  explicit Sizes(const RaggedEntry& entry)
      : m(entry.m), n(entry.n), k(entry.k), lda(m), ldb(k), ldc(m) {}

  int m, n, k, lda, ldb, ldc;
};

template <class T>
struct Result {
  std::vector<T> out;
  std::vector<std::int32_t> pivots;
  std::vector<T> taus;
};

/// weft or a peer, with a case's data in place.
template <class T>
struct Contender {
  std::string name;
  std::function<void()> reset;        ///< Restores what a run has overwritten. Not timed.
  std::function<void()> run;          ///< From the call to completion.
  std::function<Result<T>()> result;  ///< Unset if it is no peer, but the floor or a part.
};

inline constexpr const char* magma_arrays_name = "MAGMA's arrays";

template <class T>
using Contenders = std::vector<Contender<T>>;

template <class T>
Contender<T> weft_contender(const Problem<T>& problem, const weft::Context& context);

/// A ragged dense case as one batch, and as a uniform batch for each size.
template <class T>
Contender<T> weft_on_ragged(const Problem<T>& whole, const std::vector<Problem<T>>& parts,
                            const weft::Context& context);
template <class T>
Contender<T> weft_on_parts(const std::vector<Problem<T>>& parts, const weft::Context& context);

/// Each adds the peers that can run the problem.
template <class T>
void add_cpu_peers(const Problem<T>& problem, Contenders<T>& contenders);
template <class T>
void add_nvidia_peers(const Problem<T>& problem, Contenders<T>& contenders);
template <class T>
void add_clblast(const Problem<T>& problem, const weft::DeviceDescription& device,
                 Contenders<T>& contenders);

#define FOR_ALL_SCALARS(INSTANTIATE) \
  INSTANTIATE(float)                 \
  INSTANTIATE(double)                \
  INSTANTIATE(std::complex<float>)   \
  INSTANTIATE(std::complex<double>)

}  // namespace bench
