#pragma once

#include "ops/batched.hpp"
#include "ops/blas/problem.hpp"
#include "weft/blas.hpp"

/// From a BLAS call, once it has been checked, to its launches.
namespace weft::detail {

/// A routine on whole batches. An operand that it lacks is the same view as `a`.
struct Job {
  Routine routine = Routine::gemm;
  Factor alpha = 1;
  BatchView a;
  BatchView b;
  Factor beta = 0;
  BatchView c;
  /// Of A, B and C. The views say which are by rows.
  std::array<Form, 3> forms{};
  bool unit_diagonal = false;
  /// Neighbouring entries of C may coincide, and then get the sum of their products.
  bool is_chained = false;
};

inline Job zeroing(const BatchView& c) { return {Routine::combine, 0, c, c, 0, c}; }

inline BatchView transposed(BatchView view) {
  view.transposed = !view.transposed;
  return view;
}

/// The job that computes the transpose of C: the same result, by rows where that was by columns.
/// Not for a triangular routine or a symmetric A.
Job transposed(Job job);
/// The same result through a view of C that is not conjugated, as kernels need it.
Job with_plain_output(Job job);

/// Collects the launches of one call.
class Launches {
 public:
  Launches(Runtime& runtime, const Call& call) : runtime_(&runtime), call_(call) {}

  /// Cuts a job into launches, on `placement` or where its data is.
  std::vector<Share> shares_of(const Job& job, Placement placement) const;
  /// Adds a launch that is independent of those since the last `flush`.
  void add(const Job& job, const Share& share);
  /// Adds all launches of a job.
  void add(const Job& job, Placement placement);
  /// Submits what has been added, so that what follows may depend on it.
  void flush();
  /// Submits what has been added at once, even while recording.
  void run_now();
  /// Submits the rest. The event covers all launches.
  Event finish();

 private:
  void add_uniform(const Job& job, const Share& share);
  void add_ragged(const Job& job, const Share& share);
  void add_flat(const Job& job, const Share& share);

  Runtime* runtime_;
  Call call_;
  std::vector<Task> tasks_;
  /// Lists of tiles, which must live until their tasks have been submitted.
  std::vector<std::shared_ptr<StorageHandle>> lists_;
  std::optional<TicketSet> submitted_;
};

/// Runs a job as one call.
Event run(Runtime& runtime, const Call& call, const Job& job, Placement placement);

}  // namespace weft::detail
