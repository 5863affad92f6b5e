#pragma once

#include <map>

#include "ops/sparse/fronts.hpp"

/// From fronts to the table of tiles that the kernel follows. cl_kernels/sparse/system.cl describes
/// the table.
namespace weft::detail {

/// A schedule's sizes, and where its parts are in its table. The kernel takes this struct.
struct Outline {
  Index tiles = 0;
  Index tile_count = 0;
  Index pivot_rows = 0;
  Index repeats = 0;
  Index repeat_count = 0;
  Index rows = 0;
  Index cols = 0;
  Index height = 0;  ///< With the rows of zeros that fill gaps.
  Index r_size = 0;
  Index reflectors_size = 0;
  Index blocks_size = 0;

  Index factor_size() const { return r_size + reflectors_size; }
};

struct TileSizes {
  double operations() const;

  int most_rows = 0;
  Index steps = 0;
  std::map<int, double> reflected;  ///< The lengths of all reflectors, by their tiles' columns.
};

struct Schedule {
  Outline outline;
  std::vector<int> table;
  TileSizes tiles;
};

/// Its time and memory grow with the fill. No place in it is valid if a size exceeds 2^31.
Schedule schedule_for(const SortedRows& matrix, const Fronts& fronts);

}  // namespace weft::detail
