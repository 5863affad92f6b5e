#include <set>

#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "support/process.hpp"
#include "support/trials.hpp"

namespace testing {
namespace {

using weft::detail::Provider;

/// Runs products on a device, live and replayed. Returns whether its library shows in the trace.
template <class T>
bool calls_library(const std::string& selector, Provider provider, Index size) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "trace.json";
  auto devices = weft::detail::open_devices(selector);
  const std::string library = devices.front()->info.library;
  {
    const weft::Context context(std::make_shared<weft::detail::Runtime>(
        std::move(devices), weft::detail::Settings{.trace_path = path, .provider = provider}));
    for (int round = 0; round < 8 && can_run<T>(context); ++round) {
      using Fill = Operand<T>::Fill;
      const bool replays = round % 4 == 3;
      const T alpha = reference::make_scalar<T>(0.7, -0.4);
      const T beta = round % 2 == 1 ? reference::make_scalar<T>(-1.3, 0.2) : T{};
      const auto layout = [&] { return round == 0 ? Layout{} : random_layout(); };
      const Operand<T> a(context, 3, {size, 9}, layout(), Fill::random);
      const Operand<T> b(context, 1, {9, size + 1}, layout(), Fill::random);
      Operand<T> c(context, 3, {size, size + 1}, layout(),
                   beta == T{} ? Fill::poison : Fill::random);
      const auto calls = [&] {
        if (replays) weft::scal(2, c.view());
        weft::gemm(alpha, a.view(), b.view().broadcast(3), beta / T(2) * T(replays ? 1 : 2),
                   c.view());
      };
      replays ? void(context.record(calls).run()) : calls();
      c.read_back();
      CHECK(worst_of(3, [&](Index i) {
              return reference::gemm_error(alpha, a.before(i), b.before(0), beta, c.before(i),
                                           c.after(i));
            }) <= 1);
    }
  }

  return !library.empty() && contents(path).contains(library + " gemm");
}

template <class T>
void check_providers() {
  std::set<std::string> seen;
  for (const weft::DeviceDescription& device : weft::chosen_devices()) {
    if (!seen.insert(device.selector).second) continue;
    INFO(device.selector);
    const bool is_cuda = device.selector.starts_with("cuda");
    const bool has_library = !weft::detail::open_devices(device.selector)[0]->info.library.empty();
    const bool runs = sizeof(reference::RealOf<T>) == 4 || device.has_double;
    CHECK(calls_library<T>(device.selector, Provider::vendor, 11) == (has_library && runs));
    CHECK_FALSE(calls_library<T>(device.selector, Provider::weft, 130));
    CHECK_FALSE(calls_library<T>(device.selector, Provider::faster, 11));
    CHECK(calls_library<T>(device.selector, Provider::faster, 130) == is_cuda);
  }
}

TEST_SUITE("providers") {
  TEST_CASE("either provider is right, and the trace shows which ran") {
    check_providers<std::complex<float>>();
    if (!full()) return;  // CLBlast compiles for 20 seconds a type on POCL.
    check_providers<float>();
    check_providers<double>();
    check_providers<std::complex<double>>();
  }

  TEST_CASE("the vendor's large products heed offsets and strides") {
    using T = std::complex<float>;
    constexpr Index side = 1024;
    const weft::Context context(std::make_shared<weft::detail::Runtime>(
        weft::detail::open_devices(selectors(1)),
        weft::detail::Settings{.provider = Provider::vendor}));
    const std::vector<T> values = random_values<T>(3 * side * side);
    std::vector<T> twice(side * side);
    for (Index at = 0; at < side; ++at) twice[at * (side + 1)] = 2;
    const auto c = context.batch<T>(3, {side, side}, values);
    c.slice(1, 2).assign(poisoned<T>(2 * side * side));
    weft::gemm(1, context.batch<T>(3, {side, side}, values).slice(1, 2),
               context.batch<T>(1, {side, side}, twice).broadcast(2), 0, c.slice(1, 2));
    std::vector<T> expected = values;
    for (T& value : std::span(expected).subspan(side * side)) value *= 2;
    CHECK((c.to_host() == expected));
  }

  TEST_CASE("WEFT_PROVIDER is read as people type it") {
    const auto provider = [](const char* text) {
      setenv("WEFT_PROVIDER", text, 1);
      const std::shared_ptr<void> restore(nullptr, [](void*) { unsetenv("WEFT_PROVIDER"); });
      return weft::detail::Settings::from_environment().provider;
    };
    CHECK(provider(" Vendor\r") == Provider::vendor);
    CHECK(provider("WEFT") == Provider::weft);
    CHECK(provider("") == Provider::faster);
    check_error(ErrorCode::invalid_argument, {"WEFT_PROVIDER is \"mkl\"", "weft, vendor"},
                [&] { provider("mkl"); });
  }
}

}  // namespace
}  // namespace testing
