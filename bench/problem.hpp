#pragma once

#include "contender.hpp"

namespace bench {

/// Fresh random inputs. An output that the call must not read is NaN.
template <class T>
Problem<T> make_problem(const Case& task);

/// The worst error of a result in units of its rounding bound, over a sample of entries or cells.
/// It is infinite if any value anywhere is NaN.
template <class T>
double error_of(const Problem<T>& problem, const Result<T>& result);

/// The least that a case must do.
struct Work {
  double bytes = 0;
  double operations = 0;
};

template <class T>
Work work_of(const Problem<T>& problem);

weft::Extents extents_of(const Case& task);

}  // namespace bench
