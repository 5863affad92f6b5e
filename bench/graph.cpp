#include "graph.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <stdexcept>

#include "timing.hpp"

namespace bench {
namespace {

constexpr Index recorded_tasks = 1000;

Index peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

/// The same tasks through weft.
class Submitter {
 public:
  Submitter(const weft::Context& context, const Tasks& tasks)
      : context_(&context),
        tasks_(tasks),
        kernel_(context.kernel(empty_kernel(tasks), "nothing")),
        table_(context.buffer<int>(std::vector<int>(1024))),
        buffers_(tasks.buffers) {
    for (auto& buffer : buffers_) buffer = context.buffer<int>(std::vector{0});
  }

  void submit(Index count) const {
    const weft::Range one = weft::Range(1).in_groups_of(1);
    for (Index task = 0; task < count; ++task) {
      const weft::Buffer<int>& buffer = buffers_[task % tasks_.buffers];
      if (tasks_.on_host) {
        context_->host([](std::span<int> calls) { ++calls[0]; }, weft::update(buffer));
      } else if (tasks_.read_table) {
        context_->launch(kernel_, one, weft::read(table_), weft::update(buffer));
      } else {
        context_->launch(kernel_, one, weft::update(buffer));
      }
    }
  }

  Index tasks_run() const {
    return tasks_.on_host ? buffers_[0].to_host()[0] : context_->counters().launches;
  }

 private:
  const weft::Context* context_;
  Tasks tasks_;
  weft::Kernel kernel_;
  weft::Buffer<int> table_;
  std::vector<weft::Buffer<int>> buffers_;
};

std::function<void()> raw_launches(const Tasks& tasks, const weft::DeviceDescription& device) {
  if (tasks.on_host) return [] {};
#ifdef HAVE_CUBLAS
  if (device.selector.starts_with("cuda")) return raw_cuda(tasks, device);
#endif
  return raw_opencl(tasks, device);
}

}  // namespace

Measurement measure_graph(const Case& task, const weft::Context& context,
                          [[maybe_unused]] bool with_peers) {
  if (task.type.starts_with("c_")) return measure_c_call(task, context);
  const weft::DeviceDescription& device = context.device(0).description();
  const bool replays = task.type == "replay";
  const bool read_table = task.type == "shared_read";
  const Index runs = std::max<Index>(task.count / recorded_tasks, 1);
  const Tasks tasks{replays ? runs * recorded_tasks : task.count,
                    read_table || task.type == "independent" ? 1000 : 1, read_table,
                    task.type == "host"};
  // Raw launches have no window, so a million of them would all queue up in the driver.
  Tasks raw_tasks = tasks;
  raw_tasks.count = std::min<Index>(tasks.count, 10000);
  const std::function<void()> raw = raw_launches(raw_tasks, device);
  const Submitter submitter(context, tasks);
  const weft::Recording recording =
      context.record([&] { submitter.submit(replays ? recorded_tasks : 0); });
  const auto run = [&] {
    if (replays) {
      recording.run(runs);
    } else {
      submitter.submit(tasks.count);
    }
    context.wait();
  };

  raw();
  submitter.submit(raw_tasks.count);
  recording.run().wait();
  const Index memory_before = peak_memory();
  const Index run_before = submitter.tasks_run();
  std::vector<double> times(tasks.count > 100000 ? 3 : 41);
  std::vector<double> raw_times;
  std::vector<double> excesses;
  for (double& time : times) {
    time = microseconds(run) / static_cast<double>(tasks.count);
    raw_times.push_back(microseconds(raw) / static_cast<double>(raw_tasks.count));
    excesses.push_back(time - raw_times.back());
  }
  if (submitter.tasks_run() - run_before != tasks.count * std::ssize(times)) {
    throw std::runtime_error(fmt::format("{}: not every task has run", task.name));
  }
  Measurement row{task.name, "", median(times), tasks.on_host ? 0 : median(raw_times)};
  row.remark = fmt::format("peak memory +{} MiB", (peak_memory() - memory_before) >> 20);
  if (!tasks.on_host) row.remark += fmt::format("; {:+.2f} on raw", median(excesses));
#ifdef HAVE_STARPU
  if (with_peers && !replays && device.kind == weft::DeviceKind::cpu)
    row.peers["StarPU"] = time_starpu(raw_tasks);
#endif
  return row;
}

}  // namespace bench
