// A heater inside an insulated block that stands on a cold plate, stepped until it is steady.
// Writes heat.png, a cut through the block.
#include <iostream>
#include <weft/weft.hpp>

#include "picture.hpp"

namespace {

constexpr int width = 64;
constexpr int depth = 32;
constexpr int height = 32;

std::vector<double> heater() {
  std::vector<double> power;
  for (int z = 0; z < height; ++z) {
    for (int y = 0; y < depth; ++y) {
      for (int x = 0; x < width; ++x)
        power.push_back(std::hypot(x - width / 3, y - depth / 2, z - height / 2) < 5 ? 1 : 0);
    }
  }
  return power;
}

void draw(const std::vector<double>& temperatures, double hottest) {
  constexpr int zoom = 10;
  write_picture("heat.png", zoom * width, zoom * height, [&](int x, int y) {
    const int cell = x / zoom + width * (depth / 2 + depth * (height - 1 - y / zoom));
    const double level = 765 * temperatures[cell] / hottest;
    return std::array{level, level - 255, level - 510};
  });
}

}  // namespace

int main() try {
  const weft::Context context;
  const weft::Extents extents(width, depth, height);
  const auto source = context.grid<double>(extents, heater());
  const auto u = context.grid<double>(extents, std::vector<double>(source.values().size()));
  const auto residual = context.grid<double>(extents);

  const weft::Boundary insulated = weft::Boundary::zero_gradient;
  const weft::Boundaries faces = {insulated, insulated, {weft::Boundary::fixed(0), insulated}};
  const weft::Stencil laplacian = {{{0, 0, 0}, -6}, {{-1, 0, 0}, 1}, {{1, 0, 0}, 1},
                                   {{0, -1, 0}, 1}, {{0, 1, 0}, 1},  {{0, 0, -1}, 1},
                                   {{0, 0, 1}, 1}};
  const weft::Update step("u' = u + 0.16 * (lap(u) + source)", {{"lap", laplacian}});
  const weft::Update measure("residual' = abs(lap(u) + source)", {{"lap", laplacian}});

  constexpr int round_steps = 1000;
  const auto start_round = [&] {
    weft::apply(step, {{"u", u}, {"source", source}}, {round_steps, faces});
    weft::apply(measure, {{"residual", residual}, {"u", u}, {"source", source}}, {1, faces});
    return weft::maximum(residual);
  };
  // The host waits for one round's residual while the next round runs.
  int rounds = 1;
  for (auto largest = start_round(); std::exchange(largest, start_round()).to_host()[0] > 1e-6;)
    ++rounds;

  const std::vector<double> temperatures = u.to_host();
  const double made = weft::sum(source).to_host()[0];
  const double lost =
      std::ranges::fold_left(std::span(temperatures).first(width * depth), 0.0, std::plus());
  const bool is_right = std::abs(lost / made - 1) < 1e-3;
  fmt::print("Steady after {} steps. The heater gives {:.2f}, and the plate takes {:.2f} ({}).\n",
             rounds * round_steps, made, lost, is_right ? "right" : "WRONG");
  draw(temperatures, weft::maximum(u).to_host()[0]);
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "heat: " << error.what() << '\n';
  return 1;
}
