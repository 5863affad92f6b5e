// With no GPU, NVRTC can still show that the kernels compile for one, and stay in registers.
#include "backend/cuda/compile.hpp"
#include "jit/batching.hpp"
#include "ops/blas/problem.hpp"
#include "ops/dense/plan.hpp"
#include "ops/stencil/plan.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

using namespace weft::detail;

weft::backend::DeviceInfo nvidia(int arch) {
  return {.description = {.kind = weft::DeviceKind::discrete_gpu},
          .mapping = weft::backend::Mapping::nvidia,
          .nvidia_arch = arch,
          .local_bytes = 48 * kibibyte,
          .max_group = 1024};
}

const std::vector<const char*> no_stack = {"--ptxas-options=--warn-on-local-memory-usage",
                                           "--ptxas-options=--warning-as-error"};

void check_compiles(const Plan& plan, int arch, bool in_registers) {
  INFO(std::string(plan.variant.name), " for sm_", arch);
  const std::string source =
      translate(source_of(plan.variant, nvidia(arch)), weft::backend::Api::cuda);
  CHECK_NOTHROW(weft::backend::cuda::compile(source, arch,
                                             in_registers ? no_stack : std::vector<const char*>()));
}

TEST_SUITE("nvrtc") {
  TEST_CASE("a kernel that uses the stack is noticed") {
    const std::string source =
        weft::jit::translate({"kernel void k(global int* x) { int a[99]; for (int i = 0; i < x[0]; "
                              "++i) a[x[i]] = i; x[0] = a[x[1]]; }",
                              "k"},
                             weft::backend::Api::cuda);
    check_error(ErrorCode::compile_failed, {"Local memory used"},
                [&] { weft::backend::cuda::compile(source, 90, no_stack); });
  }
  TEST_CASE("an address space that a macro pastes into a name stays in it") {
    CHECK_NOTHROW(weft::backend::cuda::compile(
        weft::jit::translate(
            {"#define ID(kind) get_##kind##_id(0)\n"
             "#define IN(space) space int*\n"
             "kernel void k(global int* x) { IN(global) y = x; y[ID(global)] = ID(local); }",
             "k"},
            weft::backend::Api::cuda),
        90));
  }
  TEST_CASE("a batched kernel picks its buffers without a stack") {
    weft::backend::Launch launch{
        .groups = {2, 1, 3}, .range = {{1, 1, 1}}, .arguments = {{}, {}, {nullptr, 0, 16}}};
    const weft::jit::Source plain = {
        "kernel void k(constant const float* a, global float* b, float4 c) { b[get_global_id(2)] = "
        "a[0] * c.w; }",
        "k", true};
    CHECK_NOTHROW(weft::backend::cuda::compile(
        translate(batched(plain, launch), weft::backend::Api::cuda), 90, no_stack));
  }
  TEST_CASE_TEMPLATE("the BLAS kernels compile, and small ones use no stack", T, ALL_SCALARS) {
    for (const Routine routine : {Routine::gemm, Routine::trsm, Routine::combine, Routine::norm}) {
      for (const Index n : {draw(1, 16), draw(17, 64)}) {
        const weft::detail::Layout by_columns{{n * n, 1, n}};
        const weft::detail::Layout by_rows{{n * n, n, 1}, 0, {.by_rows = 1}};
        const weft::detail::Layout& a = routine == Routine::gemm ? by_columns : by_rows;
        BlockLaunch launch{routine, element_type<T>, {n, n, n, a, by_columns, a}, 1000000};
        INFO("n = ", n);
        check_compiles(plan_blocks(launch, nvidia(90)), 90, n <= 16);
        launch.is_ragged = true;
        const int arch = n > 16 ? 80 : 75;
        check_compiles(plan_blocks(launch, nvidia(arch)), arch,
                       arch == 80 && routine == Routine::gemm);
      }
    }
  }
  TEST_CASE_TEMPLATE("the other built-in kernels compile, and exact ones use no stack", T,
                     ALL_SCALARS) {
    for (const auto& [n, count, arch] :
         {std::tuple{32, 100000, 90}, {static_cast<int>(draw(1, 31)), 1000000, 90}, {7, 1, 75}}) {
      const ElementType type = element_type<T>;
      const Strides square{n * n, 1, n};
      const Strides column{n, 1, n};
      const auto device = nvidia(arch);
      check_compiles(plan_lu(type, {n, n, square}, count, device), arch, count > 1);
      for (const bool factored : {false, true}) {
        check_compiles(
            plan_solve(type, {n, 1, 32, square, column, column}, count, factored, device), arch,
            count > 1);
      }
      if (weft::Real<T>) {
        check_compiles(
            plan_stencil({{{-1, 2}, 0.5}, {{1}, 0.5}}, type, {n, count}, Index{n} * count, device),
            arch, count > 1);
      }
    }
  }
}

}  // namespace
}  // namespace testing
