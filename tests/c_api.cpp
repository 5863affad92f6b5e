// The C API, against the C++ calls that it stands for. The suite `docs` builds it as C and Fortran.
#include <array>
#include <thread>

#include "support/own_opencl.hpp"
#include "weft/weft.h"

#define OK(call) REQUIRE_MESSAGE((call) == WEFT_OK, std::string(weft_last_error()))

namespace testing {
namespace {

using Complex = std::complex<float>;
using Values = std::vector<Complex>;
using Batch = weft::Batch<Complex>;
using Reals = std::vector<float>;

constexpr int anywhere = WEFT_ANYWHERE;
constexpr Index entries = 5;
constexpr weft_scalar c_alpha = {0.3, -0.7};
constexpr weft_scalar c_beta = {1.1, 0.2};
constexpr Complex alpha(0.3F, -0.7F);
constexpr Complex beta(1.1F, 0.2F);

/// A context, and the handles that a test makes. The context is freed first.
class Program {
 public:
  Program() { OK(weft_context_new(selectors(1).c_str(), &context)); }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() {
    weft_free(context);
    for (void* handle : handles_) weft_free(handle);
  }

  /// Calls a function whose last parameter takes a new handle.
  template <class Made>
  Made* make(auto function, auto... arguments) {
    Made* made = nullptr;
    OK(function(arguments..., &made));
    return keep(made);
  }
  template <class Made>
  Made* keep(Made* made) {
    handles_.push_back(made);
    return made;
  }

  /// The same random matrices for both.
  std::pair<weft_batch*, Batch> twins(Index rows, Index cols, float diagonal = 0) {
    Values values = random_values<Complex>(entries * rows * cols);
    for (Index at = 0; diagonal != 0 && at < entries * cols; ++at)
      values[at * rows + at % cols] = diagonal;
    return {make<weft_batch>(weft_batch_new, context, WEFT_C32, entries, rows, cols, values.data(),
                             anywhere),
            testing::context().batch<Complex>(entries, {rows, cols}, values)};
  }
  weft_buffer* buffer(const Reals& values) {
    return make<weft_buffer>(weft_buffer_new, context, WEFT_F32, std::ssize(values), values.data(),
                             0);
  }

  weft_context* context = nullptr;

 private:
  std::vector<void*> handles_;
};

template <class T>
void check_same(weft_batch* found, const weft::Batch<T>& expected) {
  std::vector<T> values = poisoned<T>(expected.size());
  OK(weft_batch_to_host(found, values.data(), std::ssize(values), nullptr));
  CHECK(identical(values, expected.to_host()));
}

template <class T = float>
std::vector<T> values_of(weft_buffer* buffer) {
  Index size = 0;
  OK(weft_buffer_size(buffer, &size));
  std::vector<T> values(size);
  OK(weft_buffer_to_host(buffer, values.data(), size));
  return values;
}

void check_refused(weft_code found, weft_code expected, std::string_view text) {
  const std::string message = weft_last_error();
  CHECK(found == expected);
  CHECK_MESSAGE(message.contains(text), message);
}

TEST_SUITE("c") {
  TEST_CASE("BLAS") {
    using enum weft::Side;
    using enum weft::Triangle;
    using enum weft::Diagonal;
    Program p;
    const auto [ca, a] = p.twins(4, 4, 5);
    const auto [cb, b] = p.twins(4, 4);
    const auto [cc, c] = p.twins(4, 4);
    const auto [cx, x] = p.twins(4, 1);
    const auto [cy, y] = p.twins(4, 1);
    const auto [cs, s] = p.twins(1, 1);
    auto* adjoint = p.make<weft_batch>(weft_batch_turn, cb, WEFT_ADJOINT);
    OK(weft_gemm(c_alpha, ca, adjoint, c_beta, cc, 0));
    weft::gemm(alpha, a, b.adjoint(), beta, c);
    OK(weft_symm(WEFT_RIGHT, WEFT_UPPER, c_alpha, ca, cb, c_beta, cc, anywhere));
    weft::symm(right, upper, alpha, a, b, beta, c);
    OK(weft_hemm(WEFT_LEFT, WEFT_LOWER, c_alpha, ca, cb, c_beta, cc, anywhere));
    weft::hemm(left, lower, alpha, a, b, beta, c);
    OK(weft_syrk(WEFT_UPPER, c_alpha, ca, c_beta, cc, anywhere));
    weft::syrk(upper, alpha, a, beta, c);
    OK(weft_herk(WEFT_LOWER, 0.3, ca, 1.1, cc, anywhere));
    weft::herk(lower, 0.3F, a, 1.1F, c);
    OK(weft_trmm(WEFT_LEFT, WEFT_UPPER, WEFT_UNIT, c_alpha, ca, cc, anywhere));
    weft::trmm(left, upper, unit, alpha, a, c);
    OK(weft_trsm(WEFT_RIGHT, WEFT_LOWER, WEFT_STORED, c_alpha, ca, cc, anywhere));
    weft::trsm(right, lower, stored, alpha, a, c);
    check_same(cc, c);

    OK(weft_gemv(c_alpha, ca, cx, c_beta, cy, anywhere));
    weft::gemv(alpha, a, x, beta, y);
    OK(weft_axpy(c_alpha, cy, cx, anywhere));
    weft::axpy(alpha, y, x);
    OK(weft_copy(cx, cy, anywhere));
    weft::copy(x, y);
    OK(weft_scal(c_beta, cy, anywhere));
    weft::scal(beta, y);
    OK(weft_dot(cx, cy, cs, anywhere));
    check_same(cs, weft::dot(x, y));
    auto* norms =
        p.make<weft_batch>(weft_batch_new, p.context, WEFT_F32, entries, 1, 1, nullptr, 0);
    OK(weft_nrm2(cy, norms, anywhere));
    check_same(norms, weft::nrm2(y));
  }

  TEST_CASE("dense solvers") {
    Program p;
    const auto [ca, a] = p.twins(4, 4, 5);
    const auto [cb, b] = p.twins(4, 4);
    const auto [cx, x] = p.twins(4, 4);
    OK(weft_solve(ca, cb, cx, anywhere, nullptr));
    weft::solve(a, b, x);
    OK(weft_lstsq(ca, cx, cb, anywhere, nullptr));
    weft::lstsq(a, x, b);
    OK(weft_inverse(cb, cx, anywhere, nullptr));
    weft::inverse(b, x);
    check_same(cx, x);

    weft_factors* made = nullptr;
    OK(weft_lu(cb, anywhere, &made, nullptr));
    const auto lu = weft::lu(b);
    auto* pivots = p.make<weft_buffer>(weft_lu_pivots, p.keep(made));
    CHECK(values_of<std::int32_t>(pivots) == lu.pivots().to_host());
    auto* adopted = p.make<weft_factors>(weft_lu_from, cb, pivots);
    OK(weft_factors_inverse(p.make<weft_factors>(weft_factors_turn, adopted, WEFT_TRANSPOSED), cx,
                            anywhere, nullptr));
    weft::inverse(weft::Lu(b, lu.pivots()).transposed(), x);
    check_refused(weft_form_q(made, cx, anywhere), WEFT_INVALID_ARGUMENT, "another method");

    OK(weft_cholesky(WEFT_UPPER, ca, anywhere, &made, nullptr));
    p.keep(made);
    OK(weft_factors_solve(p.make<weft_factors>(weft_cholesky_from, WEFT_UPPER, ca), cx, cx,
                          anywhere, nullptr));
    weft::solve(weft::cholesky(weft::Triangle::upper, a), x);
    check_same(cx, x);

    auto* taus = p.make<weft_buffer>(weft_qr_taus, p.make<weft_factors>(weft_qr, cx, anywhere));
    auto* reflectors = p.make<weft_factors>(weft_qr_from, cx, taus);
    const auto qr = weft::qr(x);
    OK(weft_form_q(reflectors, cb, anywhere));
    weft::form_q(qr, b);
    OK(weft_apply_q(WEFT_RIGHT, reflectors, cb, anywhere));
    weft::apply_q(weft::Side::right, qr, b);
    check_same(cb, b);
  }

  TEST_CASE("a singular entry is an error until its status is taken") {
    Program p;
    auto* a = p.make<weft_batch>(weft_batch_in, p.buffer({2, 0, 4}), 3, 1, 1, nullptr);
    auto* sides = p.buffer({6, 6, 8});
    auto* x = p.make<weft_batch>(weft_batch_in, sides, 3, 1, 1, nullptr);
    auto* status = p.make<weft_status>(weft_solve, a, x, x, anywhere);
    std::array<std::int32_t, 3> codes{};
    check_refused(weft_status_to_host(status, codes.data(), 2), WEFT_SHAPE_MISMATCH,
                  "has 3 entries");
    check_refused(weft_batch_wait(x), WEFT_SINGULAR, "entry 1");
    OK(weft_status_to_host(status, codes.data(), 3));
    CHECK(codes == std::array{0, 1, 0});
    CHECK(values_of<std::int32_t>(p.make<weft_buffer>(weft_status_take, status)) ==
          std::vector{0, 1, 0});
    CHECK(values_of(sides)[2] == 2);
  }

  TEST_CASE("views and layouts") {
    Reals array = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    Program p;
    auto* lent =
        p.make<weft_buffer>(weft_buffer_lend, p.context, WEFT_F32, 12, array.data(), false);
    const auto shown = [](weft_batch* view, Index size, const weft_layout* layout = nullptr) {
      Reals values(size);
      OK(weft_batch_to_host(view, values.data(), size, layout));
      return values;
    };
    const weft_layout by_rows = {3, 1, 6};
    auto* all = p.make<weft_batch>(weft_batch_in, lent, 2, 2, 3, &by_rows);
    auto* second = p.make<weft_batch>(weft_batch_slice, all, 1, 1);
    CHECK(shown(second, 6) == Reals{6, 9, 7, 10, 8, 11});
    CHECK(shown(all, 12, &by_rows) == array);
    auto* corner = p.make<weft_batch>(weft_batch_block, second, 1, 1, 1, 2);
    CHECK(shown(p.make<weft_batch>(weft_batch_broadcast, corner, 2), 4) == Reals{10, 11, 10, 11});
    const std::array<weft_matrix_at, 2> places = {{{{1, 2}, 0, 4}, {{1, 1}, 2, 1}}};
    auto* ragged = p.make<weft_batch>(
        weft_batch_in_ragged, p.make<weft_buffer>(weft_buffer_slice, lent, 1, 9), 2, places.data());
    const std::array<Index, 2> backwards = {1, 0};
    CHECK(shown(p.make<weft_batch>(weft_batch_pick, ragged, 2, backwards.data()), 3) ==
          Reals{3, 1, 5});
    const weft_layout spread = {0, 2, 0};
    OK(weft_batch_assign(corner, Reals{-1, 0, -2}.data(), 3, &spread));
    OK(weft_buffer_wait(lent));
    CHECK(array == Reals{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, -1, -2});

    const std::array<weft_shape, 2> shapes = {{{1, 1}, {2, 3}}};
    auto* own = p.make<weft_batch>(weft_batch_new_ragged, p.context, WEFT_F32, 2, shapes.data(),
                                   array.data(), 0);
    Index count = 0;
    weft_shape shape{};
    OK(weft_batch_count(own, &count));
    OK(weft_batch_shape(own, 1, &shape));
    CHECK(std::array{count, shape.rows, shape.cols} == std::array<Index, 3>{2, 2, 3});
    CHECK(values_of(p.make<weft_buffer>(weft_batch_values, own)) == Reals{0, 1, 2, 3, 4, 5, 6});
  }

  TEST_CASE("sparse QR") {
    Program p;
    const std::vector<std::int32_t> starts = {0, 2, 3, 5};
    const std::vector<std::int32_t> columns = {0, 2, 1, 2, 0};
    auto* analysed = p.make<weft_sparse_qr>(weft_sparse_qr_new, p.context, WEFT_C32, 3, 3,
                                            starts.data(), 5, columns.data());
    const weft::SparseQr<Complex> qr(context(), {{3, 3}, starts, columns});
    const auto [cv, v] = p.twins(5, 1);
    const auto [cb, b] = p.twins(3, 1);
    const auto [cx, x] = p.twins(3, 1);
    OK(weft_sparse_solve(analysed, cv, cb, cx, anywhere, nullptr));
    qr.solve(v, b, x);
    OK(weft_sparse_multiply(analysed, c_alpha, cv, cx, c_beta, cb, anywhere));
    qr.multiply(alpha, v, x, beta, b);
    weft_sparse_factors* factors = nullptr;
    weft_status* status = nullptr;
    OK(weft_sparse_factor(analysed, cv, anywhere, &factors, &status));
    OK(weft_sparse_factors_solve(p.keep(factors), cb, cx, anywhere, nullptr));
    weft::solve(qr.factor(v), b, x);
    check_same(cx, x);
    CHECK(values_of<std::int32_t>(p.make<weft_buffer>(weft_status_take, p.keep(status))) ==
          std::vector<std::int32_t>(entries));
  }

  TEST_CASE("stencils") {
    Program p;
    const std::array<Index, 2> extents = {3, 2};
    auto* u = p.make<weft_grid>(weft_grid_new, p.context, WEFT_F32, 1, 2, extents.data(),
                                Reals{1, 2, 3, 4, 5, 6}.data(), anywhere);
    auto* cells = p.make<weft_buffer>(weft_grid_values, u);
    const std::array<weft_point, 2> points = {{{{-1, 0, 0}, 1}, {{0, 1, 0}, 10}}};
    auto* stencil = p.make<weft_stencil>(weft_stencil_new, 2, points.data());
    const std::array<weft_face, 4> faces = {
        {{WEFT_FIXED, 7}, {WEFT_ZERO_GRADIENT}, {WEFT_PERIODIC}, {WEFT_PERIODIC}}};
    OK(weft_stencil_apply(stencil, u, 1, faces.data()));
    CHECK(values_of(cells) == Reals{47, 51, 62, 17, 24, 35});
    check_refused(weft_stencil_apply(stencil, u, 1, nullptr), WEFT_INVALID_ARGUMENT, "boundary");

    OK(weft_buffer_assign(cells, Reals{1, 2, 3, 4, 5, 6}.data(), 6));
    const char* name = "s";
    auto* update = p.make<weft_update>(weft_update_new, "u' = a * s(u) + b", 1, &name, &stencil);
    const std::array<weft_binding, 3> bindings = {{{.name = "u", .grid = u, .faces = faces.data()},
                                                   {.name = "a", .number = -1},
                                                   {.name = "b", .numbers = p.buffer({50})}}};
    OK(weft_update_apply(update, 3, bindings.data(), 1, nullptr));
    CHECK(values_of(cells) == Reals{3, -1, -12, 33, 26, 15});

    auto* number = p.buffer({0});
    auto* result = p.make<weft_batch>(weft_batch_in, number, 1, 1, 1, nullptr);
    for (const auto& [reduce, expected] : {std::pair(&weft_grid_sum, 64.F),
                                           {&weft_grid_maximum, 33.F},
                                           {&weft_grid_norm, std::sqrt(2144.F)}}) {
      OK(reduce(u, result));
      CHECK(values_of(number)[0] == doctest::Approx(expected));
    }
  }

  TEST_CASE("kernels, host tasks and replay") {
    struct Step {
      Program p;
      weft_buffer* x = p.buffer({1, 2, 3, 4});
      weft_kernel* add = p.make<weft_kernel>(
          weft_kernel_new, p.context,
          "typedef struct { float a, b, c; } S; kernel void add(S s, int n, global float* x) { "
          "x[get_global_id(0) + 2 * get_global_id(1)] += s.c * n * get_local_size(0); }",
          "add", false);
    } step;
    const auto calls = [](void* data) {
      auto& [p, x, add] = *static_cast<Step*>(data);
      const std::array<float, 3> three = {0, 0, 0.5};
      const std::int32_t n = 10;
      const std::array<weft_argument, 3> arguments = {
          {{.type = static_cast<weft_type>(-12), .value = &three},
           {.type = WEFT_I32, .value = &n},
           {x, WEFT_UPDATE}}};
      const std::array<Index, 2> items = {2, 2};
      const std::array<Index, 2> group = {2, 1};
      return weft_launch(p.context, add, 2, items.data(), group.data(), 3, arguments.data(), 0);
    };
    OK(weft_replay(step.p.make<weft_recording>(weft_record, step.p.context, +calls, &step), 3));
    CHECK(values_of(step.x) == Reals{31, 32, 33, 34});

    const weft_argument access = {step.x, WEFT_UPDATE};
    const auto negate = [](void* result, void* const* arrays) {
      *static_cast<float*>(arrays[0]) *= -1;
      return *static_cast<int*>(result);
    };
    int result = 0;
    OK(weft_host_task(step.p.context, negate, &result, 1, &access));
    CHECK(values_of(step.x)[0] == -31);
    result = 42;
    OK(weft_host_task(step.p.context, negate, &result, 1, &access));
    check_refused(weft_context_wait(step.p.context), WEFT_TASK_FAILED, "returned 42");

    weft_recording* recording = nullptr;
    step.x = nullptr;
    check_refused(weft_record(step.p.context, calls, &step, &recording), WEFT_INVALID_ARGUMENT,
                  "no buffer and no value");
    CHECK(recording == nullptr);
  }

  TEST_CASE("a program's own OpenCL memory") {
    if (!OwnOpenCl::is_here()) return;
    OwnOpenCl own;
    Program p;
    void* queue = own.queue();
    auto* context = p.make<weft_context>(weft_context_on, 1, &queue);
    const auto x = own.allocate(4);
    auto* lent =
        p.make<weft_buffer>(weft_lend_memory, context, WEFT_OPENCL, queue, WEFT_F32, 4, x.memory);
    OwnOpenCl::fill(own.queue(), x, 4, 1);
    const weft_argument access = {p.make<weft_buffer>(weft_buffer_slice, lent, 1, 2),
                                  WEFT_OVERWRITE};
    const auto fill = [](void*, void* lane, const weft_native_array* arrays) {
      OwnOpenCl::fill(
          static_cast<cl_command_queue>(lane),
          {static_cast<cl_mem>(arrays->memory), static_cast<std::size_t>(arrays->offset) / 4}, 2,
          5);
      return 0;
    };
    OK(weft_native_task(context, WEFT_OPENCL, 0, fill, nullptr, 1, &access));
    CHECK(OwnOpenCl::read(own.queue(), x, 4) == Reals{1, 5, 5, 1});
  }

  TEST_CASE("what a C compiler can't check is refused by name") {
    Program p;
    Program other;
    const auto [a, unused] = p.twins(2, 2);
    weft_buffer* values = p.buffer({1, 2, 3, 4});
    auto* real = p.make<weft_batch>(weft_batch_in, values, 1, 2, 2, nullptr);
    const weft_code invalid = WEFT_INVALID_ARGUMENT;
    check_refused(weft_copy(a, nullptr, anywhere), invalid, "weft_copy: y is null");
    check_refused(weft_copy(a, real, anywhere), invalid,
                  "y holds WEFT_F32, but WEFT_C32 is needed");
    check_refused(weft_copy(reinterpret_cast<weft_batch*>(values), real, anywhere), invalid,
                  "x is a weft_buffer, not a weft_batch");
    check_refused(weft_copy(a, other.twins(2, 2).first, anywhere), invalid,
                  "belongs to another context");
    check_refused(weft_scal(c_alpha, real, anywhere), invalid, "alpha has the imaginary part");
    check_refused(weft_scal(c_alpha, a, 1), invalid, "no device 1");
    check_refused(weft_herk(static_cast<weft_triangle>('U'), 1, a, 0, a, anywhere), invalid,
                  "85 is no weft_triangle");
    check_refused(weft_buffer_assign(values, nullptr, 4), invalid, "values is null");
    check_refused(weft_buffer_assign(values, &alpha, 2), WEFT_SHAPE_MISMATCH,
                  "has 2 values, but 4");
    check_refused(weft_qr(a, anywhere, nullptr), invalid, "result is null");

    weft_batch* made = a;
    check_refused(weft_batch_in(values, 2, 2, 2, nullptr, &made), WEFT_SHAPE_MISMATCH,
                  "buffer of 4");
    CHECK(made == nullptr);
    check_refused(weft_batch_new(p.context, WEFT_I32, 1, 1, 1, nullptr, anywhere, &made), invalid,
                  "can't hold WEFT_I32");
    check_refused(weft_batch_new(p.context, WEFT_F32, -1, 1, 1, nullptr, anywhere, &made), invalid,
                  "negative");
    weft_context* none = nullptr;
    check_refused(weft_context_new("opencl:99", &none), WEFT_NO_DEVICE, "opencl:99");
    std::jthread([] { CHECK(std::string(weft_last_error()).empty()); }).join();

    int devices = 0;
    const char* name = nullptr;
    OK(weft_device_count(p.context, &devices));
    OK(weft_device_name(p.context, devices - 1, &name));
    CHECK(name == context().device(0).description().name);
  }
}

}  // namespace
}  // namespace testing
