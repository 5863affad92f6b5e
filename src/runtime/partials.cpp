#include "runtime/partials.hpp"

#include <algorithm>

#include "base/element_type.hpp"
#include "runtime/moves.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

bool can_add(const Runtime& runtime, int device, ElementType type) {
  return device != host && (!needs_double(type) || runtime.info(device).description.has_double);
}

}  // namespace

/// Any other accumulation is an update: it takes the values to its own device.
bool Partials::needs_partial(const Use& use, int device) const {
  if (use.mode != Mode::accumulate || !use.is_contiguous() || !is_addable(use.storage->type))
    return false;
  if (use.storage->loan) return false;  // Its owner would not see the sums.
  const Whereabouts home = runtime_->whereabouts(*use.storage, use.region);
  return home.is_whole && home.device != device &&
         can_add(*runtime_, home.device, use.storage->type);
}

const Partials::Partial& Partials::partial_for(const Use& use, int device, const Emit& emit) {
  const Interval place = use.region.hull;
  if (const auto known = storages_.find(use.storage); known != storages_.end()) {
    for (auto [next, end] = known->second.open.equal_range(place.begin); next != end; ++next) {
      const Partial& partial = next->second;
      if (partial.device == device && partial.target.region.hull == place) return partial;
    }
  }
  std::shared_ptr<StorageHandle> fresh;
  std::shared_ptr<StorageHandle>& sums = reuses_ ? used_[{use.storage, place, device}] : fresh;
  if (!sums) sums = runtime_->make_storage(use.storage->type, {{place.size(), 1, 1}});
  emit(zero_task(*runtime_, device, all_of(sums->storage(), Mode::overwrite)));
  OfStorage& own = storages_[use.storage];
  own.longest = std::max(own.longest, place.size());
  own.size += place.size();
  ++count_;
  return own.open.emplace(place.begin, Partial{made_++, {use.storage, use.region}, device, sums})
      ->second;
}

void Partials::redirect(Task& launch, const Emit& emit) {
  // Windows that overlap could otherwise take many times the room of their storage.
  for (const Use& use : launch.uses) {
    const auto own = use.mode == Mode::accumulate ? storages_.find(use.storage) : storages_.end();
    if (own == storages_.end() ||
        own->second.size <= 2 * use.storage->geometry.size() * runtime_->device_count())
      continue;
    const Use all = all_of(*use.storage, Mode::read);
    merge_before({&all, 1}, emit);
  }
  for (Use& use : launch.uses) {
    if (needs_partial(use, launch.device))
      use = all_of(partial_for(use, launch.device, emit).sums->storage(), Mode::accumulate);
  }
}

void Partials::merge(std::vector<ByStart::iterator> partials, const Emit& emit) {
  std::ranges::sort(partials, {}, [](const auto& partial) { return partial->second.number; });
  for (const auto& partial : partials) {
    const Use& target = partial->second.target;
    const int home = runtime_->whereabouts(*target.storage, target.region).device;
    const int device =
        can_add(*runtime_, home, target.storage->type) ? home : partial->second.device;
    emit(add_task(*runtime_, device, all_of(partial->second.sums->storage(), Mode::read), target));

    const auto own = storages_.find(target.storage);
    const std::shared_ptr<StorageHandle> sums = std::move(partial->second.sums);
    own->second.size -= target.region.hull.size();
    own->second.open.erase(partial);
    if (own->second.open.empty()) storages_.erase(own);
    --count_;
  }
}

void Partials::merge_before(std::span<const Use> uses, const Emit& emit) {
  for (const Use& use : uses) {
    const auto own = use.mode == Mode::accumulate ? storages_.end() : storages_.find(use.storage);
    if (own == storages_.end() || use.region.empty()) continue;
    auto& [open, longest, size] = own->second;
    std::vector<ByStart::iterator> touched;
    for (auto next = open.upper_bound(use.region.hull.begin - longest);
         next != open.end() && next->first < use.region.hull.end; ++next) {
      if (overlap(next->second.target.region.hull, use.region.hull)) touched.push_back(next);
    }
    merge(std::move(touched), emit);
  }
}

void Partials::merge_all(const Emit& emit) {
  std::vector<ByStart::iterator> all;
  for (auto& [storage, own] : storages_) {
    for (auto next = own.open.begin(); next != own.open.end(); ++next) all.push_back(next);
  }
  merge(std::move(all), emit);
}

void Partials::drop(const Storage& storage) {
  if (const auto own = storages_.extract(&storage)) count_ -= std::ssize(own.mapped().open);
}

}  // namespace weft::detail
