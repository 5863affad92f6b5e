#include "backend/cuda/cublas.hpp"

#include <cublas_v2.h>

#include <map>

#include "backend/vendor.hpp"
#include "base/error.hpp"

namespace weft::backend::cuda {
namespace {

void check(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  detail::fail(
      status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::device_failed,
      "{} returned {}", function, cublasGetStatusName(status));
}

using Handle = std::unique_ptr<cublasContext, decltype(&cublasDestroy)>;

Handle new_handle() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  return {handle, cublasDestroy};
}

template <class T>
class CublasProduct final : public Routine {
 public:
  void call(cudaStream_t stream, const Launch& launch,
            const std::array<void*, 3>& buffers) override {
    constexpr bool is_double = sizeof(T) == (Complex<T> ? 16 : 8);
    constexpr cudaDataType real = is_double ? CUDA_R_64F : CUDA_R_32F;
    constexpr cudaDataType complex = is_double ? CUDA_C_64F : CUDA_C_32F;
    constexpr cudaDataType type = Complex<T> ? complex : real;
    const auto operation = [](const Product::Operand& operand) {
      return std::array{CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}[static_cast<int>(operand.operation)];
    };
    const Product p = Product::of(launch);
    alignas(16) const std::array factors = {factor_as<T>(p.alpha), factor_as<T>(p.beta)};
    // Neither way of computing allows TF32.
    check(cublasGemmStridedBatchedEx_64(
              handle_for(stream), operation(p.a), operation(p.b), p.m, p.n, p.k, factors.data(),
              buffers[0], type, p.a.leading, p.a.stride, buffers[1], type, p.b.leading, p.b.stride,
              &factors[1], buffers[2], type, p.c.leading, p.c.stride, p.count,
              is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "cublasGemmStridedBatchedEx");
  }

 private:
  /// Results repeat only if streams do not share a handle's workspace.
  cublasHandle_t handle_for(cudaStream_t stream) {
    auto known = handles_.find(stream);
    if (known == handles_.end()) {
      known = handles_.emplace(stream, spare_ ? std::move(spare_) : new_handle()).first;
      check(cublasSetStream(known->second.get(), stream), "cublasSetStream");
    }
    return known->second.get();
  }

  Handle spare_ = new_handle();  ///< The first takes long, so it is not left to a launch.
  std::map<cudaStream_t, Handle> handles_;
};

}  // namespace

std::unique_ptr<Kernel> load_cublas_product(detail::ElementType type) {
  return make_for_type<CublasProduct>(type);
}

}  // namespace weft::backend::cuda
