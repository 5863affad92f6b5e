#include <map>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "support/blocks.hpp"
#include "support/process.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Json = nlohmann::json;

constexpr weft::SourceLocation awkward_place = {"dir\\a \"b\" & \xff.cpp", 7};

/// upload, add on device 0, download, upload, add on device 1, download, host task.
void run_small_program(const weft::detail::Settings& settings) {
  const weft::Context context(runtime_with(2, settings));
  const auto salt = std::to_string(std::random_device()());
  const auto kernel = context.kernel(
      "kernel void twice(global float* x) { x[get_global_id(0)] *= 2; } // " + salt, "twice");
  const auto x = context.buffer<float>(std::vector<float>(1000, 1), {context.device(0)});
  for (const weft::Device device : context.devices()) {
    context.launch(kernel, weft::Range(1000, 1, 1, awkward_place).on(device), weft::update(x))
        .wait();
  }
  context.host([](auto values) { CHECK(values[999] == 4); }, weft::read(x));
  context.wait();
  CHECK(context.counters().launches == 2);
  CHECK(context.counters().host_waits > 0);
}

TEST_SUITE("trace") {
  TEST_CASE("a replay packs what another device needs first, and runs equal launches as one") {
    const TemporaryFolder folder;
    const weft::Context context(runtime_with(2, {.graph_path = folder.path() / "graph.dot"}));
    const Blocks line(context, {200, 1, 1},
                      [&](int position) { return context.device(position / 100); });
    context.record([&] { line.step(); }).run();
    context.wait();
    const std::string graph = contents(folder.path() / "graph.dot");
    CHECK(graph.find("\"move\\n") < graph.find("replay of"));
    const std::regex replay(R"(replay of (\d+) launches)");
    int launches = 0;
    for (std::sregex_iterator next(graph.begin(), graph.end(), replay), end; next != end; ++next)
      launches += std::stoi((*next)[1]);
    CHECK(context.counters().launches > 599);
    CHECK(launches > 0);
    CHECK(launches < 60);
  }
  TEST_CASE("the timeline has named tracks, device times, bytes, arrows and compiles") {
    const TemporaryFolder folder;
    run_small_program({.trace_path = folder.path() / "trace.json"});
    const Json events = Json::parse(contents(folder.path() / "trace.json"))["traceEvents"];
    std::set<std::pair<int, int>> named;
    std::map<double, Json> slices;
    std::map<std::string, std::map<std::string, double>> arrows;
    int compiles = 0;
    for (const Json& event : events) {
      if (event["name"] == "thread_name") named.emplace(event["pid"], event["tid"]);
      if (event["ph"] == "s" || event["ph"] == "f") arrows[event["id"]][event["ph"]] = event["ts"];
      if (event["ph"] != "X") continue;
      CHECK(named.contains({event["pid"], event["tid"]}));
      CHECK(event["dur"] >= 0);
      if (event["cat"] == "compile") {
        compiles += static_cast<int>(event["name"] == "compile twice");
      } else {
        slices[event["ts"]] = event;
      }
    }
    std::multiset<std::string> names;
    for (const auto& [start, slice] : slices) {
      names.insert(slice["name"].get<std::string>());
      if (slice["cat"] == "copy") CHECK(slice["args"]["bytes"] == 4000);
      if (slice["name"] == "twice")
        CHECK(slice["args"]["at"] == "dir\\a \"b\" & \xEF\xBF\xBD.cpp:7");
    }
    CHECK(names == std::multiset<std::string>{"upload", "twice", "download", "upload", "twice",
                                              "download", "host task"});
    CHECK(compiles >= 1);
    CHECK(arrows.size() >= 6);
    for (auto& [id, ends] : arrows) {
      CHECK(slices.contains(ends["s"]));
      CHECK(slices.contains(ends["f"]));
      // The clocks of two devices agree to within a millisecond.
      CHECK(ends["s"] < ends["f"] + 1000);
    }
  }

  TEST_CASE("the graph is DOT, with every edge of a chain") {
    const TemporaryFolder folder;
    run_small_program({.graph_path = folder.path() / "graph.dot"});
    const std::string dot =
        std::regex_replace(contents(folder.path() / "graph.dot"), std::regex(R"(n\d+_)"), "n");
    INFO(dot);
    CHECK(dot.starts_with("digraph weft {"));
    CHECK(dot.ends_with("}\n"));
    for (int node = 1; node < 7; ++node)
      CHECK(dot.contains(fmt::format("n{} -> n{};", node, node + 1)));
    CHECK(dot.contains(R"(n2 [label="twice\ndevice 0\ndir\\a \"b\" &amp; )"));
    CHECK(dot.contains("download of 3.9 KiB"));
  }

  TEST_CASE("a file that can't be written is refused at the start") {
    check_error(ErrorCode::invalid_argument, {"WEFT_TRACE", "/no/such/folder"},
                [] { runtime_with(1, {.trace_path = "/no/such/folder/trace.json"}); });
  }
}

}  // namespace
}  // namespace testing
