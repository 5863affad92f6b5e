#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace shell {
namespace {

struct Cell {
  std::array<double, 3> centre{};
  double volume = 0;
};

Cell cell_of(const Mesh& mesh, const Block& block, int number) {
  const int n = mesh.cells;
  const std::array index = {block.i * n + number % n, block.j * n + number / n % n,
                            block.k * n + number / n / n};
  const double angle = std::numbers::pi / 2 / (mesh.across * n);
  const double height = (outer_radius - inner_radius) / (mesh.layers * n);
  const double x = std::tan((index[0] + 0.5) * angle - std::numbers::pi / 4);
  const double y = std::tan((index[1] + 0.5) * angle - std::numbers::pi / 4);
  const double radius = inner_radius + (index[2] + 0.5) * height;
  const double length = std::hypot(1, x, y);
  Cell cell{.volume = radius * radius * height * angle * angle * (1 + x * x) * (1 + y * y) /
                      std::pow(length, 3)};
  const int facing = block.patch / 2;
  cell.centre[facing] = (block.patch % 2 == 0 ? -radius : radius) / length;
  cell.centre[(facing + 1) % 3] = radius * x / length;
  cell.centre[(facing + 2) % 3] = radius * y / length;
  return cell;
}

double squared_distance(const std::array<double, 3>& a, const std::array<double, 3>& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
         (a[2] - b[2]) * (a[2] - b[2]);
}

void each_cell(const Mesh& mesh, const auto& visit) {
  for (std::size_t block = 0; block < mesh.blocks.size(); ++block) {
    for (int cell = 0; cell < mesh.cells_in_block(); ++cell) visit(block, cell);
  }
}

/// Calls `visit(block, cell, other block, other cell)` once for each pair of neighbours.
void each_pair(const Mesh& mesh, const auto& visit) {
  const int n = mesh.cells;
  each_cell(mesh, [&](std::size_t block, int cell) {
    for (const int stride : {1, n, n * n}) {
      if (cell / stride % n + 1 < n) visit(block, cell, block, cell + stride);
    }
  });
  for (const auto& [blocks, sides] : mesh.faces) {
    for (int at = 0; at < n * n; ++at) {
      const auto cell = [&](const Side& side) {
        return side.first + at % n * side.along_u + at / n * side.along_v;
      };
      visit(blocks[0], cell(sides[0]), blocks[1], cell(sides[1]));
    }
  }
}

Field zeros(const Mesh& mesh) {
  return {mesh.blocks.size(), std::vector<double>(mesh.cells_in_block())};
}

}  // namespace

Field initial_field(const Mesh& mesh) {
  Field field = zeros(mesh);
  each_cell(mesh, [&](std::size_t block, int cell) {
    const double distance =
        squared_distance(cell_of(mesh, mesh.blocks[block], cell).centre, {0.9, 0.9, 0.9});
    field[block][cell] = 0.2 + 0.8 * std::exp(-2 * distance);
  });
  return field;
}

double time_step(const Mesh& mesh) {
  const double finest =
      std::min(inner_radius / mesh.across, (outer_radius - inner_radius) / mesh.layers) /
      mesh.cells;
  return finest * finest / 40;
}

void serial_steps(const Mesh& mesh, int steps, Field& field) {
  std::vector<std::vector<Cell>> cells(mesh.blocks.size());
  each_cell(mesh, [&](std::size_t block, int cell) {
    cells[block].push_back(cell_of(mesh, mesh.blocks[block], cell));
  });
  for (int step = 0; step < steps; ++step) {
    Field gain = zeros(mesh);
    each_pair(mesh, [&](std::size_t left, int a, std::size_t right, int b) {
      const auto potential = [](double t) { return t * t * t * std::sqrt(t); };
      const double flow = (cells[left][a].volume + cells[right][b].volume) / 2 *
                          (potential(field[right][b]) - potential(field[left][a])) /
                          squared_distance(cells[left][a].centre, cells[right][b].centre);
      gain[left][a] += flow;
      gain[right][b] -= flow;
    });
    const double dt = time_step(mesh);
    each_cell(mesh, [&](std::size_t block, int cell) {
      field[block][cell] += dt * gain[block][cell] / cells[block][cell].volume;
    });
  }
}

double total_heat(const Mesh& mesh, const Field& field) {
  long double sum = 0;
  each_cell(mesh, [&](std::size_t block, int cell) {
    sum += field[block][cell] * cell_of(mesh, mesh.blocks[block], cell).volume;
  });
  return static_cast<double>(sum);
}

double difference(const Field& a, const Field& b) {
  double worst = 0;
  for (std::size_t block = 0; block < a.size(); ++block) {
    for (std::size_t cell = 0; cell < a[block].size(); ++cell) {
      const double error = std::abs(a[block][cell] - b[block][cell]);
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
  }
  return worst;
}

}  // namespace shell
