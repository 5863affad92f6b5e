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

/// The rows of some entries, or their columns. Programs may make new shapes for each call, and the
/// time for that goes into memory traffic; so the upper halves are there only if one is not zero.
struct Sides {
  Index operator[](Index entry) const {
    if (low == nullptr) return all;
    return high == nullptr ? low[entry] : low[entry] + Index{high[entry]} * 65536;
  }
  Sides from(Index entry) const {
    return {low == nullptr ? low : low + entry, high == nullptr ? high : high + entry, all};
  }
  bool is_narrow() const { return low != nullptr && high == nullptr; }

  const std::uint16_t* low = nullptr;
  const std::uint16_t* high = nullptr;
  Index all = 0;  ///< Of uniform entries, which have no arrays.
};

/// The entries of a ragged batch, and what calls have worked out from them.
class RaggedShapes {
 public:
  /// The most rows or columns in an entry.
  static constexpr Index side_limit = (Index{1} << 31) - 1;
  /// Packed entries keep only every so many offsets.
  static constexpr Index offset_period = 32;
  /// Says all that a result depends on, beside these shapes.
  using Key = std::vector<Index>;

  /// Entries that are packed tight from `start` on. Throws if a shape is bad, or their sum too
  /// large.
  RaggedShapes(std::span<const Shape> shapes, Index start);
  /// Entries that lie anywhere.
  RaggedShapes(std::span<const Shape> shapes, std::vector<Index> offsets,
               std::vector<Index> leadings);

  Sides rows() const { return {low_.get(), high_.empty() ? nullptr : high_.data()}; }
  Sides cols() const { return rows().from(count_); }
  /// No side is longer, and one is over half as long.
  Index side_bound() const { return side_bound_; }
  bool is_scattered() const { return !leadings_.empty(); }
  Index leading(Index entry) const { return is_scattered() ? leadings_[entry] : rows()[entry]; }
  /// For packed entries, also of the one past the last.
  Index offset(Index entry) const {
    if (is_scattered()) return offsets_[entry];
    Index found = offsets_[entry / offset_period];
    const Sides down = rows();
    const Sides across = cols();
    for (Index at = entry - entry % offset_period; at < entry; ++at) found += down[at] * across[at];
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
  std::unique_ptr<std::uint16_t[]> low_;  // NOLINT(modernize-avoid-c-arrays)
  std::vector<std::uint16_t> high_;
  Index side_bound_ = 0;
  std::vector<Index> offsets_;
  std::vector<Index> leadings_;
  Index serial_ = ++made;
  mutable std::mutex mutex_;
  mutable std::deque<Memo> memos_;
};

}  // namespace weft::detail
