#include "ops/blas/tiles.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Up to this depth, entries stay in memory order.
constexpr Index short_depth = 128;
/// `Tile` in tile.cl.
constexpr Index tile_bytes = 32;

using Word = std::uint32_t;

/// `Run` in list_tiles.cl.
struct Run {
  std::array<Word, 3> starts, leadings;
  Word first_entry, first_tile;
  Word link;
};

/// `Listing` in list_tiles.cl.
struct Listing {
  struct Operand {
    Word by_rows, is_packed, stride;
  };
  enum class Notes : Word { none, diagonal_of_a, diagonal_of_c, link };

  Word entries, runs, tiles, halves;

  std::array<Operand, 3> operands;
  Word multiplies, reduces;
  Notes notes;
};

Word word(auto value) { return static_cast<Word>(value); }

/// Cuts the entries of a launch into runs, and counts their tiles.
class Runs {
 public:
  Runs(const Job& job, Interval entries, Shape largest, Index longest)
      : views_{&job.a, &job.b, &job.c},
        entries_(entries),
        sizes_{rows_of(job.a), cols_of(is_product(job.routine) ? job.b : job.a),
               is_product(job.routine) ? cols_of(job.a) : Sides{.all = 1}},
        largest_(largest),
        least_(is_reduction(job.routine) ? 1 : 0),
        longest_(longest) {
    for (std::size_t at = 0; at < 3; ++at) {
      firsts_[at] = span_of(*views_[at], entries).begin;
      if (is_scattered(*views_[at])) longest_ = 1;
    }
    list.reserve(entries.size() / longest_ + 1);
  }

  Index depth(Index entry) const { return sizes_[2][entry]; }

  /// Adds consecutive entries.
  void add(Interval entries) {
    while (!entries.empty()) {
      Run run{.first_entry = word(entries.begin - entries_.begin), .first_tile = word(tiles)};
      for (std::size_t at = 0; at < 3; ++at) {
        run.starts[at] = word(offset_at(*views_[at], entries.begin) - firsts_[at]);
        run.leadings[at] = word(leading_at(*views_[at], entries.begin));
      }
      list.push_back(run);
      const Index end = std::min(entries.end, entries.begin + longest_);
      tiles += tiles_in({std::exchange(entries.begin, end), end});
    }
  }

  /// The halves of 16 bits that a size takes.
  Index halves() const {
    return std::ranges::any_of(
               sizes_, [](Sides sides) { return sides.high != nullptr || sides.all > 65535; })
               ? 2
               : 1;
  }
  Index bytes() const {
    return std::ssize(list) * Index{sizeof(Run)} + 6 * halves() * entries_.size();
  }

  /// The runs, and then the low halves of every m, every n and every k; then any high ones.
  void write(std::byte* memory) const {
    auto* next = reinterpret_cast<std::uint16_t*>(
        std::ranges::copy(list, reinterpret_cast<Run*>(memory)).out);
    for (Index half = 0; half < halves(); ++half) {
      for (const Sides& sides : sizes_) {
        const std::uint16_t* from = half == 0 ? sides.low : sides.high;
        next = from != nullptr ? std::copy_n(from + entries_.begin, entries_.size(), next)
                               : std::fill_n(next, entries_.size(),
                                             static_cast<std::uint16_t>(sides.all >> 16 * half));
      }
    }
  }

  std::vector<Run> list;
  Index tiles = 0;

 private:
  Index tiles_in(Interval entries) const {
    const auto [m, n, k] = sizes_;
    const Word rows = word(largest_.rows);
    const Word cols = word(largest_.cols);
    Word sum = 0;
    if (m.is_narrow() && n.is_narrow() && std::has_single_bit(rows) && std::has_single_bit(cols)) {
      // A GPU's usual tiles. This loop runs in vectors; the other would take longer than all else.
      const int down = std::countr_zero(rows);
      const int across = std::countr_zero(cols);
      for (Index at = entries.begin; at < entries.end; ++at)
        sum +=
            std::max(((m.low[at] + rows - 1) >> down) * ((n.low[at] + cols - 1) >> across), least_);
      return sum;
    }
    for (Index at = entries.begin; at < entries.end; ++at)
      sum += std::max((word(m[at]) + rows - 1) / rows * ((word(n[at]) + cols - 1) / cols), least_);
    return sum;
  }

  std::array<const BatchView*, 3> views_;
  Interval entries_;
  std::array<Sides, 3> sizes_;
  std::array<Index, 3> firsts_{};
  Shape largest_;
  Word least_;
  Index longest_;
};

/// Deep entries would otherwise still be running on a GPU when the rest has ended.
void add_deepest_first(Runs& runs, Interval entries) {
  std::vector<Index> deep;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (runs.depth(entry) > short_depth) deep.push_back(entry);
  }
  std::vector<Index> sorted = deep;
  std::ranges::stable_sort(sorted, std::greater(), [&](Index entry) { return runs.depth(entry); });
  for (const Index entry : sorted) runs.add({entry, entry + 1});
  for (const Index entry : deep) runs.add({std::exchange(entries.begin, entry + 1), entry});
  runs.add(entries);
}

/// The heads, and then each chain's other links. Returns the number of the heads' tiles.
Index add_chains(Runs& runs, const BatchView& c, Interval entries) {
  std::vector<Index> heads;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (entry > entries.begin && coincide(c, entry - 1, entry)) continue;
    heads.push_back(entry);
    runs.add({entry, entry + 1});
  }
  const Index head_tiles = runs.tiles;
  heads.push_back(entries.end);
  for (std::size_t chain = 0; chain + 1 < heads.size(); ++chain) {
    std::size_t previous = chain;
    for (Index entry = heads[chain] + 1; entry < heads[chain + 1]; ++entry) {
      runs.list[std::exchange(previous, runs.list.size())].link = word(runs.tiles);
      runs.add({entry, entry + 1});
    }
  }
  return head_tiles;
}

Listing listing_for(const Job& job, Index entries, const Runs& runs) {
  const auto operand = [](const BatchView& view) {
    return Listing::Operand{word(view.transposed), word(view.ragged && !is_scattered(view)),
                            word(view.stride)};
  };
  Listing listing{word(entries),
                  word(runs.list.size()),
                  word(runs.tiles),
                  word(runs.halves()),
                  {operand(job.a), operand(job.b), operand(job.c)},
                  word(is_product(job.routine)),
                  word(is_reduction(job.routine))};
  if (job.forms[0].one_triangle != 0) listing.notes = Listing::Notes::diagonal_of_a;
  if (job.forms[2].one_triangle != 0) listing.notes = Listing::Notes::diagonal_of_c;
  if (job.is_chained) listing.notes = Listing::Notes::link;
  return listing;
}

}  // namespace

Tiles list_tiles(Runtime& runtime, const Call& call, const Job& job, const Share& share,
                 Shape largest) {
  const backend::DeviceInfo& device = runtime.info(share.device);
  const Interval entries = share.items;
  // Each tile walks its run from the start, which a CPU would feel.
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  Runs runs(job, entries, largest, on_cpu ? 4 : RaggedShapes::offset_period);
  Index heads = 0;
  if (job.is_chained) {
    heads = add_chains(runs, job.c, entries);
  } else {
    // A CPU's driver would give all the deep entries to one core.
    const bool reorders = !on_cpu && (!job.a.ragged || job.a.ragged->side_bound() > short_depth);
    reorders ? add_deepest_first(runs, entries) : runs.add(entries);
    heads = runs.tiles;
  }
  const Index count = runs.tiles;
  if (count >= most_elements_in_tiles)
    fail(ErrorCode::unsupported, "the batch has {} tiles, and the limit is 2^31", count);
  if (count == 0) return {};

  const auto records = runtime.table(
      runs.bytes(), [&](std::byte* memory) { runs.write(memory); }, share.device, call);
  const Listing listing = listing_for(job, entries.size(), runs);
  const Index notes = listing.notes == Listing::Notes::none ? 0 : count;
  Tiles list{make_buffer(runtime, element_type<std::byte>, count * tile_bytes).storage,
             make_buffer(runtime, element_type<std::int32_t>, notes).storage, heads};
  const Index group = gpu_group_size(device);
  Task task = task_for(
      runtime, share.device,
      {{"list_tiles",
        {{"GROUP_SIZE", group}, {"BLOCK_ROWS", largest.rows}, {"BLOCK_COLS", largest.cols}}},
       group,
       {ceil_div(count, group), 1, 1}});
  task.add(all_of(records->storage(), Mode::read));
  task.add(all_of(list.tiles->storage(), Mode::overwrite));
  task.add(all_of(list.notes->storage(), Mode::overwrite));
  task.add_value(listing);
  TicketSet work;
  runtime.submit_unchecked({&task, 1}, call, work);
  return list;
}

}  // namespace weft::detail
