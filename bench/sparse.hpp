#pragma once

#include "race.hpp"
#include "support/reference_sparse.hpp"

namespace bench {

/// Systems with one right-hand side each.
template <class T>
struct SparseProblem {
  SparseProblem first(Index systems) const {
    systems = std::clamp<Index>(systems, 1, count);
    return {csr,
            systems,
            {values.begin(), values.begin() + systems * csr.size()},
            {b.begin(), b.begin() + systems * csr.shape.rows},
            places};
  }
  /// Solutions, in the order of the unknowns before any was moved.
  Result<T> result_from(const std::vector<T>& x) const {
    std::vector<T> out(x.size());
    const Index cols = csr.shape.cols;
    for (Index at = 0; at < std::ssize(x); ++at) out[at] = x[at - at % cols + places[at % cols]];
    return {out};
  }

  reference::Csr csr;
  Index count = 0;
  std::vector<T> values;
  std::vector<T> b;
  std::vector<int> places;  ///< Where each unknown has moved to.
};

/// Moves column j to `places[j]`; and in a square matrix that `keeps_diagonal`, row j too.
template <class T>
SparseProblem<T> reordered(const SparseProblem<T>& problem, const std::vector<int>& places,
                           bool keeps_diagonal);
/// COLAMD's, for a matrix that is not wide.
std::vector<int> colamd_places(const reference::Csr& csr);

/// Each adds its peers in each order that they are given. One that solves only the first systems
/// has its time scaled up to all.
template <class T>
void add_sparse_cpu_peers(const SparseProblem<T>& problem, Contenders<T>& contenders);
/// Returns the bytes of scratch memory that each takes.
template <class T>
std::vector<double> add_cusolver(const SparseProblem<T>& problem, Contenders<T>& contenders);

template <class T>
std::vector<Measurement> measure_sparse(const Case& task, const Bench& bench);

}  // namespace bench
