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
  explicit ClblastProduct(const cl::CommandQueue& idle) {
    std::array<T, 3> zeros{};
    cl_int status = CL_SUCCESS;
    const cl::Buffer buffer(idle.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_COPY_HOST_PTR, sizeof(zeros),
                            zeros.data(), &status);
    check(status, "clCreateBuffer");
    const Product::Operand one{.leading = 1};
    multiply(idle, {1, 1, 1, 1, 1, 0, one, one, one}, {buffer(), buffer(), buffer()}, {0, 1, 2});
    check(idle.finish(), "clFinish");
  }
  /// Its cache would keep the context for ever.
  ~ClblastProduct() override { clblast::ClearCache(); }

  void call(const cl::CommandQueue& queue, const Launch& launch,
            const std::array<cl_mem, 3>& buffers) override {
    const auto offset = [&](int at) { return launch.arguments[at].offset / sizeof(T); };
    multiply(queue, Product::of(launch), buffers, {offset(0), offset(1), offset(2)});
  }

 private:
  static void multiply(const cl::CommandQueue& queue, const Product& p,
                       const std::array<cl_mem, 3>& buffers,
                       const std::array<std::size_t, 3>& offsets) {
    const auto operation = [](const Product::Operand& operand) {
      using clblast::Transpose;
      return std::array{Transpose::kNo, Transpose::kYes,
                        Transpose::kConjugate}[static_cast<int>(operand.operation)];
    };
    cl_command_queue raw = queue();
    // It puts the entries on an axis of the grid that NVIDIA limits.
    constexpr Index most_entries = 65535;
    for (Index first = 0; first < p.count; first += most_entries) {
      check(static_cast<cl_int>(clblast::GemmStridedBatched<T>(
                clblast::Layout::kColMajor, operation(p.a), operation(p.b), p.m, p.n, p.k,
                factor_as<T>(p.alpha), buffers[0], offsets[0] + first * p.a.stride, p.a.leading,
                p.a.stride, buffers[1], offsets[1] + first * p.b.stride, p.b.leading, p.b.stride,
                factor_as<T>(p.beta), buffers[2], offsets[2] + first * p.c.stride, p.c.leading,
                std::max<Index>(p.c.stride, 1), std::min(p.count - first, most_entries), &raw)),
            "CLBlast's GemmStridedBatched");
    }
  }
};

}  // namespace

const char* library_name() { return "CLBlast"; }

std::unique_ptr<Kernel> load_clblast_product(detail::ElementType type,
                                             const cl::CommandQueue& idle) {
  return make_for_type<ClblastProduct>(type, idle);
}

}  // namespace weft::backend::opencl
