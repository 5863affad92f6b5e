#include <fmt/core.h>

#include <regex>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

/// Runs one of Netlib's level-3 testers on its stock input, with weft for GEMM.
/// The output ends with the tester's summary.
Outcome run_tester(char type, const std::string& settings = "", const std::string& edit = "") {
  return run(fmt::format(
      R"(blas=$(echo ${{WEFT_TEST_NETLIB:-/usr/lib/*/blas}})
         sed -E '{3}' "$blas/{0}blat3.in" |
           {2} WEFT_DEVICES={1} LD_PRELOAD="$BUILD/tests/libnetlib_shim.so" "$blas/xblat3{0}" &&
           cat {0}blat3.out)",
      type, selectors(1), settings, edit));
}

void check_passes(char type, const std::string& edit) {
  const Outcome outcome = run_tester(type, "", edit);
  INFO(outcome.output);
  CHECK(outcome.status == 0);
  std::smatch passed;
  std::smatch reached;
  REQUIRE(std::regex_search(outcome.output, passed,
                            std::regex(R"(GEMM +PASSED THE COMPUTATIONAL TESTS \( *(\d+) CALLS)")));
  REQUIRE(std::regex_search(outcome.output, reached,
                            std::regex(R"(weft: (\d+) calls, (\d+) launches)")));
  CHECK(reached[1] == passed[1]);
  CHECK(std::stol(reached[2]) > std::stol(reached[1]) / 2);
  CHECK(outcome.has("GEMM  PASSED THE TESTS OF ERROR-EXITS"));
}

TEST_SUITE("netlib") {
  TEST_CASE("xblat3 passes for GEMM, and each of its calls reaches weft") {
    for (const char type : {'s', 'd', 'c', 'z'}) {
      if ((type == 'd' || type == 'z') && !can_run<double>(context())) continue;
      check_passes(type, "");
      if (full()) check_passes(type, "s/^0 1 2 3 5 9 /1 7 16 31 33 65 /");
    }
  }

  TEST_CASE("xblat3 fails when weft is given a wrong alpha") {
    const Outcome outcome = run_tester('s', "WEFT_SHIM_SPOIL=1");
    INFO(outcome.output);
    CHECK(outcome.has("SGEMM  FAILED ON CALL NUMBER"));
  }
}

}  // namespace
}  // namespace testing
