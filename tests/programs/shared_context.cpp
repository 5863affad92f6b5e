// Lends memory through queues on the first and the last device of one cl_context.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <cstdio>
#include <weft/interop/opencl.hpp>
#include <weft/weft.hpp>

int main() try {
  std::vector<cl::Device> devices;
  cl::Platform::getDefault().getDevices(CL_DEVICE_TYPE_CPU, &devices);
  const cl::Context shared(devices);
  const std::array<cl::CommandQueue, 3> queues = {
      {{shared, devices.at(0)}, {shared, devices.at(1)}, {shared, devices.at(1)}}};
  const weft::Context context =
      weft::opencl::context_on(std::array{queues[0](), queues[1](), queues[2]()});
  int right = 0;
  for (int number = 0; number < 3; ++number) {
    float value = 5;
    const cl::Buffer memory(shared, CL_MEM_COPY_HOST_PTR, sizeof(value), &value);
    const auto lent = weft::opencl::lend<float>(context, queues[number](), memory(), 1);
    weft::scal(2, weft::Batch(lent, 1, {1, 1}));
    queues[number].enqueueReadBuffer(memory, CL_TRUE, 0, sizeof(value), &value);
    right += static_cast<int>(value == 10 && lent.home() == context.device(number));
  }
  std::printf("%d of 3 are right\n", right);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
