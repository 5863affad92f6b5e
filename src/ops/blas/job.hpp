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
/// The jobs of `copy`, `gemm`, `syrk` or `herk`, and `trsm` or `trmm`.
Job copying(const BatchView& x, const BatchView& y);
Job product(Factor alpha, const BatchView& a, const BatchView& b, Factor beta, const BatchView& c);
Job rank_update(bool hermitian, Triangle triangle, Factor alpha, const BatchView& a, Factor beta,
                const BatchView& c);
Job triangular_job(bool solves, Side side, Triangle triangle, Diagonal diagonal, Factor alpha,
                   const BatchView& a, const BatchView& b);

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
  void add(Task task) { tasks_.push_back(std::move(task)); }
  /// Keeps what tasks point to until they have been submitted.
  void keep(std::shared_ptr<const void> owner) { kept_.push_back(std::move(owner)); }
  /// Submits what has been added, so that what follows may depend on it.
  void flush();
  /// Submits what has been added at once, even while recording.
  void run_now();
  /// Submits the rest. The event covers all launches.
  Event finish();

  /// For a call that flushes: runs `add_all(launches)` and finishes. If that throws, what has been
  /// submitted is poisoned, as it is only half of the result.
  static Event in_stages(Runtime& runtime, const Call& call, const auto& add_all) {
    Launches launches(runtime, call);
    try {
      add_all(launches);
      return launches.finish();
    } catch (...) {
      launches.poison_written();
      throw;
    }
  }

 private:
  void add_uniform(const Job& job, const Share& share);
  void add_ragged(const Job& job, const Share& share);
  void add_flat(const Job& job, const Share& share);
  void poison_written() const;

  Runtime* runtime_;
  Call call_;
  std::vector<Task> tasks_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::optional<TicketSet> submitted_;
  /// Scratch memory may be gone by the time that this is needed.
  std::vector<std::pair<std::weak_ptr<StorageHandle>, Use>> written_;
};

/// Calls `add(job)`; or for a large triangle, with smaller ones and the products between them, and
/// a flush after each.
void add_in_halves(Launches& launches, const Job& job, const std::function<void(const Job&)>& add);

/// Checks and runs a reduction of each entry. Makes `result` if `is_new`.
Event reduce(const Call& call, Routine routine, const BatchView& x, const BatchView& y,
             BatchView& result, bool is_new, Placement placement);

/// Runs a job as one call.
Event run(Runtime& runtime, const Call& call, const Job& job, Placement placement);

}  // namespace weft::detail
