// weft among a program's own queues, memory and launches. Each API's tests run if the first device
// is reached by it.
#include <future>
#include <numeric>

#include "support/own_opencl.hpp"
#include "support/process.hpp"

#ifdef HAVE_CLBLAST
#include <clblast.h>
#endif
#ifdef HAVE_CUDA
#include <cublas_v2.h>

#include "support/own_cuda.hpp"
#define OWN_APIS OwnOpenCl, OwnCuda
TYPE_TO_STRING(testing::OwnCuda);
#else
#define OWN_APIS OwnOpenCl
#endif
TYPE_TO_STRING(testing::OwnOpenCl);

namespace testing {
namespace {

using Floats = std::vector<float>;

weft::Batch<float> as_column(const weft::Buffer<float>& values) {
  return {values, 1, {values.size(), 1}};
}

Index bytes_moved(const weft::Context& context) {
  const weft::Counters counters = context.counters();
  return counters.bytes_from_host + counters.bytes_to_host + counters.bytes_between_devices;
}

/// Three 2 x 2 matrices, and their squares.
const Floats small_matrices = {1, 2, 3, 4, 0, 1, 1, 0, 2, 0, 0, -3};
const Floats their_squares = {7, 10, 15, 22, 1, 0, 0, 1, 4, 0, 0, 9};

TEST_SUITE("interop") {
  TEST_CASE_TEMPLATE("calls on lent memory take their turn in its queue, with no copy or wait", Own,
                     OWN_APIS) {
    if (!Own::is_here()) return;
    Own own;
    const weft::Context context = own.context();
    const auto x = own.allocate(1000);
    const auto seen = own.allocate(1000);
    for (const Index first : {0, 0, 3}) {
      const Index waits = context.counters().host_waits;
      own.fill(own.queue(), x, 1000, 0);
      own.stall(own.queue());
      own.fill(own.queue(), x, 1000, 2);
      weft::scal(3, as_column(own.lend(context, x, first, 900)));
      own.copy(own.queue(), x, seen, 1000);
      CHECK(context.counters().host_waits == waits);
      Floats expected(1000, 2);
      std::fill_n(&expected[first], 900, 6);
      CHECK(own.read(own.queue(), seen, 1000) == expected);
    }
    CHECK(bytes_moved(context) == 0);
  }

  TEST_CASE_TEMPLATE("the queue waits for weft's writes and for its reads", Own, OWN_APIS) {
    if (!Own::is_here()) return;
    Own own;
    const weft::Context context = own.context();
    const auto x = own.allocate(100);
    const auto lent = as_column(own.lend(context, x, 0, 100));
    const auto late = context.batch<float>(1, {100, 1});
    const auto make_late = [&](float value) {
      own.task(
          context.device(0),
          [&own, value](auto queue, auto array) {
            own.stall(queue);
            own.fill(queue, array, 100, value);
          },
          weft::overwrite(late));
    };
    for (const float value : {1.F, 2.F}) {
      make_late(value);
      weft::copy(late, lent);
      CHECK(own.read(own.queue(), x, 100) == Floats(100, value));
      make_late(10);
      weft::axpy(1, lent, late);
      own.fill(own.queue(), x, 100, -1);
      CHECK(late.to_host() == Floats(100, 10 + value));
    }
  }

  TEST_CASE_TEMPLATE("native events order other queues before and after weft", Own, OWN_APIS) {
    if (!Own::is_here()) return;
    Own own;
    const weft::Context context = own.context();
    const auto before = own.other_queue();
    const auto after = own.other_queue();
    const auto x = own.allocate(100);
    const auto lent = as_column(own.lend(context, x, 0, 100));
    for (const float value : {1.F, 2.F}) {
      own.stall(before);
      own.fill(before, x, 100, value);
      own.order(before, own.queue());
      own.enqueue_wait(after, weft::scal(5, lent));
      CHECK(own.read(after, x, 100) == Floats(100, 5 * value));
    }
  }

  TEST_CASE_TEMPLATE("lent memory meets the host, other devices and recordings", Own, OWN_APIS) {
    if (!Own::is_here()) return;
    Own own;
    const weft::Context context = own.context(2);
    const auto x = own.allocate(100);
    const auto lent = own.lend(context, x, 0, 100);
    const auto refill = [&](float value) {
      own.stall(own.queue());
      own.fill(own.queue(), x, 100, value);
    };
    const auto has = [&](float value) {
      return own.read(own.queue(), x, 100) == Floats(100, value);
    };
    CHECK(lent.home() == context.device(0));
    refill(1);
    CHECK(lent.to_host() == Floats(100, 1));
    refill(2);
    lent.assign(Floats(100, 3));
    CHECK(has(3));
    refill(4);
    context.host([](std::span<float> values) { std::ranges::fill(values, values[0] + 1); },
                 weft::update(lent));
    CHECK(has(5));
    check_error(ErrorCode::unsupported, {"a host task can't"},
                [&] { context.host([&] { weft::scal(2, as_column(lent)); }).wait(); });

    const auto add =
        context.kernel("kernel void add(global float* x) { x[get_global_id(0)] += 1; }", "add");
    for (const float value : {6.F, 7.F}) {
      refill(value);
      weft::scal(2, as_column(lent), {context.device(1)});
      context.launch(add, weft::Range(100).on(context.device(1)), weft::accumulate(lent));
      CHECK(has(2 * value + 1));
    }
    for (const bool lends_anew : {false, true}) {
      const auto view = [&] { return lends_anew ? own.lend(context, x, 0, 100) : lent; };
      const auto step = context.record([&] {
        for (int turn = 0; turn < 2; ++turn) {
          weft::scal(2, as_column(view()));
          context.launch(add, {100}, weft::update(view()));
        }
      });
      for (const float value : {1.F, 2.F}) {
        refill(value);
        step.run(2);
        CHECK(has(16 * value + 15));
      }
    }
  }

  TEST_CASE_TEMPLATE("a solve on lent matrices with gaps, and its status", Own, OWN_APIS) {
    if (!Own::is_here()) return;
    Own own;
    const weft::Context context = own.context(2);
    constexpr Index count = 50;
    const auto memory = own.allocate(9 * count);
    Floats values;
    for (Index entry = 0; entry < count; ++entry)
      values.append_range(Floats{0, 2, -1, entry == 7 ? 0.F : 4, 0, -1, 8, 6, -1});
    own.write(own.queue(), memory, values);
    const weft::Batch<float> a(own.lend(context, memory, 0, 9 * count), count, {2, 2},
                               weft::Layout{1, 3, 9});
    const weft::Batch<float> x(own.lend(context, memory, 6, 9 * count - 6), count, {2, 1},
                               weft::Layout{1, 3, 9});
    weft::solve(a, x);
    Floats found = own.read(own.queue(), memory, 9 * count);
    CHECK(std::isnan(found[9 * 7 + 6]));
    for (Index entry = 0; entry < count; ++entry) {
      std::ranges::copy(Floats{3, 2}, &values[9 * entry + 6]);
      if (entry == 7) std::ranges::copy(Floats{3, 2}, &found[9 * entry + 6]);
    }
    CHECK(found == values);
    check_error(ErrorCode::singular, {"entry 7"}, [&] { x.wait(); });
    CHECK(a.to_host().size() == 4 * count);

    check_error(ErrorCode::unsupported, {"gaps", "device 1"},
                [&] { weft::scal(2, a, {context.device(1)}); });
    const weft::Batch<float> in_a(own.lend(context, memory, 3, 9 * count - 3), count, {2, 1},
                                  weft::Layout{1, 3, 9});
    check_error(ErrorCode::invalid_argument, {"x overlaps the input a"},
                [&] { weft::solve(a, in_a); });
  }

  TEST_CASE_TEMPLATE("a native task is held, recorded, skipped and refused like a launch", Own,
                     OWN_APIS) {
    if (!Own::is_here()) return;
    const weft::Context context(twins(2));
    const auto all = context.buffer<float>(Floats(30, 1));
    const auto x = all.slice(5, 10);
    const auto y = context.buffer<float>(10);
    // It owns a handle, which must not be destroyed under the context's lock.
    const auto copy_x_to_y = [&] {
      return Own::task(
          context.device(1),
          [kept = context.buffer<float>(1)](auto queue, auto from, auto to) {
            Own::copy(queue, from, to, 10);
          },
          weft::read(x), weft::overwrite(y));
    };
    std::promise<void> go;
    context.host(
        [gone = go.get_future()](std::span<float> values) {
          gone.wait();
          std::ranges::fill(values, 2);
        },
        weft::overwrite(x));
    CHECK(!copy_x_to_y().finished());
    go.set_value();
    CHECK(y.to_host() == Floats(10, 2));

    context
        .record([&] {
          copy_x_to_y();
          weft::axpy(2, as_column(y), as_column(x), {context.device(1)});
        })
        .run(3);
    CHECK(y.to_host() == Floats(10, 18));

    context.host([](std::span<float>) { throw std::runtime_error("no input"); },
                 weft::overwrite(x));
    copy_x_to_y();
    check_error(ErrorCode::task_failed, {"no input"}, [&] { y.to_host(); });
    y.assign(Floats(10, 1));
    check_error(ErrorCode::task_failed, {"halfway"}, [&] {
      Own::task(
          context.device(0),
          [](auto queue, auto to) {
            Own::fill(queue, to, 5, 2);
            throw std::runtime_error("halfway");
          },
          weft::update(y))
          .wait();
    });
    check_error(ErrorCode::task_failed, {"halfway"}, [&] { y.to_host(); });
    check_error(ErrorCode::invalid_argument, {"must not call weft"},
                [&] { Own::task(context.device(0), [&](auto) { all.to_host(); }).wait(); });
    check_error(ErrorCode::invalid_argument, {"another context"}, [&] {
      Own::task(testing::context().device(0), [](auto, auto) {}, weft::read(all));
    });
  }

  TEST_CASE("OpenCL objects that don't fit are refused by name") {
    if (!OwnOpenCl::is_here()) return;
    OwnOpenCl own;
    OwnOpenCl other;
    const weft::Context context = own.context();
    const auto lend = [&](cl_command_queue queue, cl_mem memory, Index size = 8) {
      return [=, &context] { return weft::opencl::lend<float>(context, queue, memory, size); };
    };
    cl_mem memory = own.allocate(8).memory;
    check_error(ErrorCode::invalid_argument, {"queue is null"}, lend(nullptr, memory));
    check_error(ErrorCode::invalid_argument, {"cl_mem is null"}, lend(own.queue(), nullptr));
    check_error(ErrorCode::invalid_argument, {"queue belongs to another"},
                lend(other.queue(), memory));
    check_error(ErrorCode::invalid_argument, {"cl_mem belongs to another"},
                lend(own.queue(), other.allocate(8).memory));
    check_error(ErrorCode::shape_mismatch, {"cl_mem has room for 8", "9 are needed"},
                lend(own.queue(), memory, 9));
    check_error(ErrorCode::invalid_argument, {"queue 0 is null"},
                [] { weft::opencl::context_on(cl_command_queue{}); });
    const cl::Buffer constant(own.own_context, CL_MEM_READ_ONLY, 32);
    check_error(ErrorCode::invalid_argument, {"lent as const"},
                [&] { weft::scal(2, as_column(lend(own.queue(), constant())())); });
  }

  TEST_CASE("a cl_context of two devices, and two queues on one of them") {
    if (!OwnOpenCl::is_here() || context().device(0).description().kind != weft::DeviceKind::cpu)
      return;
    const Outcome outcome = run(R"(POCL_DEVICES='basic pthread' "$BUILD/tests/shared_context")");
    CHECK_MESSAGE(outcome.has("3 of 3 are right"), outcome.output);
  }

  TEST_CASE("a sub-buffer, on a queue that runs out of order") {
    if (!OwnOpenCl::is_here()) return;
    OwnOpenCl own;
    const weft::Context context = own.context();
    const cl::CommandQueue queue(own.own_context, own.device,
                                 CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const auto whole = own.allocate(3072);
    OwnOpenCl::write(queue(), whole, Floats(3072, 1));
    const cl_buffer_region middle{4096, 4096};
    const cl::Buffer part =
        cl::Buffer(whole.memory, true).createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &middle);
    weft::scal(2, as_column(weft::opencl::lend<float>(context, queue(), part(), 1024)));
    Floats expected(3072, 1);
    std::fill_n(&expected[1024], 1024, 2);
    CHECK(OwnOpenCl::read(queue(), whole, 3072) == expected);
  }

#ifdef HAVE_CLBLAST
  TEST_CASE("a user's CLBlast call as a task") {
    if (!OwnOpenCl::is_here()) return;
    using weft::opencl::Array;
    const auto x = context().buffer<float>(small_matrices);
    const auto y = context().buffer<float>(their_squares);
    weft::opencl::task(
        context().device(0),
        [](cl_command_queue queue, Array from, Array to) {
          if (clblast::Axpy(4, 10.F, from.memory, from.offset, 1, to.memory, to.offset, 1,
                            &queue) != clblast::StatusCode::kSuccess)
            throw std::runtime_error("CLBlast has failed");
        },
        weft::read(x.slice(8, 4)), weft::update(y.slice(4, 4)));
    CHECK(y.to_host() == Floats{7, 10, 15, 22, 21, 0, 0, -29, 4, 0, 0, 9});
  }
#endif

#ifdef HAVE_CUDA
  TEST_CASE("a user's cuBLAS call as a task") {
    if (!OwnCuda::is_here()) return;
    const OwnCuda own;
    cublasHandle_t handle = nullptr;
    REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    const auto a = context().batch<float>(3, {2, 2}, small_matrices);
    const auto c = context().batch<float>(3, {2, 2}, poisoned<float>(12));
    weft::cuda::task(
        context().device(0),
        [&](cudaStream_t stream, const float* in, float* out) {
          const float one = 1;
          const float zero = 0;
          cublasSetStream(handle, stream);
          cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, in, 2, 4, in,
                                    2, 4, &zero, out, 2, 4, 3);
        },
        weft::read(a), weft::overwrite(c));
    CHECK(c.to_host() == their_squares);
    cublasDestroy(handle);
  }

  TEST_CASE("arrays of device pointers, on the host and on the device") {
    if (!OwnCuda::is_here()) return;
    OwnCuda own;
    const weft::Context context = OwnCuda::context();
    // Allocations of their own, far apart, whose matrices are not aligned.
    std::vector<float*> inputs;
    for (Index entry = 0; entry < 3; ++entry) {
      const float* m = &small_matrices[4 * entry];
      inputs.push_back(own.allocate(entry == 1 ? 1 << 24 : 8) + entry);
      OwnCuda::write(own.queue(), inputs.back(), {m[0], m[1], -1, m[2], m[3]});
    }
    float* result = own.allocate(12);
    const std::vector<float*> outputs = {result, result + 4, result + 8};
    auto* on_device = reinterpret_cast<float**>(own.allocate(6));
    cudaMemcpyAsync(on_device, inputs.data(), 3 * sizeof(float*), cudaMemcpyDefault, own.queue());
    const std::vector<weft::MatrixAt> matrices(3, {{2, 2}, 0, 3});
    const auto a = weft::cuda::lend(context, own.queue(), on_device, 3, {2, 2}, 3);
    weft::gemm(1, a, weft::cuda::lend(context, own.queue(), inputs.data(), matrices), 0,
               weft::cuda::lend(context, own.queue(), outputs.data(), 3, {2, 2}, 2));
    CHECK(OwnCuda::read(own.queue(), result, 12) == their_squares);
    CHECK(weft::lu(a).status().to_host() == std::vector{0, 0, 0});
    CHECK(OwnCuda::read(own.queue(), inputs[0], 5) == Floats{2, 0.5, -1, 4, 1});

    const auto lend = [&](float* second, Index rows = 2) {
      return [=, &context, &own] {
        const std::array pointers = {result, second};
        weft::cuda::lend(context, own.queue(), pointers.data(), 2, {rows, 2}, rows);
      };
    };
    Floats on_host(4);
    check_error(ErrorCode::invalid_argument, {"pointer 1 is null"}, lend(nullptr));
    check_error(ErrorCode::invalid_argument, {"pointer 1 does not point to"}, lend(on_host.data()));
    check_error(ErrorCode::shape_mismatch, {"pointer 1 has room for 3", "4 are needed"},
                lend(result + 9));
    check_error(ErrorCode::shape_mismatch, {"the pointer has room for 12"},
                [&] { own.lend(context, result, 0, 13); });
    check_error(ErrorCode::invalid_argument, {"lent as const"}, [&] {
      weft::scal(2, as_column(weft::cuda::lend<const float>(context, own.queue(), result, 12)));
    });
  }

  TEST_CASE("a CUDA stream or task is refused on an OpenCL device") {
    if (!OwnOpenCl::is_here()) return;
    float value = 0;
    check_error(ErrorCode::invalid_argument, {"not on a CUDA device"},
                [&] { weft::cuda::lend(context(), nullptr, &value, 1); });
    check_error(ErrorCode::invalid_argument, {"for CUDA", "reached by OpenCL"},
                [] { weft::cuda::task(context().device(0), [](cudaStream_t) {}); });
  }
#endif
}

}  // namespace
}  // namespace testing
