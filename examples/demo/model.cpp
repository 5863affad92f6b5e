#include "model.hpp"

#include <algorithm>
#include <cstddef>

namespace demo {
namespace {

using Column = std::array<double, 3>;

double determinant(const Column& a, const Column& b, const Column& c) {
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - b[0] * (a[1] * c[2] - a[2] * c[1]) +
         c[0] * (a[1] * b[2] - a[2] * b[1]);
}

void diffuse(std::vector<double>& field, double rate, int side) {
  const std::vector<double> old = field;
  const auto at = [&](int x, int y) {
    return old[std::clamp(x, 0, side - 1) + side * std::clamp(y, 0, side - 1)];
  };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      field[x + side * y] +=
          rate * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4 * at(x, y));
    }
  }
}

/// By Cramer's rule.
void react(double& u, double& v, double& w) {
  const Column by_u = {1 - dt * (1 - 2 * u - v) / epsilon, dt * v / delta, -dt};
  const Column by_v = {dt * (u - q) / epsilon, 1 + dt * (q + u) / delta, 0};
  const Column by_w = {0, -dt * f / delta, 1 + dt};
  const Column rate = {dt * (q * v - u * v + u * (1 - u)) / epsilon,
                       dt * (f * w - q * v - u * v) / delta, dt * (u - w)};
  const double whole = determinant(by_u, by_v, by_w);
  u += determinant(rate, by_v, by_w) / whole;
  v += determinant(by_u, rate, by_w) / whole;
  w += determinant(by_u, by_v, rate) / whole;
}

}  // namespace

Fields initial_fields(int side) {
  const double rest = q * (f + 1) / (f - 1);
  Fields fields;
  auto& [u, v, w] = fields;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int behind_front = side / 2 - y;
      const bool on_wave = x < side / 2 && behind_front >= 0;
      u.push_back(on_wave && behind_front < 6 ? 0.8 : rest);
      w.push_back(on_wave && behind_front >= 6 ? 0.15 : rest);
      v.push_back(f * w.back() / (q + u.back()));
    }
  }
  return fields;
}

void serial_step(Fields& fields, int side) {
  for (std::size_t species = 0; species < 3; ++species) {
    diffuse(fields[species], diffusivity[species] * dt / (dx * dx), side);
  }
  for (std::size_t cell = 0; cell < fields[0].size(); ++cell) {
    react(fields[0][cell], fields[1][cell], fields[2][cell]);
  }
}

}  // namespace demo
