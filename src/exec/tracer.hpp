#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/ticket.hpp"
#include "exec/operation.hpp"
#include "exec/trace_file.hpp"

namespace weft::detail {

/// Writes a context's operations as a timeline in Chrome's trace format, as a DOT graph, or both.
/// Call it under the context's lock.
class Tracer {
 public:
  using Id = std::uint64_t;

  /// Null if both paths are empty.
  static std::unique_ptr<Tracer> open(const std::string& timeline, const std::string& graph,
                                      std::span<const std::unique_ptr<backend::Device>> devices);

  /// Lanes are numbered in the order of these calls.
  void add_lane(int device, const std::string& name);

  /// Numbers an operation. `after` are its dependencies: positions, and numbers of held ones.
  Id submitted(const Operation& operation, std::span<const Position> positions,
               std::vector<Id> after);
  void issued(Id id, Position position, std::unique_ptr<backend::Timing> timing);
  void ran_on_host(Id id, int worker, backend::Period period);
  /// Every operation ends in one of the two above, or in this.
  void dropped(Id id);
  void compiled(int device, const std::string& kernel, backend::Period period);

  /// Writes all that has finished, and leaves the files complete.
  void flush();

 private:
  struct Track {
    int device = host;
    int thread = 0;
  };

  struct Node {
    std::string name;
    Call call;
    Index bytes = 0;
    std::vector<Id> after;
    Track track;
    std::unique_ptr<backend::Timing> timing;
    std::optional<backend::Period> period;
    bool dropped = false;
  };

  struct Lane {
    Track track;
    std::deque<std::pair<Sequence, Id>> issued;
  };

  Node* find(Id id);
  std::optional<Id> id_at(Position position) const;
  int process_of(int device) const { return first_process_ + 1 + device; }
  void name_track(const char* kind, Track track, const std::string& name);
  void write_to_graph(Id id, const Node& node, int device);
  void write_to_timeline(Id id, const Node& node);
  void write_finished();

  std::shared_ptr<TraceFile> timeline_;
  std::shared_ptr<TraceFile> graph_;
  int first_process_ = 0;  ///< The host's; the devices' follow.
  std::vector<Lane> lanes_;
  int named_workers_ = 0;
  /// The unwritten ones, after enough written ones to draw arrows from.
  std::deque<Node> nodes_;
  Id first_kept_ = 1;
  Id first_unwritten_ = 1;
};

}  // namespace weft::detail
