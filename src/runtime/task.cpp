#include "runtime/task.hpp"

#include <algorithm>

namespace weft::detail {

std::vector<SuspectsPtr> survey_inputs(std::span<const Use> uses) {
  Tracker::Survey survey;
  for (const Use& use : uses) {
    if (!use.reads() || use.region.empty()) continue;
    use.storage->tracker.survey(use.region, survey);
    if (!survey.written) {
      fail(ErrorCode::unwritten_data, "it reads {} elements, of which some have never been written",
           use.region.size());
    }
  }
  return std::move(survey.suspects);
}

void share_ranges(std::vector<Use*> uses) {
  std::erase_if(uses, [](const Use* use) { return use->region.empty(); });
  std::ranges::sort(uses, {},
                    [](const Use* use) { return std::pair(use->storage, use->range.begin); });
  for (auto first = uses.begin(); first != uses.end();) {
    Interval shared = (*first)->range;
    auto end = first;
    for (; end != uses.end() && (*end)->storage == (*first)->storage &&
           overlap(shared, (*end)->range);
         ++end) {
      shared = hull(shared, (*end)->range);
    }
    for (; first != end; ++first) (*first)->range = shared;
  }
}

void Task::widen_ranges() {
  const Use& use = uses.back();
  const bool widens = std::ranges::any_of(uses, [&](const Use& other) {
    return other.storage == use.storage && overlap(other.range, use.range) &&
           other.range != use.range;
  });

  if (!widens) return;
  std::vector<Use*> all(uses.size());
  std::ranges::transform(uses, all.begin(), [](Use& one) { return &one; });
  share_ranges(std::move(all));
}

void Task::add_bytes(const void* value, Index size) {
  const auto* bytes = static_cast<const std::byte*>(value);
  launch.arguments.push_back({nullptr, std::ssize(launch.values), size});
  launch.values.insert(launch.values.end(), bytes, bytes + size);
}

void Task::reserve_arguments() {
  uses.reserve(6);
  launch.arguments.reserve(10);
  launch.values.reserve(256);
}

}  // namespace weft::detail
