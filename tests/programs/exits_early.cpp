// Leaves main with work queued on a static context. A static destructor then prints the result.
#include <cstdio>

#include "weft/weft.hpp"

namespace {

const weft::Context context;

struct Printer {
  Printer() = default;
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  ~Printer() {
    try {
      std::printf("sum %g, compiles %ld\n", sum.to_host()[0], context.counters().compiles);
    } catch (const std::exception& error) {
      std::puts(error.what());
    }
  }

  weft::Batch<float> sum = context.batch<float>(1, {1, 1}, std::vector{0.F});
} printer;

}  // namespace

int main() {
  const auto two = context.batch<float>(1, {1, 1}, std::vector{2.F});
  const auto devices = context.devices();
  for (std::size_t step = 0; step < 500; ++step) {
    weft::gemm(1, two, two, 1, printer.sum, {devices[step % devices.size()]});
  }
}
