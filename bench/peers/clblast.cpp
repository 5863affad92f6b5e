
#include "peers/opencl_queue.hpp"

// After the header above, which sets the OpenCL version.
#include <clblast.h>

#include "contender.hpp"

namespace bench {
namespace {

using weft::backend::opencl::check;

}  // namespace

template <class T>
void add_clblast(const Problem<T>& problem, const weft::DeviceDescription& device,
                 Contenders<T>& contenders) {
  if (problem.task.family != "gemm") return;
  const cl::CommandQueue& queue = queue_on(device.name);
  const auto upload = [&](const Matrices<T>& matrices) {
    cl::Buffer buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE,
                      matrices.size() * sizeof(T));
    check(queue.enqueueWriteBuffer(buffer, CL_TRUE, 0, matrices.size() * sizeof(T),
                                   matrices.values.data()),
          "clEnqueueWriteBuffer");
    return buffer;
  };
  const cl::Buffer c = upload(problem.out);
  const std::size_t bytes = problem.out.size() * sizeof(T);
  const auto reset = [&queue, c, bytes, old = upload(problem.out)] {
    check(queue.enqueueCopyBuffer(old, c, 0, 0, bytes), "clEnqueueCopyBuffer");
    queue.finish();
  };
  const auto run = [&queue, &problem, a = upload(problem.a), b = upload(problem.b), c] {
    const auto operation = [](bool transposed) {
      return transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
    };
    const Case& task = problem.task;
    const Sizes s(problem);
    cl_command_queue raw = queue();
    check(static_cast<cl_int>(clblast::GemmStridedBatched<T>(
              clblast::Layout::kColMajor, operation(task.transpose_a), operation(task.transpose_b),
              s.m, s.n, s.k, T(1), a(), 0, s.lda, problem.a.stride(), b(), 0, s.ldb,
              problem.b.stride(), T(task.reads_c ? 1 : 0), c(), 0, s.ldc, problem.out.stride(),
              task.count, &raw)),
          "GemmStridedBatched");
    queue.finish();
  };
  const auto result = [&queue, c, bytes] {
    Result<T> read{std::vector<T>(bytes / sizeof(T))};
    check(queue.enqueueReadBuffer(c, CL_TRUE, 0, bytes, read.out.data()), "clEnqueueReadBuffer");
    return read;
  };
  contenders.push_back({"CLBlast", reset, run, result});
}

#define INSTANTIATE(T) \
  template void add_clblast(const Problem<T>&, const weft::DeviceDescription&, Contenders<T>&);
FOR_ALL_SCALARS(INSTANTIATE)
#undef INSTANTIATE

}  // namespace bench
