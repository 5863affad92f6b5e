#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>

#include "base/text.hpp"
#include "placement.hpp"
#include "race.hpp"
#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"

namespace bench {
namespace {

struct Options {
  std::vector<std::string> names;
  std::string json;
  std::optional<std::uint64_t> sweep;
  bool peers = true;
  bool clblast = false;
  std::vector<std::string> lists;
  int starpu_devices = 0;
};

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

/// Not before they are needed: their large arrays would hide the growth of memory in `graph`.
void update_rates(Bench& bench) {
  // A shared CPU's rates drift, so there each row gets its own.
  const bool is_known = bench.rates.has_value();
  if (is_known && !bench.on_cpu()) return;
  const Rates& rates = bench.rates.emplace(measure_rates(bench.contexts.front()));
  if (is_known) return;
  fmt::print("(copies {:.0f} GB/s; {:.0f} GFLOP/s in float, {:.0f} in double)\n", rates.bytes / 1e3,
             rates.float_operations / 1e3, rates.double_operations / 1e3);
}

/// Runs the cases that are placements, or those that are not.
void run_on(Bench& bench, const Options& options, bool placements,
            std::vector<Measurement>& all_rows) {
  std::vector<Case> cases = cases_of(options, bench.on_cpu());
  std::erase_if(cases,
                [&](const Case& task) { return (task.family == "placement") != placements; });
  if (cases.empty()) return;
  fmt::print("\n{}; {}\n", name_of(bench.contexts.front()),
             placements ? "bytes a step" : "times in us");
  print_header();
  std::vector<Measurement> rows;
  for (const Case& task : cases) {
    try {
      const bool has_floor = task.family != "graph" && task.family != "shell" && !placements;
      if (has_floor && options.lists.empty()) update_rates(bench);
      const std::vector<Measurement> measured = measure(task, bench);
      for (std::size_t index = 0; index < measured.size(); ++index) {
        Measurement& row = rows.emplace_back(measured[index]);
        row.device = options.lists.empty() ? name_of(bench.contexts[index]) : options.lists[index];
        if (!options.lists.empty())
          row.remark += fmt::format(" {:.2f} x on {}", measured[0].value / row.value, row.device);
        print_row(row);
      }
    } catch (const weft::Error& error) {
      if (error.code() != weft::ErrorCode::unsupported) throw;
      fmt::print("{:<24} not run: {}\n", task.name, error.cause());
    }
  }
  print_summary(rows);
  all_rows.insert(all_rows.end(), rows.begin(), rows.end());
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

void run_all(const Options& options, std::vector<Measurement>& rows) {
  if (!options.lists.empty()) {
    Bench bench{.peers = false};
    for (const std::string& list : options.lists) bench.contexts.emplace_back(list);
    for (const bool placements : {false, true}) run_on(bench, options, placements, rows);
    return;
  }
  for (auto& device : weft::detail::open_devices(weft::detail::environment("WEFT_DEVICES"))) {
    std::vector<std::unique_ptr<weft::backend::Device>> alone;
    alone.push_back(std::move(device));
    Bench bench{.peers = options.peers, .clblast_on_cpu = options.clblast};
    bench.contexts.emplace_back(std::make_shared<weft::detail::Runtime>(std::move(alone)));
    run_on(bench, options, false, rows);
  }
  if (std::ranges::count(cases_of(options, true), "placement", &Case::family) == 0) return;
  for (const std::string& selectors : selectors_for_placement()) {
    Bench bench{.peers = options.peers};
    bench.contexts.emplace_back(selectors);
    run_on(bench, options, true, rows);
  }
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Times weft beside its peers, on each device in WEFT_DEVICES");
  app.add_option("cases", options.names,
                 fmt::format("Families ({}) or full names (gemm/f32/19); by default all",
                             fmt::join(families(), ", ")));
  app.add_option("--json", options.json, "Also write the rows to this file");
  app.add_option("--sweep", options.sweep, "Run 200 random cases from this seed");
  app.add_flag("!--no-peers", options.peers, "Time weft alone");
  app.add_flag("--clblast", options.clblast, "Time CLBlast on a CPU too");
  app.add_option("--on", options.lists,
                 "A list of selectors to use as one context, with no peers; several take turns")
      ->allow_extra_args(false);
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
  run_all(options, rows);
  if (!options.json.empty()) write_json(rows, options.json);
  return rows.empty() ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "weft-bench: " << error.what() << '\n';
    return 1;
  }
}
