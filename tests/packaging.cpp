// weft as others get it, and the code in its docs. packaging/check.sh has the steps.
#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

void check_step(const std::string& step) {
  const Outcome outcome = run("bash '" SOURCE_ROOT "/tests/packaging/check.sh' " + step);
  INFO(outcome.output);
  CHECK(outcome.status == 0);
}

TEST_SUITE("docs") {
  TEST_CASE("every block of C++ compiles") { check_step("snippets"); }
  TEST_CASE("the programs run against this build, installed and moved") {
    check_step("this_build");
  }
}

TEST_SUITE("packaging") {
  TEST_CASE("a static and a shared subproject from a git URL, with GCC and no features") {
    check_step("from_git");
  }
  TEST_CASE("a shared install from the release's archive, with clang and all features") {
    check_step("from_archive");
  }
}

}  // namespace
}  // namespace testing
