#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "base/error.hpp"
#include "cli/check.hpp"
#include "jit/disk_cache.hpp"
#include "weft/device.hpp"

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

void print_cache(bool clears) {
  const std::filesystem::path folder = weft::jit::DiskCache::default_folder();
  if (folder.empty()) throw std::runtime_error("there is no cache: set WEFT_CACHE_DIR or HOME");
  const auto entries = weft::jit::DiskCache(folder).entries();
  weft::Index bytes = 0;
  for (const auto& entry : entries) {
    bytes += entry.bytes;
    if (clears) std::filesystem::remove(entry.path);
  }
  fmt::print("{}: {}{} kernels, {}\n", folder.string(), clears ? "removed " : "", entries.size(),
             weft::detail::format_bytes(bytes));
}

int run(int argc, char** argv) {
  CLI::App app("weft: batched linear algebra and stencils on all of a machine's devices");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("devices", "List the devices, and mark those that WEFT_DEVICES chooses")
      ->callback([] { print_devices(weft::chosen_devices()); });
  bool is_right = true;
  app.add_subcommand("check", "Test the chosen devices' results, and print what a bug report needs")
      ->callback([&] { is_right = weft::cli::check_devices(); });
  bool clears = false;
  app.add_subcommand("cache", "Show where compiled kernels are kept, and their size")
      ->callback([&] { print_cache(clears); })
      ->add_flag("--clear", clears, "Remove them");
  CLI11_PARSE(app, argc, argv);
  return is_right ? 0 : 1;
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
