#include "support/shuffled_device.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <random>
#include <stdexcept>

#include "backend/host/memory.hpp"

namespace testing {
namespace {

namespace backend = weft::backend;
using weft::Index;

/// Tries to run; false if it must wait.
using Command = std::function<bool()>;

struct Scheduler {
  /// Runs the head of a random queue, if it can. The caller holds the mutex.
  void step() {
    auto& queue = *std::next(queues.begin(), static_cast<Index>(random() % queues.size()));
    if (!queue.empty() && queue.front()()) queue.pop_front();
  }

  std::mutex mutex;
  std::mt19937_64 random;
  Interpreter interpreter;
  std::list<std::deque<Command>> queues;
};

struct FakeMemory final : backend::Memory {
  explicit FakeMemory(Index size) : bytes(size, std::byte{0x7f}) {}
  std::vector<std::byte> bytes;
};

std::byte* start_of(backend::Memory* memory) {
  if (memory == nullptr || memory->host != nullptr)
    return memory == nullptr ? nullptr : memory->host;
  return dynamic_cast<FakeMemory&>(*memory).bytes.data();
}

struct FakeGraph final : backend::Graph {
  std::vector<backend::Node> nodes;
};

struct FakeMark final : backend::Mark {
  explicit FakeMark(Scheduler& owner) : scheduler(&owner) {}

  bool finished() const override {
    const std::scoped_lock lock(scheduler->mutex);
    scheduler->step();
    return *passed;
  }
  void wait() const override {
    while (!finished()) {
    }
  }

  Scheduler* scheduler;
  std::shared_ptr<bool> passed = std::make_shared<bool>(false);
};

/// The macros that move.cl was compiled with; empty for any other kernel.
struct FakeKernel final : backend::Kernel {
  std::string word;
  char operation = 0;
};

void run_move(const FakeKernel& kernel, const std::vector<std::byte*>& arguments) {
  const Index words = *reinterpret_cast<const Index*>(arguments[2]);
  const Index bytes = words * (kernel.word == "ulong" ? 8 : 4);
  if (kernel.operation == '0') std::memset(arguments[1], 0, bytes);
  if (kernel.operation == '1') std::memcpy(arguments[1], arguments[0], bytes);
  for (Index at = 0; at < words && kernel.operation == '2'; ++at)
    reinterpret_cast<float*>(arguments[1])[at] += reinterpret_cast<const float*>(arguments[0])[at];
}

void run(Scheduler& scheduler, backend::Launch& launch) {
  std::vector<std::byte*> arguments;
  arguments.reserve(launch.arguments.size());
  for (const backend::Argument& argument : launch.arguments) {
    arguments.push_back((argument.size != 0 ? launch.values.data() : start_of(argument.memory)) +
                        argument.offset);
  }
  const auto& kernel = dynamic_cast<const FakeKernel&>(*launch.kernel);
  if (kernel.operation != 0) return run_move(kernel, arguments);
  scheduler.interpreter(arguments);
}

void run(Scheduler& scheduler, std::vector<backend::Node>& nodes) {
  std::vector<bool> done(nodes.size());
  for (std::size_t left = nodes.size(); left > 0;) {
    const std::size_t pick = scheduler.random() % nodes.size();
    if (done[pick] ||
        !std::ranges::all_of(nodes[pick].after, [&](std::size_t node) { return done[node]; }))
      continue;
    run(scheduler, nodes[pick].launch);
    done[pick] = true;
    --left;
  }
}

class FakeQueue final : public backend::Queue {
 public:
  explicit FakeQueue(Scheduler& scheduler)
      : scheduler_(&scheduler), commands_(&scheduler.queues.emplace_back()) {}

  void issue(const backend::Launch& launch) override {
    push([this, own = launch]() mutable { run(*scheduler_, own); });
  }
  void issue(const backend::Graph& graph) override {
    push([this, nodes = dynamic_cast<const FakeGraph&>(graph).nodes]() mutable {
      run(*scheduler_, nodes);
    });
  }
  void issue(const backend::Copy& copy) override {
    push([copy] {
      backend::copy_on_host(copy, start_of(copy.from.memory), start_of(copy.to.memory));
    });
  }
  std::unique_ptr<backend::Timing> time(const std::function<void()>& /*issue_work*/) override {
    throw std::logic_error("a shuffled device has no clock");
  }
  std::shared_ptr<backend::Mark> mark() override {
    auto made = std::make_shared<FakeMark>(*scheduler_);
    push([passed = made->passed] { *passed = true; });
    return made;
  }
  void wait_for(const backend::Mark& mark) override {
    const std::scoped_lock lock(scheduler_->mutex);
    commands_->emplace_back(
        [passed = dynamic_cast<const FakeMark&>(mark).passed] { return *passed; });
  }

 private:
  void push(auto work) {
    const std::scoped_lock lock(scheduler_->mutex);
    commands_->push_back([work = std::move(work)] mutable {
      work();
      return true;
    });
    scheduler_->step();
  }

  Scheduler* scheduler_;
  std::deque<Command>* commands_;
};

class FakeDevice final : public backend::Device {
 public:
  FakeDevice(backend::DeviceInfo facts, std::shared_ptr<Scheduler> scheduler)
      : Device(std::move(facts)), scheduler_(std::move(scheduler)) {}

  std::unique_ptr<backend::Memory> allocate(Index bytes) override {
    return std::make_unique<FakeMemory>(bytes);
  }
  std::unique_ptr<backend::Memory> allocate_pinned(Index bytes) override {
    auto memory = backend::allocate_on_host(bytes);
    memory->pinned_for = this;
    return memory;
  }
  bool reaches(const Device& other) override {
    return info.needs_pinning && other.info.needs_pinning && has_peers_;
  }
  std::string compile(const std::string& source) override { return source; }
  std::unique_ptr<backend::Kernel> load(const std::string& source,
                                        const std::string& name) override {
    const auto macro = [&](const std::string& definition) {
      const std::size_t start = source.find(definition) + definition.size();
      return source.substr(start, source.find('\n', start) - start);
    };
    auto kernel = std::make_unique<FakeKernel>();
    if (name.ends_with("_move")) {
      kernel->word = macro("#define WORD ");
      kernel->operation = macro("#define OPERATION ").front();
    }
    kernel->max_group = info.max_group;
    return kernel;
  }
  std::unique_ptr<backend::Kernel> load_product(weft::detail::ElementType /*type*/) override {
    return nullptr;  // It names no library.
  }
  std::unique_ptr<backend::Graph> bake(std::vector<backend::Node> nodes) override {
    auto graph = std::make_unique<FakeGraph>();
    graph->nodes = std::move(nodes);
    return graph;
  }
  std::unique_ptr<backend::Queue> make_queue(bool /*timed*/) override {
    const std::scoped_lock lock(scheduler_->mutex);
    return std::make_unique<FakeQueue>(*scheduler_);
  }

 private:
  std::shared_ptr<Scheduler> scheduler_;
  bool has_peers_ = scheduler_->random() % 2 == 0;
};

}  // namespace

std::vector<std::unique_ptr<backend::Device>> shuffled_devices(int count, std::uint64_t seed,
                                                               Interpreter interpreter) {
  const auto scheduler = std::make_shared<Scheduler>();
  scheduler->random.seed(seed);
  scheduler->interpreter = std::move(interpreter);
  std::vector<std::unique_ptr<backend::Device>> devices(count);
  for (auto& device : devices) {
    constexpr Index plenty = Index{1} << 30;
    device = std::make_unique<FakeDevice>(
        backend::DeviceInfo{.description = {"shuffled", "shuffled", "tests",
                                            weft::DeviceKind::simulator, 1, plenty, true},
                            .compiler = "shuffled, as source",
                            .max_allocation = plenty,
                            .max_group = 256,
                            .max_group_extents = {256, 256, 256},
                            .max_groups = {plenty, plenty, 1},  // So no launches are batched.
                            .needs_pinning = scheduler->random() % 2 == 0},
        scheduler);
  }
  return devices;
}

}  // namespace testing
