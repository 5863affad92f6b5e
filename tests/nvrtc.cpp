// With no GPU, NVRTC can still show that the kernels compile for one, and stay in registers.
#include <set>

#include "backend/cuda/compile.hpp"
#include "jit/batching.hpp"
#include "ops/blas/problem.hpp"
#include "ops/dense/plan.hpp"
#include "ops/sparse/plan.hpp"
#include "ops/stencil/plan.hpp"
#include "support/reference_sparse.hpp"
#include "support/testing.hpp"

namespace testing {
namespace {

using namespace weft::detail;

weft::backend::DeviceInfo nvidia(int arch) {
  return {.description = {.kind = weft::DeviceKind::discrete_gpu, .compute_units = 100},
          .mapping = weft::backend::Mapping::nvidia,
          .nvidia_arch = arch,
          .local_bytes = 48 * kibibyte,
          .extended_local_bytes = arch == 90 ? 128 * kibibyte : 0,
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
        const weft::detail::OperandLayout by_columns{{n * n, 1, n}};
        const weft::detail::OperandLayout by_rows{{n * n, n, 1}, 0, {.by_rows = 1}};
        const weft::detail::OperandLayout& a = routine == Routine::gemm ? by_columns : by_rows;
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
  TEST_CASE_TEMPLATE("the dense kernels compile, and small exact ones use no stack", T,
                     ALL_SCALARS) {
    for (const Method method : {Method::lu, Method::cholesky, Method::qr}) {
      for (const Work work :
           {Work::factor, method == Method::cholesky ? Work::solve : Work::factor_and_solve}) {
        const bool is_tiny = draw(0, 1) == 0;
        const Index n = is_tiny ? draw(1, 24) : draw(33, 300);
        const int arch = draw(0, 2) == 0 ? 75 : 90;
        const DenseProblem::Layout square{{n * n, 1, n}};
        const DenseProblem::Layout column{{n, 1, n}};
        const DenseProblem problem{n, n, 1, {square, column, column, column}, {1, 1, 1}};
        INFO("n = ", n, ", method ", static_cast<int>(method));
        check_compiles(
            plan_dense({method, work, element_type<T>, problem, 1000000}, nvidia(arch)).plan, arch,
            is_tiny);
      }
    }
  }
  TEST_CASE_TEMPLATE("the sparse kernels compile, and hold a column in registers", T, ALL_SCALARS) {
    const reference::Csr csr = reference::band(186, 37);
    SparseAnalysis analysis =
        *analyse(context().runtime(), element_type<float>, csr.pattern().state(), {});
    analysis.is_wide = !weft::Complex<T>;
    const int arch = sizeof(reference::RealOf<T>) == 4 ? 90 : 75;
    check_compiles(
        plan_sparse_qr({3104, 1, csr.size()}, analysis, element_type<T>, mebibyte, nvidia(arch))
            .plan,
        arch, sizeof(T) <= 8);
    check_compiles(plan_sparse_product({3104, 186, 1}, csr.size(), element_type<T>, nvidia(arch)),
                   arch, true);
  }
  TEST_CASE_TEMPLATE("the stencil kernels compile, and use no stack", T, float, double) {
    if (!can_run<T>(context())) return;
    const weft::Update update("u' = u[-1] + u[1, 1] + c * max(u[0, -1], v); v' = k * u");
    std::set<std::string> kernels;
    for (const weft::Extents extents : {weft::Extents(4000, 4000), {300, 300, 300}, {5, 5}}) {
      const auto grid = [&] { return context().grid<T>(extents); };
      const std::array<weft::Binding, 4> bindings = {
          {{"u", grid()}, {"v", grid()}, {"c", grid()}, {"k", 2}}};
      const Scheme scheme = bind_scheme(update.formula(), bindings, weft::Boundary::zero_gradient);
      const int arch = extents.dimensions == 3 ? 75 : 90;
      for (const Index steps : {1, 2}) {
        const auto plan =
            plan_pass(scheme, {Geometry{scheme.extents}.whole(), 1, steps}, nvidia(arch));
        for (const PassLaunch& launch : *plan) {
          if (kernels.insert(fmt::format("{} {}", launch.plan.variant.name, arch)).second)
            check_compiles(launch.plan, arch, true);
        }
      }
    }
    for (const char* kernel : {"stencil_direct 90", "stencil_stream 90", "stencil_tiles 90"})
      CHECK_MESSAGE(kernels.contains(kernel), std::string(kernel));
  }
}

}  // namespace
}  // namespace testing
