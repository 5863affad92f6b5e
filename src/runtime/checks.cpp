#include "runtime/checks.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace weft::detail {
namespace {

constexpr Index page_bytes = FlagPage::size * sizeof(std::uint32_t);

/// The slots of `wanted` that pass `test`.
FlagPage::Slots those(const FlagPage& page, FlagPage::Slots wanted, const auto& test) {
  if (wanted.none()) return wanted;
  for (std::size_t slot = 0; slot < page.slots.size(); ++slot) {
    if (wanted[slot] && !test(*page.slots[slot].check)) wanted.reset(slot);
  }
  return wanted;
}

FlagPage::Slots not_taken(const FlagPage& page, FlagPage::Slots wanted) {
  return those(page, wanted, [](const CheckState& check) { return !check.taken; });
}

}  // namespace

Check::Check(const Call& call, CheckState::Wording wording, std::shared_ptr<Check> included)
    : state_(std::make_shared<CheckState>()), included_(std::move(included)) {
  state_->call = call;
  state_->wording = wording;
}

void Check::take() {
  state()->taken = true;
  if (included_) included_->take();
}

void Check::renew() {
  const std::scoped_lock lock(mutex_);
  const auto old = std::exchange(state_, std::make_shared<CheckState>());
  state_->call = old->call;
  state_->wording = old->wording;
  old->abandoned = true;
}

std::shared_ptr<CheckState> Check::state() {
  const std::scoped_lock lock(mutex_);
  return state_;
}

std::shared_ptr<FlagPage> Checks::new_page(int device, const Call& call) {
  auto page = std::make_shared<FlagPage>();
  page->number = pages_made_++;
  page->device = device;
  page->slots.reserve(FlagPage::size);
  const std::vector clear(page_bytes, std::byte{0xff});
  auto [flags, upload] = memories_->constant(device, clear, call);
  page->flags = std::move(flags);
  page->cleared = upload;
  return page;
}

FlagPage& Checks::open_page(int device, std::size_t slots, const Call& call, Lock& lock) {
  std::shared_ptr<FlagPage>& open = open_[device];
  if (open && open->slots.size() + slots > FlagPage::size) {
    full_.push_back(start_reading({open, ~FlagPage::Slots()}, call));
    open.reset();
    collect_full_pages(lock);
  }
  if (!open || open->cleared.failed()) open = new_page(device, call);
  return *open;
}

void Checks::collect_full_pages(Lock& lock) {
  for (auto reading = full_.begin(); reading != full_.end();) {
    if (!executor_->ended(reading->copy)) {
      ++reading;
      continue;
    }
    if (!finish_reading(*reading, lock)) reading->wanted.page->flags = {};
    reading = full_.erase(reading);
  }
}

SuspectsPtr Checks::fill_slot(int device, FlagPage::Slot slot) {
  const std::shared_ptr<FlagPage>& page = open_[device];
  page->flags.block.users.add(slot.launch);
  page->slots.push_back(std::move(slot));
  return std::make_shared<Suspects>(
      Suspects{{{page, FlagPage::Slots().set(page->slots.size() - 1)}}});
}

SuspectsPtr Checks::merged(std::span<const SuspectsPtr> parts) {
  if (parts.empty()) return nullptr;
  if (parts.size() == 1) return parts.front();
  Suspects all;
  for (const SuspectsPtr& part : parts) {
    for (const auto& [page, slots] : part->pages) {
      const FlagPage::Slots open = (slots & ~page->known) | not_taken(*page, slots & page->raised);
      if (open.none()) continue;
      const auto place = std::ranges::lower_bound(all.pages, page->number, {},
                                                  [](const auto& on) { return on.page->number; });
      if (place != all.pages.end() && place->page == page) {
        place->slots |= open;
      } else {
        all.pages.insert(place, {page, open});
      }
    }
  }
  // A failure that can never be taken is all that a reader needs to hear of.
  const auto final = std::ranges::find_if(all.pages, [](const Suspects::OnPage& on) {
    const auto is_final = [](const CheckState& check) { return check.abandoned && !check.taken; };
    return those(*on.page, on.slots & on.page->raised, is_final).any();
  });
  if (final != all.pages.end()) all.pages.erase(std::next(final), all.pages.end());
  return all.pages.empty() ? nullptr : std::make_shared<Suspects>(std::move(all));
}

bool Checks::may_throw(const SuspectsPtr& suspects) {
  return std::ranges::any_of(suspects->pages, [](const Suspects::OnPage& on) {
    return not_taken(*on.page, on.slots & (~on.page->known | on.page->raised)).any();
  });
}

Checks::Reading Checks::start_reading(const Suspects::OnPage& wanted, const Call& call) {
  FlagPage& page = *wanted.page;
  Reading reading{wanted, memories_->staging_pool(page.device).take_idle(page_bytes), {}};
  // A launch that was skipped leaves its flag clear.
  Dependencies dependencies;
  dependencies.inputs.add(page.cleared);
  for (std::size_t slot = 0; slot < page.slots.size(); ++slot) {
    if (wanted.slots[slot]) dependencies.order.add(page.slots[slot].launch);
  }
  Operation download{page.device,
                     backend::Copy{{page.flags.block.memory.get()},
                                   {reading.staging.block.memory.get()},
                                   {page_bytes, 1, 1}},
                     call};
  reading.copy = executor_->submit(download, dependencies);
  page.flags.block.users.add(reading.copy);
  reading.staging.block.users.add(reading.copy);
  return reading;
}

std::shared_ptr<Failure> Checks::finish_reading(Reading& reading, Lock& lock) {
  if (auto failure = executor_->await(reading.copy, lock)) return failure;
  auto& [page, slots] = reading.wanted;
  std::array<std::uint32_t, FlagPage::size> flags{};
  std::memcpy(flags.data(), reading.staging.block.memory->host, page_bytes);
  for (std::size_t slot = 0; slot < page->slots.size(); ++slot) {
    if (!slots[slot]) continue;
    page->slots[slot].flag = flags[slot];
    page->raised[slot] = flags[slot] != FlagPage::clear;
  }
  page->known |= slots;
  return nullptr;
}

Checks::Inquiry Checks::inquire(const SuspectsPtr& suspects, const Call& call) {
  Inquiry inquiry;
  if (!suspects) return inquiry;
  for (const auto& [page, slots] : suspects->pages) {
    const FlagPage::Slots unknown = not_taken(*page, slots & ~page->known);
    const FlagPage::Slots open = unknown | not_taken(*page, slots & page->raised);
    if (open.any()) inquiry.suspects.pages.push_back({page, open});
    if (unknown.any()) inquiry.readings.push_back(start_reading({page, unknown}, call));
  }
  return inquiry;
}

void Checks::conclude(Inquiry& inquiry, Lock& lock) {
  for (Reading& reading : inquiry.readings) report(finish_reading(reading, lock));
  for (const auto& [page, slots] : inquiry.suspects.pages) {
    const FlagPage::Slots failed = slots & page->raised;
    for (std::size_t index = 0; index < page->slots.size(); ++index) {
      if (!failed[index]) continue;
      const FlagPage::Slot& slot = page->slots[index];
      throw Error(ErrorCode::singular,
                  fmt::format("entry {} {}: a pivot is {}. To read what stems from it "
                              "all the same, take the call's Status first",
                              slot.first_entry + slot.flag / 2, slot.check->wording.entry,
                              slot.flag % 2 == 0 ? slot.check->wording.pivot : "lost in rounding"),
                  slot.check->call.operation, slot.check->call.where);
    }
  }
}

}  // namespace weft::detail
