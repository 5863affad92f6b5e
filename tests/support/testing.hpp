#pragma once

#include <doctest/doctest.h>

#include <complex>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "support/reference.hpp"
#include "weft/weft.hpp"

#define ALL_SCALARS float, double, std::complex<float>, std::complex<double>
TYPE_TO_STRING(std::complex<float>);
TYPE_TO_STRING(std::complex<double>);

namespace testing {

using weft::ErrorCode;
using weft::Index;
using weft::Shape;

/// Whether to run everything instead of a covering sample: WEFT_TEST_FULL.
bool full();

/// Starts afresh for each test, from WEFT_TEST_SEED or else from a seed that the run prints.
std::mt19937_64& random();
/// Uniform in [low, high], for shapes and the like. Except in a full run it repeats, so that the
/// same kernels are compiled and their cache helps.
Index draw(Index low, Index high);

template <class T>
std::vector<T> random_values(Index size) {
  return reference::random_values<T>(size, random());
}
template <class T>
std::vector<T> poisoned(Index size) {
  return std::vector<T>(size, reference::poison<T>());
}

/// Selectors for `count` devices: those in WEFT_DEVICES, over and over.
std::string selectors(int count);

/// Selectors for `count` devices that are all the first of those.
std::string twins(int count);

/// A context on the first device, which the tests share.
const weft::Context& context();

/// Calls `test` with a context for each way in which kernels are mapped: each device of
/// WEFT_DEVICES as it is, and the first as if it were a GPU that weft knows nothing about.
void for_each_target(const std::function<void(const weft::Context&)>& test);

/// The same for the dense kernels. POCL takes minutes to compile their GPU mapping, or aborts, so
/// the suite `simulated` runs that on Oclgrind.
void for_each_dense_target(const std::function<void(const weft::Context&)>& test);

/// How many kernels the first device has, whether they were compiled or came from the cache.
Index kernels_loaded(const weft::Context& context);

template <class T>
bool can_run(const weft::Context& context) {
  return sizeof(reference::RealOf<T>) == 4 || context.device(0).description().has_double;
}

/// Checks that `call` throws an Error with `code`, whose message has all of `parts`.
void check_error(ErrorCode code, std::initializer_list<std::string_view> parts,
                 const std::function<void()>& call);

/// Equal bit for bit, NaN included.
template <class T>
bool identical(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

}  // namespace testing
