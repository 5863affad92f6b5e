#pragma once

#include <numeric>

#include "ops/blas/problem.hpp"

/// What the plans for the different targets share.
namespace weft::detail {

/// How much of a launch its kernel is compiled for.
enum class Fit {
  loose,    ///< Its size class.
  layouts,  ///< Also which way its operands lie, how they are aligned, and whether C is read.
  exact,    ///< Its whole problem.
};

/// The macros of blocks.cl, and those that a target adds.
struct Blocking {
  Index width = 1;
  Index tile_strips = 1;
  Index block_rows = 1;
  Index block_cols = 1;
  Index teams = 1;
  Index group_entries = 1;
  Index group_size = 1;
  Index blocks_in_group = 1;
  bool uses_matrix_units = false;
  Index prefetch_bytes = -1;  ///< How far ahead; negative for not at all.
  bool stores_read = false;   ///< Its stores make the cache fetch their lines first.
  std::vector<jit::Variant::Macro> macros;
};

Blocking blocking_for_cpu(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit);
Blocking blocking_for_gpu(const BlockLaunch& launch, const backend::DeviceInfo& device, Fit fit);

/// The shapes of A, B and C in an entry; empty for one that is not used.
std::array<Shape, 3> shapes_of(const BlockLaunch& launch);
Index entry_bytes(const BlockLaunch& launch);

/// The largest number of elements that divides every run of a matrix, and its start.
inline Index run_alignment(Index offset, const OperandLayout& layout, Shape shape) {
  return std::gcd(std::gcd(offset, layout.step.entry),
                  std::gcd(layout.form.by_rows != 0 ? shape.cols : shape.rows, layout.leading()));
}

/// A CPU's lanes for runs of `length`, in vectors of at least 128 bits.
inline Index width_for(Index length, ElementType type, const backend::DeviceInfo& device) {
  return std::clamp(power_of_two_above(length), 16 / real_bytes(type), vector_width(device, type));
}
/// MASKS in lanes.cl.
inline Index mask_bits(Index width, ElementType type, const backend::DeviceInfo& device) {
  return device.has_avx512 ? 8 * width * real_bytes(type) : 0;
}

}  // namespace weft::detail
