#include "rates.hpp"

#include <fmt/format.h>

#include "timing.hpp"

namespace bench {
namespace {

using weft::Index;

// On a CPU a work-item moves ITEMS vectors, past the cache.
constexpr const char* copy_source = R"(
kernel void copy(global const VECTOR* restrict from, global VECTOR* restrict to) {
  for (size_t i = get_global_id(0) * ITEMS; i < (get_global_id(0) + 1) * ITEMS; ++i) {
    STORE(from[i], to + i);
  }
})";

constexpr const char* peak_source = R"(
kernel void peak(global REAL* out, REAL factor, int rounds) {
  VECTOR sums[12];
  _Pragma("unroll") for (int i = 0; i < 12; ++i) sums[i] = (REAL)(get_global_id(0) + i);
  _Pragma("unroll 8") for (int round = 0; round < rounds; ++round) {
    _Pragma("unroll") for (int i = 0; i < 12; ++i) sums[i] = fma(sums[i], (VECTOR)factor, (VECTOR)factor);
  }
  _Pragma("unroll") for (int i = 1; i < 12; ++i) sums[0] += sums[i];
  ((global VECTOR*)out)[get_global_id(0)] = sums[0];
})";

double time_of(const auto& launch) {
  launch().wait();
  std::vector<double> times(7);
  for (double& time : times) time = microseconds([&] { launch().wait(); });
  return std::ranges::min(times);
}

double copy_rate(const weft::Context& context, bool on_cpu) {
  const Index bytes = std::min(Index{on_cpu ? 256 : 2048} << 20,
                               context.device(0).description().memory_bytes / 8) >>
                      20 << 20;
  const std::string macros =
      on_cpu
          ? "#define VECTOR float16\n#define ITEMS 1024\n#define STORE __builtin_nontemporal_store"
          : "#define VECTOR float4\n#define ITEMS 1\n#define STORE(value, to) *(to) = value";
  const auto copy = context.kernel(macros + copy_source, "copy", {.opencl_only = on_cpu});
  const auto fill = context.kernel(
      "kernel void fill(global float* x) { x[get_global_id(0)] = get_global_id(0) * 1.37f; }",
      "fill");
  const auto from = context.buffer<float>(bytes / 4);
  const auto to = context.buffer<float>(bytes / 4);
  context.launch(fill, {from.size()}, weft::overwrite(from));
  const auto range = weft::Range(bytes / (on_cpu ? 65536 : 16)).in_groups_of(on_cpu ? 1 : 256);
  return 2 * static_cast<double>(bytes) / time_of([&] {
           return context.launch(copy, range, weft::read(from), weft::overwrite(to));
         });
}

template <class Real>
double peak_rate(const weft::Context& context, bool on_cpu, std::string_view type) {
  const Index lanes = on_cpu ? 64 / sizeof(Real) : 1;
  const Index items = Index{context.device(0).description().compute_units} * (on_cpu ? 256 : 8192);
  const int rounds = 4096;
  const auto peak = context.kernel(fmt::format("#define REAL {0}\n#define VECTOR {0}{1}{2}", type,
                                               on_cpu ? std::to_string(lanes) : "", peak_source),
                                   "peak", {.opencl_only = on_cpu});
  const auto out = context.buffer<Real>(items * lanes);
  const auto range = weft::Range(items).in_groups_of(on_cpu ? 1 : 256);
  return 2.0 * 12 * rounds * static_cast<double>(out.size()) / time_of([&] {
           return context.launch(peak, range, weft::overwrite(out), Real(0.5), rounds);
         });
}

}  // namespace

bool is_h100(const weft::DeviceDescription& device) {
  return device.name.contains("H100 80GB HBM3");
}

Rates measure_rates(const weft::Context& context) {
  const weft::DeviceDescription& device = context.device(0).description();
  const bool on_cpu = device.kind == weft::DeviceKind::cpu;
  const double bytes = copy_rate(context, on_cpu);
  // Its tensor cores reach this in double precision, which a loop of multiply-adds can't show.
  if (is_h100(device)) return {bytes, 60e6, 60e6};
  return {bytes, peak_rate<float>(context, on_cpu, "float"),
          device.has_double ? peak_rate<double>(context, on_cpu, "double") : 0};
}

}  // namespace bench
