// A launch is padded to whole work-groups. This stops the work-items past the user's range.
typedef struct {
  ulong x, y, z;
} WeftRange;
#define WEFT_OUTSIDE(range) \
  (get_global_id(0) >= range.x || get_global_id(1) >= range.y || get_global_id(2) >= range.z)
