// The operations of an update. Each is rounded by itself, so that every kernel and device gets the
// same bits.
#ifndef __CUDACC__
#pragma OPENCL FP_CONTRACT OFF
#endif
#include "scalar/value.cl"

INLINE Value plus(Value a, Value b) {
#if NVIDIA_ARCH || defined(__CUDACC__)
  // Only a sum that names its rounding is never fused with a product.
  Value sum;
#if REAL_BITS == 32
  asm("add.rn.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
#else
  asm("add.rn.f64 %0, %1, %2;" : "=d"(sum) : "d"(a), "d"(b));
#endif
  return sum;
#else
  return a + b;
#endif
}

INLINE Value minus(Value a, Value b) { return plus(a, -b); }
INLINE Value over(Value a, Value b) { return a / b; }
INLINE Value smaller_of(Value a, Value b) { return b < a ? b : a; }
