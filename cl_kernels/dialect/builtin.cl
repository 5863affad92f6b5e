// Shorthands for weft's own kernels.
#ifdef NO_FORCED_INLINING
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#if defined(__CUDACC__) && MOST_REGISTERS
#define GROUPS_OF(size) __attribute__((launch_bounds(size, 65536 / MOST_REGISTERS / size)))
#else
#define GROUPS_OF(size) __attribute__((reqd_work_group_size(size, 1, 1)))
#endif
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

// `step(k)` for each k below 8 or 32. NVIDIA's compilers silently give up unrolling a large body,
// and then keep its arrays in memory.
#define FOUR_TIMES(step, k) step(k) step((k + 1)) step((k + 2)) step((k + 3))
#define EIGHT_FROM(step, k) FOUR_TIMES(step, k) FOUR_TIMES(step, k + 4)
#define WRITE_OUT_8(step) EIGHT_FROM(step, 0)
#define WRITE_OUT_32(step) \
  EIGHT_FROM(step, 0) EIGHT_FROM(step, 8) EIGHT_FROM(step, 16) EIGHT_FROM(step, 24)

// A kernel's problem: a constant where the host has fixed it, and otherwise the argument.
#ifdef EXACT
#define EXACT_OR(argument) EXACT
#else
#define EXACT_OR(argument) argument
#endif

// Memory that a whole team sees.
#if TEAM_IS_ONE_ITEM
#define TEAM_VARIABLE(Type, name) Type name;
#define TEAM_POINTER(Type) Type*
#else
#define TEAM_VARIABLE(Type, name) local Type name;
#define TEAM_POINTER(Type) local Type*
#endif

// Hints, for compilers that have them.
#define CACHE_LINE 64
#if TEAM_IS_ONE_ITEM && defined(__clang__)
#define PREFETCH(pointer) __builtin_prefetch((const void*)(size_t)(pointer))
#define STORE_PAST_CACHE(value, pointer) __builtin_nontemporal_store(value, pointer)
#else
#define PREFETCH(pointer)
#define STORE_PAST_CACHE(value, pointer) (*(pointer) = (value))
#endif
