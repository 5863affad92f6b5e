// The macros of dense/strips.cl.
#include "ops/blas/blocking.hpp"
#include "ops/chain.hpp"
#include "ops/dense/plan.hpp"

namespace weft::detail {
namespace {

constexpr Index strip = 8;
/// Fewer entries leave a kernel for their size too little to gain.
constexpr Index fewest_tuned_entries = 100;

/// Sizes a team's room, as `room_for` in the kernel lays it out.
class RoomSizes {
 public:
  RoomSizes(const DenseLaunch& launch, Index width) : width_(width) {
    const Index noted = launch.work != Work::factor ? 3 : launch.method == Method::cholesky ? 0 : 1;
    notes_ = noted * pitch_for(launch.problem.steps());
    column_ = pitch_for(launch.problem.rows) + (launch.method == Method::qr ? pitch_for(strip) : 0);
  }

  Index elements_for(Index cols) const { return notes_ + cols * column_; }
  Index cols_in(Index elements) const {
    return std::max<Index>(elements - notes_, 0) / column_ / strip * strip;
  }

 private:
  Index pitch_for(Index rows) const { return (round_up(rows, strip) / width_ | 1) * width_; }

  Index width_;
  Index notes_ = 0;
  Index column_ = 0;
};

/// What a team may take of the chip's memory, in bytes.
struct Allowance {
  Index usual = 0;  ///< Enough teams then run at once.
  Index most = 0;
};

/// On a GPU, more teams at once hide more waiting, and wider panels read less again.
Index kibibytes_for(const DenseLaunch& launch) {
  const Index column_bytes = launch.problem.rows * launch.type.bytes;
  if (column_bytes > 1280) return 56;
  if (launch.work == Work::factor)
    return column_bytes <= 640 ? 20 : launch.method == Method::cholesky ? 44 : 28;
  const Index matrix_bytes = column_bytes * launch.problem.cols;
  const bool all_would_fit = launch.method == Method::lu && matrix_bytes <= 36 * kibibyte;
  if (matrix_bytes <= 20 * kibibyte) return 28;
  return all_would_fit || launch.problem.sides > strip ? 44 : 28;
}

Allowance allowance_for(const DenseLaunch& launch, const backend::DeviceInfo& device, Index group) {
  if (device.mapping == backend::Mapping::cpu) return {160 * kibibyte, 512 * kibibyte};
  // The rest of Scratch, and what a driver keeps.
  const Index warps = device.mapping == backend::Mapping::nvidia ? group / 32 : group;
  const Index rest =
      (warps + 2) * (16 + (launch.method == Method::qr ? strip * launch.type.bytes : 0)) + 64;
  const Index most =
      std::max(usable_local_bytes(device), std::min(device.extended_local_bytes, 113 * kibibyte));
  return {std::min(most, kibibytes_for(launch) * kibibyte) - rest, most - rest};
}

Index group_for(const DenseLaunch& launch, const backend::DeviceInfo& device, bool is_tuned) {
  if (device.mapping == backend::Mapping::cpu) return 1;
  if (device.mapping == backend::Mapping::group)
    return std::min<Index>(power_of_two_below(device.max_group), 64);
  if (!is_tuned) return 256;
  const Index column_bytes = launch.problem.rows * launch.type.bytes;
  const Index most_for_one_warp =
      launch.work == Work::factor || launch.method == Method::qr ? 512 : 384;
  const Index most_for_two = launch.problem.sides > strip ? 640 : 1280;
  return column_bytes <= most_for_one_warp ? 32 : column_bytes <= most_for_two ? 64 : 128;
}

/// Where a team holds its panels.
struct Room {
  Index elements = 0;
  bool is_on_chip = true;
  bool all_fit = false;  ///< The whole matrix does, beside some right-hand sides.
};

Room room_for(const DenseLaunch& launch, const RoomSizes& sizes, Allowance allowance,
              bool is_tuned) {
  const DenseProblem& problem = launch.problem;
  const Index usual = allowance.usual / launch.type.bytes;
  const Index most = allowance.most / launch.type.bytes;
  const Index matrix = launch.work == Work::solve ? strip : round_up(problem.cols, strip);
  const Index sides =
      launch.work == Work::factor ? 0 : round_up(std::max<Index>(problem.sides, 1), strip);
  const Index usual_cols = sizes.cols_in(usual);
  if (is_tuned && launch.work != Work::solve && problem.parts.adjoint == 0 &&
      usual_cols >= matrix + std::min(sides, strip))
    return {sizes.elements_for(std::min(usual_cols, matrix + sides)), true, true};

  // More columns than these would be idle.
  const Index enough = std::max(matrix, strip + std::max(sides, strip));
  if (sizes.cols_in(most) < 2 * strip) {
    const Index cols = std::min(enough, (problem.rows > mebibyte ? 2 : 5) * strip);
    return {round_up(sizes.elements_for(cols), strip), false};
  }
  if (!is_tuned) return {most};
  if (usual_cols < std::min(enough, 3 * strip))
    return {sizes.elements_for(std::min(sizes.cols_in(most), enough))};
  // Cholesky's columns get shorter, so it can use what is left over.
  if (launch.method == Method::cholesky && usual_cols < enough) return {usual};
  return {sizes.elements_for(std::min(usual_cols, enough))};
}

}  // namespace

DensePlan plan_strips(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  const DenseProblem& problem = launch.problem;
  const bool on_cpu = device.mapping == backend::Mapping::cpu;
  const bool is_tuned = launch.count >= fewest_tuned_entries && repays_own_kernel(launch);
  const Index width = on_cpu ? std::min(vector_width(device, launch.type), strip) : 1;
  const Index group = group_for(launch, device, is_tuned);
  const Room room =
      room_for(launch, {launch, width}, allowance_for(launch, device, group), is_tuned);

  DensePlan dense{{typed_variant(launch.work == Work::factor ? "factor_strips" : "solve_strips",
                                 launch.type, width),
                   group}};
  const bool factors_too = launch.work == Work::factor_and_solve;
  if (!room.is_on_chip) dense.slot = room.elements;
  if (factors_too && !room.all_fit) dense.slot += round_up(problem.rows * problem.cols, strip);
  const Index slots = most_scratch_bytes / std::max<Index>(dense.slot * launch.type.bytes, 1);
  dense.group_sides = sides_for_a_group(
      launch, std::clamp<Index>(slots, 1, Index{4} * device.description.compute_units),
      std::max(factors_too ? problem.cols : 0, 4 * strip), strip);
  dense.is_exact = is_tuned && !launch.is_ragged;

  dense.plan.variant.define(
      {{"ROOM", room.is_on_chip ? room.elements / width : 0},
       {"ALL_FIT", static_cast<Index>(room.all_fit)},
       {"SOLVES", static_cast<Index>(launch.work != Work::factor)},
       {"UNROLLED", static_cast<Index>(is_real_gpu(device) || (on_cpu && is_tuned))},
       {"AT_ONCE", is_complex(launch.type) || (on_cpu && device.vector_bytes < 64) ? 1 : 2},
       {"MASKS", mask_bits(width, launch.type, device)}});
  return dense;
}

}  // namespace weft::detail
