#include <algorithm>
#include <set>

#include "runtime/segment.hpp"
#include "weft/context.hpp"

namespace weft {
namespace detail {

/// A finished recording.
class Replay {
 public:
  Replay(std::shared_ptr<Runtime> runtime, Recorder& recorder)
      : runtime_(std::move(runtime)),
        storages_(std::move(recorder.storages)),
        items_(std::move(recorder.items)),
        inputs_(inputs_of(items_)) {
    for (const Recorded& item : items_) {
      const Task& task = item.task;
      // A status that was taken within the recording is taken in every run.
      if (task.check && !task.check->state()->taken) checks_.insert(task.check.get());
      has_host_tasks_ = has_host_tasks_ || task.body;
      can_fuse_ = can_fuse_ && !task.may_poison();
    }
    if (can_fuse_) waves_ = plan_waves(*runtime_, items_);
  }
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// A host task may hold the last handle to the runtime, which must not die on its own worker.
  ~Replay() {
    runtime_->outlast(host_work_);
    for (Wave& wave : waves_) {
      for (Task& task : wave.tasks) {
        if (task.segment) runtime_->dispose(std::move(task.segment->flags));
      }
    }
  }

  Event run(Index times, const Call& call) {
    if (times < 0) fail(ErrorCode::invalid_argument, "it is to run {} times", times);
    const std::lock_guard one_at_a_time(mutex_);
    TicketSet work;
    for (Index time = 0; time < times; ++time) {
      // A segment fails as a whole. So wherever poison is about, tasks go one by one.
      const bool fuses = !runtime_->is_recording() && !runtime_->inspect(inputs_) && can_fuse_;
      for (Check* check : checks_) check->renew();
      if (!fuses) {
        for (const Recorded& item : items_) submit(item, work);
        continue;
      }
      for (const Wave& wave : waves_) {
        for (const Recorded* item : wave.others) submit(*item, work);
        runtime_->submit(wave.tasks, call, work);
      }
    }
    if (has_host_tasks_) runtime_->unite(host_work_, work);
    return runtime_->event_for(std::move(work));
  }

 private:
  void submit(const Recorded& item, TicketSet& work) {
    if (item.input) {
      const Use& target = item.task.uses.front();
      runtime_->unite(work, runtime_->upload(*target.storage, target.region, item.input->data(),
                                             item.device, item.call));
    } else {
      runtime_->submit({&item.task, 1}, item.call, work);
    }
  }

  std::shared_ptr<Runtime> runtime_;
  std::map<const Storage*, std::shared_ptr<StorageHandle>> storages_;
  std::vector<Recorded> items_;
  std::vector<Use> inputs_;
  std::set<Check*> checks_;
  bool has_host_tasks_ = false;
  bool can_fuse_ = true;
  std::vector<Wave> waves_;
  std::mutex mutex_;
  TicketSet host_work_;
};

}  // namespace detail

Recording Context::record_with(detail::HostBody& calls, SourceLocation where) const {
  const detail::Call call{"Context::record", where};
  if (runtime_->is_recording()) {
    throw Error(ErrorCode::invalid_argument, "this thread is recording already", call.operation,
                where);
  }
  detail::Recorder recorder(*runtime_);
  calls.run({});
  return detail::as_call(
      call, [&] { return Recording(std::make_shared<detail::Replay>(runtime_, recorder)); });
}

Event Recording::run(Index times, SourceLocation where) const {
  const detail::Call call{"Recording::run", where};
  return detail::as_call(call, [&] {
    if (!state_)
      detail::fail(ErrorCode::invalid_argument, "the recording was not made by a context");
    return state_->run(times, call);
  });
}

}  // namespace weft
