// BLAS's GEMM on weft, to be preloaded into Netlib's testers. At exit it prints how many calls
// reached weft. With WEFT_SHIM_SPOIL set it gives weft a wrong alpha, which the testers must
// notice.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "weft/weft.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): Fortran names it.
extern "C" void xerbla_(const char* routine, const int* argument, std::size_t length);

namespace {

struct Shim {
  Shim() = default;
  Shim(const Shim&) = delete;
  Shim& operator=(const Shim&) = delete;
  ~Shim() { std::printf("weft: %ld calls, %ld launches\n", calls, context.counters().launches); }

  weft::Context context;
  long calls = 0;
  bool spoils = std::getenv("WEFT_SHIM_SPOIL") != nullptr;
};

Shim& shim() {
  static Shim instance;
  return instance;
}

/// The whole array goes to the device, so that the testers see any write between the columns.
template <class T>
weft::Batch<T> upload(const T* values, int leading, int cols) {
  return shim().context.batch<T>(1, {leading, cols},
                                 {values, static_cast<std::size_t>(leading) * cols});
}

template <class T>
weft::Batch<T> operand(const T* values, char operation, int rows, int cols, int leading) {
  if (operation == 'N') return upload(values, leading, cols).block(0, 0, {rows, cols});
  const auto stored = upload(values, leading, rows).block(0, 0, {cols, rows});
  return operation == 'T' ? stored.transposed() : stored.adjoint();
}

template <class T>
void gemm(std::string_view routine, char op_a, char op_b, int m, int n, int k, T alpha, const T* a,
          int lda, const T* b, int ldb, T beta, T* c, int ldc) {
  const auto unknown = [](char operation) { return std::string_view("NTC").find(operation) > 2; };
  const std::array<std::pair<int, bool>, 8> faults = {{{1, unknown(op_a)},
                                                       {2, unknown(op_b)},
                                                       {3, m < 0},
                                                       {4, n < 0},
                                                       {5, k < 0},
                                                       {8, lda < std::max(1, op_a == 'N' ? m : k)},
                                                       {10, ldb < std::max(1, op_b == 'N' ? k : n)},
                                                       {13, ldc < std::max(1, m)}}};
  for (const auto& [argument, is_wrong] : faults) {
    if (is_wrong) return xerbla_(routine.data(), &argument, routine.size());
  }
  ++shim().calls;
  const auto whole = upload(c, ldc, n);
  weft::gemm(shim().spoils ? alpha * T(1.125) : alpha, operand(a, op_a, m, k, lda),
             operand(b, op_b, k, n, ldb), beta, whole.block(0, 0, {m, n}));
  whole.to_host({c, static_cast<std::size_t>(whole.size())});
}

char upper(const char* letter) { return static_cast<char>(std::toupper(*letter)); }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DEFINE_GEMM(symbol, routine, T)                                                            \
  extern "C" void symbol(const char* op_a, const char* op_b, const int* m, const int* n,           \
                         const int* k, const T* alpha, const T* a, const int* lda, const T* b,     \
                         const int* ldb, const T* beta, T* c, const int* ldc) {                    \
    gemm(routine, upper(op_a), upper(op_b), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc); \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMM(sgemm_, "SGEMM ", float)
DEFINE_GEMM(dgemm_, "DGEMM ", double)
DEFINE_GEMM(cgemm_, "CGEMM ", std::complex<float>)
DEFINE_GEMM(zgemm_, "ZGEMM ", std::complex<double>)
