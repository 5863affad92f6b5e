// The copies that keep a storage's replicas coherent.
#include "backend/host/memory.hpp"
#include "runtime/memories.hpp"

namespace weft::detail {
namespace {

/// A larger copy between two devices goes in chunks of this size, so that its two legs overlap.
constexpr Index relay_bytes = 4 * mebibyte;

}  // namespace

bool Memories::is_direct(int from, int to) const {
  return from == to || from == host || to == host ||
         pools_[from].device->reaches(*pools_[to].device);
}

std::vector<Source> Memories::sources(const Storage& storage, const Box& box, int device) const {
  return storage.tracker.sources(box, [&](ReplicaId id) {
    const int holder = device_of(id);
    if (executor_->lost(holder)) return 3;
    if (holder == device) return 0;
    return holder == host ? 1 : 2;
  });
}

void Memories::fetch(Storage& storage, const Region& region, Replica& target, const Call& call) {
  if (storage.tracker.holds(region, target.id)) return;
  const auto prefer_target = [&](ReplicaId id) { return static_cast<int>(id != target.id); };
  for (const Box& box : region.boxes()) {
    for (const auto& [missing, holder] : storage.tracker.sources(box, prefer_target)) {
      if (holder != target.id) fetch_missing(missing, target, call);
    }
  }
}

void Memories::fetch_missing(const Box& missing, Replica& target, const Call& call) {
  Storage& storage = *target.storage;
  // A small part stays on the host too, for any other device that needs it.
  for (const auto& [part, id] : sources(storage, missing, target.device)) {
    const int from = device_of(id);
    if (is_direct(from, target.device) || volume(part) * storage.type.bytes > relay_bytes) continue;
    Replica& on_host = reserve(storage, host, storage.geometry.hull(part), call, {from});
    replicate(part, *storage.by_id.at(id), on_host, call);
  }
  for (const auto& [part, id] : sources(storage, missing, target.device)) {
    Replica& source = *storage.by_id.at(id);
    count(storage, part, source.device, target.device);
    if (is_direct(source.device, target.device)) {
      replicate(part, source, target, call);
      continue;
    }
    for (const Box& chunk : cut(part, relay_bytes / storage.type.bytes)) {
      relay(chunk, source, target, call);
    }
  }
}

void Memories::replicate(const Box& box, Replica& from, Replica& to, const Call& call) {
  Storage& storage = *from.storage;
  const bool is_piped = executor_->is_piped(from.device, *to.lease.block.memory) ||
                        executor_->is_piped(to.device, *from.lease.block.memory);
  for (const Box& chunk : cut(box, is_piped ? Pipes::width / storage.type.bytes : volume(box))) {
    storage.tracker.record_fetch(chunk, to.id, submit_copy(chunk, from, to, call));
  }
}

Ticket Memories::submit_copy(const Box& box, Replica& from, Replica& to, const Call& call) {
  Storage& storage = *from.storage;
  Dependencies dependencies;
  storage.tracker.before_copy(box, from.id, dependencies);
  storage.tracker.before_write(box, to.id, dependencies);
  Operation operation{
      from.device != host ? from.device : to.device,
      backend::Copy{storage.place(from, box), storage.place(to, box), storage.extents(box)}, call};
  Ticket copy = executor_->submit(operation, dependencies);
  storage.tracker.record_read(box, from.id, copy);
  return copy;
}

/// Through a block on the host, which the pool hands to a later chunk.
void Memories::relay(const Box& box, Replica& from, Replica& to, const Call& call) {
  Storage& storage = *from.storage;
  const std::array<Index, 3> extents = storage.extents(box);
  const int partner = pools_[from.device].device->info.needs_pinning ? from.device : to.device;
  Lease between = allocate(host, partner, std::max(relay_bytes, volume(box) * storage.type.bytes));
  TicketSet& users = between.block.users;
  const backend::Place staged = backend::packed(between.block.memory.get(), 0, extents);

  Dependencies dependencies{{}, users};
  storage.tracker.before_copy(box, from.id, dependencies);
  Operation down{from.device, backend::Copy{storage.place(from, box), staged, extents}, call};
  const Ticket first_leg = executor_->submit(down, dependencies);
  users.add(first_leg);
  storage.tracker.record_read(box, from.id, first_leg);

  dependencies.clear();
  dependencies.inputs.add(first_leg);
  storage.tracker.before_write(box, to.id, dependencies);
  Operation up{to.device, backend::Copy{staged, storage.place(to, box), extents}, call};
  const Ticket second_leg = executor_->submit(up, dependencies);
  users.add(second_leg);
  storage.tracker.record_fetch(box, to.id, second_leg);
}

/// What reaches a device from the host counts by where it was written.
void Memories::count(const Storage& storage, const Box& box, int from, int to) {
  if (from == to) return;
  if (to == host) {
    counters_->bytes_to_host += volume(box) * storage.type.bytes;
    return;
  }
  for (const Source& first : storage.tracker.sources(box, [](ReplicaId) { return 0; })) {
    const bool is_input = device_of(first.replica) == host;
    (is_input ? counters_->bytes_from_host : counters_->bytes_between_devices) +=
        volume(first.box) * storage.type.bytes;
  }
}

Memories::Constant Memories::constant(int device, std::span<const std::byte> values,
                                      const Call& call) {
  const Index bytes = std::ssize(values);
  Lease staging = staging_pool(device).take_idle(bytes);
  Lease made = pools_[device].internal.take(bytes);
  std::ranges::copy(values, staging.block.memory->host);
  Operation upload{
      device, backend::Copy{{staging.block.memory.get()}, {made.block.memory.get()}, {bytes, 1, 1}},
      call};
  Dependencies dependencies{{}, made.block.users};
  const Ticket ticket = executor_->submit(upload, dependencies);
  staging.block.users.add(ticket);
  made.block.users.add(ticket);
  return {std::move(made), ticket};
}

}  // namespace weft::detail
