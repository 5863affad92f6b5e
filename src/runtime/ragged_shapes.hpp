#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <typeinfo>
#include <vector>

#include "weft/batch.hpp"

namespace weft::detail {

/// The entries of a ragged batch, and what calls have worked out from them.
class RaggedShapes {
 public:
  struct Entry {
    std::uint32_t rows;
    std::uint32_t cols;
    Index offset;
  };
  /// An array that starts with no values, which would take a pass to write.
  using Entries = std::unique_ptr<Entry[]>;  // NOLINT(modernize-avoid-c-arrays)
  static Entries room_for(std::size_t count) {
    return std::make_unique_for_overwrite<Entry[]>(count + 1);  // NOLINT(modernize-avoid-c-arrays)
  }
  /// The most rows or columns in an entry.
  static constexpr Index side_limit = (Index{1} << 31) - 1;
  /// Says all that a result depends on, beside these shapes.
  using Key = std::vector<Index>;

  /// There is one more record than entries. Without `leadings` they are packed tight, and that
  /// record marks their end.
  RaggedShapes(Entries entries, Index longest_side, std::vector<Index> leadings = {})
      : entries_(std::move(entries)), longest_side_(longest_side), leadings_(std::move(leadings)) {}

  const Entry& operator[](Index entry) const { return entries_[entry]; }
  Index longest_side() const { return longest_side_; }
  const std::vector<Index>& leadings() const { return leadings_; }
  bool is_scattered() const { return !leadings_.empty(); }
  Index leading(Index entry) const {
    return is_scattered() ? leadings_[entry] : entries_[entry].rows;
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

  Entries entries_;
  Index longest_side_;
  std::vector<Index> leadings_;
  Index serial_ = ++made;
  mutable std::mutex mutex_;
  mutable std::deque<Memo> memos_;
};

}  // namespace weft::detail
