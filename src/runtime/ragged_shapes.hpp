#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <typeinfo>
#include <vector>

#include "weft/batch.hpp"

namespace weft::detail {

/// The entries of a ragged batch, and what calls have worked out from them.
class RaggedShapes {
 public:
  /// A number of rows or columns.
  using Side = std::uint32_t;
  static constexpr Index side_limit = (Index{1} << 31) - 1;
  /// Packed entries keep only every so many offsets, as programs may make new shapes for each call.
  static constexpr Index offset_period = 32;
  /// Says all that a result depends on, beside these shapes.
  using Key = std::vector<Index>;

  /// Entries that are packed tight from `start` on. Throws if a shape is bad, or their sum too
  /// large.
  RaggedShapes(std::span<const Shape> shapes, Index start);
  /// Entries that lie anywhere.
  RaggedShapes(std::span<const Shape> shapes, std::vector<Index> offsets,
               std::vector<Index> leadings);

  const Side* rows() const { return sides_.get(); }
  const Side* cols() const { return sides_.get() + count_; }
  /// No side is longer, and one is over half as long.
  Index side_bound() const { return side_bound_; }
  bool is_scattered() const { return !leadings_.empty(); }
  Index leading(Index entry) const { return is_scattered() ? leadings_[entry] : rows()[entry]; }
  /// For packed entries, also of the one past the last.
  Index offset(Index entry) const {
    if (is_scattered()) return offsets_[entry];
    Index found = offsets_[entry / offset_period];
    for (Index at = entry - entry % offset_period; at < entry; ++at)
      found += Index{rows()[at]} * cols()[at];
    return found;
  }
  /// Stands for these shapes in the keys of others; never used twice.
  Index serial() const { return serial_; }

  /// What a `make` of this type gave for `key`, if that was among the last few. Any thread may
  /// call it.
  template <class Make>
  auto remembered(const Key& key, const Make& make) const {
    using Result = decltype(make());
    std::unique_lock lock(mutex_);
    for (const Memo& memo : memos_) {
      if (memo.key == key && *memo.maker == typeid(Make))
        return *static_cast<const Result*>(memo.result.get());
    }
    lock.unlock();
    const auto result = std::make_shared<const Result>(make());
    Memo forgotten;  // It may need the context's lock, so it outlives this one.
    lock.lock();
    memos_.push_front({&typeid(Make), key, result});
    if (memos_.size() > most_memos) {
      forgotten = std::move(memos_.back());
      memos_.pop_back();
    }
    lock.unlock();
    return *result;
  }

 private:
  struct Memo {
    const std::type_info* maker = nullptr;
    Key key;
    std::shared_ptr<const void> result;
  };
  static constexpr std::size_t most_memos = 64;
  static inline std::atomic<Index> made = 0;

  Index count_;
  /// Not a vector, whose zeros would take a pass to write.
  std::unique_ptr<Side[]> sides_;  // NOLINT(modernize-avoid-c-arrays)
  Index side_bound_ = 0;
  std::vector<Index> offsets_;
  std::vector<Index> leadings_;
  Index serial_ = ++made;
  mutable std::mutex mutex_;
  mutable std::deque<Memo> memos_;
};

}  // namespace weft::detail
