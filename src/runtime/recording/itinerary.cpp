#include "runtime/recording/itinerary.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "jit/batching.hpp"
#include "runtime/partials.hpp"
#include "runtime/recording/messages.hpp"

namespace weft::detail {
namespace {

/// A segment is issued under the lock and as one, so it must not be too long for the window.
constexpr std::size_t most_groups_in_segment = 1024;
constexpr std::size_t most_steps_in_segment = 32768;

/// A batched kernel takes a compile, which this many launches at once repay. Larger launches keep
/// a device busy by themselves, and larger groups leave no registers to spare.
constexpr std::size_t shortest_first_batch = 16;
constexpr Index most_items_in_batched_launch = Index{1} << 18;
constexpr Index largest_batched_group = 256;

Index product(const std::array<Index, 3>& extents) { return extents[0] * extents[1] * extents[2]; }

/// Equal for launches that one batched kernel can run together.
auto kind_of(const Task& task) {
  return std::tie(task.launch.kernel, task.launch.groups, task.launch.group);
}

bool is_batchable(const Task& task, const backend::DeviceInfo& device) {
  const backend::Launch& launch = task.launch;
  return product(launch.group) <= largest_batched_group &&
         product(launch.group) * product(launch.groups) <= most_items_in_batched_launch &&
         2 * launch.groups[2] <= device.max_groups[2] &&
         std::ssize(task.uses) < jit::batch_allocations;
}

/// A segment's data must fit its device with room to spare.
Index room_on(const Runtime& runtime, int device) {
  return std::min(runtime.budget(device) / 2, runtime.largest_replica(device));
}

/// The most that a program's data can take of one device, if each use gets a rounded-up replica.
Index most_bytes_of(const Program& program) {
  Index bytes = 0;
  for (const auto& [storage, handle] : program.storages)
    bytes += storage->geometry.size() * storage->type.bytes;
  for (const Recorded& item : program.items) bytes += 512 * std::ssize(item.task.uses);
  return bytes + bytes / 16;
}

Program with_partials(Runtime& runtime, const Program& recorded) {
  Program program{{}, recorded.storages};
  program.items.reserve(recorded.items.size() + recorded.items.size() / 4);
  Partials partials(runtime, true);
  const Call* call = nullptr;
  const Partials::Emit emit = [&](const Task& task) { program.add({task, *call}); };
  for (Recorded item : recorded.items) {
    call = &item.call;
    item.task.move_to = nullptr;
    if (!partials.empty()) partials.merge_before(item.task.uses, emit);
    if (item.is_launch() && runtime.device_count() > 1) partials.redirect(item.task, emit);
    program.items.push_back(std::move(item));
  }
  if (!recorded.items.empty()) call = &recorded.items.back().call;
  partials.merge_all(emit);
  return program;
}

}  // namespace

void submit(Runtime& runtime, const Recorded& item, TicketSet& work) {
  if (!item.input) return runtime.submit({&item.task, 1}, item.call, work);
  const Use& target = item.task.uses.front();
  runtime.unite(work, runtime.upload(*target.storage, target.region, item.input->data(),
                                     item.device, item.call));
}

Itinerary::Itinerary(Runtime& runtime, const Program& recorded)
    : runtime_(&runtime), program_(with_partials(runtime, recorded)), fits_(fits_devices()) {
  // A lent host array's replicas are new for each task, so there would be nothing to bake.
  can_fuse_ = std::ranges::none_of(program_.items,
                                   [](const Recorded& item) { return item.task.may_poison(); }) &&
              std::ranges::none_of(program_.storages,
                                   [](const auto& kept) { return kept.first->is_lent_on_host(); });
  Messages messages(runtime);
  if (fits_ && runtime.device_count() > 1) messages.add_packing(program_);
  cells_ = Cells(program_.items);
  const std::vector<Time> times = schedule(program_.items, cells_, !fits_);
  std::vector<Messages::Delivery> deliveries = messages.join(program_, cells_, times);
  bytes_ = most_bytes_of(program_);
  find_inputs();
  // Their order is fixed now.
  for (Recorded& item : program_.items) {
    for (Use& use : item.task.uses) {
      if (use.mode == Mode::accumulate) use.mode = Mode::update;
    }
  }

  maker_.emplace(runtime, program_.items, cells_);
  std::vector<std::size_t> wave_of(program_.items.size());
  add_waves(times, wave_of);
  for (auto& [after, task] : deliveries)
    waves_[wave_of[after]].deliveries.push_back(std::move(task));
}

Itinerary::~Itinerary() {
  for (Wave& wave : waves_) {
    for (std::vector<Task>* tasks : {&wave.fused, &wave.one_by_one}) {
      for (Task& task : *tasks) {
        if (task.segment) runtime_->dispose(std::move(task.segment->baking));
      }
    }
  }
}

/// Data that does not is streamed through, in the order of the calls.
bool Itinerary::fits_devices() const {
  std::vector<Index> bytes(runtime_->device_count());
  const auto fits_all = [&] {
    for (int device = 0; device < runtime_->device_count(); ++device) {
      if (bytes[device] > runtime_->budget(device) / 4 * 3) return false;
    }
    return true;
  };
  std::ranges::fill(bytes, most_bytes_of(program_));
  if (fits_all()) return true;

  std::ranges::fill(bytes, 0);
  std::set<std::tuple<int, const Storage*, Interval>> counted;
  for (const Recorded& item : program_.items) {
    for (const Use& use : item.task.uses) {
      if (item.is_launch() && !use.region.empty() &&
          counted.emplace(item.task.device, use.storage, use.range).second)
        bytes[item.task.device] += runtime_->cost_of(use, item.task.device);
    }
  }
  return fits_all();
}

void Itinerary::find_inputs() {
  std::vector<bool> is_known(cells_.size());
  for (std::size_t item = 0; item < program_.items.size(); ++item) {
    for (const bool reading : {true, false}) {
      for (const Touch& touch : cells_.of(item)) {
        if (touch.reads() != reading || is_known[touch.cell]) continue;
        is_known[touch.cell] = true;
        if (reading) inputs_.push_back({cells_[touch.cell].storage, cells_[touch.cell].region()});
      }
    }
  }
}

void Itinerary::add_waves(std::span<const Time> times, std::vector<std::size_t>& wave_of) {
  const std::vector<Recorded>& items = program_.items;
  std::map<decltype(kind_of(items.front().task)), std::size_t> kinds;
  std::vector<std::tuple<int, int, int, int, std::size_t, std::size_t>> order;
  for (std::size_t item = 0; item < items.size(); ++item) {
    const auto [deadline, stage, level] = times[item];
    const std::size_t kind = kinds.try_emplace(kind_of(items[item].task), item).first->second;
    order.emplace_back(deadline, stage, items[item].task.device, level, kind, item);
  }
  std::ranges::sort(order);

  std::vector<Member> launches;
  std::vector<Time> wave_times;
  for (const auto& [deadline, stage, device, level, kind, item] : order) {
    if (const Time time{deadline, stage}; waves_.empty() || wave_times.back() != time) {
      waves_.emplace_back();
      wave_times.push_back(time);
    }
    wave_of[item] = waves_.size() - 1;
    if (device == host) {
      waves_.back().others.push_back(&items[item]);
    } else {
      launches.push_back({item});
    }
  }
  if (can_fuse_) choose_batches(launches, times);
  for (const Member& launch : launches) waves_[wave_of[launch.item]].launches.push_back(launch);
  for (Wave& wave : waves_) {
    if (can_fuse_) add_segments(wave);
  }
}

void Itinerary::choose_batches(std::span<Member> launches, std::span<const Time> times) {
  const auto task_of = [&](const Member& member) -> const Task& {
    return program_.items[member.item].task;
  };
  std::vector<std::span<Member>> runs;
  std::map<decltype(kind_of(task_of({}))), backend::Kernel*> kernels;
  for (auto first = launches.begin(); first != launches.end();) {
    const Task& task = task_of(*first);
    const auto end = std::find_if(first, launches.end(), [&](const Member& next) {
      return times[next.item] != times[first->item] || kind_of(task_of(next)) != kind_of(task);
    });
    const std::span<Member> run(std::exchange(first, end), end);
    if (run.size() > 1) runs.push_back(run);
    if (run.size() < shortest_first_batch || kernels.contains(kind_of(task)) ||
        !is_batchable(task, runtime_->info(task.device))) {
      continue;
    }
    backend::Launch model = task.launch;
    if (task.check) model.arguments.emplace_back();
    kernels[kind_of(task)] = runtime_->kernels(task.device).batched(model);
  }
  for (const std::span<Member> run : runs) {
    const auto known = kernels.find(kind_of(task_of(run.front())));
    if (known == kernels.end() || known->second == nullptr) continue;
    for (Member& member : run) member = {member.item, known->second, &member != &run.front()};
  }
}

/// How many of `members` go into the next segment.
std::size_t Itinerary::segment_length(std::span<const Member> members) const {
  const int device = program_.items[members.front().item].task.device;
  const Index room = room_on(*runtime_, device);

  std::set<std::pair<const Storage*, Interval>> counted;
  Index bytes = 0;
  std::size_t flags = 0;
  std::size_t groups = 0;
  const std::size_t most = std::min(members.size(), most_steps_in_segment);
  for (std::size_t length = 0; length < most; ++length) {
    const Task& task = program_.items[members[length].item].task;
    for (const Use& use : task.uses) {
      if (bytes_ > room && !use.region.empty() && counted.emplace(use.storage, use.range).second)
        bytes += runtime_->cost_of(use, device);
    }
    flags += task.check ? 1 : 0;
    groups += members[length].joins_previous ? 0 : 1;
    if (task.device != device || bytes > room || flags > FlagPage::size ||
        groups > most_groups_in_segment)
      return std::max<std::size_t>(length, 1);
  }
  return most;
}

void Itinerary::add_segments(Wave& wave) {
  std::vector<std::pair<std::size_t, Task>> segments;
  std::vector<std::size_t> made(runtime_->device_count());
  for (std::span<const Member> rest = wave.launches; !rest.empty();) {
    const std::size_t length = segment_length(rest);
    Task task = maker_.value().fuse(rest.first(length));
    task.is_awaited = runtime_->device_count() > 1;
    const std::size_t turn = made[task.device]++;
    segments.emplace_back(turn, std::move(task));
    rest = rest.subspan(length);
  }
  std::ranges::stable_sort(segments, {}, [](const auto& segment) { return segment.first; });
  for (auto& [turn, task] : segments) wave.fused.push_back(std::move(task));
}

void Itinerary::submit_one_by_one(Wave& wave, TicketSet& work) {
  for (std::size_t number = 0; number < wave.launches.size(); ++number) {
    if (number == wave.one_by_one.size())
      wave.one_by_one.push_back(maker_.value().fuse({&wave.launches[number], 1}));
    runtime_->submit({&wave.one_by_one[number], 1}, program_.items[wave.launches[number].item].call,
                     work);
  }
}

void Itinerary::submit(bool one_by_one, const Call& call, TicketSet& work) {
  for (Wave& wave : waves_) {
    for (const Recorded* item : wave.others) detail::submit(*runtime_, *item, work);
    if (one_by_one || !can_fuse_) {
      submit_one_by_one(wave, work);
    } else {
      runtime_->submit_unchecked(wave.fused, call, work);
    }
    runtime_->deliver(wave.deliveries, call);
  }
}

}  // namespace weft::detail
