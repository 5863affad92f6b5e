#pragma once

#include <array>
#include <cstdint>
#include <vector>

/// A spherical shell, as the six patches of a cubed sphere.
namespace shell {

inline constexpr double inner_radius = 1;
inline constexpr double outer_radius = 2;

/// A cube of cells. Patch 2a faces down axis a and patch 2a + 1 up it; k counts outwards.
struct Block {
  std::int32_t patch, i, j, k;

  bool operator==(const Block&) const = default;
};

/// The cells of a block along one of its faces: (u, v) is cell first + u along_u + v along_v.
struct Side {
  Block block;
  std::int32_t first, along_u, along_v;
};

/// Where two blocks meet. Equal (u, v) on its two sides are neighbours.
struct Face {
  std::array<int, 2> blocks;
  std::array<Side, 2> sides;
};

struct Mesh {
  /// A patch has `across` x `across` x `layers` blocks of `cells` cubed cells, at least 2 cubed.
  /// Blocks and faces are numbered at random, from `seed`.
  Mesh(int across, int layers, int cells, std::uint64_t seed);

  int cells_in_block() const { return cells * cells * cells; }

  int across;
  int layers;
  int cells;
  std::vector<Block> blocks;
  std::vector<Face> faces;
};

}  // namespace shell
