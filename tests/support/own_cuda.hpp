#pragma once

#include <cuda.h>

#include <bit>
#include <thread>

#include "support/testing.hpp"
#include "weft/interop/cuda.hpp"

namespace testing {

/// A program's own CUDA objects, on the first device of the tests. OwnOpenCl has the same members.
class OwnCuda {
 public:
  using Queue = cudaStream_t;
  using Array = float*;

  static bool is_here() { return selectors(1).starts_with("cuda"); }

  OwnCuda() {
    cudaSetDevice(std::stoi(selectors(1).substr(5)));
    other_queue();
  }
  OwnCuda(const OwnCuda&) = delete;
  OwnCuda& operator=(const OwnCuda&) = delete;
  ~OwnCuda() {
    for (Array array : arrays_) cudaFree(array);
    for (Queue queue : queues_) cudaStreamDestroy(queue);
  }

  static weft::Context context(int count = 1) { return weft::Context(twins(count)); }
  Queue queue() const { return queues_.front(); }
  Queue other_queue() {
    cudaStreamCreateWithFlags(&queues_.emplace_back(), cudaStreamNonBlocking);
    return queues_.back();
  }

  Array allocate(Index size) {
    void* memory = nullptr;
    cudaMalloc(&memory, size * sizeof(float));
    return arrays_.emplace_back(static_cast<Array>(memory));
  }
  weft::Buffer<float> lend(const weft::Context& context, Array array, Index first,
                           Index size) const {
    return weft::cuda::lend(context, queue(), array + first, size);
  }
  static weft::Event task(weft::Device on, auto function, const auto&... accesses) {
    return weft::cuda::task(on, std::move(function), accesses...);
  }
  static void enqueue_wait(Queue queue, const weft::Event& work) {
    weft::cuda::enqueue_wait(queue, work);
  }

  static void stall(Queue queue) {
    cudaLaunchHostFunc(
        queue, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }, nullptr);
  }
  static void fill(Queue queue, Array array, Index size, float value) {
    void* set_words = nullptr;
    cudaGetDriverEntryPointByVersion("cuMemsetD32Async", &set_words, 12000, cudaEnableDefault);
    reinterpret_cast<decltype(&cuMemsetD32Async)>(set_words)(
        std::bit_cast<CUdeviceptr>(array), std::bit_cast<unsigned>(value), size, queue);
  }
  static void copy(Queue queue, const float* from, Array to, Index size) {
    cudaMemcpyAsync(to, from, size * sizeof(float), cudaMemcpyDefault, queue);
  }
  static void write(Queue queue, Array to, const std::vector<float>& values) {
    copy(queue, values.data(), to, std::ssize(values));
    cudaStreamSynchronize(queue);
  }
  static std::vector<float> read(Queue queue, Array from, Index size) {
    std::vector<float> values = poisoned<float>(size);
    copy(queue, from, values.data(), size);
    cudaStreamSynchronize(queue);
    return values;
  }
  static void order(Queue first, Queue then) {
    cudaEvent_t passed = nullptr;
    cudaEventCreateWithFlags(&passed, cudaEventDisableTiming);
    cudaEventRecord(passed, first);
    cudaStreamWaitEvent(then, passed);
    cudaEventDestroy(passed);
  }

 private:
  std::vector<Queue> queues_;
  std::vector<Array> arrays_;
};

}  // namespace testing
