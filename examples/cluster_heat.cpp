// Heat in a periodic block that has a cube of cells on each rank of an MPI job. It is timed beside
// ranks that each step a cube of their own, and so exchange nothing.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <random>
#include <weft/mpi.hpp>

namespace {

/// Until the last rank has ended.
double seconds_for(const weft::Grid<double>& grid, int steps) {
  const weft::Stencil heat = {{{0, 0, 0}, 0.25},   {{-1, 0, 0}, 0.125}, {{1, 0, 0}, 0.125},
                              {{0, -1, 0}, 0.125}, {{0, 1, 0}, 0.125},  {{0, 0, -1}, 0.125},
                              {{0, 0, 1}, 0.125}};
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  weft::apply(heat, grid, {.steps = steps, .boundary = weft::Boundary::periodic}).wait();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

bool run(int side, int steps) {
  const weft::Cluster cluster(MPI_COMM_WORLD);
  const auto block = cluster.grid<double>({side, side, side * cluster.size()});
  std::vector<double> own(block.values().size());
  std::mt19937_64 random(block.first());
  for (double& value : own) value = std::generate_canonical<double, 53>(random);
  block.values().assign(own);
  const auto cube = cluster.context().grid<double>({side, side, side}, own);
  const weft::Batch<double> heat_before = weft::sum(block);

  // The first round compiles the kernels, and the median leaves it out.
  std::array<double, 7> together{};
  std::array<double, 7> apart{};
  for (std::size_t round = 0; round < together.size(); ++round) {
    together[round] = seconds_for(block, steps);
    apart[round] = seconds_for(cube, steps);
  }
  const auto rate = [&](auto seconds) {
    std::ranges::sort(seconds);
    return 1e-9 * static_cast<double>(own.size()) * cluster.size() * steps / seconds[3];
  };

  const double change = weft::sum(block).to_host()[0] / heat_before.to_host()[0] - 1;
  const bool is_right = std::abs(change) < 1e-10;
  if (cluster.rank() == 0) {
    fmt::print(
        "{} ranks: {:.2f} billion cell updates a second, {:.0f}% of {:.2f} with no exchange\n",
        cluster.size(), rate(together), 100 * rate(together) / rate(apart), rate(apart));
    fmt::print("The heat changed by {:.1e} of itself ({}). Rank 0 sent {} bytes in {} messages.\n",
               change, is_right ? "right" : "WRONG", cluster.traffic().bytes,
               cluster.traffic().messages);
  }
  return is_right;
}

}  // namespace

int main(int argc, char** argv) try {
  int side = 256;
  int steps = 48;
  CLI::App app("Heat in a block, over the ranks of an MPI job");
  app.add_option("--side", side, "Cells along each edge of a rank's cube")
      ->check(CLI::Range(8, 4096));
  app.add_option("--steps", steps, "Time steps in each round")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  int level = 0;
  MPI_Init_thread(&argc, &argv, weft::mpi_thread_level, &level);
  const bool is_right = run(side, steps);
  MPI_Finalize();
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "cluster_heat: " << error.what() << '\n';
  return 1;
}
