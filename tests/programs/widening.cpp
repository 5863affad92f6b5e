// Runs one kernel side by side on ever wider grids, which makes an unaided POCL abort.
#include <iostream>

#include "weft/weft.hpp"

int main() {
  const weft::Context context;
  const weft::Kernel count_up = context.kernel(R"(
      kernel void count_up(global int* out) {
        volatile int steps = 0;
        while (get_global_id(0) == 0 && steps < 30000000) ++steps;
        out[get_global_id(0)] = steps;
      })",
                                               "count_up");
  const auto devices = context.devices();
  std::vector<weft::Buffer<int>> outputs;
  for (weft::Index width = 4096; width < 200000; width *= 2) {
    outputs.push_back(context.buffer<int>(width));
    const weft::Device device = devices[outputs.size() % devices.size()];
    context.launch(count_up, weft::Range(width).on(device), weft::overwrite(outputs.back()));
  }
  int finished = 0;
  for (const auto& output : outputs) finished += output.to_host()[0] == 30000000 ? 1 : 0;
  std::cout << finished << " of " << outputs.size() << " finished\n";
}
