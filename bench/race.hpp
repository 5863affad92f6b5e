#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "case.hpp"
#include "rates.hpp"
#include "report.hpp"
#include "weft/context.hpp"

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

/// A row for each context.
std::vector<Measurement> measure(const Case& task, const Bench& bench);

}  // namespace bench
