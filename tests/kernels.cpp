#include <fmt/format.h>

#include <numeric>

#include "jit/translate.hpp"
#include "support/altered_device.hpp"
#include "support/testing.hpp"

#ifdef HAVE_CUDA
#include "backend/cuda/compile.hpp"
#endif

namespace testing {
namespace {

using weft::overwrite;
using weft::read;
using weft::update;

/// Where there is no GPU to run a kernel on, NVRTC can still compile it.
weft::Kernel portable_kernel(const weft::Context& context, const std::string& source) {
  weft::Kernel kernel = context.kernel(source, "k");
#ifdef HAVE_CUDA
  if (!source.contains('\r')) {
    weft::backend::cuda::compile(weft::jit::translate({source, "k"}, weft::backend::Api::cuda), 75);
  }
#endif
  return kernel;
}

/// Runs one work-item of a kernel `k(global T* out, int one)`.
template <class T>
void check_output(const std::string& source, const std::vector<T>& expected) {
  for_each_target([&](const weft::Context& context) {
    const auto out = context.buffer<T>(std::vector<T>(expected.size(), T(-77)));
    context.launch(portable_kernel(context, source), {1}, update(out), 1);
    CHECK(out.to_host() == expected);
  });
}

void check_refused(const std::string& source, std::initializer_list<std::string_view> parts) {
  check_error(ErrorCode::compile_failed, parts, [&] { context().kernel(source, "k"); });
}

struct Particle {
  std::array<float, 3> position;
  std::int32_t kind;
};

TEST_SUITE("kernels") {
  TEST_CASE("exactly the work-items of the range run, on exactly the slice") {
    for_each_target([](const weft::Context& context) {
      const auto kernel = portable_kernel(context, R"(
        kernel void k(global int* out, int nx, int ny) {
          out[get_global_id(0) + nx * (get_global_id(1) + ny * get_global_id(2))] += 1;
        })");
      for (const auto& [x, y, z] : {std::array{1009, 1, 1}, {7, 70001, 1}, {5, 3, 67}, {4, 0, 2}}) {
        std::vector<int> values(x * y * z + 600);
        const auto out = context.buffer<int>(values);
        context.launch(kernel, {x, y, z}, update(out.slice(3, x * y * z)), x, y);
        std::fill_n(values.begin() + 3, x * y * z, 1);
        CHECK(out.to_host() == values);
      }
    });
  }

  TEST_CASE("local memory, barriers, atomics and work-group sizes") {
    for_each_target([](const weft::Context& context) {
      const auto kernel = portable_kernel(context, R"(
        int sum_of(__local const int* values, int count) {
          int sum = 0;
          for (int i = 0; i < count; ++i) sum += values[i];
          return sum;
        }
        __kernel void k(__constant int in[], volatile __global int* restrict totals) {
          __local int shared[256], spare;
          __local int* mine = shared + get_local_id(0);
          *mine = in[get_global_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          if (get_local_id(0) == 0) atomic_add(totals, sum_of(shared, get_local_size(0)));
          atomic_max(totals + 1, get_global_size(0));
        })");
      std::vector<int> values(96);
      std::ranges::iota(values, 1);
      const auto in = context.buffer<int>(values);
      for (const weft::Range& range : {weft::Range(96), weft::Range(96).in_groups_of(48)}) {
        const auto totals = context.buffer<int>(std::vector{0, 0});
        context.launch(kernel, range, read(in), weft::accumulate(totals));
        CHECK(totals.to_host() == std::vector{96 * 97 / 2, 96});
      }
      check_error(ErrorCode::invalid_argument, {"groups of 5 x 1 x 1", "96"}, [&] {
        context.launch(kernel, weft::Range(96).in_groups_of(5), read(in), update(in));
      });
      check_error(ErrorCode::unsupported, {"groups of 65536"}, [&] {
        context.launch(kernel, weft::Range(65536).in_groups_of(65536), read(in), update(in));
      });
    });
  }

  TEST_CASE("vector literals mean what they mean in OpenCL") {
    check_output<float>(R"(
      typedef float4 Quad;
      #define PAIR(a) (float2)(a, 2 * a)
      #define MAKE(Type, a) (Type)(a, a + 1)
      #define FOUR 9, 8, 7, 6
      constant float2 table[2] = {(float2)(1, 2), (float2)(3, 4)};
      kernel void k(global float* out, int one) {
        float4 a = (float4)(one, 2, 3, 4);
        vstore4(a * 2 + (Quad)(10, 20, 30, 40), 0, out);
        vstore4((float4)(PAIR(5), MAKE(float2, 7)), 1, out);
        vstore4((const Quad)(FOUR) - (float4)(one), 2, out);
        out[12] = dot(vload4(0, out), (float4)1) + table[one].s1;
        out[13] = length(cross((float3)(3, 0, 0), (float3)(0, 2, 0))) + sizeof(float3);
        out[14] = convert_int4(fmax(a, 2.5f)).x + clamp(7.f, 0.f, 3.f);
      })",
                        {12, 24, 36, 48, 5, 10, 7, 8, 8, 7, 6, 5, 124, 22, 5});
  }

  TEST_CASE("integers behave as in OpenCL, and C++'s keywords are plain names") {
    check_output<std::int64_t>(R"(
      #define SHIFTED(x, n) ((x) << (n))
      #define SIZE (1 << 2)
      #if SIZE == 4
      kernel void k(global long* out, int one) {
        int new = 32 + one, class[SIZE << 1];
        uint this = 0x80000001u;
        out[0] = one << new;
        out[1] = SHIFTED((long)one, new) + (-64 >> one + 1);
        out[2] = rotate(this, (uint)one);
        this >>= new;
        out[3] = this;
        out[4] = abs(INT_MIN + one - 1) + sizeof(class);
        out[5] = as_int(1.f * one) + popcount(new) + clz(one);
      }
      #endif)",
                               {2, (1L << 33) - 16, 3, 0x40000000, 0x80000020, 0x3f800021});
  }

  TEST_CASE("a source as editors save it, with text that only looks like code") {
    const std::string source =
        "\xEF\xBB\xBF// kernel void k(local int* no) {\r\n#define TWICE(x) \\\r\n  (2 * (x))\r\n"
        "/* float8 \" */ kernel void other(global int* x) { x[0] = '}'; }\r\n"
        "kernel void k(global int* out, /* ) */ const int one) { out[0] = TWICE(one); }";
    check_output<int>(source, {2});
  }

  TEST_CASE("a directive in the middle of a line is left to the compiler") {
    check_error(ErrorCode::compile_failed, {"says"},
                [] { context().kernel("int a; #define B c\nkernel void k() {}", "k"); });
  }

  TEST_CASE("structs, typedefs and complex numbers as arguments") {
    for_each_target([](const weft::Context& context) {
      const auto kernel = portable_kernel(context, R"(
        typedef float real;
        #define IN global const
        typedef struct { real x, y, z; int kind; } Particle;
        kernel void k(IN Particle* all, Particle one, float2 factor, global float2* out) {
          *out = factor * (all->z + one.y * one.kind);
        })");
      const auto all =
          context.buffer<Particle>(std::vector<Particle>{{{1, 2, 3}, 4}, {{5, 6, 7}, 8}});
      const auto out = context.buffer<std::complex<float>>(1);
      const std::complex<float> factor(1, -2);
      check_error(ErrorCode::invalid_argument, {"argument 2", "Particle one", "double"},
                  [&] { context.launch(kernel, {1}, read(all), 1.0, factor, overwrite(out)); });
      context.launch(kernel, {1}, read(all.slice(1, 1)), Particle{{0, 3, 0}, 2}, factor,
                     overwrite(out));
      CHECK(out.to_host()[0] == 13.F * factor);
    });
  }

  TEST_CASE("wrong arguments are refused at the call") {
    const auto kernel = context().kernel(
        "typedef float real; kernel void k(global const real* x, global float4* y, unsigned n) {}",
        "k");
    const auto x = context().buffer<float>(std::vector<float>(8));
    const auto launch = [&](const auto&... arguments) {
      return [=] { context().launch(kernel, {1}, arguments...); };
    };
    const auto invalid = ErrorCode::invalid_argument;
    check_error(invalid, {"kernels.cpp:", "takes 3 arguments, not 2"}, launch(read(x), update(x)));
    check_error(invalid, {"argument 3", "uint n", "64-bit integer"},
                launch(read(x), update(x), 1L));
    check_error(invalid, {"argument 3", "float"}, launch(read(x), update(x), 1.F));
    check_error(invalid, {"argument 3", "needs a value"}, launch(read(x), update(x), read(x)));
    check_error(invalid, {"argument 1", "needs read()"}, launch(1.F, update(x), 1));
    check_error(invalid, {"argument 1", "is const"}, launch(overwrite(x), update(x), 1));
    check_error(invalid, {"argument 2", "not aligned"}, launch(read(x), update(x.slice(1, 4)), 1));
    check_error(invalid, {"argument 1", "'float* x'", "32-bit integer"},
                launch(read(context().buffer<int>(1)), update(x), 1));
    check_error(ErrorCode::unwritten_data, {"never been written"},
                launch(read(x), update(context().buffer<float>(4)), 1));
    const weft::Context other(selectors(1));
    check_error(invalid, {"another context"}, launch(read(other.buffer<float>(1)), update(x), 1));
    check_error(invalid, {"not made by this context"}, [&] { other.launch(kernel, {1}); });
  }

  TEST_CASE("what CUDA can't run is refused on every device, with its line") {
    const auto body = [](const char* statement) {
      return fmt::format("kernel void k(global float* x) {{\n  float4 v = 0;\n  {};\n}}",
                         statement);
    };
    check_refused(body("float8 wide"), {"line 3", "'float8'", "opencl_only"});
    check_refused(body("v.xy = v.zw"), {"line 3", "swizzle 'xy'"});
    check_refused(body("x[0] = convert_int_sat_rte(v.x)"), {"line 3", "'convert_int_sat_rte'"});
    check_refused(body("prefetch(x, 1)"), {"line 3", "function 'prefetch'"});
    check_refused(body("local float a[4], *p"), {"line 3", "separately"});
    check_refused("#include \"other.cl\"\n" + body(""), {"line 1", "include"});
    check_refused("kernel void k(local float* x) {}", {"'x' is local memory"});
    check_refused("kernel void a() {} kernel void b() {}", {"kernel void k", "a, b"});

    const weft::Context opencl("opencl:cpu");
    const auto kernel = opencl.kernel(body("v.xy = (float2)(1, 2); x[0] = ((float8)(v, v)).s5"),
                                      "k", {.opencl_only = true});
    const auto x = opencl.buffer<float>(1);
    opencl.launch(kernel, {1}, overwrite(x));
    CHECK(x.to_host()[0] == 2);
  }

  TEST_CASE("a compile error has the compiler's log, with the user's line numbers") {
    for_each_target([](const weft::Context& context) {
      try {
        context.kernel("kernel void k(\n global int* x)\n{\n\n x[0] = missing;\n}", "k");
        FAIL("it compiled");
      } catch (const weft::Error& error) {
        const std::string log = error.what();
        INFO(log);
        CHECK(error.code() == ErrorCode::compile_failed);
        CHECK(log.contains("missing"));
        CHECK((log.contains(":5:") || log.contains("(5)")));
      }
    });
  }

  TEST_CASE("double work goes to a device that can do it, or is refused") {
    int seen = 0;
    const weft::Context mixed(altered_runtime(
        "opencl:cpu,opencl:cpu", [&](auto& info) { info.description.has_double = seen++ == 1; }));
    const auto a = mixed.batch<double>(1, {1, 1}, std::vector{3.0}, {mixed.device(0)});
    const auto c = mixed.batch<double>(1, {1, 1});
    check_error(ErrorCode::unsupported, {"double precision"},
                [&] { weft::gemm(1, a, a, 0, c, {mixed.device(0)}); });
    weft::gemm(1, a, a, 0, c);
    CHECK(c.to_host()[0] == 9);
    CHECK(mixed.counters().bytes_between_devices == 8);
  }
}

}  // namespace
}  // namespace testing
