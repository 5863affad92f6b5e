#pragma once

#include <cstdint>
#include <utility>

#include "weft/batch.hpp"
#include "weft/status.hpp"

namespace weft {

/// The most rows or columns that `lu` and `solve` take in a matrix. Right-hand sides are unlimited.
inline constexpr Index max_dense_order = 32;

namespace detail {

struct LuState {
  BatchView factors;
  BatchView pivots;
  Status status;
};

LuState lu(const BatchView& a, Placement placement, SourceLocation where);
Status solve(const LuState& lu, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where);
Status solve(const BatchView& a, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where);

}  // namespace detail

/// P A = L U for each entry, laid out as LAPACK's `getrf` does.
template <Scalar T>
class Lu {
 public:
  Lu() = default;
  explicit Lu(detail::LuState state) : state_(std::move(state)) {}

  /// The batch that was factored: U, and L below its unit diagonal.
  Batch<T> factors() const { return Batch<T>(state_.factors); }
  /// For each entry, min(rows, cols) row numbers from 1: step i exchanged row i with that row.
  Buffer<std::int32_t> pivots(SourceLocation where = SourceLocation::current()) const {
    return Buffer<std::int32_t>(detail::as_buffer(state_.pivots, where));
  }
  /// LAPACK's `info` for each entry.
  const Status& status() const { return state_.status; }

  const detail::LuState& state() const { return state_; }

 private:
  detail::LuState state_;
};

/// Factors each entry of `a` in place, with partial pivoting. Entries may be rectangular.
template <Scalar T>
Lu<T> lu(const Batch<T>& a, Placement placement = {},
         SourceLocation where = SourceLocation::current()) {
  return Lu<T>(detail::lu(a.view(), placement, where));
}

/// Solves A X = B for each entry. `a` is a batch, which stays as it is, or the result of `lu`.
/// X may be B itself; otherwise it must overlap neither input.
template <Scalar T>
Status solve(const Batch<T>& a, const Batch<T>& b, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return detail::solve(a.view(), b.view(), x.view(), placement, where);
}
template <Scalar T>
Status solve(const Lu<T>& a, const Batch<T>& b, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return detail::solve(a.state(), b.view(), x.view(), placement, where);
}

/// The same in place: `x` holds B before the call and X after it.
template <Scalar T>
Status solve(const Batch<T>& a, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return solve(a, x, x, placement, where);
}
template <Scalar T>
Status solve(const Lu<T>& a, const Batch<T>& x, Placement placement = {},
             SourceLocation where = SourceLocation::current()) {
  return solve(a, x, x, placement, where);
}

}  // namespace weft
