#include "exec/tracer.hpp"

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

namespace weft::detail {
namespace {

using Json = nlohmann::json;

constexpr TraceFile::Format timeline_format = {"{\"traceEvents\": [\n", ",\n", "\n]}\n"};
constexpr TraceFile::Format graph_format = {"digraph weft {\n  node [shape=box];\n", "\n", "\n}\n"};

/// Arrows reach back over this many operations.
constexpr std::size_t remembered = 65536;
constexpr Tracer::Id write_interval = 256;
/// Among a device's tracks, after its lanes.
constexpr int compile_track = 1 << 20;

double since_start(double time) {
  static const double start = backend::now();
  return time - start;
}

void write(TraceFile& file, const Json& event) {
  file.append(event.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return escaped;
}

std::string name_of(const Operation& operation) {
  if (const auto* launch = std::get_if<backend::Launch>(&operation.work))
    return launch->kernel->name;
  if (const auto* baked = std::get_if<Baked>(&operation.work)) {
    return fmt::format("replay of {} launches", baked->launches);
  }
  if (std::holds_alternative<Fence>(operation.work)) return "wait for the user's queue";
  const auto* copy = std::get_if<backend::Copy>(&operation.work);
  if (copy == nullptr) return "host task";
  const bool from_host = copy->from.memory->host != nullptr;
  if (from_host == (copy->to.memory->host != nullptr)) return "copy";
  return from_host ? "upload" : "download";
}

}  // namespace

std::unique_ptr<Tracer> Tracer::open(const std::string& timeline, const std::string& graph,
                                     std::span<const std::unique_ptr<backend::Device>> devices) {
  if (timeline.empty() && graph.empty()) return nullptr;
  static std::atomic<int> processes = 1;
  since_start(0);
  auto tracer = std::make_unique<Tracer>();
  tracer->timeline_ = TraceFile::open(timeline, timeline_format, "WEFT_TRACE");
  tracer->graph_ = TraceFile::open(graph, graph_format, "WEFT_GRAPH");
  tracer->first_process_ = processes.fetch_add(static_cast<int>(devices.size()) + 1);
  tracer->name_track("process_name", {}, "host");
  for (int device = 0; device < std::ssize(devices); ++device) {
    const DeviceDescription& facts = devices[device]->info.description;
    tracer->name_track("process_name", {device},
                       fmt::format("device {}: {} {}", device, facts.selector, facts.name));
    tracer->name_track("thread_name", {device, compile_track}, "compiles");
  }
  return tracer;
}

void Tracer::name_track(const char* kind, Track track, const std::string& name) {
  if (!timeline_) return;
  write(*timeline_, {{"ph", "M"},
                     {"name", kind},
                     {"pid", process_of(track.device)},
                     {"tid", track.thread},
                     {"args", {{"name", name}}}});
}

void Tracer::add_lane(int device, const std::string& name) {
  lanes_.push_back({{device, static_cast<int>(lanes_.size()) + 1}});
  name_track("thread_name", lanes_.back().track, name);
}

Tracer::Node* Tracer::find(Id id) { return id < first_kept_ ? nullptr : &nodes_[id - first_kept_]; }

std::optional<Tracer::Id> Tracer::id_at(Position position) const {
  if (position.lane == lanes_.size()) return position.sequence;
  const auto& issued = lanes_[position.lane].issued;
  const auto found = std::ranges::lower_bound(issued, std::pair(position.sequence, Id{0}));
  if (found == issued.end() || found->first != position.sequence) return std::nullopt;
  return found->second;
}

Tracer::Id Tracer::submitted(const Operation& operation, std::span<const Position> positions,
                             std::vector<Id> after) {
  const Id id = first_kept_ + nodes_.size();
  if (id % write_interval == 0) write_finished();
  for (const Position position : positions) {
    if (const auto earlier = id_at(position)) after.push_back(*earlier);
  }
  std::ranges::sort(after);
  after.erase(std::ranges::unique(after).begin(), after.end());
  const auto* copy = std::get_if<backend::Copy>(&operation.work);
  nodes_.push_back(
      {name_of(operation), operation.call, copy != nullptr ? copy->bytes() : 0, std::move(after)});
  if (graph_) write_to_graph(id, nodes_.back(), operation.device);
  return id;
}

void Tracer::issued(Id id, Position position, std::unique_ptr<backend::Timing> timing) {
  Lane& lane = lanes_[position.lane];
  lane.issued.emplace_back(position.sequence, id);
  if (lane.issued.size() > remembered) lane.issued.pop_front();
  find(id)->track = lane.track;
  find(id)->timing = std::move(timing);
}

void Tracer::ran_on_host(Id id, int worker, backend::Period period) {
  for (; named_workers_ <= worker; ++named_workers_) {
    name_track("thread_name", {host, compile_track + 1 + named_workers_},
               fmt::format("worker {}", named_workers_));
  }
  find(id)->track = {host, compile_track + 1 + worker};
  find(id)->period = period;
}

void Tracer::dropped(Id id) {
  if (Node* node = find(id)) node->dropped = true;
}

void Tracer::compiled(int device, const std::string& kernel, backend::Period period) {
  if (!timeline_) return;
  write(*timeline_, {{"ph", "X"},
                     {"cat", "compile"},
                     {"name", "compile " + kernel},
                     {"pid", process_of(device)},
                     {"tid", compile_track},
                     {"ts", since_start(period.start)},
                     {"dur", period.end - period.start}});
}

void Tracer::write_to_graph(Id id, const Node& node, int device) {
  std::string text = fmt::format(
      R"(  n{}_{} [label="{}{}\n{}\n{}:{}"{}];)", first_process_, id, dot_text(node.name),
      node.bytes != 0 ? " of " + format_bytes(node.bytes) : "",
      device == host ? "host" : fmt::format("device {}", device), dot_text(node.call.where.file),
      node.call.where.line, node.bytes != 0 ? ", style=dashed" : "");
  for (const Id earlier : node.after)
    text += fmt::format("\n  n{0}_{1} -> n{0}_{2};", first_process_, earlier, id);
  graph_->append(text);
}

void Tracer::write_to_timeline(Id id, const Node& node) {
  const auto at_start_of = [&](const Node& slice, const char* phase) {
    return Json{{"ph", phase},
                {"pid", process_of(slice.track.device)},
                {"tid", slice.track.thread},
                {"ts", since_start(slice.period->start)}};
  };
  Json slice = at_start_of(node, "X");
  slice.update({{"name", node.name},
                {"cat", node.bytes != 0 ? "copy" : "task"},
                {"dur", node.period->end - node.period->start}});
  slice["args"] = {{"call", node.call.operation},
                   {"at", fmt::format("{}:{}", node.call.where.file, node.call.where.line)}};
  if (node.bytes != 0) slice["args"]["bytes"] = node.bytes;
  write(*timeline_, slice);

  for (const Id earlier : node.after) {
    const Node* source = find(earlier);
    if (source == nullptr || !source->period) continue;
    const Json arrow = {{"name", "dependency"},
                        {"cat", "dependency"},
                        {"bp", "e"},
                        {"id", fmt::format("{}:{}:{}", first_process_, earlier, id)}};
    for (Json end : {at_start_of(*source, "s"), at_start_of(node, "f")}) {
      end.update(arrow);
      write(*timeline_, end);
    }
  }
}

/// In order, so that the source of an arrow is known by then.
void Tracer::write_finished() {
  for (; first_unwritten_ < first_kept_ + nodes_.size(); ++first_unwritten_) {
    Node& node = *find(first_unwritten_);
    try {
      if (node.timing) node.period = node.timing->period();
    } catch (const Error&) {
      node.dropped = true;  // Its device is lost, which the executor reports.
    }
    if (!node.period && !node.dropped) break;
    if (node.period && timeline_) write_to_timeline(first_unwritten_, node);
    node = {.track = node.track, .period = node.period};
  }
  for (; first_unwritten_ - first_kept_ > remembered; ++first_kept_) nodes_.pop_front();
}

void Tracer::flush() {
  write_finished();
  if (timeline_) timeline_->flush();
  if (graph_) graph_->flush();
}

}  // namespace weft::detail
