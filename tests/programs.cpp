// Whole programs, each in a process of its own.
#include <fmt/format.h>

#include "support/process.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

void check_has(const Outcome& outcome, bool succeeds, std::initializer_list<std::string> parts) {
  INFO(outcome.output);
  CHECK((outcome.status == 0) == succeeds);
  for (const std::string& part : parts) CHECK_MESSAGE(outcome.has(part), part);
}

TEST_SUITE("programs") {
  TEST_CASE("the demo is right on one, two and three devices") {
    for (int count = 1; count <= 3; ++count) {
      const TemporaryFolder folder;
      const Outcome outcome =
          run(fmt::format(
                  R"(WEFT_DEVICES={} "$BUILD/examples/reaction_diffusion" --side 50 --steps 300)",
                  selectors(count)),
              folder);
      // Three species, a row each way over each cut, in each step.
      const int halos = 3 * 2 * (count - 1) * 50 * 8 * 300;
      check_has(outcome, true, {"(right;", fmt::format("between devices: {} ", halos)});
      CHECK(contents(folder.path() / "demo.png").starts_with("\x89PNG"));
    }
  }

  TEST_CASE("the shell example is right on one and three devices, and draws its placement") {
    for (const int count : {1, 3}) {
      const TemporaryFolder folder;
      check_has(
          run(fmt::format(
                  R"(WEFT_DEVICES={} "$BUILD/examples/shell_heat" --blocks 3 --cells 4 --seed {})",
                  twins(count), random()() % 1000),
              folder),
          true,
          {"(right)", fmt::format("Device {}: {}", count - 1, count == 1 ? "162 blocks" : "5")});
      CHECK(contents(folder.path() / "shell.png").starts_with("\x89PNG"));
    }
  }

  TEST_CASE("the heat and wave examples keep their energy, and draw it") {
    for (const std::string name : {"heat", "wave"}) {
      const TemporaryFolder folder;
      check_has(
          run(fmt::format(R"(WEFT_DEVICES={} "$BUILD/examples/{}")", selectors(1), name), folder),
          true, {"(right)"});
      CHECK(contents(folder.path() / (name + ".png")).starts_with("\x89PNG"));
    }
  }

  TEST_CASE("the chain example copies each input in once, and each result out once") {
    const int vectors = 8 * 2000 * 12 * 4;
    for (const int count : {1, 3}) {
      check_has(run(fmt::format(R"(WEFT_DEVICES={} "$BUILD/examples/chain")", selectors(count))),
                true,
                {fmt::format("bytes: {} from the host, {} to the host, 0 between",
                             (12 + 2) * vectors, vectors)});
    }
  }

  TEST_CASE("the table example streams its blocks, and uploads the table once to each device") {
    const int blocks = 16 << 20;
    check_has(run(fmt::format(
                  R"(WEFT_DEVICES={} WEFT_MEMORY_LIMIT='2 mib' "$BUILD/examples/shared_table")",
                  selectors(2))),
              true,
              {": right", fmt::format("bytes: {} from the host", blocks + 2 * 16384),
               fmt::format(" {} to the host", blocks)});
  }

  TEST_CASE("the equalisers recover their symbols, on one device and on two") {
    check_has(run(fmt::format(R"(WEFT_DEVICES={} "$BUILD/examples/equalisers")", selectors(2))),
              true, {"On 1 device:", "On 2 devices:", "MMSE: "});
  }

  TEST_CASE("one kernel runs side by side on ever wider grids, on one device and on two") {
    for (const int count : {1, 2}) {
      check_has(
          run(fmt::format(
              R"(POCL_WORK_GROUP_SPECIALIZATION=1 POCL_MAX_PTHREAD_COUNT=8 WEFT_DEVICES={} "$BUILD/tests/widening")",
              twins(count))),
          true, {"6 of 6 finished"});
    }
  }

  TEST_CASE("weft devices marks the chosen ones") {
    check_has(run(R"(WEFT_DEVICES=' OpenCL:CPU, opencl:cpu' "$BUILD/weft" devices)"), true,
              {"selector", "* x2    opencl:"});
    check_has(run(R"(WEFT_DEVICES=opencl:99 "$BUILD/weft" devices)"), false,
              {"\"opencl:99\"", "opencl:0"});
  }

  TEST_CASE("weft check says what is right, and what has failed") {
    const std::string check = fmt::format(R"(WEFT_DEVICES={} "$BUILD/weft" check)", selectors(1));
    check_has(run(check), true,
              {"weft 0.", "WEFT_DEVICES=", "driver: ", "sparse QR", "All results are right."});
    check_has(run("WEFT_MEMORY_LIMIT=200KiB " + check), false,
              {"FAILED: ", "200.0 KiB", "right", "checks FAILED"});
  }

  TEST_CASE("weft cache counts and clears its own files only") {
    check_has(run(fmt::format(R"(export WEFT_DEVICES={} WEFT_CACHE_DIR=$PWD/kept
                     "$BUILD/tests/exits_early" && touch kept/other && "$BUILD/weft" cache &&
                     "$BUILD/weft" cache --clear && "$BUILD/weft" cache && ls kept)",
                              selectors(1))),
              true, {"kept: 1 kernels", "removed 1 kernels", "kept: 0 kernels, 0 B\nother"});
  }

  TEST_CASE("a machine with no platform is told what to install") {
    const std::string bare =
        "unset OCL_ICD_FILENAMES; export OCL_ICD_VENDORS=$PWD CUDA_VISIBLE_DEVICES=-1; ";
    check_has(run(bare + R"(WEFT_DEVICES=opencl:cpu "$BUILD/weft" devices)"), false,
              {"\"opencl:cpu\"", "Devices here: none", "no OpenCL platform", "pocl-opencl-icd"});
    check_has(run(bare + R"(WEFT_DEVICES= "$BUILD/examples/reaction_diffusion")"), false,
              {"no OpenCL platform", "pocl-opencl-icd"});
    check_has(run(bare + R"(WEFT_DEVICES=cuda:0 "$BUILD/weft" devices)"), false,
              {"\"cuda:0\"", "nstall"});
  }

  TEST_CASE(
      "a static context, work queued at exit, and a cache that is shared, damaged or unwritable") {
    const TemporaryFolder folder;
    const std::string program = fmt::format(
        R"(export WEFT_DEVICES={0},{0} POCL_CACHE_DIR=$PWD/pocl WEFT_CACHE_DIR=$PWD/cache
           program() {{ "$BUILD/tests/exits_early" || echo crashed; }}
        )",
        selectors(1));
    const auto count_of = [&](const std::string& commands, const char* line) {
      const Outcome outcome =
          run(fmt::format("{} ({}) > log 2>&1; grep -c '{}' log; cat log", program, commands, line),
              folder);
      INFO(outcome.output);
      CHECK(!outcome.has("crashed"));
      return std::stoi(outcome.output);
    };
    CHECK(count_of("for i in 1 2 3 4 5 6 7 8; do program & done; wait",
                   "^sum 2000, compiles [01]$") == 8);
    CHECK(count_of("program", "^sum 2000, compiles 0$") == 1);
    CHECK(count_of("truncate -s -10 cache/*; program", "^sum 2000, compiles 1$") == 1);
    CHECK(count_of("rm -r pocl; program", "^sum 2000, compiles 0$") == 1);
    CHECK(count_of("WEFT_CACHE_DIR=/proc/weft program", "^sum 2000, compiles 2$") == 1);
  }
}

}  // namespace
}  // namespace testing
