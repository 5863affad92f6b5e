#include "exec/pool.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"

namespace weft::detail {
namespace {

/// Reusing a busy block ties unrelated work together, so this many may queue up first.
constexpr Index busy_blocks = 8;
constexpr Index busy_bytes = 64 * mebibyte;

constexpr Index largest_in_slab = 256 * kibibyte;
constexpr Index fewest_in_slab = 8;
/// The first slab for a size has at most these. Each later one doubles what there is.
constexpr Index first_slab_bytes = 2 * mebibyte;
constexpr Index first_slab_blocks = 1024;

}  // namespace

/// An allocation that blocks share. Those that the pool has dropped count as taken until all are.
struct SharedAllocation : backend::Resource {
  SharedAllocation(Pool& owner, Index bytes)
      : pool(&owner), memory(owner.source_.allocate(bytes)) {}
  ~SharedAllocation() override { pool->taken_bytes_ -= stranded_bytes; }

  Pool* pool;
  std::unique_ptr<backend::Memory> memory;
  Index stranded_bytes = 0;
};

Lease::~Lease() {
  if (block.memory && pool_ != nullptr) pool_->give(std::move(block));
}

/// Sixteen sizes for each power of two.
Index Pool::rounded(Index bytes) const {
  const Index step = std::max<Index>(power_of_two_below(bytes) / 16, 256);
  return std::max(bytes, std::min(round_up(bytes, step), source_.largest));
}

bool Pool::has_room(Index bytes) const {
  return bytes <= source_.largest && taken_bytes_ + rounded(bytes) <= source_.budget;
}

bool Pool::can_take(Index bytes) const {
  if (!has_room(bytes)) return false;
  const auto alike = free_.find(rounded(bytes));
  return (alike != free_.end() && !alike->second.empty()) ||
         taken_bytes_ + free_bytes_ + rounded(bytes) <= source_.budget;
}

Lease Pool::allocate(Index bytes) {
  Block block{source_.allocate(bytes), bytes, {}};
  taken_bytes_ += bytes;
  return {*this, std::move(block)};
}

void Pool::add_slab(Index block_bytes, Index blocks) {
  const auto slab = std::make_shared<SharedAllocation>(*this, block_bytes * blocks);
  std::deque<Block>& alike = free_[block_bytes];
  for (Index number = blocks - 1; number >= 0; --number) {
    alike.push_front(
        {{slab, slab->memory.get()}, block_bytes, {}, slab.get(), number * block_bytes});
  }
  free_bytes_ += block_bytes * blocks;
}

/// Before a block that counts as neither taken nor free is destroyed.
void Pool::drop(const Block& block) {
  if (block.slab == nullptr) return;
  block.slab->stranded_bytes += block.bytes;
  taken_bytes_ += block.bytes;
}

Lease Pool::reuse(std::deque<Block>& blocks) {
  Block block = std::move(blocks.front());
  blocks.pop_front();
  free_bytes_ -= block.bytes;
  taken_bytes_ += block.bytes;
  block.users.prune(executor_->progress());
  return {*this, std::move(block)};
}

Lease Pool::take(Index bytes) {
  if (bytes > source_.largest) {
    fail(ErrorCode::out_of_memory, "{} is more than the {} that {} gives in one allocation",
         format_bytes(bytes), format_bytes(source_.largest), source_.name);
  }
  bytes = rounded(bytes);
  const auto is_full = [&] { return taken_bytes_ + free_bytes_ + bytes > source_.budget; };
  if (auto& blocks = free_[bytes]; !blocks.empty()) {
    blocks.front().users.prune(executor_->progress());
    const Index queued = std::ssize(blocks);
    const TicketSet& users = blocks.front().users;
    // Held users may be waiting for the very host task that asks.
    const bool may_queue = users.promises().empty() || !executor_->is_in_host_task();
    const bool are_many = queued >= busy_blocks || queued * bytes >= busy_bytes;
    if (users.empty() || (are_many && may_queue) || is_full()) return reuse(blocks);
  }
  trim(std::min(source_.spare, source_.budget - taken_bytes_ - bytes));
  if (is_full()) {
    fail(ErrorCode::out_of_memory, "{} has no room for {}: {} of its {} are in use", source_.name,
         format_bytes(bytes), format_bytes(taken_bytes_ + free_bytes_),
         format_bytes(source_.budget));
  }
  if (bytes > std::min(largest_in_slab, source_.slab / fewest_in_slab) ||
      taken_bytes_ + free_bytes_ > source_.budget / 2) {
    return allocate(bytes);
  }
  const Index first = std::min(first_slab_bytes / bytes, first_slab_blocks);
  const Index blocks = std::min(std::max(first, in_slabs_[bytes]), source_.slab / bytes);
  in_slabs_[bytes] += blocks;
  add_slab(bytes, blocks);
  return reuse(free_[bytes]);
}

Lease Pool::take_idle(Index bytes) {
  bytes = power_of_two_above(std::max(bytes, 4 * kibibyte));
  auto& blocks = free_[bytes];
  return !blocks.empty() && executor_->ended(blocks.front().users) ? reuse(blocks)
                                                                   : allocate(bytes);
}

void Pool::throttle(Lock& lock) {
  while (free_bytes_ > source_.budget) shed(lock);
}

bool Pool::shed(Lock& lock) {
  if (free_bytes_ == 0) return false;
  const auto fullest = std::ranges::max_element(
      free_, {}, [](const auto& size) { return size.first * std::ssize(size.second); });
  // The block stays free meanwhile, so that other threads see that there will be room.
  const Index bytes = fullest->first;
  executor_->await(TicketSet(fullest->second.front().users), lock);
  trim(free_bytes_ - bytes);
  return true;
}

void Pool::give(Block block) {
  taken_bytes_ -= block.bytes;
  free_bytes_ += block.bytes;
  free_[block.bytes].push_back(std::move(block));
  trim(source_.spare);
}

void Pool::trim(Index keep) {
  if (free_bytes_ <= keep) return;
  for (auto& [bytes, blocks] : free_) {
    while (free_bytes_ > keep && !blocks.empty() && executor_->ended(blocks.front().users)) {
      drop(blocks.front());
      blocks.pop_front();
      free_bytes_ -= bytes;
    }
  }
}

}  // namespace weft::detail
