#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "weft/device.hpp"
#include "weft/error.hpp"

namespace {

void print_devices(const std::vector<weft::DeviceDescription>& chosen) {
  constexpr const char* row = "{:<7} {:<10} {:<15} {:>5} {:>10} {:<5} {}\n";
  fmt::print(row, "chosen", "selector", "kind", "units", "memory", "fp64", "name");
  for (const weft::DeviceDescription& device : weft::available_devices()) {
    const auto times =
        std::ranges::count(chosen, device.selector, &weft::DeviceDescription::selector);
    fmt::print(row, times > 1 ? fmt::format("* x{}", times) : std::string(times, '*'),
               device.selector, to_string(device.kind), device.compute_units,
               fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) / (1 << 30)),
               device.has_double ? "yes" : "no",
               fmt::format("{}, on {}", device.name, device.platform));
  }
}

int run(int argc, char** argv) {
  CLI::App app("weft: batched linear algebra and stencils on all of a machine's devices");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("devices", "List the devices, and mark those that WEFT_DEVICES chooses")
      ->callback([] { print_devices(weft::chosen_devices()); });
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "weft: " << error.what() << '\n';
    return 1;
  }
}
