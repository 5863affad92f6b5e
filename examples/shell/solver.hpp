#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "model.hpp"

namespace shell {

/// The kernels store no geometry: they work it out from a cell's place.
inline std::string kernels_for(const Mesh& mesh) {
  return fmt::format(
             "#define ACROSS {}\n#define LAYERS {}\n#define N {}\n#define INNER {:e}\n#define "
             "OUTER {:e}\n",
             mesh.across, mesh.layers, mesh.cells, inner_radius, outer_radius) +
         R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { int patch, i, j, k; } Block;
typedef struct { Block block; int first, along_u, along_v; } Side;
typedef struct { double x, y, z, volume; } Cell;

static Cell cell_of(Block block, int number) {
  const double angle = M_PI_2 / (ACROSS * N), height = (OUTER - INNER) / (LAYERS * N);
  const double x = tan((block.i * N + number % N + 0.5) * angle - M_PI_4);
  const double y = tan((block.j * N + number / N % N + 0.5) * angle - M_PI_4);
  const double radius = INNER + (block.k * N + number / (N * N) + 0.5) * height;
  const double scale = radius / sqrt(1 + x * x + y * y);
  const double a = block.patch % 2 == 0 ? -scale : scale, b = scale * x, c = scale * y;
  const int facing = block.patch / 2;
  const Cell cell = {facing == 0 ? a : facing == 1 ? c : b,
                     facing == 0 ? b : facing == 1 ? a : c,
                     facing == 0 ? c : facing == 1 ? b : a,
                     scale * scale * scale / radius * height * angle * angle * (1 + x * x) * (1 + y * y)};
  return cell;
}

// The heat that flows into cell a from cell b.
static double flow(Cell a, double ta, Cell b, double tb) {
  const double x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
  return (a.volume + b.volume) / 2 * (tb * tb * tb * sqrt(tb) - ta * ta * ta * sqrt(ta)) /
         (x * x + y * y + z * z);
}

kernel void inside(Block block, global const double* t, global double* gain) {
  const int own = get_global_id(0);
  const Cell cell = cell_of(block, own);
  double sum = 0;
  for (int stride = 1; stride < N * N * N; stride *= N) {
    const int along = own / stride % N, before = own - stride, after = own + stride;
    if (along > 0) sum += flow(cell, t[own], cell_of(block, before), t[before]);
    if (along + 1 < N) sum += flow(cell, t[own], cell_of(block, after), t[after]);
  }
  gain[own] = sum;
}

kernel void face(Side left, Side right, global const double* t_left, global const double* t_right,
                 global double* gain_left, global double* gain_right) {
  const int u = get_global_id(0), v = get_global_id(1);
  const int a = left.first + u * left.along_u + v * left.along_v;
  const int b = right.first + u * right.along_u + v * right.along_v;
  const double heat = flow(cell_of(left.block, a), t_left[a], cell_of(right.block, b), t_right[b]);
  gain_left[a] += heat;
  gain_right[b] -= heat;
}

kernel void advance(Block block, double dt, global const double* gain, global double* t) {
  const int own = get_global_id(0);
  t[own] += dt * gain[own] / cell_of(block, own).volume;
})";
}

/// One buffer for each block and field. weft is told nothing of the geometry, or of devices.
class Solver {
 public:
  Solver(const weft::Context& context, const Mesh& mesh, const Field& field) {
    std::vector<weft::Buffer<double>> gain;
    for (const std::vector<double>& values : field) {
      t_.push_back(context.buffer<double>(values));
      gain.push_back(context.buffer<double>(mesh.cells_in_block()));
    }
    const std::string source = kernels_for(mesh);
    const weft::Kernel inside = context.kernel(source, "inside");
    const weft::Kernel face = context.kernel(source, "face");
    const weft::Kernel advance = context.kernel(source, "advance");
    const weft::Range cells(mesh.cells_in_block());
    step_ = context.record([&] {
      for (std::size_t b = 0; b < t_.size(); ++b)
        context.launch(inside, cells, mesh.blocks[b], weft::read(t_[b]), weft::overwrite(gain[b]));
      for (const auto& [blocks, sides] : mesh.faces) {
        const auto [l, r] = blocks;
        context.launch(face, {mesh.cells, mesh.cells}, sides[0], sides[1], weft::read(t_[l]),
                       weft::read(t_[r]), weft::accumulate(gain[l]), weft::accumulate(gain[r]));
      }
      for (std::size_t b = 0; b < t_.size(); ++b)
        context.launch(advance, cells, mesh.blocks[b], time_step(mesh), weft::read(gain[b]),
                       weft::update(t_[b]));
    });
  }

  weft::Event run(int steps) const { return step_.run(steps); }
  int device_of(std::size_t block) const { return t_[block].home().index(); }

  Field to_host() const {
    Field field;
    for (const weft::Buffer<double>& block : t_) field.push_back(block.to_host());
    return field;
  }

 private:
  std::vector<weft::Buffer<double>> t_;
  weft::Recording step_;
};

}  // namespace shell
