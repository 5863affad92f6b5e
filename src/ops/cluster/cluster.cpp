#include <cmath>
#include <ranges>

#include "base/element_type.hpp"
#include "base/text.hpp"
#include "ops/cluster/devices.hpp"
#include "ops/cluster/ranks.hpp"
#include "ops/stencil/grid.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"
#include "weft/cluster.hpp"

namespace weft {
namespace detail {
namespace {

std::shared_ptr<Runtime> open_own_devices(Ranks& ranks, const Call& call) {
  std::optional<Machine> machine;
  std::vector<Choice> choices;
  ranks.agree(call, [&] {
    choices = choose(machine.emplace(Machine::discover()), environment("WEFT_DEVICES"));
    return Proposal{"choosing devices"};
  });
  const auto [number, count] = ranks.network().seat_on_node(hardware_key(choices));
  std::shared_ptr<Runtime> runtime;
  ranks.agree(call, [&] {
    Settings settings = Settings::from_environment();
    for (std::string* path : {&settings.trace_path, &settings.graph_path}) {
      if (!path->empty()) *path += fmt::format(".{}", ranks.rank);
    }
    runtime = std::make_shared<Runtime>(open_share(choices, number, count), settings);
    return Proposal{"opening devices"};
  });
  return runtime;
}

Shares shares_among(int ranks, const Workload& workload) {
  std::vector<Helper> helpers(ranks);
  for (int rank = 0; rank < ranks; ++rank) helpers[rank].device = rank;
  std::vector<Index> starts(ranks + 1);
  if (workload.items == 0) return Shares(starts);
  for (const Share& share : shares_of(helpers, workload))
    std::fill(starts.begin() + share.device + 1, starts.end(), share.items.end);
  return Shares(starts);
}

std::size_t checksum_of(auto items) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

void check_root(const Ranks& ranks, int root) {
  if (root < 0 || root >= ranks.size)
    fail(ErrorCode::invalid_argument, "the root is {}, but there are {} ranks", root, ranks.size);
}

/// `plan` says where each rank's elements start among the root's `values`, and where they end.
/// `keep` takes this rank's. `layout` is a checksum of what the plan follows from.
void scatter_values(Ranks& ranks, const Call& call, ElementType type,
                    std::span<const std::byte> values, int root, std::size_t layout,
                    const std::function<std::vector<Index>()>& plan,
                    const std::function<void(std::span<const std::byte>)>& keep) {
  std::vector<Index> starts;
  std::vector<std::byte> own;
  const auto bytes_of = [&](int rank) { return (starts[rank + 1] - starts[rank]) * type.bytes; };
  ranks.agree(call, [&] {
    check_root(ranks, root);
    starts = plan();
    if (ranks.rank != root) {
      own.resize(bytes_of(ranks.rank));
    } else if (std::ssize(values) != starts.back() * type.bytes) {
      fail(ErrorCode::shape_mismatch, "the host array has {} values, but all shares need {}",
           std::ssize(values) / type.bytes, starts.back());
    }
    return Proposal{fmt::format("{} {} from rank {}, in shapes and shares with the checksum {:x}",
                                starts.back(), plural_of(type), root, layout)};
  });
  const auto share_of = [&](int rank) {
    return values.subspan(starts[rank] * type.bytes, bytes_of(rank));
  };
  if (ranks.rank != root) ranks.network().get(own, root);
  for (int rank = 0; ranks.rank == root && rank < ranks.size; ++rank) {
    if (rank != root) ranks.network().put(share_of(rank), rank);
  }
  ranks.agree(call, [&] {
    keep(ranks.rank == root ? share_of(root) : own);
    return Proposal{"keeping a share"};
  });
}

}  // namespace
}  // namespace detail

using namespace detail;

ClusterBase::ClusterBase(const std::function<std::unique_ptr<backend::Network>()>& connect,
                         const Context* context, SourceLocation where) {
  const Call call{"Cluster", where};
  as_call(call, [&] {
    ranks_ = std::make_shared<Ranks>(connect());
    closer_ = ranks_->network().before_finalize([ranks = ranks_] { ranks->close(); });
    ranks_->agree(call, [&] {
      ranks_->network().check_thread_level();
      return Proposal{context != nullptr ? "with a context" : "without a context"};
    });
    ranks_->runtime = context != nullptr ? context->runtime().shared_from_this()
                                         : open_own_devices(*ranks_, call);
    context_ = std::make_unique<Context>(ranks_->runtime);
  });
}

ClusterBase::~ClusterBase() = default;

int ClusterBase::rank() const { return ranks_->rank; }
int ClusterBase::size() const { return ranks_->size; }
Traffic ClusterBase::traffic() const { return {ranks_->messages_sent, ranks_->bytes_sent}; }

GridState ClusterBase::make_grid(ElementType type, Extents extents, const GridPlacement& placement,
                                 SourceLocation where) const {
  const Call call{"Cluster::grid", where};
  return as_call(call, [&] {
    GridState grid{.extents = extents, .ranks = ranks_, .number = ranks_->grids_made + 1};
    ranks_->agree(call, [&] {
      allocate_grid(*ranks_->runtime, grid, type, nullptr, placement, call);
      return Proposal{fmt::format("{} {}", extents_text(grid), plural_of(type))};
    });
    ++ranks_->grids_made;
    return grid;
  });
}

void ClusterBase::scatter_grid(const GridState& grid, std::span<const std::byte> values, int root,
                               SourceLocation where) const {
  const Call call{"Cluster::scatter", where};
  const auto starts = [&] {
    return std::ranges::to<std::vector>(
        std::views::iota(0, size() + 1) |
        std::views::transform([&](int rank) { return first_cell_of(grid, rank); }));
  };
  as_call(call, [&] {
    scatter_values(*ranks_, call, grid.values.storage->storage().type, values, root, grid.number,
                   starts,
                   [&](std::span<const std::byte> own) { place_parts(grid, own.data(), call); });
  });
}

Shares ClusterBase::shares(Index count, SourceLocation where) const {
  return as_call({"Cluster::shares", where},
                 [&] { return shares_among(size(), {checked_product(count, 1), 1}); });
}

Shares ClusterBase::shares(std::span<const Shape> shapes, SourceLocation where) const {
  std::vector<double> work;
  work.reserve(shapes.size());
  for (const auto [rows, cols] : shapes) {
    // Each element is read and written, and has a multiplication and an addition in each step.
    work.push_back(static_cast<double>(rows) * static_cast<double>(cols) *
                   (16 + 2 * static_cast<double>(std::min(rows, cols)) / operations_in_a_byte));
  }
  return shares(work, where);
}

Shares ClusterBase::shares(std::span<const double> work, SourceLocation where) const {
  return as_call({"Cluster::shares", where}, [&] {
    Workload workload{std::ssize(work)};
    double total = 0;
    for (const auto [entry, own] : std::views::enumerate(work)) {
      total += own;
      if (own < 0 || !std::isfinite(total))
        fail(ErrorCode::invalid_argument, "the work of entry {} is {}", entry, own);
      workload.ends.push_back(total);
    }
    return shares_among(size(), workload);
  });
}

BatchView ClusterBase::scatter_batch(ElementType type, const Shares& shares,
                                     std::span<const Shape> shapes, bool is_ragged,
                                     std::span<const std::byte> values, int root,
                                     SourceLocation where) const {
  const Call call{"Cluster::scatter", where};
  const std::vector<Index>& entries = shares.starts();
  const auto starts = [&] {
    if (std::ssize(entries) != size() + 1 || entries.front() != 0 ||
        !std::ranges::is_sorted(entries))
      fail(ErrorCode::invalid_argument, "the shares don't rise from 0 over {} ranks", size());
    if (is_ragged && entries.back() != std::ssize(shapes)) {
      fail(ErrorCode::shape_mismatch, "there are {} shapes, but the shares have {} entries",
           shapes.size(), entries.back());
    }
    std::vector<Index> elements = {0};
    for (int rank = 0; rank < size(); ++rank) {
      Index end = elements.back();
      for (const auto [rows, cols] :
           is_ragged ? shapes.subspan(shares.first(rank), shares.count(rank)) : shapes) {
        const Index more =
            checked_product(checked_product(rows, cols), is_ragged ? 1 : shares.count(rank));
        end = checked_product(end + more, 1);
      }
      elements.push_back(end);
    }
    return elements;
  };
  BatchView batch;
  const auto keep = [&](std::span<const std::byte> own) {
    const Index count = shares.count(rank());
    batch = is_ragged
                ? make_batch(*ranks_->runtime, type, shapes.subspan(shares.first(rank()), count))
                : make_batch(*ranks_->runtime, type, count, shapes.front());
    assign(batch, own, {}, where);
  };
  as_call(call, [&] {
    scatter_values(*ranks_, call, type, values, root,
                   checksum_of(shapes) ^ checksum_of(std::span(entries)), starts, keep);
  });
  return batch;
}

void ClusterBase::gather_bytes(ElementType type, Index grid,
                               const std::function<std::span<const std::byte>()>& fetch,
                               const std::function<std::span<std::byte>(Index)>& allocate, int root,
                               SourceLocation where) const {
  const Call call{"Cluster::gather", where};
  as_call(call, [&] {
    std::span<const std::byte> own;
    ranks_->agree(call, [&] {
      check_root(*ranks_, root);
      own = fetch();
      return Proposal{fmt::format("{} of {} bytes{} to rank {}", plural_of(type), type.bytes,
                                  grid != 0 ? fmt::format(" from grid {}", grid) : "", root)};
    });
    backend::Network& network = ranks_->network();
    std::vector<Index> sizes(size(), std::numeric_limits<Index>::max());
    sizes[rank()] = std::ssize(own);
    network.take_least(sizes);
    std::span<std::byte> rest;
    ranks_->agree(call, [&] {
      if (rank() == root)
        rest = allocate(std::ranges::fold_left(sizes, 0, std::plus()) / type.bytes);
      return Proposal{"making room"};
    });
    if (rank() != root) return network.put(own, root);
    for (int from = 0; from < size(); rest = rest.subspan(sizes[from++])) {
      if (from == root) {
        std::ranges::copy(own, rest.begin());
      } else {
        network.get(rest.first(sizes[from]), from);
      }
    }
  });
}

}  // namespace weft
