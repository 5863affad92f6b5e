#include <fmt/format.h>

#include <regex>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

/// Runs one of Netlib's testers on its stock input, with weft for the routines that it has.
/// The output ends with the tester's summary.
Outcome run_tester(char type, int level, const std::string& settings, const std::string& edit) {
  return run(fmt::format(
      R"(blas=$(echo ${{WEFT_TEST_NETLIB:-/usr/lib/*/blas}})
         sed -E '{4}' "$blas/{0}blat{1}.in" |
           {3} WEFT_DEVICES={2} LD_PRELOAD="$BUILD/tests/libblas_shim.so" "$blas/xblat{1}{0}" &&
           cat {0}blat{1}.out)",
      type, level, selectors(1), settings, edit));
}

std::vector<std::string> routines_of(char type, int level) {
  if (level == 2) return {"GEMV"};
  std::vector<std::string> routines = {"GEMM", "SYMM", "TRMM", "TRSM", "SYRK"};
  if (type == 'c' || type == 'z') routines.insert(routines.end(), {"HEMM", "HERK"});
  return routines;
}

long number_in(const Outcome& outcome, const std::string& pattern) {
  std::smatch found;
  REQUIRE_MESSAGE(std::regex_search(outcome.output, found, std::regex(pattern)), pattern);
  return std::stol(found[1]);
}

void check_passes(char type, int level, const std::string& edit) {
  const Outcome outcome = run_tester(type, level, "", edit);
  INFO(outcome.output);
  CHECK(outcome.status == 0);
  long calls = 0;
  for (const std::string& routine : routines_of(type, level)) {
    const long passed =
        number_in(outcome, routine + R"( +PASSED THE COMPUTATIONAL TESTS \( *(\d+))");
    CHECK(number_in(outcome, routine + R"( +(\d+) calls)") == passed);
    CHECK(outcome.has(routine + "  PASSED THE TESTS OF ERROR-EXITS"));
    calls += passed;
  }
  CHECK(number_in(outcome, R"((\d+) launches)") > calls / 2);
}

/// Runs the GE, PO, QR and LS paths of LAPACK's tester, on its stock input.
Outcome run_lapack_tester(char type, const std::string& settings, const std::string& edit) {
  return run(fmt::format(
      R"(lapack=$(echo ${{WEFT_TEST_NETLIB:-/usr/lib/*/lapack}})
         sed -E '17,${{/^.(GE|PO|QR|LS) /!d}}; {3}' "$lapack/{0}test.in" |
           {2} WEFT_DEVICES={1} LD_PRELOAD="$BUILD/tests/liblapack_shim.so" "$lapack/xlintst{0}")",
      type, selectors(1), settings, edit));
}

void check_lapack_passes(char type, const std::string& edit) {
  const Outcome outcome = run_lapack_tester(type, "", edit);
  INFO(outcome.output);
  CHECK(outcome.status == 0);
  CHECK_FALSE(outcome.has("***"));
  CHECK_FALSE(outcome.has("failed"));
  for (const std::string path :
       {"GE routines", "GE drivers", "PO routines", "PO drivers", "QR routines", "LS drivers"}) {
    CHECK(number_in(outcome, path + R"( +passed the threshold \( *(\d+))") > 0);
    CHECK(outcome.has(path.substr(0, 2) + " routines passed the tests of the error exits"));
  }
  const bool is_real = type == 's' || type == 'd';
  long calls = 0;
  for (const std::string routine :
       {"GETRF", "GETRS", "GETRI", "GESV", "POTRF", "POTRS", "POTRI", "POSV", "GEQRF",
        is_real ? "ORGQR" : "UNGQR", is_real ? "ORMQR" : "UNMQR", "GELS"}) {
    const long reached = number_in(outcome, routine + R"( +(\d+) calls)");
    CHECK(reached > 0);
    calls += reached;
  }
  CHECK(number_in(outcome, R"((\d+) launches)") > calls / 2);
}

TEST_SUITE("netlib") {
  TEST_CASE_TEMPLATE("LAPACK's tester passes on GE, PO, QR and LS", T, ALL_SCALARS) {
    if (!can_run<T>(context())) return;
    const char type = reference::for_type<T>('s', 'd', 'c', 'z');
    check_lapack_passes(type, "");
    if (full()) check_lapack_passes(type, "s/^0 1 2 3 5 10 50 /4 8 17 32 33 65 130 /");
  }

  TEST_CASE("it fails on each path when weft is given a wrong matrix") {
    const Outcome outcome =
        run_lapack_tester('s', "WEFT_SHIM_SPOIL=1", "s/^0 1 2 3 5 10 50 /0 0 0 0 0 0 5 /");
    for (const std::string path : {"GE", "PO", "QR", "LS"})
      CHECK(number_in(outcome, path + R"([a-z ]*: +(\d+) out of +\d+ tests failed)") > 0);
  }

  TEST_CASE("xblat2 and xblat3 pass, and each of their calls reaches weft") {
    for (const char type : {'s', 'd', 'c', 'z'}) {
      if ((type == 'd' || type == 'z') && !can_run<double>(context())) continue;
      for (const int level : {2, 3}) check_passes(type, level, "");
      if (full()) check_passes(type, 3, "s/^0 1 2 3 5 9 /1 7 16 31 33 65 /");
    }
  }

  TEST_CASE("they fail for each routine when weft is given a wrong alpha") {
    for (const int level : {2, 3}) {
      const Outcome outcome = run_tester('s', level, "WEFT_SHIM_SPOIL=1", "");
      INFO(outcome.output);
      for (const std::string& routine : routines_of('s', level))
        CHECK(outcome.has(routine + "  FAILED ON CALL NUMBER"));
    }
  }
}

}  // namespace
}  // namespace testing
