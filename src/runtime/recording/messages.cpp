#include "runtime/recording/messages.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "runtime/moves.hpp"

namespace weft::detail {
namespace {

/// A larger copy takes longer than starting it does.
constexpr Index largest_part = 256 * kibibyte;
constexpr Index largest_message = 4 * mebibyte;
constexpr ElementType byte_type = element_type<std::uint8_t>;

/// Enough for any vector that fits in a part.
Index alignment_for(Index bytes) { return std::min<Index>(power_of_two_below(bytes), 128); }

/// The task that last wrote some values.
struct Origin {
  int device = host;
  std::size_t writer = 0;  ///< From 1; 0 if it did so in the run before.
};

/// Where a use's values come from, if they are worth packing and all come from one other device.
std::optional<Origin> sender_of(const Task& task, int number, std::span<const Touch> touches,
                                std::span<const Origin> origins) {
  const Use& use = task.uses[number];
  const auto writes_there = [&](const Use& other) {
    return other.writes() && other.storage == use.storage && overlap(other.range, use.range);
  };
  std::optional<Origin> sender;
  for (const Touch& touch : touches) {
    if (touch.use != number) continue;
    const Origin origin = origins[touch.cell];
    if (origin.device == host || origin.device == task.device ||
        (sender && sender->device != origin.device))
      return std::nullopt;
    if (!sender || origin.writer > sender->writer) sender = origin;
  }
  const bool packs = sender && use.is_contiguous() && !use.storage->loan &&
                     std::ranges::none_of(task.uses, writes_there);
  return packs ? sender : std::nullopt;
}

void note_writes(const Recorded& item, std::span<const Touch> touches, std::size_t writer,
                 std::span<Origin> origins) {
  for (const Touch& touch : touches) {
    if (touch.writes()) origins[touch.cell] = {item.task.device, writer};
  }
}

}  // namespace

Index Messages::room_in_message(int from, int to) const {
  return std::min(
      {largest_message, runtime_->largest_replica(from) / 8, runtime_->largest_replica(to) / 8});
}

Storage& Messages::add_part(Program& program, const Use& use, int from, const Recorded& reader) {
  const Index bytes = round_up(use.bytes(), alignment_for(use.bytes()));
  const auto part = runtime_->make_storage(byte_type, {{bytes, 1, 1}});
  parts_.push_back({program.items.size(), from, reader.task.device, &part->storage()});
  program.add({copy_task(*runtime_, from, {use.storage, use.region},
                         all_of(part->storage(), Mode::overwrite)),
               reader.call});
  return part->storage();
}

void Messages::add_packing(Program& program) {
  const Cells cells(program.items);
  std::vector<Recorded> items = std::exchange(program.items, {});
  std::vector<Origin> origins(cells.size());
  for (std::size_t item = 0; item < items.size(); ++item)
    note_writes(items[item], cells.of(item), 0, origins);

  std::map<std::tuple<const Storage*, Interval, std::size_t, int>, Storage*> packed;
  std::set<std::tuple<int, std::size_t, int>> sent;
  for (std::size_t item = 0; item < items.size(); ++item) {
    Task& task = items[item].task;
    for (int number = 0; number < std::ssize(task.uses) && task.device != host; ++number) {
      const auto sender = sender_of(task, number, cells.of(item), origins);
      if (!sender) continue;
      Use& use = task.uses[number];
      Storage*& part = packed[{use.storage, use.region.hull, sender->writer, task.device}];
      // Windows that overlap are left to ordinary copies, which bring each value once.
      const auto is_sent = [&](const Touch& touch) {
        return touch.use == number &&
               !sent.emplace(touch.cell, origins[touch.cell].writer, task.device).second;
      };
      if (part == nullptr &&
          use.bytes() <= std::min(largest_part, room_in_message(sender->device, task.device) / 2) &&
          std::ranges::none_of(cells.of(item), is_sent)) {
        part = &add_part(program, use, sender->device, items[item]);
      }
      if (part != nullptr) use = all_of(*part, Mode::read);
    }
    note_writes(items[item], cells.of(item), item + 1, origins);
    program.items.push_back(std::move(items[item]));
  }
}

std::vector<Messages::Delivery> Messages::join(Program& program, Cells& cells,
                                               std::span<const Time> times) const {
  const auto route_of = [&](const Part& part) {
    return std::tuple(times[part.packer].stage, part.from, part.to);
  };
  const auto size_of = [](const Part& part) { return part.storage->geometry.size(); };
  // The most aligned first, so that there are no gaps.
  std::vector<Part> parts = parts_;
  std::ranges::stable_sort(parts, {}, [&](const Part& part) {
    return std::pair(route_of(part), -alignment_for(size_of(part)));
  });

  std::vector<Delivery> deliveries;
  std::unordered_map<const Storage*, Use> places;
  for (auto first = parts.begin(); first != parts.end();) {
    Index bytes = 0;
    auto end = first;
    for (; end != parts.end() && route_of(*end) == route_of(*first) &&
           bytes + size_of(*end) <= room_in_message(first->from, first->to);
         ++end)
      bytes += size_of(*end);
    const auto handle = runtime_->make_storage(byte_type, {{bytes, 1, 1}});
    Storage& message = handle->storage();
    program.storages[&message] = handle;
    deliveries.push_back(
        {first->packer, {.device = first->to, .uses = {all_of(message, Mode::read)}}});
    for (Index offset = 0; first != end; offset += size_of(*first++)) {
      places[first->storage] = {&message,
                                message.geometry.region(Interval{offset, offset + size_of(*first)}),
                                Mode::read,
                                {0, bytes}};
    }
  }

  for (std::size_t item = 0; item < program.items.size() && !places.empty(); ++item) {
    for (const Touch& touch : cells.of(item)) {
      Use& use = program.items[item].task.uses[touch.use];
      const auto place = places.find(use.storage);
      if (place == places.end()) continue;
      use = place->second;
      use.mode = touch.mode;
      cells[touch.cell] = {use.storage, use.region.boxes().front()};
    }
  }
  for (const Part& part : parts) program.storages.erase(part.storage);
  return deliveries;
}

}  // namespace weft::detail
