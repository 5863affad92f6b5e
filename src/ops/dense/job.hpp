#pragma once

#include "ops/chain.hpp"
#include "ops/dense/plan.hpp"

/// From a dense call, once it has been checked, to its launches.
namespace weft::detail {

/// A routine on whole batches. An operand that it lacks has no storage.
struct DenseJob {
  /// The same for one run of its entries.
  DenseJob slice(Interval entries) const;
  /// Least squares on a wide matrix factor its adjoint.
  bool turns(Shape shape) const {
    return method == Method::qr && work == Work::factor_and_solve && shape.rows < shape.cols;
  }
  DenseJob turned_if(bool is_turned) const;
  /// In the order of `DenseProblem::operands`.
  std::array<const BatchView*, 4> operands() const { return {&a, &notes, &b, &x}; }
  /// Its launch, with the sizes and strides of one entry.
  DenseLaunch launch_at(Index entry, Index count) const;

  Method method = Method::lu;
  Work work = Work::factor;
  BatchView a;  ///< For Cholesky, its lower triangle counts.
  BatchView notes;
  BatchView b;
  BatchView x;
  BatchView codes;
  Parts parts;
  std::shared_ptr<Check> check;  ///< Set if it has codes.
  Index first_entry = 0;         ///< The call's number for its entry 0.
  bool is_part = false;          ///< See DenseLaunch.
  Index first_step = 0;
};

/// A chain that takes dense jobs too.
class DenseLaunches : public LaunchChain {
 public:
  using LaunchChain::add;
  using LaunchChain::LaunchChain;

  void add(const DenseJob& job, Interval entries);

 private:
  /// One launch of a kernel.
  struct Piece {
    DenseLaunch launch;
    DensePlan plan;
    Interval entries;
    Index count = 0;  ///< Of entries, or of bundles.
    Use table;
    bool is_first = true;  ///< Or else others have written some of its entries.
  };

  void add_uniform(const DenseJob& job, Interval entries);
  void add_ragged(const DenseJob& job, Interval entries);
  void add_piece(const DenseJob& job, const Piece& piece);
  Use scratch(ElementType type, Index elements);

  BufferView scratch_;
};

/// The most entries in a launch, if their slots may take `bytes`.
Index entries_within(Index bytes, const DensePlan& plan, ElementType type);

/// Runs a job as one call.
Event run(Runtime& runtime, const Call& call, const DenseJob& job, Placement placement);

}  // namespace weft::detail
