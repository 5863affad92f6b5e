// cuBLAS, cuSOLVER, and MAGMA from the library that WEFT_BENCH_MAGMA names. They run on CUDA's
// first device.
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <memory>
#include <stdexcept>

#include "base/text.hpp"
#include "contender.hpp"
#include "peers/device_array.hpp"

namespace bench {
namespace {

template <class T>
struct Arrays {
  explicit Arrays(const Problem<T>& problem)
      : task(problem.task),
        s(problem),
        count(static_cast<int>(problem.out.count)),
        steps(is_factorisation(task) ? std::min(s.m, s.n) : s.m),
        old_a(is_solver(task) ? problem.a.values : std::vector<T>()),
        old_out(problem.out.values),
        a(problem.a.values),
        b(problem.b.values),
        out(problem.out.values),
        taus(std::vector<T>(task.family == "qr" ? task.count * steps : 0)),
        pivots(std::vector<int>(is_dense(task) ? task.count * steps : 0)),
        info(std::vector<int>(count)),
        each_a(a.pointers(count, problem.a.stride())),
        each_b(b.pointers(count, problem.b.stride())),
        each_out(out.pointers(count, problem.out.stride())),
        each_taus(taus.pointers(count, steps)),
        each_pivots(pivots.pointers(count, steps)) {}

  void reset() const {
    if (is_solver(task)) a.restore(old_a);
    out.restore(old_out);
    finish();
  }

  Case task;
  Sizes s;
  int count;
  int steps;
  DeviceArray<T> old_a, old_out, a, b, out, taus;
  DeviceArray<int> pivots, info;
  DeviceArray<T*> each_a, each_b, each_out, each_taus;
  DeviceArray<int*> each_pivots;
};

/// The arrays are shared, so a result is that of one more run.
template <class T>
Contender<T> on_arrays(const char* name, const std::shared_ptr<Arrays<T>>& arrays,
                       const auto& call) {
  const auto run = [arrays, call] {
    call(*arrays);
    finish();
  };
  return {name, [arrays] { (*arrays).reset(); }, run,
          [arrays, run] {
            (*arrays).reset();
            run();
            return Result<T>{arrays->out.to_host(), arrays->pivots.to_host(),
                             arrays->taus.to_host()};
          }};
}

#define CUBLAS(routine) \
  reference::for_type<T>(cublasS##routine, cublasD##routine, cublasC##routine, cublasZ##routine)

template <class T>
Native<T>** each(const DeviceArray<T*>& all) {
  return reinterpret_cast<Native<T>**>(all.get());
}

bool magma_can_run(const Case& task) {
  return task.family == "lu" || task.family == "solve" || task.family == "gemm" ||
         task.family == "gemv" || task.family == "trsm";
}

/// It has no batched level 1, but a batch with no gaps is one vector.
bool cublas_can_run(const Case& task) {
  if (task.family == "lu") return task.sizes[0] == task.sizes[1];
  if (task.family == "axpy" || task.family == "scal" || task.family == "copy")
    return task.padding == 0;
  return magma_can_run(task) || (is_dense(task) && task.family != "cholesky");
}

template <class T>
cublasStatus_t call_cublas_blas(cublasHandle_t handle, const Problem<T>& problem,
                                const Arrays<T>& on) {
  const Sizes& s = on.s;
  const std::string& family = on.task.family;
  alignas(16) std::array<T, 2> scalars = {T(is_product(on.task) ? 1 : level1_alpha),
                                          T(on.task.reads_c ? 1 : 0)};
  const auto* alpha = one(scalars.data());
  const auto* beta = alpha + 1;
  const auto* a = one(on.a.get());
  const auto* b = one(on.b.get());
  auto* out = one(on.out.get());
  const cublasOperation_t on_a = on.task.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto size = static_cast<int>(problem.out.size());
  if (family == "axpy") return CUBLAS(axpy_v2)(handle, size, alpha, a, 1, out, 1);
  if (family == "scal") return CUBLAS(scal_v2)(handle, size, alpha, out, 1);
  if (family == "copy") return CUBLAS(copy_v2)(handle, size, a, 1, out, 1);
  if (family == "trsm") {
    return CUBLAS(trsmBatched)(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                               CUBLAS_DIAG_NON_UNIT, s.m, s.n, alpha, each(on.each_a), s.lda,
                               each(on.each_out), s.ldc, on.count);
  }
  if (family == "gemv") {
    return CUBLAS(gemvStridedBatched)(handle, on_a, problem.a.rows, problem.a.cols, alpha, a, s.lda,
                                      problem.a.stride(), b, 1, problem.b.stride(), beta, out, 1,
                                      problem.out.stride(), on.count);
  }
  return CUBLAS(gemmStridedBatched)(handle, on_a, on.task.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                                    s.m, s.n, s.k, alpha, a, s.lda, problem.a.stride(), b, s.ldb,
                                    problem.b.stride(), beta, out, s.ldc, problem.out.stride(),
                                    on.count);
}

template <class T>
void call_cublas(cublasHandle_t handle, const Problem<T>& problem, const Arrays<T>& on) {
  if (is_blas(on.task)) return expect_zero(call_cublas_blas(handle, problem, on), "cuBLAS");
  const Sizes& s = on.s;
  int info = 0;
  if (on.task.family == "qr") {
    return expect_zero(CUBLAS(geqrfBatched)(handle, s.m, s.n, each(on.each_out), s.ldc,
                                            each(on.each_taus), &info, on.count),
                       "geqrfBatched");
  }
  if (on.task.family == "lstsq") {
    return expect_zero(
        CUBLAS(gelsBatched)(handle, CUBLAS_OP_N, s.m, s.k, 1, each(on.each_a), s.lda,
                            each(on.each_out), s.ldc, &info, on.info.get(), on.count),
        "gelsBatched");
  }
  const bool solves = is_solver(on.task);
  expect_zero(
      CUBLAS(getrfBatched)(handle, s.m, each(solves ? on.each_a : on.each_out),
                           solves ? s.lda : s.ldc, on.pivots.get(), on.info.get(), on.count),
      "getrfBatched");
  if (!solves) return;
  if (on.task.family == "inverse") {
    return expect_zero(CUBLAS(getriBatched)(handle, s.m, each(on.each_a), s.lda, on.pivots.get(),
                                            each(on.each_out), s.ldc, on.info.get(), on.count),
                       "getriBatched");
  }
  expect_zero(CUBLAS(getrsBatched)(handle, CUBLAS_OP_N, s.m, s.n, each(on.each_a), s.lda,
                                   on.pivots.get(), each(on.each_out), s.ldc, &info, on.count),
              "getrsBatched");
}

/// cuBLAS's inverse in one call, for up to 32 rows.
template <class T>
void call_matinv(cublasHandle_t handle, const Arrays<T>& on) {
  expect_zero(CUBLAS(matinvBatched)(handle, on.s.m, each(on.each_a), on.s.lda, each(on.each_out),
                                    on.s.ldc, on.info.get(), on.count),
              "matinvBatched");
}

template <class T>
void call_cusolver(const Arrays<T>& on) {
  static cusolverDnHandle_t handle = nullptr;
  if (handle == nullptr) expect_zero(cusolverDnCreate(&handle), "cusolverDnCreate");
  const auto factor = reference::for_type<T>(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched,
                                             cusolverDnCpotrfBatched, cusolverDnZpotrfBatched);
  expect_zero(factor(handle, CUBLAS_FILL_MODE_LOWER, on.s.m, each(on.each_out), on.s.ldc,
                     on.info.get(), on.count),
              "potrfBatched");
}

/// cuBLAS's grouped product, with a group for each entry. It has none for complex types.
template <class T>
class GroupedProduct {
 public:
  explicit GroupedProduct(const Problem<T>& problem)
      : problem_(&problem),
        count_(problem.ragged.size()),
        pointers_(std::vector<T*>(3 * count_)),
        m_(count_),
        n_(count_),
        k_(count_),
        ones_(count_, 1),
        operations_(count_, CUBLAS_OP_N),
        alphas_(count_, 1),
        betas_(count_, problem.task.reads_c ? 1 : 0) {}

  void run(cublasHandle_t handle, const Arrays<T>& on) {
    if (host_pointers_.empty() || problem_->task.has_new_shapes) describe(on);
    T** each = pointers_.get();
    expect_zero(reference::for_type<T>(cublasSgemmGroupedBatched, cublasDgemmGroupedBatched,
                                       nullptr, nullptr)(
                    handle, operations_.data(), operations_.data(), m_.data(), n_.data(), k_.data(),
                    alphas_.data(), each, m_.data(), each + count_, k_.data(), betas_.data(),
                    each + 2 * count_, m_.data(), static_cast<int>(count_), ones_.data()),
                "gemmGroupedBatched");
  }

 private:
  void describe(const Arrays<T>& on) {
    host_pointers_.resize(3 * count_);
    for (std::size_t at = 0; at < count_; ++at) {
      const RaggedEntry& entry = problem_->ragged[at];
      std::tie(m_[at], n_[at], k_[at]) = std::tie(entry.m, entry.n, entry.k);
      host_pointers_[at] = on.a.get() + entry.a;
      host_pointers_[count_ + at] = on.b.get() + entry.b;
      host_pointers_[2 * count_ + at] = on.out.get() + entry.c;
    }
    pointers_.upload(host_pointers_.data());
  }

  const Problem<T>* problem_;
  std::size_t count_;
  std::vector<T*> host_pointers_;
  DeviceArray<T*> pointers_;
  std::vector<int> m_, n_, k_, ones_;
  std::vector<cublasOperation_t> operations_;
  std::vector<T> alphas_, betas_;
};

/// A copy of `values`, page-locked or not.
template <class T>
std::shared_ptr<T> host_array(const std::vector<T>& values, bool is_pinned) {
  const std::size_t bytes = values.size() * sizeof(T);
  void* memory = is_pinned ? nullptr : std::malloc(bytes);
  if (is_pinned) expect_zero(cudaMallocHost(&memory, bytes), "cudaMallocHost");
  std::ranges::copy(values, static_cast<T*>(memory));
  return {static_cast<T*>(memory),
          [is_pinned](T* own) { is_pinned ? void(cudaFreeHost(own)) : std::free(own); }};
}

/// What MAGMA's ragged product needs of the host when shapes are new: arrays of pointers and sizes,
/// here in one copy from pinned memory. Its kernel's time is recorded, and is added to this.
template <class T>
Contender<T> magma_arrays(const Problem<T>& problem, const std::shared_ptr<Arrays<T>>& arrays) {
  const std::size_t count = problem.ragged.size();
  const std::vector<std::byte> blank(3 * count * (sizeof(T*) + sizeof(int)));
  return {magma_arrays_name, [] {},
          [&problem, arrays, count, host = host_array(blank, true), device = DeviceArray(blank)] {
            auto* pointers = reinterpret_cast<T**>(host.get());
            auto* sizes = reinterpret_cast<int*>(pointers + 3 * count);
            std::array next = {arrays->a.get(), arrays->b.get(), arrays->out.get()};
            for (std::size_t at = 0; at < count; ++at) {
              const RaggedEntry& entry = problem.ragged[at];
              pointers[at] = std::exchange(next[0], next[0] + entry.m * entry.k);
              pointers[count + at] = std::exchange(next[1], next[1] + entry.k * entry.n);
              pointers[2 * count + at] = std::exchange(next[2], next[2] + entry.m * entry.n);
              sizes[at] = entry.m;
              sizes[count + at] = entry.n;
              sizes[2 * count + at] = entry.k;
            }
            device.upload(host.get());
          }};
}

/// Copy, cuBLAS, copy; and from pinned memory the upload alone, which is the floor.
template <class T>
void add_host_peers(cublasHandle_t handle, const Problem<T>& problem,
                    const std::shared_ptr<Arrays<T>>& arrays, Contenders<T>& contenders) {
  const bool is_pinned = problem.task.host == "pinned";
  const auto out = host_array(problem.out.values, is_pinned);
  const auto upload = [arrays, out, a = host_array(problem.a.values, is_pinned),
                       b = host_array(problem.b.values, is_pinned)] {
    arrays->a.upload(a.get());
    arrays->b.upload(b.get());
    if (arrays->task.family == "solve" || arrays->task.reads_c) arrays->out.upload(out.get());
    finish();
  };
  contenders.push_back(
      {"copy, cuBLAS, copy", [&problem, out] { std::ranges::copy(problem.out.values, out.get()); },
       [&problem, handle, arrays, out, upload] {
         upload();
         call_cublas(handle, problem, *arrays);
         arrays->out.download(out.get());
       },
       [&problem, out] { return Result<T>{{out.get(), out.get() + problem.out.size()}}; }});
  if (is_pinned) contenders.push_back({"upload", [] {}, upload});
}

/// Loaded at run time, because few machines have its headers. Its integers must be 32-bit.
class Magma {
 public:
  explicit Magma(const std::string& path) : library_(dlopen(path.c_str(), RTLD_LAZY)) {
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    expect_zero(call<int>("magma_init"), "magma_init");
    call<void>("magma_queue_create_internal", 0, &queue_, "weft-bench", __FILE__, __LINE__);
  }

  template <class T>
  void run(const Arrays<T>& on) const {
    const auto name = [](const char* routine, const char* prefix = "magma") {
      return fmt::format("{}_{}{}_batched", prefix, reference::for_type<T>('s', 'd', 'c', 'z'),
                         routine);
    };
    const auto operation = [](bool transposed) { return transposed ? 112 : 111; };
    const Sizes& s = on.s;
    if (on.task.family == "gemm") {
      call<void>(name("gemm"), operation(on.task.transpose_a), operation(on.task.transpose_b), s.m,
                 s.n, s.k, T(1), on.each_a.get(), s.lda, on.each_b.get(), s.ldb,
                 T(on.task.reads_c ? 1 : 0), on.each_out.get(), s.ldc, on.count, queue_);
      return;
    }
    if (on.task.family == "gemv") {
      const bool turned = on.task.transpose_a;
      return call<void>(name("gemv", "magmablas"), operation(turned), turned ? s.k : s.m,
                        turned ? s.m : s.k, T(1), on.each_a.get(), s.lda, on.each_b.get(), 1,
                        T(on.task.reads_c ? 1 : 0), on.each_out.get(), 1, on.count, queue_);
    }
    if (on.task.family == "trsm") {
      constexpr int left = 141;
      constexpr int lower = 122;
      constexpr int stored_diagonal = 131;
      return call<void>(name("trsm", "magmablas"), left, lower, operation(false), stored_diagonal,
                        s.m, s.n, T(1), on.each_a.get(), s.lda, on.each_out.get(), s.ldc, on.count,
                        queue_);
    }
    const bool solves = on.task.family == "solve";
    call<int>(name("getrf"), s.m, solves ? s.m : s.n, (solves ? on.each_a : on.each_out).get(),
              solves ? s.lda : s.ldc, on.each_pivots.get(), on.info.get(), on.count, queue_);
    if (!solves) return;
    call<int>(name("getrs"), operation(false), s.m, s.n, on.each_a.get(), s.lda,
              on.each_pivots.get(), on.each_out.get(), s.ldc, on.count, queue_);
  }

 private:
  template <class Returned, class... Arguments>
  Returned call(const std::string& name, Arguments... arguments) const {
    void*& function = functions_[name];
    if (function == nullptr) function = dlsym(library_, name.c_str());
    if (function == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Returned (*)(Arguments...)>(function)(arguments...);
  }

  void* library_;
  void* queue_ = nullptr;
  mutable std::map<std::string, void*> functions_;
};

cublasHandle_t cublas() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) expect_zero(cublasCreate(&handle), "cublasCreate");
  return handle;
}

const Magma* magma() {
  static const std::string path = weft::detail::environment("WEFT_BENCH_MAGMA");
  static const auto loaded = path.empty() ? nullptr : std::make_unique<Magma>(path);
  return loaded.get();
}

}  // namespace

template <class T>
void add_nvidia_peers(const Problem<T>& problem, Contenders<T>& contenders) {
  if (problem.task.family == "stencil" || (is_blas(problem.task) && !cublas_can_run(problem.task)))
    return;
  const auto arrays = std::make_shared<Arrays<T>>(problem);
  if (problem.task.family == "ragged") {
    if (problem.task.has_new_shapes) contenders.push_back(magma_arrays(problem, arrays));
    if constexpr (weft::Real<T>) {
      contenders.push_back(on_arrays("cuBLAS", arrays,
                                     [product = std::make_shared<GroupedProduct<T>>(problem)](
                                         const Arrays<T>& on) { product->run(cublas(), on); }));
    }
    return;
  }
  if (!problem.task.host.empty()) return add_host_peers(cublas(), problem, arrays, contenders);
  if (cublas_can_run(problem.task)) {
    contenders.push_back(on_arrays(
        "cuBLAS", arrays, [&problem](const Arrays<T>& on) { call_cublas(cublas(), problem, on); }));
  }
  if (problem.task.family == "cholesky")
    contenders.push_back(on_arrays("cuSOLVER", arrays, call_cusolver<T>));
  if (problem.task.family == "inverse" && problem.a.rows <= 32)
    contenders.push_back(
        on_arrays("cuBLAS", arrays, [](const Arrays<T>& on) { call_matinv(cublas(), on); }));
  if (magma() != nullptr && magma_can_run(problem.task)) {
    contenders.push_back(on_arrays("MAGMA", arrays, [](const Arrays<T>& on) { magma()->run(on); }));
  }
}

#define INSTANTIATE(T) template void add_nvidia_peers(const Problem<T>&, Contenders<T>&);
FOR_ALL_SCALARS(INSTANTIATE)
#undef INSTANTIATE

}  // namespace bench
