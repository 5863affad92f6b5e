// A mixed program on two devices, whose k-th allocation, compile, launch or copy fails.
#include "support/altered_device.hpp"
#include "support/tasks.hpp"

namespace testing {
namespace {

using Data = weft::Buffer<float>;
using Numbers = std::vector<float>;
using Kind = Faults::Kind;

/// The same in each run, and with no zeros.
Numbers pattern(Index size) {
  Numbers values(size);
  for (Index at = 0; at < size; ++at) values[at] = static_cast<float>(1 + at * at % 13) / 16;
  return values;
}

/// One call that changes `data`.
struct Job {
  Data data;
  std::function<void()> call;
  std::shared_ptr<void> array;
};

Job ragged_products(const weft::Context& context) {
  const std::vector<Shape> shapes = {{2, 2}, {5, 5}, {3, 3}};
  const auto a = context.batch<float>(shapes, pattern(38), {context.device(0)});
  const auto c = context.batch<float>(shapes, pattern(38), {context.device(1)});
  return {c.values(), [=] { weft::gemm(1, a, a, 1, c); }};
}

Job ragged_factors(const weft::Context& context) {
  const auto a = context.batch<float>(std::vector<Shape>{{2, 2}, {33, 2}, {3, 3}}, pattern(79));
  return {a.values(), [=] { weft::qr(a); }};
}

Job product_in_halves(const weft::Context& context) {
  const auto a = context.batch<float>(1, {130, 130}, pattern(16900));
  const auto b = context.batch<float>(1, {130, 1}, pattern(130));
  return {b.values(), [=] {
            weft::trmm(weft::Side::left, weft::Triangle::lower, weft::Diagonal::unit, 1, a, b);
          }};
}

Job scaling_on_both(const weft::Context& context) {
  const auto x = context.batch<float>(2, {8, 1});
  for (int half = 0; half < 2; ++half) x.slice(half, 1).assign(pattern(8), {context.device(half)});
  return {x.values(), [=] { weft::scal(3, x); }};
}

Job assigning_to_both(const weft::Context& context) {
  const Data data = scaling_on_both(context).data;
  return {data, [=] { data.assign(Numbers(16, 7)); }};
}

Job scaling_a_loan(const weft::Context& context) {
  const auto array = std::make_shared<Numbers>(pattern(100));
  const auto x = context.lend(1, {100, 1}, *array);
  return {x.values(), [=] { weft::scal(3, x); }, array};
}

Job stencil_with_halos(const weft::Context& context) {
  const auto grid = context.grid<float>({8, 8}, pattern(64), {context.devices()});
  return {grid.values(), [=] {
            weft::apply(weft::Stencil{{{0, -1}, 1}, {{0, 1}, 0.5}}, grid,
                        {4, weft::Boundary::periodic});
          }};
}

Job replayed_sums(const weft::Context& context) {
  const Data sums = context.buffer<float>(pattern(16), {context.device(0)});
  const Data terms = context.buffer<float>(pattern(16), {context.device(1)});
  const weft::Kernel add = context.kernel(
      "kernel void add(global float* to, global const float* from) { to[get_global_id(0)] += "
      "from[get_global_id(0)]; }",
      "add");
  return {sums, [=, &context] {
            context
                .record([&] {
                  for (const int device : {0, 1, 0})
                    context.launch(add, weft::Range(16).on(context.device(device)),
                                   weft::accumulate(sums), weft::read(terms));
                })
                .run(2);
          }};
}

constexpr std::array job_makers = {ragged_products,    ragged_factors,    product_in_halves,
                                   scaling_on_both,    assigning_to_both, scaling_a_loan,
                                   stencil_with_halos, replayed_sums};

class FaultyProgram {
 public:
  FaultyProgram() {
    const auto context = open();
    for (const auto make : job_makers) {
      Job job = make(*context);
      before_.push_back(job.data.to_host());
      job.call();
      after_.push_back(job.data.to_host());
      REQUIRE(before_.back() != after_.back());
      end(job);
    }
  }

  std::unique_ptr<weft::Context> open() const {
    return std::make_unique<weft::Context>(altered_runtime(
        twins(2), [](auto& info) { info.needs_pinning = true; }, {faults, other_faults}));
  }

  /// Submits all jobs, and then reads them. Returns how many have met an error.
  int run(const weft::Context& context) const {
    std::vector<Job> jobs(job_makers.size());
    std::vector<int> stages(jobs.size());
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      stages[at] += static_cast<int>(passes([&] { jobs[at] = job_makers[at](context); }));
      if (stages[at] == 1) stages[at] += static_cast<int>(passes(jobs[at].call));
    }
    int failures = 0;
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      INFO("job ", at, " at stage ", stages[at]);
      // What can be read is as a call that threw has found it, or else as it should be.
      const auto read = [&] {
        const Numbers found = jobs[at].data.to_host();
        CHECK(found == (stages[at] == 2 ? after_ : before_)[at]);
      };
      const bool is_read = stages[at] > 0 && passes(read);
      // A lent array is its owner's again after one error.
      if (stages[at] > 0 && !is_read && !jobs[at].array) passes(read);
      failures += static_cast<int>(stages[at] < 2 || !is_read);
      end(jobs[at]);
    }
    while (!passes([&] { context.wait(); })) {
    }
    return failures;
  }

  std::shared_ptr<Faults> faults = std::make_shared<Faults>();
  std::shared_ptr<Faults> other_faults = std::make_shared<Faults>();

 private:
  static void end(Job& job) {
    job.call = {};
    job.data = {};
  }

  /// Any error must name the root cause.
  static bool passes(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const weft::Error& error) {
      const std::string message = error.what();
      CHECK_MESSAGE(message.contains("the test has"), message);
      return false;
    }
  }

  std::vector<Numbers> before_;
  std::vector<Numbers> after_;
};

/// Pools and caches hide allocations and compiles from a context that has run before.
void fail_each(Kind kind, bool needs_new_context) {
  const FaultyProgram program;
  for (Faults* faults : {program.faults.get(), program.other_faults.get()}) {
    auto context = program.open();
    Index k = 0;
    for (bool has_failed = true; has_failed; ++k) {
      INFO("number ", k, " on device ", faults == program.faults.get() ? 0 : 1);
      if (needs_new_context) context = program.open();
      faults->fail_after(kind, k);
      CHECK(program.run(*context) <= 1);
      has_failed = faults->disarm(kind);
      CHECK(program.run(*context) == 0);
    }
    CHECK(k > 3);
    const std::weak_ptr<void> runtime = context->runtime().shared_from_this();
    context.reset();
    CHECK(runtime.expired());
    CHECK(faults->live_allocations == 0);
    CHECK(faults->live_marks == 0);
  }
}

TEST_SUITE("faults") {
  TEST_CASE("each allocation fails in turn") { fail_each(Kind::allocation, true); }
  TEST_CASE("each compile fails in turn") { fail_each(Kind::compile, true); }
  TEST_CASE("each launch fails in turn") { fail_each(Kind::launch, false); }
  TEST_CASE("each copy fails in turn") { fail_each(Kind::copy, false); }

  TEST_CASE("a device is lost at each of its launches in turn") {
    const FaultyProgram program;
    for (Index k = 0;; ++k) {
      INFO("at launch ", k);
      const auto context = program.open();
      program.other_faults->fail_after(Kind::device, k);
      const int failures = program.run(*context);
      if (!program.other_faults->disarm(Kind::device)) {
        CHECK(k > 3);
        break;
      }
      CHECK(failures > 0);
      const auto x = context->batch<float>(64, {1, 1}, Numbers(64, 2));
      weft::scal(3, x);
      CHECK(x.to_host() == Numbers(64, 6));
      program.other_faults->lost = false;
    }
    CHECK(program.other_faults->live_allocations == 0);
  }
}

}  // namespace
}  // namespace testing
