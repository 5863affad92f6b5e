// A finite-volume solver on 3,072 blocks, which weft places on the devices by itself.
#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numbers>

#include "../picture.hpp"
#include "solver.hpp"

namespace shell {
namespace {

using Vector = std::array<double, 3>;

struct Options {
  int across = 8;
  int cells = 8;
  int steps = 10;
  std::uint64_t seed = 1;
  std::string picture = "shell.png";
};

double seconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The colour of the block around a point of the shell, darker near its edges.
Vector colour_in(const Mesh& mesh, const std::vector<int>& devices, const Vector& point) {
  constexpr std::array<Vector, 8> palette = {{{86, 180, 233},
                                              {230, 159, 0},
                                              {0, 158, 115},
                                              {204, 121, 167},
                                              {240, 228, 66},
                                              {0, 114, 178},
                                              {213, 94, 0},
                                              {170, 170, 170}}};
  const auto facing =
      std::ranges::max_element(point, {}, [](double x) { return std::abs(x); }) - point.begin();
  const auto along = [&](int axis) {
    return (std::atan(point[(facing + axis) % 3] / std::abs(point[facing])) * 2 / std::numbers::pi +
            0.5) *
           mesh.across;
  };
  const double radius = std::hypot(point[0], point[1], point[2]);
  const Vector at = {along(1), along(2),
                     (radius - inner_radius) / (outer_radius - inner_radius) * mesh.layers};
  const auto index = [&](int axis) {
    return std::min(static_cast<int>(at[axis]), mesh.across - 1);
  };
  const int patch = static_cast<int>(2 * facing) + (point[facing] > 0 ? 1 : 0);
  Vector colour =
      palette[devices[patch + 6 * (index(0) + mesh.across * (index(1) + mesh.across * index(2)))] %
              8];
  const auto edges =
      std::ranges::count_if(at, [](double x) { return std::abs(x - std::round(x)) < 0.06; });
  for (double& level : colour) level *= edges > 1 ? 0.45 : 1;
  return colour;
}

/// The shell from two opposite corners, with the nearest eighth cut away, coloured by device.
void write_placement(const Mesh& mesh, const Solver& solver, const std::string& path) {
  std::vector<int> devices(mesh.blocks.size());
  for (std::size_t number = 0; number < devices.size(); ++number) {
    const auto [patch, i, j, k] = mesh.blocks[number];
    devices[patch + 6 * (i + mesh.across * (j + mesh.across * k))] = solver.device_of(number);
  }
  constexpr int side = 400;
  write_picture(path, 2 * side, side, [&](int column, int row) {
    const double sign = column < side ? 1 : -1;
    const double x = (2.1 * (column % side) / side - 1.05) * outer_radius / std::numbers::sqrt2;
    const double y = (1.05 - 2.1 * row / side) * outer_radius / std::sqrt(6);
    for (int depth = side; depth > -side; --depth) {
      const double z = depth * outer_radius / side / std::numbers::sqrt3;
      const Vector seen = {z + x - y, z - x - y, z + 2 * y};
      const double radius = std::sqrt(2 * x * x + 6 * y * y + 3 * z * z);
      if (radius < inner_radius || radius > outer_radius || std::ranges::min(seen) > 0) continue;
      Vector colour = colour_in(mesh, devices, {sign * seen[0], sign * seen[1], sign * seen[2]});
      for (double& level : colour) level *= 0.75 + 0.25 * depth / side;
      return colour;
    }
    return Vector{255, 255, 255};
  });
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Heat conduction in a spherical shell, on the devices in WEFT_DEVICES");
  app.add_option("--blocks", options.across, "Blocks along each edge of a patch")
      ->check(CLI::Range(1, 32));
  app.add_option("--cells", options.cells, "Cells along each edge of a block")
      ->check(CLI::Range(2, 32));
  app.add_option("--steps", options.steps, "Time steps")->check(CLI::Range(2, 1000000));
  app.add_option("--seed", options.seed, "Picks the numbering of the blocks");
  app.add_option("--picture", options.picture, "The PNG file for the placement");
  CLI11_PARSE(app, argc, argv);

  const weft::Context context;
  const Mesh mesh(options.across, options.across, options.cells, options.seed);
  Field expected = initial_field(mesh);
  const double heat = total_heat(mesh, expected);
  const Solver solver(context, mesh, expected);
  for (const weft::Device device : context.devices()) {
    int blocks = 0;
    for (std::size_t block = 0; block < mesh.blocks.size(); ++block)
      blocks += solver.device_of(block) == device.index() ? 1 : 0;
    fmt::print("Device {}: {} blocks on {}\n", device.index(), blocks, device.description().name);
  }

  solver.run(1).wait();
  const weft::Counters before = context.counters();
  const int timed = options.steps - 1;
  const double time = seconds([&] { solver.run(timed).wait(); });
  const weft::Counters after = context.counters();
  fmt::print("A step: {:.2f} ms, {} tasks, {} bytes between devices in {} copies\n",
             1e3 * time / timed, (after.launches - before.launches) / timed,
             (after.bytes_between_devices - before.bytes_between_devices) / timed,
             (after.copies - before.copies) / timed);

  const Field found = solver.to_host();
  serial_steps(mesh, options.steps, expected);
  const double error = difference(found, expected);
  const double lost = std::abs(total_heat(mesh, found) / heat - 1);
  const bool is_right = error < 1e-12 && lost < 1e-12;
  fmt::print("Error against the serial reference: {:.1e}; heat lost: {:.1e} ({})\n", error, lost,
             is_right ? "right" : "WRONG");
  write_placement(mesh, solver, options.picture);
  fmt::print("Wrote {}\n", options.picture);
  return is_right ? 0 : 1;
}

}  // namespace
}  // namespace shell

int main(int argc, char** argv) {
  try {
    return shell::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "shell: " << error.what() << '\n';
    return 1;
  }
}
