// A pulse in three layers of rock, by the acoustic wave equation of order 8. Writes wave.png.
#include <iostream>
#include <weft/weft.hpp>

#include "picture.hpp"

namespace {

constexpr int width = 900;
constexpr int height = 600;
constexpr int steps = 1100;

/// The square of the speed, in cells for each step.
float medium_at(int x, int y) { return y < 200 ? 0.05F : y < 330 + x / 8 ? 0.12F : 0.25F; }

float pulse_at(int x, int y) {
  const double spread = std::pow(std::hypot(x - width / 2, y - 130) / 6, 2);
  return spread > 50 ? 0 : static_cast<float>((1 - spread) * std::exp(-spread));
}

std::vector<float> sampled(float (*value_at)(int, int)) {
  std::vector<float> values;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) values.push_back(value_at(x, y));
  }
  return values;
}

weft::Stencil laplacian() {
  constexpr std::array weights = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  std::vector<weft::StencilPoint> points = {{{0, 0}, 2 * weights[0]}};
  for (int distance = 1; distance <= 4; ++distance) {
    for (const int along : {-distance, distance})
      points.append_range(std::array<weft::StencilPoint, 2>{
          {{{along, 0}, weights[distance]}, {{0, along}, weights[distance]}}});
  }
  return weft::Stencil(points);
}

void draw(const std::vector<float>& pressures) {
  write_picture("wave.png", width, height, [&](int x, int y) {
    const double grey = 250 - 300 * medium_at(x, y);
    const double level = 5000 * pressures[x + width * y];
    return std::array{grey + std::min(level, 0.0), grey - std::abs(level),
                      grey - std::max(level, 0.0)};
  });
}

}  // namespace

int main() try {
  const weft::Context context;
  const auto u = context.grid<float>({width, height}, sampled(pulse_at));
  const auto old = context.grid<float>({width, height}, sampled(pulse_at));
  const auto c = context.grid<float>({width, height}, sampled(medium_at));
  const auto density = context.grid<float>({width, height});

  const weft::Boundary walls = weft::Boundary::zero_gradient;
  const weft::Update step("u' = 2*u - old + c*lap(u); old' = u", {{"lap", laplacian()}});
  // The scheme keeps the sum of this.
  const weft::Update weigh("density' = (u - old)^2 / c - u*lap(old)", {{"lap", laplacian()}});
  const auto energy = [&] {
    weft::apply(weigh, {{"density", density}, {"u", u}, {"old", old}, {"c", c}}, {1, walls});
    return weft::sum(density);
  };

  const weft::Batch<float> first = energy();
  weft::apply(step, {{"u", u}, {"old", old}, {"c", c}}, {steps, walls});
  const float before = first.to_host()[0];
  const float after = energy().to_host()[0];
  const bool is_right = std::abs(after / before - 1) < 1e-3;
  fmt::print("The energy was {:.4f}, and is {:.4f} after {} steps ({}).\n", before, after, steps,
             is_right ? "right" : "WRONG");
  draw(u.to_host());
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "wave: " << error.what() << '\n';
  return 1;
}
