// Tile products on a GPU. A work-group holds TEAMS teams of TEAM_ROWS x TEAM_COLS work-items, one
// team for each entry. All operands pass through the panels.
#include "team/panels.cl"

#define UNROLL_DEPTH UNROLL
#define TEAM_SIZE (TEAM_ROWS * TEAM_COLS)

// Unrolled callers read the same run for several elements, which the compiler does once.
#define FROM_RUN(name, RUN)                                            \
  INLINE Value name(local const Element* first, int index) {           \
    union {                                                            \
      PASTE(Elements, RUN) all;                                        \
      Element at[RUN];                                                 \
    } run;                                                             \
    run.all = ((local const PASTE(Elements, RUN)*)first)[index / RUN]; \
    return value_of(run.at[index % RUN]);                              \
  }
FROM_RUN(from_left_run, LEFT_RUN)
FROM_RUN(from_right_run, RIGHT_RUN)

// Work-items that only fill up the last warp repeat the last team's reads, and store nothing.
INLINE int my_team(void) { return min((uint)get_local_id(0) / TEAM_SIZE, (uint)TEAMS - 1); }
INLINE int my_row(int strip) {
  return ((uint)get_local_id(0) % TEAM_ROWS + strip / LEFT_RUN * TEAM_ROWS) * LEFT_RUN +
         strip % LEFT_RUN;
}
INLINE int my_col(int col) {
  return (uint)get_local_id(0) / TEAM_ROWS % TEAM_COLS + col * TEAM_COLS;
}

// These need no window here. To pass one in every unrolled step takes NVIDIA's OpenCL half a
// minute.
#define panel_depth(left) DEPTH
#define left_strip(panels, left, strip, step) from_left_panel(panels, strip, step)
#define right_value(panels, right, step, col) from_right_panel(panels, step, col)

// Lets the group read what it has stored.
INLINE void share_stores(void) { barrier(CLK_GLOBAL_MEM_FENCE); }

INLINE void stage_left(local Scratch* panels, Window left) { stage(panels, left, left, false); }
INLINE void stage_panels(local Scratch* panels, Window left, Window right, bool left_is_new) {
  stage(panels, left, right, true);
}

INLINE Value from_left_panel(local const Scratch* panels, int strip, int step) {
  local const Element* column = &panels->at[my_team() * TEAM_PITCH + step * LEFT_PITCH];
  return from_left_run(column + my_row(strip - strip % LEFT_RUN), strip % LEFT_RUN);
}

INLINE Value from_right_panel(local const Scratch* panels, int step, int col) {
  return from_right_run(
      &panels->at[my_team() * TEAM_PITCH + RIGHT_START + my_col(col) * RIGHT_PITCH], step);
}

INLINE void store_tile(local Scratch* panels, Window out, Value sums[TILE_COLS][TILE_STRIPS],
                       Update update) {
  Chunk old[TURNS(BLOCK_ROWS, SWEEP_COLS)];
  if (update.reads_old) fetch(old, out, BLOCK_ROWS, SWEEP_COLS);

  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) < TEAMS * TEAM_SIZE) {
    UNROLL
    for (int col = 0; col < TILE_COLS; ++col) {
      UNROLL
      for (int strip = 0; strip < TILE_STRIPS; ++strip) {
        panels->at[my_team() * TEAM_PITCH + my_col(col) * LEFT_PITCH + my_row(strip)] =
            element_of(sums[col][strip]);
      }
    }
  }
  store_panel(panels, out, old, update);
}
