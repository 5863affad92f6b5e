#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "case.hpp"
#include "report.hpp"
#include "weft/context.hpp"

namespace bench {

/// Blocks, numbered at random, and the pairs that share a face.
struct BlockMesh {
  static constexpr Index words_in_block = 64;
  static constexpr Index block_bytes = 4 * words_in_block;

  int blocks = 0;
  std::vector<std::array<int, 2>> faces;
};

BlockMesh mesh_of(const Case& task);

/// A step runs `start` on each block, `face` on each face, and `finish` on each block.
inline constexpr const char* mesh_kernels = R"(
kernel void start(global const uint* u, global uint* du) {
  du[get_global_id(0)] = 3 * u[get_global_id(0)];
}
kernel void face(global const uint* ul, global const uint* ur, global uint* dul, global uint* dur) {
  const int i = get_global_id(0);
  dul[i] += ul[i] ^ ur[i];
  dur[i] += 5 * ul[i];
}
kernel void finish(global const uint* du, global uint* u) {
  u[get_global_id(0)] += du[get_global_id(0)];
})";

/// The bytes between the context's devices in each step of a recorded mesh.
Measurement measure_placement(const Case& task, const weft::Context& context, bool with_peers);

/// The same for StarPU on POCL, with the scheduler in STARPU_SCHED and the devices in POCL_DEVICES.
/// Empty if it leaves a device with less than half of its share. It needs a process of its own.
std::optional<double> starpu_bytes(const BlockMesh& mesh, int devices);

/// The time of a step of the shell example, beside the same launches made straight on OpenCL.
std::vector<Measurement> measure_shell(const Case& task, const std::deque<weft::Context>& contexts,
                                       bool with_peers);

}  // namespace bench
