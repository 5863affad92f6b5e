#include "backend/opencl/clblast.hpp"

// After the header above, which sets the OpenCL version.
#include <clblast.h>

#include "backend/vendor.hpp"

namespace weft::backend::opencl {
namespace {

template <class T>
class ClblastProduct final : public Routine {
 public:
  /// The library compiles at its first call, which a launch must not wait for.
  explicit ClblastProduct(const cl::CommandQueue& idle) : least_large_(least_large_product(idle)) {
    std::array<T, 3> zeros{};
    cl_int status = CL_SUCCESS;
    const cl::Buffer buffer(idle.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_COPY_HOST_PTR, sizeof(zeros),
                            zeros.data(), &status);
    check(status, "clCreateBuffer");
    const Product::Operand one{.leading = 1};
    for (const bool one_by_one : {false, true})
      multiply(idle, {1, 1, 1, 1, 1, 0, one, one, one}, {buffer(), buffer(), buffer()}, {0, 1, 2},
               one_by_one);
    check(idle.finish(), "clFinish");
  }
  /// Its cache would keep the context for ever.
  ~ClblastProduct() override { clblast::ClearCache(); }

  void call(const cl::CommandQueue& queue, const Launch& launch,
            const std::array<cl_mem, 3>& buffers) override {
    const auto offset = [&](int at) { return launch.arguments[at].offset / sizeof(T); };
    const Product p = Product::of(launch);
    // The batched routine's kernel for large products may ignore offsets and strides.
    multiply(queue, p, buffers, {offset(0), offset(1), offset(2)}, p.m * p.n * p.k >= least_large_);
  }

 private:
  /// The m n k from which the library takes that kernel.
  static Index least_large_product(const cl::CommandQueue& queue) {
    using enum clblast::Precision;
    constexpr auto real = sizeof(T) == 4 ? kSingle : kDouble;
    constexpr auto precision = Real<T> ? real : sizeof(T) == 8 ? kComplexSingle : kComplexDouble;
    std::unordered_map<std::string, std::size_t> parameters;
    check(static_cast<cl_int>(clblast::RetrieveParameters(queue.getInfo<CL_QUEUE_DEVICE>()(),
                                                          "GemmRoutine", precision, parameters)),
          "CLBlast's RetrieveParameters");
    const auto side = static_cast<Index>(parameters.at("XGEMM_MIN_INDIRECT_SIZE"));
    return side * side * side;
  }

  static void multiply(const cl::CommandQueue& queue, const Product& p,
                       const std::array<cl_mem, 3>& buffers,
                       const std::array<std::size_t, 3>& offsets, bool one_by_one) {
    const auto operation = [](const Product::Operand& operand) {
      using clblast::Transpose;
      return std::array{Transpose::kNo, Transpose::kYes,
                        Transpose::kConjugate}[static_cast<int>(operand.operation)];
    };
    cl_command_queue raw = queue();
    // It puts the entries on an axis of the grid that NVIDIA limits.
    constexpr Index most_entries = 65535;
    constexpr auto by_columns = clblast::Layout::kColMajor;
    const T alpha = factor_as<T>(p.alpha);
    const T beta = factor_as<T>(p.beta);
    for (Index first = 0; first < p.count; first += one_by_one ? 1 : most_entries) {
      const std::size_t a = offsets[0] + first * p.a.stride;
      const std::size_t b = offsets[1] + first * p.b.stride;
      const std::size_t c = offsets[2] + first * p.c.stride;
      const clblast::StatusCode status =
          one_by_one
              ? clblast::Gemm<T>(by_columns, operation(p.a), operation(p.b), p.m, p.n, p.k, alpha,
                                 buffers[0], a, p.a.leading, buffers[1], b, p.b.leading, beta,
                                 buffers[2], c, p.c.leading, &raw)
              : clblast::GemmStridedBatched<T>(
                    by_columns, operation(p.a), operation(p.b), p.m, p.n, p.k, alpha, buffers[0], a,
                    p.a.leading, p.a.stride, buffers[1], b, p.b.leading, p.b.stride, beta,
                    buffers[2], c, p.c.leading, std::max<Index>(p.c.stride, 1),
                    std::min(p.count - first, most_entries), &raw);
      check(static_cast<cl_int>(status), "CLBlast's Gemm");
    }
  }

  Index least_large_;
};

}  // namespace

const char* library_name() { return "CLBlast"; }

std::unique_ptr<Kernel> load_clblast_product(detail::ElementType type,
                                             const cl::CommandQueue& idle) {
  return make_for_type<ClblastProduct>(type, idle);
}

}  // namespace weft::backend::opencl
