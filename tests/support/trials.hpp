#pragma once

#include <fmt/ranges.h>

#include "support/operand.hpp"

namespace testing {

/// The sizes and layouts of one call of a BLAS routine.
struct Trial {
  /// Dimensions 0, 1 and 2 are m, n and k; 3 is always 1.
  std::vector<Shape> shapes(int rows, int cols) const {
    std::vector<Shape> all;
    all.reserve(sizes.size());
    for (const auto& size : sizes) all.emplace_back(size[rows], size[cols]);
    return all;
  }
  Index count() const { return std::ssize(sizes); }
  bool has(int option) const { return (options >> option & 1) != 0; }
  std::string name() const {
    const auto bits = [](Layout layout) {
      return fmt::format("{}{:d}{:d}", layout.padding, layout.transposed, layout.conjugated);
    };
    return fmt::format("{} entries from {}, packing {}, layouts {} {} {}, options {:b}", count(),
                       fmt::join(sizes.front(), " "), static_cast<int>(packing), bits(layouts[0]),
                       bits(layouts[1]), bits(layouts[2]), options);
  }

  std::vector<std::array<Index, 4>> sizes;
  Packing packing = Packing::uniform;
  std::array<Layout, 3> layouts = {random_layout(), random_layout(), random_layout()};
  Index options = draw(0, 15);  ///< Bits for the routine's own choices.
};

inline Trial uniform_trial(Index count, Index m, Index n, Index k) {
  return {std::vector(count, std::array<Index, 4>{m, n, k, 1})};
}

/// Entries may be empty, and a few are large.
inline Trial ragged_trial(Packing packing, Index count = 60) {
  Trial trial{.packing = packing};
  for (Index entry = 0; entry < count; ++entry) {
    const auto size = [&] { return draw(0, entry % 29 == 7 ? 170 : entry % 3 == 0 ? 5 : 40); };
    trial.sizes.push_back({size(), size(), size(), 1});
  }
  return trial;
}

/// Calls `check` with small, ragged and large batches. Each new layout of the last two takes a
/// compile.
template <class T>
void run_trials(const weft::Context& context, const auto& check) {
  const auto run = [&](const Trial& trial) {
    INFO(trial.name());
    check(T{}, context, trial);
  };
  for (int round = 0; round < (full() ? 100 : 8); ++round) {
    const Index limit = round % 4 == 1 ? 70 : 33;
    const Index least = full() ? 0 : 9;
    run(uniform_trial(draw(1, 5), draw(least, limit), draw(least, limit), draw(0, limit)));
  }
  for (int round = 0; round < (full() ? 12 : 1); ++round) {
    run(ragged_trial(draw(0, 1) == 0 ? Packing::ragged : Packing::scattered));
    const Index unit = draw(0, 2);
    const auto size = [&] { return unit == 0 ? draw(20, 150) : 2 * unit * draw(1, 10); };
    const std::array sizes = {size(), size(), size()};
    const Index least = std::ranges::min(sizes);
    const Index count = unit == 0 ? large_count<T>(least * least) : exact_count<T>(least * least);
    run(uniform_trial(std::min<Index>(count, 30000), sizes[0], sizes[1], sizes[2]));
  }
}

/// Calls `check(T(), context, trial)` on every target. Compiles are slow on a CPU, where a sample
/// has only the types whose BLAS letters are in `sample`.
void for_each_trial(std::string_view sample, const auto& check) {
  for_each_target([&](const weft::Context& context) {
    const bool has_all = full() || context.device(0).description().kind != weft::DeviceKind::cpu;
    const auto in_type = [&]<class T>(T /*type*/, char letter) {
      INFO("in type ", letter);
      if (can_run<T>(context) && (has_all || sample.contains(letter)))
        run_trials<T>(context, check);
    };
    in_type(float{}, 's');
    in_type(double{}, 'd');
    in_type(std::complex<float>{}, 'c');
    in_type(std::complex<double>{}, 'z');
  });
}

}  // namespace testing
