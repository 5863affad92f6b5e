#include <map>
#include <stdexcept>

#include "graph.hpp"
#include "peers/opencl_queue.hpp"

namespace bench {

const cl::CommandQueue& queue_on(const std::string& name) {
  static auto& queues = *new std::map<std::string, cl::CommandQueue>;
  if (const auto known = queues.find(name); known != queues.end()) return known->second;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (!device.getInfo<CL_DEVICE_NAME>().contains(name)) continue;
      return queues[name] = cl::CommandQueue(cl::Context(device), device);
    }
  }
  throw std::runtime_error("OpenCL has no device named " + name);
}

std::function<void()> raw_opencl(const Tasks& tasks, const weft::DeviceDescription& device) {
  using weft::backend::opencl::check;
  const cl::CommandQueue& queue = queue_on(device.name);
  const cl::Context context = queue.getInfo<CL_QUEUE_CONTEXT>();
  const cl::Program program(context, empty_kernel(tasks));
  check(program.build(), "clBuildProgram");
  std::vector<cl::Buffer> buffers(tasks.buffers + 1);
  for (cl::Buffer& buffer : buffers) {
    const int zero = 0;
    buffer = cl::Buffer(context, CL_MEM_READ_WRITE, sizeof zero);
    check(queue.enqueueWriteBuffer(buffer, CL_TRUE, 0, sizeof zero, &zero), "clEnqueueWriteBuffer");
  }
  return [&queue, tasks, buffers, kernel = cl::Kernel(program, "nothing")]() mutable {
    for (Index task = 0; task < tasks.count; ++task) {
      if (tasks.read_table) kernel.setArg(0, buffers.back());
      kernel.setArg(tasks.read_table ? 1 : 0, buffers[task % tasks.buffers]);
      check(queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1, 1), "clEnqueueNDRangeKernel");
    }
    check(queue.finish(), "clFinish");
  };
}

}  // namespace bench
