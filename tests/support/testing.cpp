#define DOCTEST_CONFIG_IMPLEMENT
#include "support/testing.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <memory>
#include <set>

#include "base/text.hpp"
#include "runtime/runtime.hpp"
#include "support/altered_device.hpp"

namespace testing {
namespace {

std::uint64_t seed() {
  static const std::string given = weft::detail::environment("WEFT_TEST_SEED");
  static const std::uint64_t value = given.empty() ? std::random_device()() : std::stoull(given);
  return value;
}

std::mt19937_64 choices;

const std::vector<weft::DeviceDescription>& chosen() {
  static const auto devices = weft::chosen_devices();
  return devices;
}

struct Target {
  std::string name;
  std::unique_ptr<weft::Context> context;
};

/// Cleared before `main` ends: after that, any call of Oclgrind corrupts its heap.
std::vector<Target> open_targets;

const std::vector<Target>& targets() {
  static const std::vector<Target>& all = open_targets = [] {
    std::vector<Target> made;
    std::set<std::string> seen;
    for (const weft::DeviceDescription& device : chosen()) {
      if (!seen.insert(device.selector).second) continue;
      made.push_back({device.selector, std::make_unique<weft::Context>(device.selector)});
    }
    const auto as_unknown_gpu = [](weft::backend::DeviceInfo& info) {
      info.mapping = weft::backend::Mapping::group;
      info.local_bytes = Index{32} * 1024;
      info.max_group = 256;
    };
    made.push_back({"the portable GPU mapping", std::make_unique<weft::Context>(altered_runtime(
                                                    selectors(1), as_unknown_gpu))});
    return made;
  }();
  return all;
}

/// Seeds each test by its name, so that it fails alone as it did among the others. A test that
/// hangs ends the process.
struct Listener final : doctest::IReporter {
  explicit Listener(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    const std::size_t name = std::hash<std::string_view>{}(test.m_name);
    alarm(full() ? 4 * 3600 : 900);
    random().seed(seed() ^ name);
    choices.seed(full() ? ~seed() ^ name : name);
  }
  void test_run_end(const doctest::TestRunStats& stats) override {
    failed = stats.numTestCasesFailed;
    passed = stats.numTestCasesPassingFilters - failed;
  }
  void report_query(const doctest::QueryData& /*query*/) override { is_query = true; }
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}

  static inline unsigned passed = 0;
  static inline unsigned failed = 0;
  static inline bool is_query = false;
};

REGISTER_LISTENER("totals", 1, Listener);

}  // namespace

bool full() { return !weft::detail::environment("WEFT_TEST_FULL").empty(); }

std::mt19937_64& random() {
  static std::mt19937_64 generator(seed());
  return generator;
}

Index draw(Index low, Index high) {
  return std::uniform_int_distribution<Index>(low, high)(choices);
}

std::string selectors(int count) {
  std::string list;
  for (int index = 0; index < count; ++index) {
    list += (index == 0 ? "" : ",") + chosen()[index % chosen().size()].selector;
  }
  return list;
}

std::string twins(int count) {
  std::string list = selectors(1);
  while (--count > 0) list += "," + selectors(1);
  return list;
}

const weft::Context& context() { return *targets().front().context; }

void for_each_target(const std::function<void(const weft::Context&)>& test) {
  for (const Target& target : targets()) {
    INFO("on ", target.name);
    test(*target.context);
  }
}

void for_each_dense_target(const std::function<void(const weft::Context&)>& test) {
  for_each_target([&](const weft::Context& context) {
    const bool is_portable = &context == targets().back().context.get();
    const weft::DeviceKind kind = context.device(0).description().kind;
    if (!is_portable || (kind != weft::DeviceKind::cpu && kind != weft::DeviceKind::simulator))
      test(context);
  });
}

Index kernels_loaded(const weft::Context& context) { return context.runtime().kernels(0).size(); }

void check_error(ErrorCode code, std::initializer_list<std::string_view> parts,
                 const std::function<void()>& call) {
  try {
    call();
    FAIL_CHECK("nothing was thrown where \"", std::string(*parts.begin()), "\" was expected");
  } catch (const weft::Error& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(error.code() == code);
    for (const std::string_view part : parts) {
      CHECK_MESSAGE(message.contains(part), std::string(part));
    }
  }
}

}  // namespace testing

int main(int argc, char** argv) {
  using testing::Listener;
  const int status = doctest::Context(argc, argv).run();
  if (Listener::is_query) return status;
  testing::open_targets.clear();
  std::printf("WEFT_TEST_SEED=%lu\n%u passed, %u failed\n", testing::seed(), Listener::passed,
              Listener::failed);
  return Listener::passed == 0 ? 1 : status;
}
