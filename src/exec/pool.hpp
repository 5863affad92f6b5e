#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "exec/executor.hpp"

namespace weft::detail {

class Pool;
struct SharedAllocation;

struct Block {
  std::shared_ptr<backend::Memory> memory;
  Index bytes = 0;
  TicketSet users;                   ///< Work that may still touch it.
  SharedAllocation* slab = nullptr;  ///< If it shares `memory` with other blocks.
  Index offset = 0;                  ///< Where it starts in `memory` then.
};

/// A block that goes back to its pool, if it has one, by itself, which must happen under the
/// context's lock.
class Lease {
 public:
  Lease() = default;
  Lease(Pool& pool, Block taken) : block(std::move(taken)), pool_(&pool) {}
  Lease(Lease&& other) noexcept = default;
  Lease& operator=(Lease&& other) noexcept {
    std::swap(block, other.block);
    std::swap(pool_, other.pool_);
    return *this;
  }
  ~Lease();

  Block block;

 private:
  Pool* pool_ = nullptr;
};

/// Recycles one kind of memory. A freed block remembers its pending uses, so freeing never waits.
/// Call it under the context's lock.
class Pool {
 public:
  struct Source {
    std::string name;  ///< For errors.
    std::function<std::unique_ptr<backend::Memory>(Index)> allocate;
    Index budget = 0;
    Index largest = 0;  ///< The most that one block may hold.
    Index spare = 0;    ///< Free blocks beyond this go back to the driver.
    /// Small blocks share allocations of up to this size, which saves a driver time at each launch.
    Index slab = 0;
  };

  Pool(Source source, Executor& executor) : source_(std::move(source)), executor_(&executor) {}

  const Source& source() const { return source_; }
  /// Whether the budget allows for `bytes` more, once free blocks are no longer in use.
  bool has_room(Index bytes) const;
  /// Whether it does so now.
  bool can_take(Index bytes) const;

  /// The size of the block that holds `bytes`.
  Index rounded(Index bytes) const;

  /// A block that may have users, which its first writer must wait for.
  Lease take(Index bytes);
  /// A block with no users, beyond the budget if need be.
  Lease take_idle(Index bytes);
  /// Blocks while more than the budget waits for its users.
  void throttle(Lock& lock);
  /// Waits for a free block and returns it to the driver. False if there is none.
  bool shed(Lock& lock);
  /// Returns free blocks that are no longer in use to the driver, until `keep` bytes are left.
  void trim(Index keep);

 private:
  friend class Lease;
  friend struct SharedAllocation;

  void give(Block block);
  Lease allocate(Index bytes);
  void add_slab(Index block_bytes, Index blocks);
  void drop(const Block& block);
  Lease reuse(std::deque<Block>& blocks);

  Source source_;
  Executor* executor_;
  Index taken_bytes_ = 0;
  Index free_bytes_ = 0;
  std::map<Index, Index> in_slabs_;  ///< How many blocks of each size have been made so.
  std::map<Index, std::deque<Block>, std::greater<>> free_;  ///< By size, oldest first.
};

}  // namespace weft::detail
