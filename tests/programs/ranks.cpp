// Runs on each rank of a job, for the suite `mpi`. Its arguments: a seed, and which trial to run.
#include <fmt/format.h>

#include <iostream>
#include <random>
#include <source_location>
#include <weft/mpi.hpp>

#include "support/reference.hpp"
#include "support/reference_stencil.hpp"

namespace {

using weft::Boundary;
using weft::ErrorCode;
using weft::Index;
using Floats = std::vector<float>;

void require(bool holds, std::string_view what = "",
             std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << "Line " << where.line() << " failed: " << what << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void require_error(ErrorCode code, std::initializer_list<std::string_view> parts, const auto& call,
                   std::source_location where = std::source_location::current()) {
  try {
    call();
    require(false, "nothing was thrown", where);
  } catch (const weft::Error& error) {
    require(error.code() == code, error.what(), where);
    for (const std::string_view part : parts)
      require(std::string_view(error.what()).contains(part), error.what(), where);
  }
}

/// All ranks draw the same numbers.
class Trials {
 public:
  Trials(const weft::Cluster& cluster, std::uint64_t seed) : cluster_(&cluster), random_(seed) {}

  void stencils() {
    const std::array<weft::Stencil, 3> stencils = {
        weft::Stencil{{{-8}, 0.5}, {{3}, -0.75}},
        weft::Stencil{{{0, -1}, 0.5}, {{-1, 0}, 0.25}, {{1, 2}, -0.5}},
        weft::Stencil{{{0, 0, -1}, 0.5}, {{1, 1, 0}, 0.25}, {{-1, 0, 1}, -0.5}}};
    for (int trial = 0; trial < 24; ++trial) {
      const std::array<weft::Extents, 3> extents = {weft::Extents(draw(1, 300)),
                                                    {draw(1, 40), draw(1, 120)},
                                                    {draw(1, 12), draw(1, 12), draw(10, 70)}};
      const weft::Boundaries walls = weft::Faces(Boundary::fixed(2), Boundary::zero_gradient);
      check_stencil(stencils.at(trial % 3), extents.at(trial % 3),
                    {draw(1, 20), trial % 2 == 0 ? walls : Boundary::periodic});
    }
  }

  void wave() {
    const weft::Extents extents(20, draw(40, 90));
    const weft::Stencil laplacian = {{{0, -4}, 0.25}, {{1, 0}, -0.5}, {{0, 3}, 0.25}};
    const weft::Update step("u' = 2*u - old + c[0, 1]*lap(u); old' = u", {{"lap", laplacian}});
    std::vector<reference::Field<float>> fields;
    std::vector<weft::Grid<float>> grids;
    for (int field = 0; field < 3; ++field) {
      fields.push_back({extents, Boundary::periodic, values_for(extents)});
      grids.push_back(spread(extents, fields.back().values));
    }
    for (const Index steps : {1, 1, 7}) {
      weft::apply(step, {{"u", grids[0]}, {"old", grids[1]}, {"c", grids[2]}},
                  {steps, Boundary::periodic});
      reference::take_steps<float>(fields,
                                   {[&](const auto& old) {
                                      return 2 * old(0) - old(1) +
                                             old(2, {0, 1}) * old(laplacian, 0);
                                    },
                                    [](const auto& old) { return old(0); }},
                                   steps);
    }
    for (int field = 0; field < 3; ++field) check_gathered(grids[field], fields[field].values);
  }

  void large_slabs() {
    constexpr Index row = 2048;
    const Index rows = 2100 * cluster_->size() + 1;
    const auto grid = cluster_->grid<float>({row, rows});
    const auto number_at = [&](Index cell) {
      return static_cast<float>(cell % (row * rows) % 9973);
    };
    Floats own(grid.values().size());
    require(std::ssize(own) <= 2101 * row, "a rank holds only its share");
    for (Index at = 0; at < std::ssize(own); ++at) own[at] = number_at(grid.first() + at);
    grid.values().assign(own);
    const weft::Traffic before = cluster_->traffic();
    weft::apply({{{0, 1}, 1}}, grid, {48, Boundary::periodic});
    own = grid.to_host();
    for (Index at = 0; at < std::ssize(own); ++at)
      require(own[at] == number_at(grid.first() + at + 48 * row));
    const weft::Traffic after = cluster_->traffic();
    require(after.bytes - before.bytes == (cluster_->size() > 1 ? row * 2 * 48 * 4 : 0),
            "only halos move");
    require(after.messages - before.messages <= 48, "fused steps send fewer messages");
  }

  void reductions() {
    for (const weft::Extents& extents :
         {weft::Extents(3, 17), weft::Extents(301, draw(700, 900))}) {
      Floats values = values_for(extents);
      long double sum = 0;
      long double squares = 0;
      for (float& value : values) {
        sum += value -= 2;
        squares += static_cast<long double>(value) * value;
      }
      const auto grid = spread(extents, values);
      require(std::abs(weft::sum(grid).to_host().at(0) / sum - 1) < 1e-5);
      require(std::abs(weft::norm(grid).to_host().at(0) / std::sqrt(squares) - 1) < 1e-5);
      require(weft::maximum(grid).to_host().at(0) == std::ranges::max(values));
      values.back() = NAN;
      require(std::isnan(weft::maximum(cluster_->scatter<float>(extents, values)).to_host().at(0)));
    }
  }

  void batches() {
    const int root = cluster_->size() - 1;
    std::vector<weft::Shape> shapes(draw(200, 300), {3, 3});
    for (int entry = 0; entry < 20; ++entry) shapes[entry] = {draw(15, 20), draw(15, 20)};
    const weft::Shares shares = cluster_->shares(shapes);
    require(cluster_->size() == 1 || shares.count(0) < 20, "large entries weigh more");
    Index size = 0;
    for (const auto [rows, cols] : shapes) size += rows * cols;
    Floats values = reference::random_values<float>(size, random_);
    const auto given = [&] { return cluster_->rank() == root ? values : Floats(); };
    const auto ragged = cluster_->scatter<float>(shares, shapes, given(), root);
    require(ragged.count() == shares.count(cluster_->rank()));
    weft::scal(2, ragged);
    for (float& value : values) value *= 2;
    require(cluster_->gather(ragged, root) == given());

    values.resize(12);
    const auto few = cluster_->scatter<float>(cluster_->shares(2), {2, 3}, given(), root);
    require(cluster_->gather(few, root) == given());
  }

  void disagreements() const {
    const int last = cluster_->size() - 1;
    const bool is_odd = cluster_->rank() == last;
    const std::string who = fmt::format("on rank {}", last);
    require_error(ErrorCode::shape_mismatch, {who, "10 x 41 floats", "on rank 0", "10 x 40 floats"},
                  [&] { cluster_->grid<float>({10, is_odd ? 41 : 40}); });
    const auto grid = cluster_->grid<float>({40});
    const Floats ones(grid.values().size(), 1);
    if (!is_odd) grid.values().assign(ones);
    const auto step = [&](Index steps) {
      weft::apply({{{1}, 1}}, grid, {steps, Boundary::periodic});
    };
    require_error(ErrorCode::unwritten_data, {who}, [&] { step(3); });
    grid.values().assign(ones);
    require_error(ErrorCode::shape_mismatch, {who, "4 steps", "3 steps"},
                  [&] { step(is_odd ? 4 : 3); });
    require_error(ErrorCode::invalid_argument, {who, "steps is -1"},
                  [&] { step(is_odd ? -1 : 3); });
    require_error(ErrorCode::shape_mismatch, {"sum", "apply"},
                  [&] { is_odd ? step(1) : void(weft::sum(grid)); });
    require_error(ErrorCode::shape_mismatch, {"on rank 0", "3 values"},
                  [&] { cluster_->scatter<float>({40}, Floats(3)); });
    require_error(ErrorCode::unsupported, {"recorded"},
                  [&] { cluster_->context().record([&] { step(2); }); });
    const auto other = cluster_->scatter<float>({40}, Floats(40));
    require_error(ErrorCode::shape_mismatch, {who, "from grid"},
                  [&] { cluster_->gather(is_odd ? other : grid); });
    require_error(ErrorCode::shape_mismatch, {who, "shapes"}, [&] {
      cluster_->scatter<float>(cluster_->shares(4), is_odd ? weft::Shape(2, 3) : weft::Shape(3, 2),
                               Floats(24));
    });
    step(3);
    require(weft::sum(grid).to_host() == Floats{40});
  }

  void failures() {
    const weft::Extents extents(8 * cluster_->size());
    const Floats values = values_for(extents);
    const auto grid = spread(extents, values);
    if (cluster_->rank() == 1) {
      cluster_->context().host([](auto) { throw std::runtime_error("the disk is full"); },
                               weft::overwrite(grid.values()));
    }
    const auto require_failure = [](const auto& call) {
      require_error(ErrorCode::task_failed, {"the disk is full"}, call);
    };
    require_failure([&] { weft::sum(grid).to_host(); });
    require_failure([&] { cluster_->gather(grid); });
    weft::apply({{{-8}, 1}}, grid, {cluster_->size(), Boundary::fixed(0)});
    require_failure([&] { grid.to_host(); });

    grid.values().assign(std::span(values).subspan(grid.first(), 8));
    weft::apply({{{0}, 1}, {{1}, 0}}, grid, {1, Boundary::fixed(0)});
    check_gathered(grid, values);
  }

 private:
  Index draw(Index low, Index high) { return std::uniform_int_distribution(low, high)(random_); }

  Floats values_for(const weft::Extents& extents) {
    return reference::random_values<float>(extents.cells[0] * extents.cells[1] * extents.cells[2],
                                           random_);
  }

  /// Over all devices of each rank.
  weft::Grid<float> spread(const weft::Extents& extents, const Floats& values) const {
    const auto grid = cluster_->grid<float>(extents, {cluster_->context().devices()});
    grid.values().assign(std::span(values).subspan(grid.first(), grid.values().size()));
    return grid;
  }

  void check_gathered(const weft::Grid<float>& grid, const Floats& expected) const {
    require(cluster_->gather(grid) == (cluster_->rank() == 0 ? expected : Floats()),
            fmt::format("a grid of {} cells", expected.size()));
  }

  void check_stencil(const weft::Stencil& stencil, const weft::Extents& extents,
                     const weft::StencilOptions& options) {
    const Floats values = values_for(extents);
    const auto grid =
        draw(0, 1) == 0 ? spread(extents, values) : cluster_->scatter<float>(extents, values);
    weft::apply(stencil, grid, options);
    check_gathered(grid, reference::apply_stencil(stencil, extents, options, values));
  }

  const weft::Cluster* cluster_;
  std::mt19937_64 random_;
};

void run_trial(std::uint64_t seed, std::string_view trial, int rank) {
  if (trial == "threads") {
    return require_error(ErrorCode::unsupported, {"MPI_THREAD_FUNNELED", "MPI_THREAD_MULTIPLE"},
                         [] { weft::Cluster{MPI_COMM_WORLD}; });
  }
  if (trial == "devices") {
    const weft::Cluster cluster(MPI_COMM_WORLD);
    const auto devices = cluster.context().devices();
    return fmt::print("rank {} has {} of {} units\n", rank, devices.size(),
                      devices.front().description().compute_units);
  }
  const weft::Context context;
  const weft::Cluster cluster(MPI_COMM_WORLD, context);
  Trials trials(cluster, seed);
  if (trial == "results") {
    trials.stencils();
    trials.wave();
    trials.large_slabs();
    trials.reductions();
    return trials.batches();
  }
  trials.disagreements();
  trials.failures();
  if (rank == 1) return;
  require_error(ErrorCode::task_failed, {"rank 1 has closed"}, [&] { cluster.grid<float>({8}); });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view trial = argc == 3 ? argv[2] : "";
  require_error(ErrorCode::invalid_argument, {"MPI_Init_thread"},
                [] { weft::Cluster{MPI_COMM_WORLD}; });
  int level = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, trial == "threads" ? MPI_THREAD_FUNNELED : weft::mpi_thread_level,
                  &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  require(argc == 3, "give a seed and a trial");
  run_trial(std::stoull(argv[1]), trial, rank);
  std::optional<weft::Cluster> outliving;
  std::optional<weft::Grid<float>> grid;
  if (trial == "errors") {
    grid = outliving.emplace(MPI_COMM_WORLD).scatter<float>({64}, Floats(64, 1));
    weft::apply({{{1}, 1}}, *grid, {50, Boundary::periodic});
  }
  MPI_Finalize();
  if (grid) {
    require(grid->to_host() == Floats(grid->values().size(), 1));
    require_error(ErrorCode::task_failed, {"closed"}, [&] { weft::sum(*grid); });
  }
  fmt::print("rank {} is done\n", rank);
} catch (const std::exception& error) {
  require(false, error.what());
}
