#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/context.hpp"
#include "weft/status.hpp"

/// Batches of sparse matrices that share one pattern. A batch of `values` has a vector for each
/// matrix, in the order of the pattern's columns array.
namespace weft {

/// The most rows or columns in a pattern, and the most values.
inline constexpr Index max_sparse_side = Index{1} << 24;
inline constexpr Index max_sparse_size = Index{1} << 28;

/// What the analysis of a pattern has found, for one system.
struct SparseSummary {
  bool is_reordered = false;  ///< COLAMD's order was better than the natural one.
  Index factor_size = 0;      ///< The elements in kept factors.
  double operations = 0;      ///< In a factorisation, as if it were real.
};

namespace detail {

struct Pattern;
struct SparseAnalysis;

/// Sparse matrices, or their factors.
struct SparseSystem {
  std::shared_ptr<const SparseAnalysis> analysis;
  BatchView matrices;
  bool is_factored = false;
  bool conjugated = false;  ///< The factors are those of the conjugates.
  Status status;
};

WEFT_API std::shared_ptr<const SparseAnalysis> analyse(
    Runtime& runtime, ElementType type, const std::shared_ptr<const Pattern>& pattern,
    SourceLocation where);
WEFT_API SparseSummary summary_of(const SparseAnalysis& analysis);
WEFT_API SparseSystem factor(const SparseSystem& a, Placement placement, SourceLocation where);
WEFT_API Status solve(const SparseSystem& a, const BatchView& b, const BatchView& x,
                      Placement placement, SourceLocation where);
WEFT_API Event multiply(Number alpha, const SparseSystem& a, const BatchView& x, Number beta,
                        const BatchView& y, Placement placement, SourceLocation where);

}  // namespace detail

/// Where a matrix has values, in compressed rows, counted from 0: row i has the `columns` from
/// `row_starts[i]` up to `row_starts[i + 1]`. They may be in any order, and the values of a column
/// that is named twice add up. The arrays are checked and copied.
class SparsePattern {
 public:
  WEFT_API SparsePattern(Shape shape, std::span<const std::int32_t> row_starts,
                         std::span<const std::int32_t> columns,
                         SourceLocation where = SourceLocation::current());
  WEFT_API SparsePattern(Shape shape, std::span<const Index> row_starts,
                         std::span<const Index> columns,
                         SourceLocation where = SourceLocation::current());

  /// Of one matrix.
  WEFT_API Shape shape() const;
  /// The number of values in one matrix.
  WEFT_API Index size() const;

  const std::shared_ptr<const detail::Pattern>& state() const { return state_; }

 private:
  std::shared_ptr<const detail::Pattern> state_;
};

/// The factors of a batch, from `SparseQr::factor`, in a layout of weft's own. It is a handle.
template <Scalar T>
class SparseFactors {
 public:
  SparseFactors() = default;
  explicit SparseFactors(detail::SparseSystem system) : system_(std::move(system)) {}

  /// Whether each system has full rank. Its solves share it.
  const Status& status() const { return system_.status; }

  const detail::SparseSystem& system() const { return system_; }

 private:
  detail::SparseSystem system_{.is_factored = true};
};

/// Householder QR for one pattern. It is a handle, which any thread may use at any time.
template <Scalar T>
class SparseQr {
 public:
  /// Analyses the pattern on the calling thread. Throws if one system's factors fit no device.
  SparseQr(const Context& context, const SparsePattern& pattern,
           SourceLocation where = SourceLocation::current())
      : analysis_(
            detail::analyse(context.runtime(), detail::element_type<T>, pattern.state(), where)) {}

  /// The same for every system.
  SparseSummary summary() const { return detail::summary_of(*analysis_); }

  /// Solves A X = B, for a tall A with the least residual, and for a wide one with the least X.
  /// `values` stay as they are. X may be B itself; otherwise it must overlap neither input.
  Status solve(const Batch<T>& values, const Batch<T>& b, const Batch<T>& x,
               Placement placement = {}, SourceLocation where = SourceLocation::current()) const {
    return detail::solve({analysis_, values.view()}, b.view(), x.view(), placement, where);
  }

  /// Factors for any number of calls of `weft::solve`. `values` stay as they are.
  SparseFactors<T> factor(const Batch<T>& values, Placement placement = {},
                          SourceLocation where = SourceLocation::current()) const {
    return SparseFactors<T>(detail::factor({analysis_, values.view()}, placement, where));
  }

  /// Y = alpha A X + beta Y. If beta is 0, Y is not read.
  Event multiply(std::type_identity_t<T> alpha, const Batch<T>& values, const Batch<T>& x,
                 std::type_identity_t<T> beta, const Batch<T>& y, Placement placement = {},
                 SourceLocation where = SourceLocation::current()) const {
    return detail::multiply(alpha, {analysis_, values.view()}, x.view(), beta, y.view(), placement,
                            where);
  }

 private:
  std::shared_ptr<const detail::SparseAnalysis> analysis_;
};

/// What `SparseQr::solve` gives, from kept factors.
template <Scalar T>
Status solve(const SparseFactors<T>& a, const Batch<T>& b, const Batch<T>& x,
             Placement placement = {}, SourceLocation where = SourceLocation::current()) {
  return detail::solve(a.system(), b.view(), x.view(), placement, where);
}

}  // namespace weft
