#pragma once

#include <map>

#include "ops/blas/job.hpp"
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

/// Collects the launches of one call on one device.
class DenseLaunches {
 public:
  DenseLaunches(Runtime& runtime, const Call& call, Launches& launches, Share share)
      : runtime_(&runtime), call_(call), launches_(&launches), share_(share) {}

  Runtime& runtime() const { return *runtime_; }
  const backend::DeviceInfo& device() const { return runtime_->info(share_.device); }
  /// The most scratch memory that the call may take, in bytes.
  Index scratch_limit() const;

  /// At least `count` entries of scratch memory, in place of those that `role`, a literal, had
  /// before.
  BatchView temporary(std::string_view role, ElementType type, Index count, Shape shape);

  /// Each of these follows all that came before it.
  void add(const DenseJob& job, Interval entries);
  void add(const Job& job);
  void add(const Plan& plan, const std::function<void(Task&)>& add_arguments);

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

  Runtime* runtime_;
  Call call_;
  Launches* launches_;
  Share share_;
  BufferView scratch_;
  std::map<std::string_view, BatchView> temporaries_;
  bool has_added_ = false;
};

/// The most entries in a launch, if their slots may take `bytes`.
Index entries_within(Index bytes, const DensePlan& plan, ElementType type);

/// Runs a job as one call.
Event run(Runtime& runtime, const Call& call, const DenseJob& job, Placement placement);

}  // namespace weft::detail
