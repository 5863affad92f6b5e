#include "support/altered_device.hpp"

#include <utility>

#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"

namespace testing {
namespace {

namespace backend = weft::backend;
using weft::Index;
using Kind = Faults::Kind;

void fail_if(bool condition, const char* cause) {
  if (condition) throw weft::Error(weft::ErrorCode::device_failed, cause);
}

struct AlteredMemory final : backend::Memory {
  AlteredMemory(std::unique_ptr<Memory> real, Faults& counts)
      : inner(std::move(real)), faults(&counts) {
    host = inner->host;
    ++faults->live_allocations;
  }
  ~AlteredMemory() override { --faults->live_allocations; }

  std::unique_ptr<Memory> inner;
  Faults* faults;
};

void unwrap(backend::Memory*& memory) {
  if (const auto* altered = dynamic_cast<AlteredMemory*>(memory)) memory = altered->inner.get();
}

void unwrap(backend::Launch& launch) {
  for (backend::Argument& argument : launch.arguments) unwrap(argument.memory);
}

struct AlteredMark final : backend::Mark {
  AlteredMark(std::shared_ptr<Mark> real, Faults& obeyed)
      : inner(std::move(real)), faults(&obeyed) {
    ++faults->live_marks;
  }
  ~AlteredMark() override { --faults->live_marks; }

  bool finished() const override {
    if (faults->lost) wait();
    return inner->finished();
  }
  void wait() const override {
    inner->wait();
    fail_if(faults->lost, "the test has pulled the plug");
  }

  std::shared_ptr<Mark> inner;
  Faults* faults;
};

class AlteredQueue final : public backend::Queue {
 public:
  AlteredQueue(std::unique_ptr<Queue> real, Faults& faults)
      : inner_(std::move(real)), faults_(&faults) {}

  void issue(const backend::Launch& launch) override {
    count_launch();
    backend::Launch real = launch;
    unwrap(real);
    inner_->issue(real);
  }
  void issue(const backend::Graph& graph) override {
    inner_->issue(graph);
    count_launch();  // As if its last node had failed.
  }
  std::unique_ptr<backend::Timing> time(const std::function<void()>& issue_work) override {
    return inner_->time(issue_work);
  }
  void issue(const backend::Copy& copy) override {
    fail_if(faults_->is_due(Kind::copy), "the test has failed this copy");
    backend::Copy real = copy;
    unwrap(real.from.memory);
    unwrap(real.to.memory);
    inner_->issue(real);
  }
  std::shared_ptr<backend::Mark> mark() override {
    return std::make_shared<AlteredMark>(inner_->mark(), *faults_);
  }
  void wait_for(const backend::Mark& mark) override {
    inner_->wait_for(*dynamic_cast<const AlteredMark&>(mark).inner);
  }

 private:
  void count_launch() {
    fail_if(faults_->is_due(Kind::launch) || faults_->launches_fail,
            "the test has failed this launch");
    if (faults_->is_due(Kind::device)) faults_->lost = true;
  }

  std::unique_ptr<Queue> inner_;
  Faults* faults_;
};

class AlteredDevice final : public backend::Device {
 public:
  AlteredDevice(std::unique_ptr<Device> real, backend::DeviceInfo facts,
                std::shared_ptr<Faults> faults)
      : Device(std::move(facts)), inner_(std::move(real)), faults_(std::move(faults)) {}

  std::unique_ptr<backend::Memory> allocate(Index bytes) override {
    fail_if(bytes > info.max_allocation, "an allocation is larger than the device allows");
    count_allocation();
    return std::make_unique<AlteredMemory>(inner_->allocate(bytes), *faults_);
  }
  std::unique_ptr<backend::Memory> allocate_pinned(Index bytes) override {
    count_allocation();
    auto memory = std::make_unique<AlteredMemory>(inner_->allocate_pinned(bytes), *faults_);
    memory->pinned_for = this;
    return memory;
  }
  std::string compile(const std::string& source) override {
    if (fails_to_compile_.exchange(false))
      throw weft::Error(weft::ErrorCode::compile_failed, "the test has failed this compile");
    return inner_->compile(source);
  }
  std::unique_ptr<backend::Kernel> load(const std::string& binary,
                                        const std::string& name) override {
    // A cached binary that does not load is compiled again.
    if (faults_->is_due(Kind::compile)) {
      fails_to_compile_ = true;
      throw weft::Error(weft::ErrorCode::compile_failed, "the test has failed this load");
    }
    return inner_->load(binary, name);
  }
  std::unique_ptr<backend::Kernel> load_product(weft::detail::ElementType type) override {
    return inner_->load_product(type);
  }
  std::unique_ptr<backend::Graph> bake(std::vector<backend::Node> nodes) override {
    for (backend::Node& node : nodes) unwrap(node.launch);
    return inner_->bake(std::move(nodes));
  }
  std::unique_ptr<backend::Queue> make_queue(bool timed) override {
    return std::make_unique<AlteredQueue>(inner_->make_queue(timed), *faults_);
  }

 private:
  void count_allocation() {
    if (faults_->is_due(Kind::allocation))
      throw weft::Error(weft::ErrorCode::out_of_memory, "the test has failed this allocation");
  }

  std::atomic<bool> fails_to_compile_ = false;
  std::unique_ptr<Device> inner_;
  std::shared_ptr<Faults> faults_;
};

}  // namespace

std::shared_ptr<weft::detail::Runtime> altered_runtime(
    std::string_view selectors, const std::function<void(backend::DeviceInfo&)>& alter,
    std::vector<std::shared_ptr<Faults>> faults, const weft::detail::Settings& settings) {
  auto devices = weft::detail::open_devices(selectors);
  while (faults.size() < devices.size()) faults.push_back(std::make_shared<Faults>());
  for (std::size_t index = 0; index < devices.size(); ++index) {
    backend::DeviceInfo info = devices[index]->info;
    if (alter) alter(info);
    devices[index] =
        std::make_unique<AlteredDevice>(std::move(devices[index]), info, faults[index]);
  }
  return std::make_shared<weft::detail::Runtime>(std::move(devices), settings);
}

}  // namespace testing
