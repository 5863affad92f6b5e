#pragma once

#include <deque>
#include <optional>
#include <thread>
#include <vector>

#include "problem.hpp"
#include "rates.hpp"
#include "report.hpp"
#include "timing.hpp"

namespace bench {

/// One context, beside its peers; or several that take turns, with none.
struct Bench {
  const weft::DeviceDescription& device() const { return contexts.front().device(0).description(); }
  bool on_cpu() const { return device().kind == weft::DeviceKind::cpu; }

  std::deque<weft::Context> contexts;
  bool peers = true;
  /// There it is 5 to 100 times slower than the native loops, and compiles for 20 seconds.
  bool clblast_on_cpu = false;
  std::optional<Rates> rates;
};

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

/// The least time for this many bytes and operations in the precision of T; 0 if the rates are
/// unknown.
template <class T>
double floor_for(Work work, const Bench& bench) {
  if (!bench.rates) return 0;
  const bool is_double = sizeof(reference::RealOf<T>) == 8;
  const double peak = is_double ? bench.rates->double_operations : bench.rates->float_operations;
  return std::max(work.bytes / bench.rates->bytes, work.operations / peak);
}

/// `error` is in units of its bound. A wrong result of weft's throws, and a peer's is reported.
bool is_right(const Case& task, const std::string& contender, double error, bool is_weft);

/// A row for each context.
std::vector<Measurement> measure(const Case& task, const Bench& bench);

}  // namespace bench
