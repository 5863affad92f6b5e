#include "ops/blas/vendor.hpp"

namespace weft::detail {
namespace {

/// BLAS has no conjugate that is not transposed, and no output by rows.
bool is_expressible(const BlockLaunch& launch) {
  const auto is_plain = [](const OperandLayout& layout) {
    return layout.form.one_triangle == 0 && layout.conjugated <= layout.form.by_rows;
  };
  const Problem& problem = launch.problem;
  return launch.routine == Routine::gemm && problem.k != 0 && is_plain(problem.a) &&
         is_plain(problem.b) && is_plain(problem.c) && problem.c.form.by_rows == 0;
}

/// In double precision cuBLAS wins early, where a product nearly fills its tiles of 32 x 32.
bool cublas_is_faster(const Problem& problem, ElementType type) {
  const Index side = std::min(problem.m, problem.n);
  if (!needs_double(type)) return side > (is_complex(type) ? 119 : 256);
  const bool fills_tiles =
      5 * problem.m * problem.n > 4 * round_up(problem.m, 32) * round_up(problem.n, 32);
  return side > 96 || (fills_tiles && side >= (is_complex(type) ? 31 : 33));
}

/// docs/performance.md has the measurements.
bool is_faster(const BlockLaunch& launch, const backend::DeviceInfo& device) {
  const Problem& problem = launch.problem;
  if (device.api == backend::Api::cuda) return cublas_is_faster(problem, launch.type);
  return !has_matrix_units(device) && device.description.kind == DeviceKind::discrete_gpu &&
         std::min({problem.m, problem.n, problem.k}) >= 512;
}

}  // namespace

bool prefers_vendor(const Runtime& runtime, const BlockLaunch& launch, int device) {
  const backend::DeviceInfo& info = runtime.info(device);
  if (info.library.empty() || runtime.provider() == Provider::weft || !is_expressible(launch))
    return false;
  return runtime.provider() == Provider::vendor || is_faster(launch, info);
}

Task vendor_task(Runtime& runtime, const BlockLaunch& launch, const Share& share) {
  const auto aim_at = [&runtime, launch](Task& task, int device) {
    if (!prefers_vendor(runtime, launch, device))
      fail(ErrorCode::unsupported, "its library does not suit that device");
    task.launch.kernel = &runtime.kernels(device).product(launch.type);
    task.device = device;
  };
  Task task;
  aim_at(task, share.device);
  if (share.is_movable) task.move_to = aim_at;
  return task;
}

backend::Product vendor_product(const BlockLaunch& launch, std::complex<double> alpha,
                                std::complex<double> beta) {
  const auto operand = [](const OperandLayout& layout) {
    using Operation = backend::Product::Operation;
    const Operation turned = layout.conjugated != 0 ? Operation::adjoint : Operation::transpose;
    return backend::Product::Operand{layout.form.by_rows != 0 ? turned : Operation::none,
                                     layout.leading(), layout.step.entry};
  };
  // cuBLAS reads C unless all bits of beta are 0, and a conjugated zero has a sign.
  if (beta == 0.0) beta = 0;
  const Problem& problem = launch.problem;
  return {problem.m, problem.n,          problem.k,          launch.count,      alpha,
          beta,      operand(problem.a), operand(problem.b), operand(problem.c)};
}

}  // namespace weft::detail
