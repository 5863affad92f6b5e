// Seeded random programs, run by weft and by a serial model.
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "cli/trials.hpp"
#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "support/shuffled_device.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

using weft::Mode;

// Values are whole numbers, which floats hold exactly. In the model, poison is negative.
constexpr int modulus = 65521;
constexpr float poison = -1;
constexpr Shape shape(4, 6);
constexpr Index entries = 10;
constexpr Index size = entries * shape.rows * shape.cols;
constexpr int arrays = 5;
/// Such a build is a hundred times as slow.
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

constexpr const char* mix_source = R"(
kernel void mix(global const float* a, int a_size, global const float* b, int b_size,
                global float* out, int size, int mode, int salt) {
  const int i = get_global_id(0);
  const int sum = 3 * (int)a[i % a_size] + 5 * (int)b[i % b_size] + salt + i;
  if (mode == 3) {
    out[i] += sum % 101;
  } else {
    out[i] = ((mode == 2 ? (int)out[i] : 0) + sum) % 65521;
  }
})";

static_assert(static_cast<int>(Mode::update) == 2 && static_cast<int>(Mode::accumulate) == 3);

void mix(std::span<const float> a, std::span<const float> b, std::span<float> out, Mode mode,
         int salt) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    const double sum =
        3.0 * a[i % a.size()] + 5.0 * b[i % b.size()] + salt + static_cast<double>(i);
    const double old = mode == Mode::overwrite ? 0 : out[i];
    out[i] = static_cast<float>(mode == Mode::accumulate ? old + std::fmod(sum, 101)
                                                         : std::fmod(old + sum, modulus));
  }
}

void interpret_mix(const std::vector<std::byte*>& arguments) {
  const auto value = [&](std::size_t at) {
    int number = 0;
    std::memcpy(&number, arguments[at], sizeof number);
    return number;
  };
  const auto array = [&](std::size_t at) {
    return std::span(reinterpret_cast<float*>(arguments[at]), value(at + 1));
  };
  mix(array(0), array(2), array(4), static_cast<Mode>(value(6)), value(7));
}

/// Part of an array; array -1 is the table that all threads read.
struct Slice {
  int array = 0;
  int first = 0;
  int size = 0;
};

struct Step {
  enum class Kind { kernel, host_task, failing_task, assign };

  Kind kind = Kind::kernel;
  Slice a;
  Slice b;
  Slice out;
  Mode mode = Mode::overwrite;
  int salt = 0;
  weft::Device device;
};

/// One thread's share of a program: its own arrays, and a model of them.
class Program {
 public:
  Program(const weft::Context& context, weft::Buffer<float> table, std::uint64_t seed, bool fails)
      : context_(&context),
        table_(std::move(table)),
        kernel_(context.kernel(mix_source, "mix")),
        random_(seed),
        fails_(fails) {
    for (int array = 0; array < arrays; ++array) renew(array);
  }

  /// Returns how many reads differed from the model.
  int run(int length) {
    for (int done = 0; done < length; ++done) {
      const int choice = pick(100);
      if (choice < 4) {
        compare(pick(arrays), true);
      } else if (choice < 10) {
        renew(pick(arrays));
      } else if (choice < 14) {
        replay();
      } else {
        const Step step = random_step();
        submit(step);
        simulate(step);
      }
    }
    for (int array = 0; array < arrays; ++array) compare(array, false);
    return wrong_;
  }

 private:
  int pick(Index count) { return static_cast<int>(random_() % count); }
  weft::Device any_device() {
    return pick(3) == 0 ? weft::Device() : context_->device(pick(std::ssize(context_->devices())));
  }

  Slice random_slice(int array) {
    if (pick(3) == 0) return {array, 0, size};
    const int first = pick(size / 20) * 20 + (pick(4) == 0 ? pick(20) : 0);
    return {array, first, 1 + pick(size - first)};
  }

  Step random_step() {
    const int out = pick(arrays);
    const auto input = [&] {
      return random_slice(pick(4) == 0 ? -1 : (out + 1 + pick(arrays - 1)) % arrays);
    };
    Step step{Step::Kind::kernel,
              input(),
              input(),
              random_slice(out),
              std::array{Mode::overwrite, Mode::update, Mode::accumulate}[pick(3)],
              pick(1000),
              any_device()};
    // How far poison spreads among sums that overlap in part depends on their order, which is free.
    if (step.mode == Mode::accumulate && fails_)
      step.out = {out, pick(4) * static_cast<int>(size / 4), size / 4};
    const int choice = pick(100);
    if (choice < 8) step.kind = Step::Kind::assign;
    if (choice < 4) step.kind = Step::Kind::host_task;
    if (choice < 2 && fails_) step.kind = Step::Kind::failing_task;
    return step;
  }

  weft::Buffer<float> buffer(Slice slice) const {
    return (slice.array < 0 ? table_ : batches_[slice.array].values())
        .slice(slice.first, slice.size);
  }
  std::span<float> modelled(Slice slice) {
    return std::span(slice.array < 0 ? zeros_ : model_[slice.array])
        .subspan(slice.first, slice.size);
  }

  template <class Access>
  void submit(const Step& step, const Access& out) {
    const auto a = weft::read(buffer(step.a));
    const auto b = weft::read(buffer(step.b));
    if (step.kind == Step::Kind::kernel) {
      context_->launch(kernel_, weft::Range(step.out.size).on(step.device), a, step.a.size, b,
                       step.b.size, out, step.out.size, static_cast<int>(step.mode), step.salt);
      return;
    }
    context_->host(
        [step](auto left, auto right, auto result) {
          mix(left, right, result, step.mode, step.salt);
          if (step.kind == Step::Kind::failing_task) throw std::runtime_error("planned");
        },
        a, b, out);
  }

  void submit(const Step& step) {
    const weft::Buffer<float> out = buffer(step.out);
    if (step.kind == Step::Kind::assign)
      return out.assign(std::vector<float>(out.size(), step.salt), {step.device});
    if (step.mode == Mode::overwrite) return submit(step, weft::overwrite(out));
    if (step.mode == Mode::update) return submit(step, weft::update(out));
    submit(step, weft::accumulate(out));
  }

  void simulate(const Step& step) {
    const auto is_poisoned = [&](Slice slice) {
      return std::ranges::count(modelled(slice), poison) != 0;
    };
    const bool keeps = step.mode != Mode::overwrite;
    if (step.kind == Step::Kind::assign) {
      std::ranges::fill(modelled(step.out), step.salt);
    } else if (step.kind == Step::Kind::failing_task || is_poisoned(step.a) ||
               is_poisoned(step.b) || (keeps && is_poisoned(step.out))) {
      std::ranges::fill(modelled(step.out), poison);
    } else {
      mix(modelled(step.a), modelled(step.b), modelled(step.out), step.mode, step.salt);
    }
  }

  /// Many small steps of one shape, which a recording places, colours and batches.
  void add_sweep() {
    constexpr int width = 4;
    const Step model = random_step();
    for (int first = 0; first < size && !fails_; first += width) {
      Step& step = recorded_.emplace_back(model);
      step.kind = Step::Kind::kernel;
      step.a = {model.a.array, pick(size / width) * width, width};
      step.b = {model.b.array, first, width};
      step.out = {model.out.array,
                  model.mode == Mode::accumulate ? pick(size / width) * width : first, width};
      step.salt = pick(1000);
    }
  }

  /// Runs the last recording again, or a new one.
  void replay() {
    if (recorded_.empty() || pick(2) == 0) {
      recorded_.resize(1 + pick(24));
      const weft::Device common = any_device();
      for (Step& step : recorded_) {
        step = random_step();
        if (pick(4) != 0) step.device = common;
      }
      if (pick(4) == 0) add_sweep();
      recording_ = context_->record([&] {
        for (const Step& step : recorded_) submit(step);
      });
    }
    const int times = 1 + pick(3);
    recording_.run(times);
    for (int time = 0; time < times; ++time) {
      for (const Step& step : recorded_) simulate(step);
    }
  }

  /// Frees an array while work may still use it, and makes another.
  void renew(int array) {
    recorded_.clear();
    recording_ = {};
    model_[array].resize(size);
    for (float& value : model_[array]) value = static_cast<float>(pick(modulus));
    batches_[array] = {};
    lent_[array] = model_[array];
    batches_[array] = pick(8) == 0
                          ? context_->lend(entries, shape, lent_[array])
                          : context_->batch<float>(entries, shape, model_[array], {any_device()});
  }

  /// Reads a block of some entries, or everything.
  void compare(int array, bool in_part) {
    const Index first = in_part ? pick(entries) : 0;
    const Index count = in_part ? 1 + pick(entries - first) : entries;
    const Index row = in_part ? pick(shape.rows) : 0;
    const Index col = in_part ? pick(shape.cols) : 0;
    std::vector<float> expected;
    for (Index at = first * size / entries; at < (first + count) * size / entries; ++at) {
      if (at % shape.rows >= row && at / shape.rows % shape.cols >= col)
        expected.push_back(model_[array][at]);
    }
    try {
      const auto block =
          batches_[array].slice(first, count).block(row, col, {shape.rows - row, shape.cols - col});
      wrong_ += static_cast<int>(block.to_host() != expected);
    } catch (const weft::Error& error) {
      wrong_ += static_cast<int>(error.code() != ErrorCode::task_failed ||
                                 std::ranges::count(expected, poison) == 0);
    }
  }

  const weft::Context* context_;
  weft::Buffer<float> table_;
  weft::Kernel kernel_;
  std::mt19937_64 random_;
  bool fails_;
  std::array<std::vector<float>, arrays> lent_;
  std::array<weft::Batch<float>, arrays> batches_;
  std::array<std::vector<float>, arrays> model_;
  std::vector<float> zeros_ = std::vector<float>(size);
  std::vector<Step> recorded_;
  weft::Recording recording_;
  int wrong_ = 0;
};

void check_programs(int count, const auto& open) {
  Index evictions = 0;
  for (int number = 0; number < count; ++number) {
    const int devices = 1 + number % 4;
    const auto threads = draw(0, 2) == 0 ? draw(2, 4) : 1;
    const Index limit = draw(0, 2) == 0 ? draw(4000, 12000) : 0;
    const bool fails = draw(0, 2) == 0;
    INFO("program ", number, ": ", devices, " devices, ", threads, " threads, limit ", limit);
    const weft::Context context(
        std::make_shared<weft::detail::Runtime>(open(devices), weft::detail::Settings{limit}));
    const auto table = context.buffer<float>(std::vector<float>(size));
    std::atomic<int> wrong = 0;
    {
      std::vector<std::jthread> running(threads);
      for (std::jthread& thread : running) {
        thread = std::jthread(
            [&, seed = random()()] { wrong += Program(context, table, seed, fails).run(150); });
      }
    }
    REQUIRE(wrong.load() == 0);
    evictions += context.counters().evictions;
  }
  CHECK(evictions > 0);
}

Index resident_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

/// Four threads run random programs and built-in routines, until `seconds` have passed. Returns the
/// most memory that was resident in between.
Index soak(const weft::Context& context, double seconds) {
  const auto table = context.buffer<float>(std::vector<float>(size));
  const double end = weft::backend::now() + 1e6 * seconds;
  std::mutex mutex;
  Index most_bytes = 0;
  Index rounds = 0;
  const auto work = [&](weft::cli::Random own) {
    do {
      alarm(300);  // A hang ends the process.
      CHECK(Program(context, table, own(), own() % 3 == 0).run(150) == 0);
      const weft::Device device = context.device(own() % context.devices().size());
      const auto trials = weft::cli::trials_for(device.description());
      CHECK_NOTHROW(trials[own() % trials.size()].run(context, device, own));
      const std::scoped_lock lock(mutex);
      most_bytes = std::max(most_bytes, resident_bytes());
      ++rounds;
    } while (weft::backend::now() < end);
  };
  std::vector<std::jthread> running(4);
  for (std::jthread& thread : running) thread = std::jthread(work, weft::cli::Random(random()()));
  running.clear();
  fmt::print("{} rounds in {:.0f} s, within {} MiB\n", rounds, seconds, most_bytes >> 20);
  return most_bytes;
}

TEST_SUITE("model") {
  TEST_CASE("soak" * doctest::skip()) {
    const double seconds = std::stod(weft::detail::environment("WEFT_SOAK_SECONDS"));
    const weft::Context context(selectors(std::max<int>(weft::chosen_devices().size(), 2)));
    // Compilers take their memory first.
    for (const weft::Device device : context.devices()) {
      for (const weft::cli::Trial& trial : weft::cli::trials_for(device.description()))
        trial.run(context, device, random());
    }
    const Index early = soak(context, seconds / 2);
    CHECK(soak(context, seconds / 2) <= early + early / 20);
  }

  TEST_CASE("random programs equal the serial model, however completions are shuffled") {
    check_programs(
        is_sanitized ? 40
        : full()     ? 4000
                     : 400,
        [](int devices) { return shuffled_devices(devices, random()(), interpret_mix); });
  }

  TEST_CASE("random programs equal the serial model on real devices") {
    check_programs(is_sanitized ? 24
                   : full()     ? 400
                                : 48,
                   [](int devices) { return weft::detail::open_devices(selectors(devices)); });
  }
}

}  // namespace
}  // namespace testing
