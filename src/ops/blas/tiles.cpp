#include "ops/blas/tiles.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

/// Up to this depth, entries stay in memory order.
constexpr Index short_depth = 128;
/// `Tile` in tile.cl.
constexpr Index tile_bytes = 32;

using Word = std::uint32_t;

/// `Entry` in list_tiles.cl.
struct Record {
  std::array<Word, 3> starts, leadings;
  Word m, n, k;
  Word first_tile;
};

/// `Listing` in list_tiles.cl.
struct Listing {
  enum class Notes : Word { none, diagonal_of_a, diagonal_of_c, link };

  Word entries, tiles;
  Word rows, cols;
  std::array<Word, 3> by_rows;
  Word multiplies, reduces;
  Notes notes;
};

/// A view's entries in 32 bits, with offsets from the first element of a launch. It holds all that
/// it needs by value, as it runs for every entry of every call with new shapes.
class Reader {
 public:
  struct Place {
    Word start, leading, rows, cols;  ///< The shape is as the view shows it.
  };

  Reader(const BatchView& view, Interval entries)
      : ragged_(view.ragged ? &(*view.ragged)[view.first_entry] : nullptr),
        leadings_(is_scattered(view) ? &view.ragged->leadings()[view.first_entry] : nullptr),
        first_(span_of(view, entries).begin),
        stride_(view.stride),
        transposed_(view.transposed),
        uniform_{static_cast<Word>(view.offset - first_), static_cast<Word>(view.leading),
                 static_cast<Word>(view.shape.rows), static_cast<Word>(view.shape.cols)} {}

  Place operator[](Index entry) const {
    Place place = uniform_;
    if (ragged_ != nullptr) {
      const auto [rows, cols, offset] = ragged_[entry];
      place = {static_cast<Word>(offset - first_),
               leadings_ != nullptr ? static_cast<Word>(leadings_[entry]) : rows, rows, cols};
    } else {
      place.start += entry * stride_;
    }
    if (transposed_) std::swap(place.rows, place.cols);
    return place;
  }

 private:
  const RaggedShapes::Entry* ragged_;
  const Index* leadings_;
  Index first_;
  Word stride_;
  bool transposed_;
  Place uniform_;
};

/// Writes the records of entries, and counts their tiles.
class Writer {
 public:
  Writer(const Job& job, Interval entries, Shape largest, Record* records)
      : readers_{{{job.a, entries}, {job.b, entries}, {job.c, entries}}},
        multiplies_(is_product(job.routine)),
        least_(is_reduction(job.routine) ? 1 : 0),
        rows_(largest.rows),
        cols_(largest.cols),
        next_(records) {}

  Index tiles() const { return tiles_; }
  Word depth(Index entry) const { return multiplies_ ? readers_[0][entry].cols : 1; }

  void add(Index entry) {
    const Reader::Place a = readers_[0][entry];
    const Reader::Place b = readers_[1][entry];
    const Reader::Place c = readers_[2][entry];
    const Word n = multiplies_ ? b.cols : a.cols;
    *next_++ = {{a.start, b.start, c.start}, {a.leading, b.leading, c.leading}, a.rows, n,
                multiplies_ ? a.cols : 1,    static_cast<Word>(tiles_)};
    tiles_ += std::max(Index{(a.rows + rows_ - 1) / rows_} * ((n + cols_ - 1) / cols_), least_);
  }

 private:
  std::array<Reader, 3> readers_;
  bool multiplies_;
  Index least_;
  Word rows_, cols_;
  Record* next_;
  Index tiles_ = 0;
};

/// Deep entries would otherwise still be running on a GPU when the rest has ended.
std::vector<Index> deepest_first(const Writer& writer, Interval entries) {
  std::vector<Index> deep;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (writer.depth(entry) > short_depth) deep.push_back(entry);
  }
  std::ranges::stable_sort(deep, std::greater(), [&](Index entry) { return writer.depth(entry); });
  return deep;
}

/// Returns the number of tiles.
Index write_entries(Writer writer, Interval entries, bool reorders) {
  if (reorders) {
    for (const Index entry : deepest_first(writer, entries)) writer.add(entry);
  }
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (!reorders || writer.depth(entry) <= short_depth) writer.add(entry);
  }
  return writer.tiles();
}

/// The heads, and then each chain's other links. Returns the number of the heads' tiles.
Index write_chains(Writer& writer, const BatchView& c, Interval entries, Word* links) {
  std::vector<Index> heads;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    if (entry > entries.begin && coincide(c, entry - 1, entry)) continue;
    heads.push_back(entry);
    writer.add(entry);
  }
  const Index head_tiles = writer.tiles();
  std::fill_n(links, entries.size(), 0);
  Index written = std::ssize(heads);
  heads.push_back(entries.end);
  for (Index chain = 0; chain + 1 < std::ssize(heads); ++chain) {
    Index previous = chain;
    for (Index entry = heads[chain] + 1; entry < heads[chain + 1]; ++entry) {
      links[std::exchange(previous, written++)] = writer.tiles();
      writer.add(entry);
    }
  }
  return head_tiles;
}

Listing listing_for(const Job& job, Index entries, Index tiles, Shape largest) {
  const auto word = [](auto value) { return static_cast<Word>(value); };
  Listing listing{word(entries),
                  word(tiles),
                  word(largest.rows),
                  word(largest.cols),
                  {word(job.a.transposed), word(job.b.transposed), word(job.c.transposed)},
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
  // A CPU's driver would give all the deep entries to one core.
  const bool reorders = device.mapping != backend::Mapping::cpu &&
                        (!job.a.ragged || job.a.ragged->longest_side() > short_depth);
  Index heads = 0;
  Index count = 0;
  const auto write = [&](std::byte* memory) {
    auto* records = reinterpret_cast<Record*>(memory);
    Writer writer(job, entries, largest, records);
    if (!job.is_chained) {
      count = heads = write_entries(writer, entries, reorders);
      return;
    }
    heads = write_chains(writer, job.c, entries, reinterpret_cast<Word*>(records + entries.size()));
    count = writer.tiles();
  };
  const Index each = sizeof(Record) + (job.is_chained ? sizeof(Word) : 0);
  const auto records = runtime.table(entries.size() * each, write, share.device, call);
  if (count >= most_elements_in_tiles)
    fail(ErrorCode::unsupported, "the batch has {} tiles, and the limit is 2^31", count);
  if (count == 0) return {};

  const Listing listing = listing_for(job, entries.size(), count, largest);
  const Index notes = listing.notes == Listing::Notes::none ? 0 : count;
  Tiles list{make_buffer(runtime, element_type<std::byte>, count * tile_bytes).storage,
             make_buffer(runtime, element_type<std::int32_t>, notes).storage, heads};
  const Index group = gpu_group_size(device);
  Task task =
      task_for(runtime, share.device,
               {{"list_tiles", {{"GROUP_SIZE", group}}}, group, {ceil_div(count, group), 1, 1}});
  task.add(all_of(records->storage(), Mode::read));
  task.add(all_of(list.tiles->storage(), Mode::overwrite));
  task.add(all_of(list.notes->storage(), Mode::overwrite));
  task.add_value(listing);
  TicketSet work;
  runtime.submit_unchecked({&task, 1}, call, work);
  return list;
}

}  // namespace weft::detail
