// Copies from global to local memory that pass by the registers, from NVIDIA's sm_80 on.

#ifdef __CUDACC__
#define LOCAL_ADDRESS(pointer) (uint) __cvta_generic_to_shared(pointer)
#else
#define LOCAL_ADDRESS(pointer) (uint)(size_t)(pointer)
#endif

#define COPY_THROUGH(cache, to, from, bytes, exists)                                            \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], %2, %3;" ::"r"(LOCAL_ADDRESS(to)), \
               "l"(from), "n"(bytes), "r"((exists) ? (bytes) : 0)                               \
               : "memory")

// 4, 8 or 16 bytes; or zeros, unless the source `exists`.
#define START_COPY(to, from, bytes, exists)      \
  if ((bytes) == 16) {                           \
    COPY_THROUGH("cg", to, from, 16, exists);    \
  } else {                                       \
    COPY_THROUGH("ca", to, from, bytes, exists); \
  }

// Waits for this work-item's own.
INLINE void finish_copies(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }
