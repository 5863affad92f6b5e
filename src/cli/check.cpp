#include "cli/check.hpp"

#include <fmt/ranges.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/trials.hpp"
#include "runtime/runtime.hpp"

namespace weft::cli {
namespace {

void print_setting() {
  utsname system{};
  uname(&system);
  fmt::print("weft {}, built by {} with {}\n{} {} on {}\n", WEFT_VERSION, WEFT_COMPILER,
             WEFT_FEATURES, system.sysname, system.release, system.machine);
  constexpr std::array prefixes = {"WEFT_", "POCL_", "OCL_ICD_", "CUDA_VISIBLE_", "RUSTICL_"};
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view variable = *next;
    if (std::ranges::any_of(prefixes,
                            [&](const char* prefix) { return variable.starts_with(prefix); }))
      fmt::print("{}\n", variable);
  }
}

void print_device(const backend::DeviceInfo& info) {
  const DeviceDescription& device = info.description;
  fmt::print(
      "\n{}: {}, on {}\n  driver: {}\n  {}, {} units, {}, {} local, groups of {}, {} doubles\n",
      device.selector, device.name, device.platform, info.compiler, to_string(device.kind),
      device.compute_units, detail::format_bytes(device.memory_bytes),
      detail::format_bytes(info.local_bytes), info.max_group, device.has_double ? "with" : "no");
}

bool passes(const Trial& trial, const Context& context, Device device) {
  // Before it runs, in case a driver ends the process.
  fmt::print("  {:<24}", trial.name);
  std::fflush(stdout);
  const double start = backend::now();
  try {
    Random random(std::random_device{}());
    trial.run(context, device, random);
  } catch (const std::exception& error) {
    fmt::print("FAILED: {}\n", error.what());
    return false;
  }
  fmt::print("right {:5.1f} s\n", (backend::now() - start) / 1e6);
  return true;
}

}  // namespace

bool check_devices() {
  print_setting();
  const Context context(SourceLocation{});
  int failures = 0;
  for (const Device device : context.devices()) {
    print_device(context.runtime().info(device.index()));
    for (const Trial& trial : trials_for(device.description()))
      failures += passes(trial, context, device) ? 0 : 1;
  }
  fmt::print("\n{}\n",
             failures == 0
                 ? "All results are right."
                 : fmt::format("{} checks FAILED. Please report all of the above.", failures));
  return failures == 0;
}

}  // namespace weft::cli
