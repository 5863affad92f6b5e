#include "mesh.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace shell {
namespace {

/// A block's corner, as a point on a cube's surface and a layer. Patches agree on it.
using Point = std::array<int, 4>;

/// A block's four corners on one of its sides, and the cell in each.
struct Corners {
  int block = 0;
  std::array<Point, 4> points{};
  std::array<int, 4> cells{};
};

Corners corners_of(const Mesh& mesh, int number, int axis, int end) {
  const Block& block = mesh.blocks[number];
  Corners corners{number};
  for (int corner = 0; corner < 4; ++corner) {
    std::array<int, 3> step{};
    step[axis] = end;
    step[(axis + 1) % 3] = corner % 2;
    step[(axis + 2) % 3] = corner / 2;
    Point& point = corners.points[corner];
    const int facing = block.patch / 2;
    point[facing] = block.patch % 2 * mesh.across;
    point[(facing + 1) % 3] = block.i + step[0];
    point[(facing + 2) % 3] = block.j + step[1];
    point[3] = block.k + step[2];
    corners.cells[corner] =
        (mesh.cells - 1) * (step[0] + mesh.cells * (step[1] + mesh.cells * step[2]));
  }
  return corners;
}

/// One side of a face, with u and v running as they do in `frame`.
Side side_of(const Mesh& mesh, const Corners& own, const Corners& frame) {
  const auto cell = [&](int corner) {
    return own.cells[std::ranges::find(own.points, frame.points[corner]) - own.points.begin()];
  };
  const int steps = mesh.cells - 1;
  return {mesh.blocks[own.block], cell(0), (cell(1) - cell(0)) / steps,
          (cell(2) - cell(0)) / steps};
}

std::vector<Face> faces_of(const Mesh& mesh) {
  std::vector<Face> faces;
  std::map<std::array<Point, 4>, Corners> unmatched;
  for (int side = 0; side < 6 * std::ssize(mesh.blocks); ++side) {
    const Corners own = corners_of(mesh, side / 6, side % 3, side % 6 / 3);
    std::array<Point, 4> key = own.points;
    std::ranges::sort(key);
    const auto [known, is_new] = unmatched.try_emplace(key, own);
    if (is_new) continue;
    const Corners& other = known->second;
    faces.push_back(
        {{other.block, own.block}, {side_of(mesh, other, other), side_of(mesh, own, other)}});
  }
  return faces;
}

}  // namespace

Mesh::Mesh(int blocks_across, int block_layers, int cells_across, std::uint64_t seed)
    : across(blocks_across), layers(block_layers), cells(cells_across) {
  for (int number = 0; number < 6 * across * across * layers; ++number) {
    const int column = number / 6;
    blocks.push_back(
        {number % 6, column % across, column / across % across, column / across / across});
  }
  std::mt19937_64 random(seed);
  std::ranges::shuffle(blocks, random);
  faces = faces_of(*this);
  std::ranges::shuffle(faces, random);
}

}  // namespace shell
