// A dependent chain from eight threads: each factors its own batch once, then solves and adds in a
// loop. Every input goes to a device once, and every result comes back once.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <iostream>
#include <random>
#include <weft/weft.hpp>

namespace {

constexpr int threads = 8;
constexpr int count = 2000;
constexpr int order = 12;
constexpr int steps = 50;
constexpr float share = 0.125F;

constexpr const char* axpy_source = R"(
kernel void axpy(float a, global const float* x, global float* y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
})";

/// Matrices whose rows sum to 1, so that x = (1, ..., 1) solves A x = x.
std::vector<float> random_matrices(int seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> small(-0.1F, 0);
  std::vector<float> values(std::size_t{count} * order * order);
  for (auto matrix = values.begin(); matrix != values.end(); matrix += order * order) {
    for (int row = 0; row < order; ++row) {
      float rest = 1;
      for (int col = 0; col < order; ++col) rest -= matrix[row + col * order] = small(random);
      matrix[row + row * order] += rest;
    }
  }
  return values;
}

/// Returns the largest error of y.
float run_chain(const weft::Context& context, const weft::Kernel& axpy, int thread) {
  const weft::Placement here = {context.device(thread % std::ssize(context.devices()))};
  const std::vector<float> ones(std::size_t{count} * order, 1);
  const auto a = context.batch<float>(count, {order, order}, random_matrices(thread), here);
  const auto x = context.batch<float>(count, {order, 1}, ones, here);
  const auto y = context.batch<float>(count, {order, 1}, ones, here);

  const auto lu = weft::lu(a);
  for (int step = 0; step < steps; ++step) {
    weft::solve(lu, x);
    context.launch(axpy, {y.size()}, share, weft::read(x), weft::update(y));
  }

  float worst = 0;
  for (const float value : y.to_host()) {  // The only wait.
    const float error = std::abs(value - (1 + steps * share));
    worst = std::isnan(error) ? HUGE_VALF : std::max(worst, error);
  }
  return worst;
}

}  // namespace

int main() try {
  const weft::Context context;
  const weft::Kernel axpy = context.kernel(axpy_source, "axpy");
  std::vector<std::future<float>> chains(threads);
  for (int thread = 0; thread < threads; ++thread) {
    chains[thread] = std::async(std::launch::async, run_chain, std::cref(context), axpy, thread);
  }
  float worst = 0;
  for (auto& chain : chains) worst = std::max(worst, chain.get());

  const weft::Counters moved = context.counters();
  fmt::print("{} launches from {} threads; largest error {:.1e}\n", moved.launches, threads, worst);
  fmt::print("bytes: {} from the host, {} to the host, {} between devices\n", moved.bytes_from_host,
             moved.bytes_to_host, moved.bytes_between_devices);
  return worst < 1e-3 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "chain: " << error.what() << '\n';
  return 1;
}
