#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "case.hpp"
#include "report.hpp"
#include "weft/context.hpp"

namespace bench {

/// The tasks of a `graph` case. Task i updates buffer i % `buffers`, and its kernel does nothing.
struct Tasks {
  Index count = 0;
  Index buffers = 1;
  bool read_table = false;
  bool on_host = false;
};

/// Microseconds for each task, from the first call to the end of the last task.
Measurement measure_graph(const Case& task, const weft::Context& context, bool with_peers);

/// Microseconds for each call of `graph/c_launch` and the like. The floor is the same call in C++.
Measurement measure_c_call(const Case& task, const weft::Context& context);

/// Each returns a function that makes the same launches straight on one queue, and waits for them.
std::function<void()> raw_opencl(const Tasks& tasks, const weft::DeviceDescription& device);
std::function<void()> raw_cuda(const Tasks& tasks, const weft::DeviceDescription& device);

/// StarPU's time for each task at its best pipeline depth, on the CPU. Its workers spin, so it is
/// started and stopped within this call.
double time_starpu(const Tasks& tasks);

/// A kernel `nothing` that takes the buffer, after the table if there is one.
inline std::string empty_kernel(const Tasks& tasks) {
  return std::string("kernel void nothing(") +
         (tasks.read_table ? "global const int* table, " : "") + "global int* x) {}";
}

}  // namespace bench
