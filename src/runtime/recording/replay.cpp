#include <algorithm>
#include <ranges>
#include <set>

#include "runtime/recording/itinerary.hpp"
#include "runtime/recording/place.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {

namespace {

/// Only their queue orders the work on such loans.
bool has_overlapping_loans(const Program& program) {
  std::map<std::pair<int, const void*>, std::vector<Interval>> spaces;
  for (const auto& [storage, handle] : program.storages) {
    if (storage->lender() != host)
      spaces[{storage->lender(), storage->loan->space}].push_back(storage->loan->bytes);
  }
  return std::ranges::any_of(spaces | std::views::values, [](std::vector<Interval>& loans) {
    std::ranges::sort(loans);
    return std::ranges::adjacent_find(
               loans, [](Interval a, Interval b) { return overlap(a, b); }) != loans.end();
  });
}

}  // namespace

/// A finished recording.
class Replay {
 public:
  Replay(std::shared_ptr<Runtime> runtime, Program program)
      : runtime_(std::move(runtime)), program_(std::move(program)) {
    for (const Recorded& item : program_.items) {
      const Task& task = item.task;
      // A status that was taken within the recording is taken in every run.
      if (task.check && !task.check->state()->taken) checks_.insert(task.check.get());
      has_users_code_ = has_users_code_ || task.body || task.routine;
      is_movable_ = is_movable_ || task.move_to;
    }
    plan();
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// A host task may hold the last handle to the runtime, which must not die on its own worker.
  ~Replay() {
    runtime_->outlast(users_work_);
    for (const Recorded& item : program_.items) {
      if (item.task.routine) runtime_->keep_while_held(users_work_, item.task.routine);
    }
  }

  Event run(Index times, const Call& call) {
    if (times < 0) fail(ErrorCode::invalid_argument, "it is to run {} times", times);
    const std::scoped_lock one_at_a_time(mutex_);
    if (is_movable_ && !claim_ && claims_seen_ != runtime_->claims_made()) plan();
    TicketSet work;
    try {
      submit_runs(times, call, work);
    } catch (...) {
      if (has_users_code_) runtime_->unite(users_work_, work);
      for (const Recorded& item : program_.items) {
        if (!work.empty()) runtime_->poison(item.task.uses, call);
      }
      throw;
    }
    if (has_users_code_) runtime_->unite(users_work_, work);
    return runtime_->event_for(std::move(work));
  }

 private:
  void submit_runs(Index times, const Call& call, TicketSet& work) {
    for (Index time = 0; time < times; ++time) {
      const bool is_planned = itinerary_ && !runtime_->is_recording();
      const bool is_poison_about =
          is_planned && runtime_->inspect(itinerary_->inputs(), time == 0, call);
      for (Check* check : checks_) check->renew();
      if (is_planned) {
        itinerary_->submit(is_poison_about, call, work);
      } else {
        for (const Recorded& item : program_.items) submit(*runtime_, item, work);
      }
    }
  }

  /// A recording that shares data across devices claims it, and later ones leave it where it is.
  /// Any other, such as one that only fills blocks, plans again when data has been claimed.
  void plan() try {
    claims_seen_ = runtime_->claims_made();
    if (has_overlapping_loans(program_)) return;
    if (is_movable_ && place(*runtime_, program_.items)) {
      claim_ = std::make_shared<bool>();
      for (const auto& [storage, handle] : program_.storages)
        runtime_->claim(handle->storage(), claim_);
    }
    itinerary_ = std::make_unique<Itinerary>(*runtime_, program_);
  } catch (const TooEntangled&) {
    itinerary_ = nullptr;  // It runs as its calls would.
  }

  std::shared_ptr<Runtime> runtime_;
  Program program_;
  std::set<Check*> checks_;
  bool has_users_code_ = false;
  bool is_movable_ = false;
  std::shared_ptr<void> claim_;
  Index claims_seen_ = 0;
  std::unique_ptr<Itinerary> itinerary_;
  std::mutex mutex_;
  TicketSet users_work_;
};

Recording record(Runtime& runtime, HostBody& calls, SourceLocation where) {
  const Call call{"Context::record", where};
  if (runtime.is_recording()) {
    throw Error(ErrorCode::invalid_argument, "this thread is recording already", call.operation,
                where);
  }
  Recorder recorder(runtime);
  calls.run({});
  return as_call(call, [&] {
    return Recording(
        std::make_shared<Replay>(runtime.shared_from_this(), std::move(recorder.program)));
  });
}

}  // namespace detail

Event Recording::run(Index times, SourceLocation where) const {
  const detail::Call call{"Recording::run", where};
  return detail::as_call(call, [&] {
    if (!state_)
      detail::fail(ErrorCode::invalid_argument, "the recording was not made by a context");
    return state_->run(times, call);
  });
}

}  // namespace weft
