// A team that is a whole work-group, which on a CPU is one work-item.

#if TEAM_IS_ONE_ITEM
#define UNROLL_SOME ROLLED
INLINE int my_rank(void) { return 0; }
INLINE void team_sync(void) {}
#else
#define UNROLL_SOME _Pragma("unroll 8")
INLINE int my_rank(void) { return get_local_id(0); }
INLINE void team_sync(void) {
#if NVIDIA_ARCH && GROUP_SIZE == 32 && SYNCS_AS_WARP
  asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#else
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}
#endif

// This work-item's share of some items.
#define FOR_EACH(item, count) for (int item = my_rank(); item < (count); item += GROUP_SIZE)
