// The prelude that lets NVRTC compile OpenCL C. The functions named here are the portable subset.
// The kernel follows inside this namespace, whose names hide CUDA's own.
namespace weft {
#define WEFT_END }
#pragma nv_diag_suppress 186  // abs compares unsigned types with zero too.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef ulong uintptr_t;

#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define __ENDIAN_LITTLE__ 1
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define cl_khr_fp64 1
#define reqd_work_group_size(x, y, z) launch_bounds((x) * (y) * (z))
#define work_group_size_hint(x, y, z)
#define vec_type_hint(type)

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define MAXFLOAT FLT_MAX
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define M_E_F ((float)M_E)
#define M_LN2_F ((float)M_LN2)
#define M_LN10_F ((float)M_LN10)
#define M_PI_F ((float)M_PI)
#define M_PI_2_F ((float)M_PI_2)
#define M_PI_4_F ((float)M_PI_4)
#define M_1_PI_F ((float)M_1_PI)
#define M_SQRT2_F ((float)M_SQRT2)
#define M_SQRT1_2_F ((float)M_SQRT1_2)

// Work-items.

template <class Triple>
inline size_t weft_along(uint axis, Triple of, size_t beyond) {
  return axis == 0 ? of.x : axis == 1 ? of.y : axis == 2 ? of.z : beyond;
}
inline size_t get_local_id(uint axis) { return weft_along(axis, threadIdx, 0); }
inline size_t get_local_size(uint axis) { return weft_along(axis, blockDim, 1); }
inline size_t get_group_id(uint axis) { return weft_along(axis, blockIdx, 0); }
inline size_t get_num_groups(uint axis) { return weft_along(axis, gridDim, 1); }
inline size_t get_global_offset(uint) { return 0; }
inline size_t get_global_size(uint axis) { return get_num_groups(axis) * get_local_size(axis); }
inline size_t get_global_id(uint axis) {
  return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
inline uint get_work_dim() { return 3; }
struct weft_range_type {
  long along[3];
};

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
inline void barrier(int) { __syncthreads(); }
inline void mem_fence(int) { __threadfence(); }

// A shift takes its count modulo the width. `a << n` arrives as `a << weft_shift() << n`, and
// `a <<= n` as `a <<= weft_shift() = n`.

struct weft_shift_count {
  long count;
};
struct weft_shift {
  constexpr weft_shift_count operator=(long count) const { return {count}; }
};
template <class T>
struct weft_shifted {
  T value;
  constexpr T operator<<(long count) const { return value << int(count & (8 * sizeof(T) - 1)); }
  constexpr T operator>>(long count) const { return value >> int(count & (8 * sizeof(T) - 1)); }
};
#define WEFT_SHIFT(op)                                                           \
  template <class T>                                                             \
  constexpr auto operator op(T a, weft_shift)->weft_shifted<decltype(+a op 0)> { \
    return {+a};                                                                 \
  }                                                                              \
  template <class T>                                                             \
  T& operator op## = (T & a, weft_shift_count by) {                              \
    return a = a op weft_shift() op by.count;                                    \
  }
WEFT_SHIFT(<<)
WEFT_SHIFT(>>)

// Vectors of two to four lanes, laid out as in OpenCL.

template <class T>
using weft_type = T;
template <class T>
struct weft_same {
  typedef T type;
};
#define WEFT_LANE(name, number) \
  union {                       \
    T name, s##number;          \
  }

template <class T, int N>
struct weft_vector;
template <class T>
struct alignas(2 * sizeof(T)) weft_vector<T, 2> {
  WEFT_LANE(x, 0);
  WEFT_LANE(y, 1);
  weft_vector() = default;
  constexpr weft_vector(T all) : x(all), y(all) {}
  constexpr weft_vector(T a, T b) : x(a), y(b) {}
  T& weft_at(int lane) { return lane == 0 ? x : y; }
};
template <class T>
struct alignas(4 * sizeof(T)) weft_vector<T, 3> {
  WEFT_LANE(x, 0);
  WEFT_LANE(y, 1);
  WEFT_LANE(z, 2);
  weft_vector() = default;
  constexpr weft_vector(T all) : x(all), y(all), z(all) {}
  constexpr weft_vector(T a, T b, T c) : x(a), y(b), z(c) {}
  constexpr weft_vector(weft_vector<T, 2> a, T c) : x(a.x), y(a.y), z(c) {}
  T& weft_at(int lane) { return lane == 0 ? x : lane == 1 ? y : z; }
};
template <class T>
struct alignas(4 * sizeof(T)) weft_vector<T, 4> {
  WEFT_LANE(x, 0);
  WEFT_LANE(y, 1);
  WEFT_LANE(z, 2);
  WEFT_LANE(w, 3);
  weft_vector() = default;
  constexpr weft_vector(T all) : x(all), y(all), z(all), w(all) {}
  constexpr weft_vector(T a, T b, T c, T d) : x(a), y(b), z(c), w(d) {}
  constexpr weft_vector(weft_vector<T, 2> a, T c, T d) : x(a.x), y(a.y), z(c), w(d) {}
  constexpr weft_vector(weft_vector<T, 2> a, weft_vector<T, 2> b)
      : x(a.x), y(a.y), z(b.x), w(b.y) {}
  constexpr weft_vector(weft_vector<T, 3> a, T d) : x(a.x), y(a.y), z(a.z), w(d) {}
  T& weft_at(int lane) { return lane == 0 ? x : lane == 1 ? y : lane == 2 ? z : w; }
};

#define WEFT_VECTOR weft_vector<T, N>
#define WEFT_OR_SCALAR typename weft_same<WEFT_VECTOR>::type
#define WEFT_ON_VECTORS template <class T, int N>
#define WEFT_EACH_LANE(expression)                                                \
  WEFT_VECTOR result;                                                             \
  _Pragma("unroll") for (int i = 0; i < N; ++i) result.weft_at(i) = (expression); \
  return result

#define WEFT_OPERATOR(op)                                                                 \
  WEFT_ON_VECTORS WEFT_VECTOR operator op(WEFT_VECTOR a, WEFT_OR_SCALAR b) {              \
    WEFT_EACH_LANE(a.weft_at(i) op b.weft_at(i));                                         \
  }                                                                                       \
  WEFT_ON_VECTORS WEFT_VECTOR operator op(typename weft_same<T>::type a, WEFT_VECTOR b) { \
    return WEFT_VECTOR(a) op b;                                                           \
  }                                                                                       \
  WEFT_ON_VECTORS WEFT_VECTOR& operator op## = (WEFT_VECTOR & a, WEFT_OR_SCALAR b) {      \
    return a = a op b;                                                                    \
  }
WEFT_OPERATOR(+)
WEFT_OPERATOR(-)
WEFT_OPERATOR(*)
WEFT_OPERATOR(/)
WEFT_OPERATOR(%)
WEFT_OPERATOR(&)
WEFT_OPERATOR(|)
WEFT_OPERATOR(^)
WEFT_ON_VECTORS WEFT_VECTOR operator-(WEFT_VECTOR a) { WEFT_EACH_LANE(-a.weft_at(i)); }

template <class To, class From>
To weft_same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}
template <class T, class From, int N>
WEFT_VECTOR weft_converted(weft_vector<From, N> from) {
  WEFT_EACH_LANE((T)from.weft_at(i));
}
#define WEFT_VECTOR_TYPE(T, N)                     \
  typedef weft_vector<T, N> T##N;                  \
  template <class From>                            \
  T##N as_##T##N(From from) {                      \
    return weft_same_bits<T##N>(from);             \
  }                                                \
  template <class From>                            \
  T##N convert_##T##N(weft_vector<From, N> from) { \
    return weft_converted<T>(from);                \
  }
#define WEFT_TYPE(T)                \
  template <class From>             \
  T as_##T(From from) {             \
    return weft_same_bits<T>(from); \
  }                                 \
  template <class From>             \
  T convert_##T(From from) {        \
    return (T)from;                 \
  }                                 \
  WEFT_VECTOR_TYPE(T, 2) WEFT_VECTOR_TYPE(T, 3) WEFT_VECTOR_TYPE(T, 4)
WEFT_TYPE(char)
WEFT_TYPE(uchar)
WEFT_TYPE(short)
WEFT_TYPE(ushort)
WEFT_TYPE(int)
WEFT_TYPE(uint)
WEFT_TYPE(long)
WEFT_TYPE(ulong)
WEFT_TYPE(float)
WEFT_TYPE(double)

#define WEFT_TRANSFERS(load, store, LANES)                                    \
  template <class T, int N = LANES>                                           \
  WEFT_VECTOR load(size_t index, const T* from) {                             \
    WEFT_EACH_LANE(from[index * N + i]);                                      \
  }                                                                           \
  template <class T>                                                          \
  void store(weft_vector<T, LANES> value, size_t index, T* to) {              \
    for (int i = 0; i < LANES; ++i) to[index * LANES + i] = value.weft_at(i); \
  }
WEFT_TRANSFERS(vload2, vstore2, 2)
WEFT_TRANSFERS(vload3, vstore3, 3)
WEFT_TRANSFERS(vload4, vstore4, 4)

// Functions. Those that CUDA lacks, or means otherwise, come first.

#define WEFT_FOR_REALS(T)                                                  \
  inline T mad(T a, T b, T c) { return a * b + c; }                        \
  inline T mix(T a, T b, T share) { return a + (b - a) * share; }          \
  inline T step(T edge, T x) { return x < edge ? 0 : 1; }                  \
  inline T sign(T x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }   \
  inline T pown(T x, int n) { return ::pow(x, (T)n); }                     \
  inline T powr(T x, T y) { return x < 0 ? (T)NAN : ::pow(x, y); }         \
  inline T native_divide(T a, T b) { return a / b; }                       \
  inline T native_recip(T x) { return 1 / x; }                             \
  inline T sincos(T x, T* cosine) { return *cosine = ::cos(x), ::sin(x); } \
  inline int isnan(T x) { return x != x; }                                 \
  inline int isinf(T x) { return ::fabs(x) == (T)INFINITY; }               \
  inline int isfinite(T x) { return ::fabs(x) < (T)INFINITY; }             \
  inline int signbit(T x) { return ::copysign((T)1, x) < 0; }
WEFT_FOR_REALS(float)
WEFT_FOR_REALS(double)
#define native_sqrt sqrt
#define native_rsqrt rsqrt
#define native_exp exp
#define native_log log
#define native_sin sin
#define native_cos cos

#define WEFT_FOR_INTEGERS(T, Unsigned, leading_zeros, ones, high_product)              \
  inline Unsigned abs(T x) { return x < 0 ? -(Unsigned)x : x; }                        \
  inline T clz(T x) { return leading_zeros(x); }                                       \
  inline T popcount(T x) { return ones(x); }                                           \
  inline T mul_hi(T a, T b) { return high_product(a, b); }                             \
  inline T mul24(T a, T b) { return a * b; }                                           \
  inline T mad24(T a, T b, T c) { return a * b + c; }                                  \
  inline T rotate(T x, T by) {                                                         \
    return ((Unsigned)x << weft_shift() << by) | ((Unsigned)x >> weft_shift() >> -by); \
  }
WEFT_FOR_INTEGERS(int, uint, __clz, __popc, __mulhi)
WEFT_FOR_INTEGERS(uint, uint, __clz, __popc, __umulhi)
WEFT_FOR_INTEGERS(long, ulong, __clzll, __popcll, __mul64hi)
WEFT_FOR_INTEGERS(ulong, ulong, __clzll, __popcll, __umul64hi)
// These would be widened to int, and count its bits.
template <class T>
T clz(T) = delete;
template <class T>
T popcount(T) = delete;
template <class T>
T rotate(T, T) = delete;
template <class T>
T mul_hi(T, T) = delete;

#define WEFT_ONE(name) \
  using ::name;        \
  WEFT_ON_VECTORS WEFT_VECTOR name(WEFT_VECTOR a) { WEFT_EACH_LANE(name(a.weft_at(i))); }
#define WEFT_TWO(name)                                                \
  using ::name;                                                       \
  WEFT_ON_VECTORS WEFT_VECTOR name(WEFT_VECTOR a, WEFT_OR_SCALAR b) { \
    WEFT_EACH_LANE(name(a.weft_at(i), b.weft_at(i)));                 \
  }
#define WEFT_THREE(name)                                                                \
  WEFT_ON_VECTORS WEFT_VECTOR name(WEFT_VECTOR a, WEFT_OR_SCALAR b, WEFT_OR_SCALAR c) { \
    WEFT_EACH_LANE(name(a.weft_at(i), b.weft_at(i), c.weft_at(i)));                     \
  }
// clang-format off
WEFT_ONE(acos) WEFT_ONE(acosh) WEFT_ONE(asin) WEFT_ONE(asinh) WEFT_ONE(atan) WEFT_ONE(atanh)
WEFT_ONE(cbrt) WEFT_ONE(ceil) WEFT_ONE(cos) WEFT_ONE(cosh) WEFT_ONE(cospi) WEFT_ONE(erf)
WEFT_ONE(erfc) WEFT_ONE(exp) WEFT_ONE(exp10) WEFT_ONE(exp2) WEFT_ONE(expm1) WEFT_ONE(fabs)
WEFT_ONE(floor) WEFT_ONE(lgamma) WEFT_ONE(log) WEFT_ONE(log10) WEFT_ONE(log1p) WEFT_ONE(log2)
WEFT_ONE(rint) WEFT_ONE(round) WEFT_ONE(rsqrt) WEFT_ONE(sin) WEFT_ONE(sinh) WEFT_ONE(sinpi)
WEFT_ONE(sqrt) WEFT_ONE(tan) WEFT_ONE(tanh) WEFT_ONE(tgamma) WEFT_ONE(trunc)
WEFT_TWO(atan2) WEFT_TWO(copysign) WEFT_TWO(fdim) WEFT_TWO(fmax) WEFT_TWO(fmin) WEFT_TWO(fmod)
WEFT_TWO(hypot) WEFT_TWO(max) WEFT_TWO(min) WEFT_TWO(nextafter) WEFT_TWO(pow) WEFT_TWO(remainder)
    // clang-format on
    using ::fma;
using ::frexp;
using ::ldexp;

template <class T, class Bound>
auto clamp(T x, Bound low, Bound high) -> decltype(T(::min(x, high))) {
  return ::min(::max(x, low), high);
}
template <class T, class Condition>
auto select(T a, T b, Condition pick_b) -> decltype(T(pick_b ? b : a)) {
  return pick_b ? b : a;
}
WEFT_THREE(clamp)
WEFT_THREE(fma)
WEFT_THREE(mad)
WEFT_THREE(mix)

WEFT_ON_VECTORS T dot(WEFT_VECTOR a, WEFT_VECTOR b) {
  T sum = a.x * b.x;
  for (int i = 1; i < N; ++i) sum += a.weft_at(i) * b.weft_at(i);
  return sum;
}
WEFT_ON_VECTORS T length(WEFT_VECTOR a) {
  T sum = a.x;
  for (int i = 1; i < N; ++i) sum = hypot(sum, a.weft_at(i));
  return sum;
}
WEFT_ON_VECTORS T distance(WEFT_VECTOR a, WEFT_VECTOR b) { return length(a - b); }
WEFT_ON_VECTORS WEFT_VECTOR normalize(WEFT_VECTOR a) { return length(a) == 0 ? a : a / length(a); }
WEFT_ON_VECTORS WEFT_VECTOR cross(WEFT_VECTOR a, WEFT_VECTOR b) {
  WEFT_VECTOR result(0);
  result.x = a.y * b.z - a.z * b.y;
  result.y = a.z * b.x - a.x * b.z;
  result.z = a.x * b.y - a.y * b.x;
  return result;
}

#define WEFT_ATOMIC(name, native)                             \
  template <class T>                                          \
  T name(volatile T* at, typename weft_same<T>::type value) { \
    return native((T*)at, value);                             \
  }
WEFT_ATOMIC(atomic_add, atomicAdd)
WEFT_ATOMIC(atomic_sub, atomicSub)
WEFT_ATOMIC(atomic_xchg, atomicExch)
WEFT_ATOMIC(atomic_min, atomicMin)
WEFT_ATOMIC(atomic_max, atomicMax)
WEFT_ATOMIC(atomic_and, atomicAnd)
WEFT_ATOMIC(atomic_or, atomicOr)
WEFT_ATOMIC(atomic_xor, atomicXor)
template <class T>
T atomic_inc(volatile T* at) {
  return atomic_add(at, 1);
}
template <class T>
T atomic_dec(volatile T* at) {
  return atomic_sub(at, 1);
}
template <class T>
T atomic_cmpxchg(volatile T* at, typename weft_same<T>::type expected,
                 typename weft_same<T>::type value) {
  return atomicCAS((T*)at, expected, value);
}
using ::printf;
