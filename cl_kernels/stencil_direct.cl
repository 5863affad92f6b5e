// One step of any update on a GPU. Each work-item reads the neighbours of its cells through the
// caches, so nothing has to fit on the chip.
#define WRAPPING_AXES 0
#include "stencil/pass.cl"

#include "stencil/box_cells.cl"

typedef int Scratch;

#define AT(input, dx, dy, dz) old_cell(pass, input, grid, at[0] + (dx), at[1] + (dy), at[2] + (dz))

INLINE void update_tile(TEAM_POINTER(Scratch) scratch, const Pass* pass) {
  const long grid = my_grid(&pass->problem);
  const BoxCells cells = cells_of(my_tile(&pass->problem));
  // All loads come before any store, so that they overlap.
  Outcome outcomes[TURNS];
  Coordinate places[TURNS][3];
  FOR_CONSTANT (turn, TURNS) {
    Coordinate* at = places[turn];
    coordinates_of(cells, min(turn * GROUP_SIZE + my_rank(), cells.count - 1), at);
    Outcome outcome;
    UPDATE
    outcomes[turn] = outcome;
  }
  FOR_CONSTANT (turn, TURNS) {
    if (turn * GROUP_SIZE + my_rank() >= cells.count) break;
    const Coordinate* at = places[turn];
    FOR_CONSTANT (output, OUTPUTS)
      *new_cell(pass, output, grid, at[0], at[1], at[2]) = outcomes[turn].results[output];
  }
}
