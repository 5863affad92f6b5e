#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <list>
#include <thread>

#include "support/testing.hpp"
#include "weft/interop/opencl.hpp"

namespace testing {

/// A program's own OpenCL objects, on the first device of the tests. OwnCuda has the same members.
class OwnOpenCl {
 public:
  using Queue = cl_command_queue;
  using Array = weft::opencl::Array;

  static bool is_here() { return selectors(1).starts_with("opencl"); }

  OwnOpenCl() : own_context(device), own_queue(own_context, device) {}
  OwnOpenCl(const OwnOpenCl&) = delete;
  OwnOpenCl& operator=(const OwnOpenCl&) = delete;
  ~OwnOpenCl() { own_queue.finish(); }

  /// With that device `count` times over.
  weft::Context context(int count = 1) {
    std::vector<Queue> queues = {queue()};
    while (std::ssize(queues) < count)
      queues.push_back(queues_.emplace_back(cl::Context(device), device)());
    return weft::opencl::context_on(queues);
  }
  Queue queue() const { return own_queue(); }
  Queue other_queue() { return queues_.emplace_back(own_context, device)(); }

  Array allocate(Index size) {
    return {buffers_.emplace_back(own_context, CL_MEM_READ_WRITE, size * sizeof(float))(), 0};
  }
  weft::Buffer<float> lend(const weft::Context& context, Array array, Index first,
                           Index size) const {
    return weft::opencl::lend<float>(context, queue(), array.memory, first + size)
        .slice(first, size);
  }
  static weft::Event task(weft::Device on, auto function, const auto&... accesses) {
    return weft::opencl::task(on, std::move(function), accesses...);
  }
  static void enqueue_wait(Queue queue, const weft::Event& work) {
    weft::opencl::enqueue_wait(queue, work);
  }

  /// Holds up what follows in the queue for a while, and not the host.
  void stall(Queue queue) {
    const cl::CommandQueue held(queue, true);
    cl::UserEvent gate(held.getInfo<CL_QUEUE_CONTEXT>());
    const std::vector<cl::Event> gates = {gate};
    held.enqueueBarrierWithWaitList(&gates);
    openers_.emplace_back([gate] mutable {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      gate.setStatus(CL_COMPLETE);
    });
  }
  static void fill(Queue queue, Array array, Index size, float value) {
    clEnqueueFillBuffer(queue, array.memory, &value, sizeof(float), array.offset * sizeof(float),
                        size * sizeof(float), 0, nullptr, nullptr);
  }
  static void copy(Queue queue, Array from, Array to, Index size) {
    clEnqueueCopyBuffer(queue, from.memory, to.memory, from.offset * sizeof(float),
                        to.offset * sizeof(float), size * sizeof(float), 0, nullptr, nullptr);
  }
  static void write(Queue queue, Array to, const std::vector<float>& values) {
    clEnqueueWriteBuffer(queue, to.memory, CL_TRUE, 0, values.size() * sizeof(float), values.data(),
                         0, nullptr, nullptr);
  }
  static std::vector<float> read(Queue queue, Array from, Index size) {
    std::vector<float> values = poisoned<float>(size);
    clEnqueueReadBuffer(queue, from.memory, CL_TRUE, 0, size * sizeof(float), values.data(), 0,
                        nullptr, nullptr);
    return values;
  }
  /// Through a native event.
  static void order(Queue first, Queue then) {
    cl::Event passed;
    clEnqueueMarkerWithWaitList(first, 0, nullptr, &passed());
    clFlush(first);
    clEnqueueBarrierWithWaitList(then, 1, &passed(), nullptr);
  }

  cl::Device device = first_device();
  cl::Context own_context;
  cl::CommandQueue own_queue;

 private:
  static cl::Device first_device() {
    cl::Device found;
    weft::opencl::task(testing::context().device(0), [&](Queue queue) {
      found = cl::CommandQueue(queue, true).getInfo<CL_QUEUE_DEVICE>();
    }).wait();
    return found;
  }

  std::list<cl::CommandQueue> queues_;
  std::list<cl::Buffer> buffers_;
  std::vector<std::jthread> openers_;
};

}  // namespace testing
