#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

#include "backend/cuda/compile.hpp"
#include "graph.hpp"
#include "jit/translate.hpp"

namespace bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Handles {
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    cudaFree(memory);
    cudaStreamDestroy(stream);
    cudaLibraryUnload(library);
  }

  std::string cubin;
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  cudaStream_t stream = nullptr;
  void* memory = nullptr;
};

}  // namespace

std::function<void()> raw_cuda(const Tasks& tasks, const weft::DeviceDescription& device) {
  const int ordinal = std::stoi(device.selector.substr(device.selector.find(':') + 1));
  cudaDeviceProp card{};
  check(cudaSetDevice(ordinal));
  check(cudaGetDeviceProperties(&card, ordinal));
  const auto own = std::make_shared<Handles>();
  own->cubin = weft::backend::cuda::compile(
      weft::jit::translate({empty_kernel(tasks), "nothing"}, weft::backend::Api::cuda),
      10 * card.major + card.minor);
  check(cudaLibraryLoadData(&own->library, own->cubin.data(), nullptr, nullptr, 0, nullptr, nullptr,
                            0));
  check(cudaLibraryGetKernel(&own->kernel, own->library, weft::jit::entry_name("nothing").c_str()));
  check(cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking));
  check(cudaMalloc(&own->memory, tasks.buffers * sizeof(int)));
  return [tasks, own] {
    for (Index task = 0; task < tasks.count; ++task) {
      int* buffer = static_cast<int*>(own->memory) + task % tasks.buffers;
      std::array<void*, 2> parameters = {&own->memory, &buffer};
      check(cudaLaunchKernel(own->kernel, 1, 1, &parameters[tasks.read_table ? 0 : 1], 0,
                             own->stream));
    }
    check(cudaStreamSynchronize(own->stream));
  };
}

}  // namespace bench
