#include <sstream>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

// Each mutant is the model test, linked with one kind of dependency cut out: see meson.build.
TEST_SUITE("mutants") {
  TEST_CASE("the model test fails when any one kind of dependency is removed") {
    std::istringstream names(MUTANTS);
    for (std::string name; names >> name;) {
      const Outcome outcome =
          run("timeout 300 \"$BUILD/tests/mutant_" + name + "\" --test-case='*shuffled'");
      INFO(name, "\n", outcome.output);
      CHECK(outcome.status != 0);
      CHECK((outcome.has("REQUIRE( wrong.load() == 0 )") || outcome.has("CRASHED")));
    }
  }
}

}  // namespace
}  // namespace testing
