#pragma once

#include <optional>

#include "support/lapack.hpp"
#include "support/trials.hpp"

/// Trials of the dense routines: A is m x n, or m x m, and there are k right-hand sides.
namespace testing {

using Codes = std::vector<std::int32_t>;

/// Where each entry's pivots or taus start, and where they end.
inline std::vector<Index> note_starts(const std::vector<Shape>& shapes) {
  std::vector<Index> starts = {0};
  for (const Shape shape : shapes)
    starts.push_back(starts.back() + std::min(shape.rows, shape.cols));
  return starts;
}

inline Trial trial_within(Index count, Index least, Index most, Index least_sides,
                          Index most_sides) {
  return uniform_trial(count, draw(least, most), draw(least, most), draw(least_sides, most_sides));
}

/// Each algorithm, on the kernels for size classes.
inline std::vector<Trial> small_dense_trials() {
  std::vector<Trial> trials;
  for (int round = 0; round < (full() ? 20 : 2); ++round) {
    for (const Index count : {1, 4, 5, 37})
      trials.push_back(trial_within(count, round % 2 == 0 ? 0 : 5, 8, 0, count == 4 ? 70 : 5));
    trials.push_back(trial_within(3, 17, 32, 0, 9));
    trials.push_back(trial_within(2, 33, 50, 0, 70));
    trials.push_back(trial_within(1, 51, 140, 0, 9));
  }
  trials.push_back(uniform_trial(2, 40, 0, 3));
  // By columns, and with the option that inverts, in several panels.
  trials.push_back(uniform_trial(2, 250, 41, 3));
  trials.back().layouts = {};
  trials.back().options = 2;
  trials.push_back(trial_within(1, 257, 290, 16, 40));
  return trials;
}

/// Those, and if it `is_thorough` ragged batches and large ones, which take kernels of their own.
template <class T>
std::vector<Trial> dense_trials(bool is_thorough) {
  std::vector<Trial> trials = small_dense_trials();
  if (!is_thorough) return trials;
  trials.push_back(ragged_trial(draw(0, 1) == 0 ? Packing::ragged : Packing::scattered));
  for (int round = 0; round < (full() ? 8 : 1); ++round) {
    for (const auto& [least, most] : {std::pair{2, 32}, {33, full() ? 200 : 70}}) {
      Trial& trial = trials.emplace_back(trial_within(1, least, most, 1, round % 2 == 0 ? 2 : 20));
      const auto size = trial.sizes.front();
      const Index side = std::min(size[0], size[1]);
      trial.sizes.resize(std::max<Index>(large_count<T>(side * side), 101), size);
      if (draw(0, 1) == 0) trial.layouts = {};
    }
  }
  if (full()) {
    trials.push_back(ragged_trial(Packing::ragged, 20000));
    trials.push_back(ragged_trial(Packing::scattered));
    trials.back().sizes[5] = {530, 520, 20, 1};
  }
  return trials;
}

/// The few that a simulator has time for. With 16 KiB of local memory the larger take several
/// panels, and the tall one takes scratch memory.
inline std::vector<Trial> simulated_trials() {
  std::vector<Trial> trials;
  for (const Index options : {0, 2, 5, 13}) {
    trials.push_back(uniform_trial(5, draw(3, 4), draw(2, 4), 2));
    trials.back().options = options;
    trials.push_back(uniform_trial(1, draw(33, 35), options == 2 ? 44 : 33, 3));
    trials.back().options = options;
  }
  trials.push_back({{{3, 2, 1, 1}, {0, 0, 1, 1}, {2, 3, 2, 1}, {3, 2, 1, 1}, {33, 9, 2, 1}},
                    Packing::scattered});
  trials.push_back(uniform_trial(1, 60, 17, 1));
  trials.back().options = 0;
  return trials;
}

/// Calls `check(context, trial)` on every target. Compiles are slow on a CPU, where a sample has
/// only the types whose BLAS letters are in `sample`, and only the first of them gets kernels of
/// its own.
template <class T>
void for_each_dense_trial(std::string_view sample, const auto& check) {
  const std::size_t place = sample.find(reference::for_type<T>('s', 'd', 'c', 'z'));
  for_each_dense_target([&](const weft::Context& context) {
    const weft::DeviceKind kind = context.device(0).description().kind;
    const bool has_all = full() || kind != weft::DeviceKind::cpu;
    if (!can_run<T>(context) || (!has_all && place == std::string_view::npos)) return;
    for (const Trial& trial : kind == weft::DeviceKind::simulator
                                  ? simulated_trials()
                                  : dense_trials<T>(has_all || place == 0)) {
      INFO(trial.name());
      check(context, trial);
    }
  });
}

/// The view of A that factors stand for.
struct Turn {
  template <class Factors>
  Factors of(Factors factors) const {
    if (transposed) factors = factors.transposed();
    return conjugated ? factors.conjugated() : factors;
  }
  template <class T>
  reference::Matrix<T> of(reference::Matrix<T> matrix) const {
    const bool conjugates = conjugated != transposed;
    if (conjugates) matrix.conjugated = !matrix.conjugated;
    if (!transposed) return matrix;
    return matrix.turned(true).as(matrix.structure, !matrix.upper);
  }

  bool transposed = false;
  bool conjugated = false;
};
inline Turn turned_by(const Trial& trial) { return {trial.has(2), trial.has(3)}; }

/// Checks `solve(turn, b, x)` for a square `a`. Option 0 solves in place; option 1, unless 0 is set
/// too, gives no B and wants the inverse.
template <class T>
void check_solutions(const weft::Context& context, const Trial& trial, const Operand<T>& a,
                     Turn turn, const auto& solve,
                     reference::Structure structure = reference::Structure::general,
                     bool upper = false) {
  using Fill = Operand<T>::Fill;
  const bool inverts = trial.has(1) && !trial.has(0);
  const std::vector<Shape> shapes = trial.shapes(0, inverts ? 0 : 2);
  Operand<T> b(context, shapes, trial.packing, trial.layouts[1], Fill::random);
  Operand<T> separate(context, shapes, trial.packing, trial.layouts[2], Fill::poison);
  Operand<T>& x = trial.has(0) ? b : separate;
  const Codes codes =
      solve(turn, inverts ? std::nullopt : std::optional(b.view()), x.view()).to_host();
  x.read_back();
  CHECK(worst_of(trial.count(), [&](Index i) {
          const reference::Matrix<T> matrix = turn.of(a.before(i).as(structure, upper));
          return inverts ? reference::inverse_error(matrix, x.after(i))
                         : reference::solve_error(matrix, b.before(i), x.after(i));
        }) <= 1);
  // Among many random matrices, a few really are singular to single precision.
  CHECK(std::ranges::count(codes, 0) >= trial.count() - 1 - trial.count() / 1000);
}

}  // namespace testing
