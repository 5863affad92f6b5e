#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

void check_sanitized(const std::string& step, const char* last_words) {
  const Outcome outcome = run("bash '" SOURCE_ROOT "/tests/sanitize.sh' \"$BUILD\" " + step);
  INFO(outcome.output);
  CHECK(outcome.status == 0);
  CHECK(outcome.has(last_words));
  CHECK(!outcome.has("\n0 passed"));
}

TEST_SUITE("sanitizers") {
  TEST_CASE("the runtime's tests pass under ASan and UBSan") {
    check_sanitized("address", "Status: SUCCESS");
  }
  TEST_CASE("the runtime's tests pass under TSan") { check_sanitized("thread", "Status: SUCCESS"); }
  TEST_CASE("the parsers stand fuzzing") {
    check_sanitized(full() ? "fuzz 300" : "fuzz 10", "Done ");
  }
}

}  // namespace
}  // namespace testing
