// Jobs of several ranks on this machine. programs/ranks.cpp has the checks.
#include <fmt/format.h>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

/// A hang ends as a failure.
Outcome run_job(int ranks, const std::string& devices, const std::string& program) {
  return run(fmt::format(R"(WEFT_DEVICES={} timeout 300 mpirun --allow-run-as-root --oversubscribe \
                              --bind-to none --mca btl self,vader -n {} "$BUILD"/{})",
                         devices, ranks, program));
}

Outcome check_trial(int ranks, const std::string& devices, std::string_view trial) {
  const Outcome outcome =
      run_job(ranks, devices, fmt::format("tests/ranks {} {}", random()(), trial));
  INFO(ranks, " ranks: ", outcome.output);
  CHECK(outcome.status == 0);
  for (int rank = 0; rank < ranks; ++rank) CHECK(outcome.has(fmt::format("rank {} is done", rank)));
  return outcome;
}

TEST_SUITE("mpi") {
  TEST_CASE("one to four ranks give the serial result") {
    for (int ranks = 1; ranks <= 4; ++ranks)
      check_trial(ranks, selectors(ranks == 3 ? 2 : 1), "results");
  }

  TEST_CASE("disagreements and failures are errors on every rank") {
    for (const int ranks : {2, 4}) check_trial(ranks, selectors(1), "errors");
  }

  TEST_CASE("too low a thread level is refused on every rank") {
    check_trial(3, selectors(1), "threads");
  }

  TEST_CASE("the ranks of a node take different devices") {
    const Outcome dealt = check_trial(2, twins(5), "devices");
    CHECK(dealt.has("rank 0 has 2 of"));
    CHECK(dealt.has("rank 1 has 3 of"));
    const weft::DeviceDescription& device = context().device(0).description();
    if (device.kind != weft::DeviceKind::cpu || device.compute_units < 2) return;
    CHECK(check_trial(2, device.selector, "devices")
              .has(fmt::format("rank 1 has 1 of {} units", device.compute_units / 2)));
  }

  TEST_CASE("the example keeps its heat") {
    const Outcome outcome = run_job(2, selectors(1), "examples/cluster_heat --side 40 --steps 20");
    INFO(outcome.output);
    CHECK(outcome.status == 0);
    CHECK(outcome.has("(right)"));
  }
}

}  // namespace
}  // namespace testing
