#include "ops/chain.hpp"

namespace weft::detail {

Index LaunchChain::scratch_limit(Index most) const {
  return std::min(
      {most, runtime_->budget(share_.device) / 4, runtime_->largest_replica(share_.device)});
}

void LaunchChain::add(const Job& job) {
  if (std::exchange(has_added_, true)) launches_->flush();
  add_in_halves(*launches_, job, [&](const Job& part) {
    launches_->add(part, Share{share_.device, {0, part.c.count}});
  });
}

void LaunchChain::add(const Plan& plan, const std::function<void(Task&)>& add_arguments) {
  Task task = task_for(*runtime_, share_.device, plan);
  add_arguments(task);
  if (std::exchange(has_added_, true)) launches_->flush();
  launches_->add(std::move(task));
}

// A task must be submitted before the memory that it points to is given up.
BatchView LaunchChain::temporary(std::string_view role, ElementType type, Index count,
                                 Shape shape) {
  BatchView& batch = temporaries_[role];
  if (batch.storage && batch.count >= count && batch.shape == shape) return batch;
  if (batch.storage) launches_->flush();
  return batch = make_batch(*runtime_, type, count, shape);
}

void refuse_early(Runtime& runtime, const Call& call, std::span<const Share> shares,
                  std::initializer_list<std::pair<const BatchView*, Mode>> operands) {
  for (const Share& share : shares) {
    Task whole;
    for (const auto& [view, mode] : operands) whole.add(use_if_there(*view, share.items, mode));
    runtime.footprint(whole, share.device);
    for (const Use& use : whole.uses) {
      const Index bytes = use.region.empty() ? 0 : use.range.size() * use.storage->type.bytes;
      if (bytes <= runtime.largest_replica(share.device)) continue;
      fail(ErrorCode::out_of_memory,
           "entry {} needs {}, which is more than the {} that device {} gives in one allocation",
           share.items.begin, format_bytes(bytes),
           format_bytes(runtime.largest_replica(share.device)), share.device);
    }
    if (!runtime.is_recording()) runtime.inspect(whole.uses, true, call);
  }
}

}  // namespace weft::detail
