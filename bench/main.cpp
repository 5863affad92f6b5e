#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <thread>

#include "base/text.hpp"
#include "graph.hpp"
#include "placement.hpp"
#include "problem.hpp"
#include "rates.hpp"
#include "recorded.hpp"
#include "report.hpp"
#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "timing.hpp"

namespace bench {
namespace {

struct Options {
  std::vector<std::string> names;
  std::string json;
  std::optional<std::uint64_t> sweep;
  bool peers = true;
  bool together = false;
  int starpu_devices = 0;
};

/// One context, with what its rows share.
struct Bench {
  const weft::Context& context;
  const weft::DeviceDescription& device;
  std::optional<Rates> rates;
  bool peers = true;

  bool on_cpu() const { return device.kind == weft::DeviceKind::cpu; }
};

template <class T>
Contenders<T> contenders_for(const Problem<T>& problem, const Bench& bench) {
  Contenders<T> contenders = {weft_contender(problem, bench.context)};
  if (!bench.peers || bench.context.devices().size() > 1) return contenders;
  if (bench.on_cpu()) add_cpu_peers(problem, contenders);
#ifdef HAVE_CUBLAS
  if (bench.device.name.find("NVIDIA") != std::string::npos) add_nvidia_peers(problem, contenders);
#endif
#ifdef HAVE_CLBLAST
  // On a CPU it is 5 to 100 times slower than the native loops, and compiles for 20 seconds.
  if (bench.device.selector.starts_with("opencl") && !bench.on_cpu() && problem.task.host.empty()) {
    add_clblast(problem, bench.device, contenders);
  }
#endif
  return contenders;
}

/// The median of each, over rounds in which they take turns. A slow one takes fewer turns.
template <class T>
std::vector<double> race(const Contenders<T>& contenders, bool on_cpu) {
  constexpr std::size_t most_rounds = 21;
  constexpr std::size_t fewest_rounds = 5;
  constexpr double budget = 5e5;
  std::vector<std::vector<double>> times(contenders.size());
  for (const Contender<T>& contender : contenders) contender.run();
  for (std::size_t round = 0; round < most_rounds; ++round) {
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      if (round >= fewest_rounds && times[index].front() * static_cast<double>(round) > budget)
        continue;
      // Lets the last contender's threads stop spinning.
      if (on_cpu) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      contenders[index].reset();
      times[index].push_back(microseconds(contenders[index].run));
    }
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

template <class T>
Measurement measure(const Case& task, const Bench& bench) {
  const Problem<T> problem = make_problem<T>(task);
  const Contenders<T> contenders = contenders_for(problem, bench);
  const std::vector<double> times = race(contenders, bench.on_cpu());
  const Work work = work_of<T>(task);
  const bool is_double = sizeof(reference::RealOf<T>) == 8;
  const double peak = is_double ? bench.rates->double_operations : bench.rates->float_operations;
  Measurement row{task.name, "", times.front(),
                  std::max(work.bytes / bench.rates->bytes, work.operations / peak)};
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const std::string& name = contenders[index].name;
    if (!contenders[index].result) {
      row.floor = times[index];
    } else if (const double error = error_of(problem, contenders[index].result()); error > 1) {
      const std::string complaint =
          fmt::format("{}: the result of {} is wrong, by {:.3g} times the rounding bound",
                      task.name, name, error);
      if (index == 0) throw std::runtime_error(complaint);
      fmt::print("{}; it is left out\n", complaint);
    } else if (index > 0) {
      double& best = row.peers.try_emplace(name, times[index]).first->second;  // Of its settings.
      best = std::min(best, times[index]);
    }
  }
  if (is_h100(bench.device)) row.recorded = recorded_on_h100(task.name);
  return row;
}

Measurement measure(const Case& task, const Bench& bench) {
  if (task.family == "graph") return measure_graph(task, bench.context, bench.peers);
  if (task.family == "placement") return measure_placement(task, bench.context, bench.peers);
  if (task.family == "shell") return measure_shell(task, bench.context, bench.peers);
  if (task.type == "f32") return measure<float>(task, bench);
  if (task.type == "f64") return measure<double>(task, bench);
  if (task.type == "c32") return measure<std::complex<float>>(task, bench);
  return measure<std::complex<double>>(task, bench);
}

std::string name_of(const weft::Context& context) {
  std::string selectors;
  for (const weft::Device device : context.devices())
    selectors += (selectors.empty() ? "" : ",") + device.description().selector;
  return fmt::format("{} {}", selectors, context.device(0).description().name);
}

std::vector<Case> cases_of(const Options& options, bool on_cpu) {
  std::vector<Case> cases = options.sweep ? sweep(*options.sweep, on_cpu) : std::vector<Case>();
  for (const std::string& name :
       options.names.empty() && !options.sweep ? families() : options.names) {
    std::ranges::copy(cases_for(name, on_cpu), std::back_inserter(cases));
  }
  return cases;
}

/// Runs the cases that are placements, or those that are not.
std::vector<Measurement> run_on(const weft::Context& context, const Options& options,
                                bool placements) {
  const weft::DeviceDescription& device = context.device(0).description();
  const bool on_cpu = device.kind == weft::DeviceKind::cpu;
  std::vector<Case> cases = cases_of(options, on_cpu);
  std::erase_if(cases,
                [&](const Case& task) { return (task.family == "placement") != placements; });
  if (cases.empty()) return {};
  Bench bench{context, device, std::nullopt, options.peers};
  fmt::print("\n{}; {}\n", name_of(context), placements ? "bytes a step" : "times in us");
  // Not before it is needed: its large arrays would hide the growth of memory in `graph`.
  const auto update_rates = [&] {
    // A shared CPU's rates drift, so there each row gets its own.
    const bool is_known = bench.rates.has_value();
    if (on_cpu || !is_known) bench.rates = measure_rates(context);
    if (is_known) return;
    fmt::print("(copies {:.0f} GB/s; {:.0f} GFLOP/s in float, {:.0f} in double)\n",
               bench.rates->bytes / 1e3, bench.rates->float_operations / 1e3,
               bench.rates->double_operations / 1e3);
  };
  print_header();
  std::vector<Measurement> rows;
  for (const Case& task : cases) {
    try {
      if (task.family != "graph" && task.family != "shell" && !placements) update_rates();
      rows.push_back(measure(task, bench));
      rows.back().device = name_of(context);
      print_row(rows.back());
    } catch (const weft::Error& error) {
      if (error.code() != weft::ErrorCode::unsupported) throw;
      fmt::print("{:<24} not run: {}\n", task.name, error.cause());
    }
  }
  print_summary(rows);
  return rows;
}

/// The devices in WEFT_DEVICES; or if that is one, 2, 4 and 8 that share it.
std::vector<std::string> selectors_for_placement() {
  const std::vector<weft::DeviceDescription> chosen = weft::chosen_devices();
  if (chosen.size() > 1) return {weft::detail::environment("WEFT_DEVICES")};
  std::vector<std::string> lists;
  for (std::string list = chosen.front().selector; lists.size() < 3;)
    lists.push_back(list += "," + list);
  return lists;
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Times weft beside its peers, on each device in WEFT_DEVICES");
  app.add_option("cases", options.names,
                 "Families (gemm, lu, solve, stencil, graph, placement, shell) or full names "
                 "(gemm/f32/19); by default all");
  app.add_option("--json", options.json, "Also write the rows to this file");
  app.add_option("--sweep", options.sweep, "Run 200 random cases from this seed");
  app.add_flag("!--no-peers", options.peers, "Time weft alone");
  app.add_flag("--together", options.together, "Run on all the devices at once, with no peers");
  app.add_option("--starpu-devices", options.starpu_devices)->group("");  // How it calls itself.
  CLI11_PARSE(app, argc, argv);
#ifdef HAVE_STARPU
  if (options.starpu_devices > 0) {
    const auto bytes = starpu_bytes(mesh_of(cases_of(options, true).at(0)), options.starpu_devices);
    if (bytes) fmt::print("{}\n", *bytes);
    return 0;
  }
#endif

  std::vector<Measurement> rows;
  if (!options.json.empty()) write_json(rows, options.json);  // Fails now, not after an hour.
  const auto add_rows = [&](const weft::Context& context, bool placements) {
    std::ranges::copy(run_on(context, options, placements), std::back_inserter(rows));
  };
  if (options.together) {
    add_rows(weft::Context(), false);
  } else {
    for (auto& device : weft::detail::open_devices(weft::detail::environment("WEFT_DEVICES"))) {
      std::vector<std::unique_ptr<weft::backend::Device>> alone;
      alone.push_back(std::move(device));
      add_rows(weft::Context(std::make_shared<weft::detail::Runtime>(std::move(alone))), false);
    }
  }
  if (std::ranges::count(cases_of(options, true), "placement", &Case::family) != 0) {
    for (const std::string& selectors : selectors_for_placement())
      add_rows(weft::Context(selectors), true);
  }
  if (!options.json.empty()) write_json(rows, options.json);
  return rows.empty() ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-bench: %s\n", error.what());
    return 1;
  }
}
