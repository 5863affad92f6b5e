#pragma once

#include <map>

#include "backend/network.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {

/// What a rank brings to a collective call.
struct Proposal {
  std::string subject;  ///< Must be the same on all ranks. Errors quote it.
  Index number = 0;     ///< The least wins.
};

/// One rank's side of a cluster.
class Ranks {
 public:
  explicit Ranks(std::unique_ptr<backend::Network> network)
      : rank(network->rank), size(network->size), network_(std::move(network)) {}

  /// Calls `propose`, and waits until every rank has. Throws on all ranks if it throws on one, if
  /// their subjects differ, or if one has closed. Returns the least number.
  Index agree(const Call& call, const std::function<Proposal()>& propose);
  /// Finishes all work. It meets the other ranks' next collective call, or their `close`.
  void close();
  /// After `agree` has returned.
  backend::Network& network() { return *network_; }

  /// Host tasks for one message, whose use is one stretch of memory. Two ranks make the tasks for
  /// what one sends to the other in the same order. If the values stem from a failure, or the task
  /// is dropped, a failure is sent instead, and the receiving task throws it.
  Task sending(int to, Use values);
  Task receiving(int from, Use values, const Call& call);

  const int rank;
  const int size;
  std::shared_ptr<Runtime> runtime;
  Index grids_made = 0;
  Index messages_sent = 0;
  Index bytes_sent = 0;

 private:
  void check_is_open() const;

  std::unique_ptr<backend::Network> network_;
  std::optional<Index> closed_by_;
  /// For each other rank.
  std::map<int, Index> sent_;
  std::map<int, Index> received_;
};

/// The same, or without ranks just the proposal's number.
inline Index agree(Ranks* ranks, const Call& call, const auto& propose) {
  return ranks != nullptr ? ranks->agree(call, propose) : propose().number;
}

}  // namespace weft::detail
