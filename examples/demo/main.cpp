// Stiff reaction-diffusion on several devices, checked against a serial run.
#include <fmt/format.h>

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "../picture.hpp"
#include "simulation.hpp"

namespace demo {
namespace {

struct Options {
  int side = 256;
  int steps = 2000;
  std::string picture = "demo.png";
};

/// WEFT_DEVICES if it is set. Otherwise two devices: the same one twice, where there is only one.
std::string selectors() {
  const char* variable = std::getenv("WEFT_DEVICES");
  std::string given = variable != nullptr ? variable : "";
  if (given.find_first_not_of(" \t\r\n,") != std::string::npos) return given;
  const auto best = weft::chosen_devices();
  return best.front().selector + "," + best[std::min<std::size_t>(1, best.size() - 1)].selector;
}

/// Runs `steps` steps in 20 stretches, and shows how far it has got after each.
void with_progress(const char* label, int steps, const auto& run_steps) {
  constexpr int stretches = 20;
  const bool redraws = isatty(STDOUT_FILENO) != 0;
  const auto start = std::chrono::steady_clock::now();
  fmt::print("{:<8}", label);
  for (int stretch = 1; stretch <= stretches; ++stretch) {
    std::fflush(stdout);
    const auto done = [&](long part) { return static_cast<int>(steps * part / stretches); };
    run_steps(done(stretch) - done(stretch - 1));
    if (redraws) {
      fmt::print("\r{:<8}[{:<{}}] step {}", label, std::string(stretch, '#'), stretches,
                 done(stretch));
    } else if (stretch % 4 == 0) {
      fmt::print("{}% ", 100 * stretch / stretches);
    }
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  fmt::print(" {:.2f} s\n", time.count());
}

template <class T>
Fields simulate(const weft::Context& context, const Options& options) {
  const Simulation<T> simulation(context, initial_fields(options.side), options.side);
  with_progress("weft", options.steps, [&](int steps) {
    weft::Event last;
    for (int step = 0; step < steps; ++step) last = simulation.step();
    last.wait();
  });
  return simulation.to_host();
}

/// The largest difference, relative to the largest value of its species. NaN counts as infinite.
double difference(const Fields& found, const Fields& expected) {
  double worst = 0;
  for (std::size_t species = 0; species < 3; ++species) {
    const double scale = std::ranges::max(expected[species]);
    for (std::size_t cell = 0; cell < expected[species].size(); ++cell) {
      const double error = std::abs(found[species][cell] - expected[species][cell]) / scale;
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
  }
  return worst;
}

/// The catalyst w in blue, and the wave front u in orange.
void write_fields(const Fields& fields, const Options& options) {
  const double most_u = std::ranges::max(fields[0]);
  const double most_w = std::ranges::max(fields[2]);
  write_picture(options.picture, options.side, options.side, [&](int x, int y) {
    const double u = fields[0][x + y * options.side] / most_u;
    const double w = fields[2][x + y * options.side] / most_w;
    return std::array{12 + 243 * u + 20 * w, 14 + 90 * u + 140 * w, 40 - 150 * u + 235 * w};
  });
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Spiral waves in the Belousov-Zhabotinsky reaction, on the devices in WEFT_DEVICES");
  app.add_option("--side", options.side, "Cells along each edge")->check(CLI::Range(2, 8192));
  app.add_option("--steps", options.steps, "Time steps")->check(CLI::PositiveNumber);
  app.add_option("--picture", options.picture, "The PNG file to write");
  CLI11_PARSE(app, argc, argv);

  const weft::Context context(selectors());
  bool in_double = true;
  for (const weft::Device device : context.devices()) {
    const weft::DeviceDescription& facts = device.description();
    fmt::print("Device {}: {} {} ({})\n", device.index(), facts.selector, facts.name,
               facts.platform);
    in_double = in_double && facts.has_double;
  }
  fmt::print("{0} x {0} cells in {1}; each of {2} steps is 3 stencils and {3} solves of 3 x 3\n",
             options.side, in_double ? "double" : "float", options.steps,
             options.side * options.side);

  const Fields found =
      in_double ? simulate<double>(context, options) : simulate<float>(context, options);
  Fields expected = initial_fields(options.side);
  with_progress("serial", options.steps, [&](int steps) {
    for (int step = 0; step < steps; ++step) serial_step(expected, options.side);
  });

  const weft::Counters counters = context.counters();
  fmt::print("Bytes moved between devices: {} (from the host {}, to the host {})\n",
             counters.bytes_between_devices, counters.bytes_from_host, counters.bytes_to_host);
  const double error = difference(found, expected);
  const double tolerance = in_double ? 1e-9 : 5e-2;
  fmt::print("Error against the serial reference: {:.1e} ({}; the limit is {:.0e})\n", error,
             error <= tolerance ? "right" : "WRONG", tolerance);
  write_fields(found, options);
  fmt::print("Wrote {}\n", options.picture);
  return error <= tolerance ? 0 : 1;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) {
  try {
    return demo::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "\ndemo: " << error.what() << '\n';
    return 1;
  }
}
