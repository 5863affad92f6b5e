#pragma once

#include <functional>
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
  Index unmatched = -1;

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

/// Throws if a schedule has grown too large; at the latest, before a size reaches 2^31.
using SizeCheck = std::function<void(const Outline& so_far, Index table_size)>;

/// Its time and memory grow with the fill.
Schedule schedule_for(const SortedRows& matrix, const Fronts& fronts, const SizeCheck& check_size);

}  // namespace weft::detail
