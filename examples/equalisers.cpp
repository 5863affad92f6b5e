// Two equalisers for the same 3,104 radio channels, each of which mixes a carrier with its
// neighbours. Zero forcing solves H x = y. MMSE solves (H^H H + noise I) x = H^H y. Both are bands,
// and share the pattern of the wider one. They run side by side, on one device and then on two.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <iostream>
#include <random>
#include <weft/weft.hpp>

namespace {

using Complex = std::complex<float>;
using Values = std::vector<Complex>;

constexpr int channels = 3104;
constexpr int carriers = 186;
constexpr int spread = 4;  // The neighbours on each side that a carrier leaks into.
constexpr float noise_power = 0.02F;

struct Band {
  Band() {
    for (int row = 0; row < carriers; ++row) {
      for (int col = first(row); col <= std::min(row + 2 * spread, carriers - 1); ++col)
        columns.push_back(col);
      starts.push_back(static_cast<int>(columns.size()));
    }
  }
  static int first(int row) { return std::max(row - 2 * spread, 0); }
  int place(int row, int col) const { return starts[row] + col - first(row); }
  weft::Index size() const { return std::ssize(columns); }

  std::vector<int> starts = {0};
  std::vector<int> columns;
};

struct Equaliser {
  const char* name;
  Values matrices;
  Values sides = Values(std::size_t{channels} * carriers);
};

struct Transmission {
  Values symbols;
  std::array<Equaliser, 2> equalisers;
};

/// Adds one received carrier, a row of H, to both systems of its channel.
void receive(Transmission& sent, const Band& band, int channel, int row, std::mt19937& random) {
  std::normal_distribution<float> normal(0, std::sqrt(0.5F));
  const auto draw = [&] { return Complex{normal(random), normal(random)}; };
  auto& [forcing, mmse] = sent.equalisers;
  const int first = std::max(row - spread, 0);
  const int end = std::min(row + spread + 1, carriers);
  const int vector = channel * carriers;
  Complex* const h = &forcing.matrices[channel * band.size()];
  Complex* const gram = &mmse.matrices[channel * band.size()];
  Complex& y = forcing.sides[vector + row] = std::sqrt(noise_power) * draw();
  for (int col = first; col < end; ++col) {
    h[band.place(row, col)] = col == row ? 1.F + 0.3F * draw() : 0.25F * draw();
    y += h[band.place(row, col)] * sent.symbols[vector + col];
  }
  gram[band.place(row, row)] += noise_power;
  for (int i = first; i < end; ++i) {
    const Complex weight = std::conj(h[band.place(row, i)]);
    mmse.sides[vector + i] += weight * y;
    for (int j = first; j < end; ++j) gram[band.place(i, j)] += weight * h[band.place(row, j)];
  }
}

Transmission transmit(const Band& band) {
  std::mt19937 random(1);
  const Values empty(channels * band.size());
  Transmission sent{Values(std::size_t{channels} * carriers),
                    {{{"zero forcing", empty}, {"MMSE", empty}}}};
  for (Complex& symbol : sent.symbols)
    symbol =
        std::polar(1.F, std::numbers::pi_v<float> / 4 * static_cast<float>(random() % 4 * 2 + 1));
  for (int channel = 0; channel < channels; ++channel) {
    for (int row = 0; row < carriers; ++row) receive(sent, band, channel, row, random);
  }
  return sent;
}

double wrong_share(const Values& symbols, const Values& estimates) {
  const auto quadrant = [](Complex value) { return std::pair(value.real() > 0, value.imag() > 0); };
  double wrong = 0;
  for (std::size_t at = 0; at < symbols.size(); ++at)
    wrong += quadrant(symbols[at]) != quadrant(estimates[at]) ? 1 : 0;
  return wrong / static_cast<double>(symbols.size());
}

/// Returns whether both have recovered nearly all symbols, and MMSE the most.
bool equalise(const weft::Context& context, const weft::SparseQr<Complex>& qr,
              const Transmission& sent, int devices) {
  struct OnDevice {
    weft::Placement here;
    weft::Batch<Complex> matrices, sides, estimates;
  };
  std::vector<OnDevice> batches;
  for (const Equaliser& equaliser : sent.equalisers) {
    const weft::Placement here = {context.device(std::ssize(batches) % devices)};
    const weft::Shape values(equaliser.matrices.size() / channels, 1);
    batches.push_back({here, context.batch<Complex>(channels, values, equaliser.matrices, here),
                       context.batch<Complex>(channels, {carriers, 1}, equaliser.sides, here),
                       context.batch<Complex>(channels, {carriers, 1})});
  }
  std::chrono::duration<double, std::milli> time{};
  for (int round = 0; round < 2; ++round) {  // The first compiles.
    const auto start = std::chrono::steady_clock::now();
    // A deep fade can make a channel singular. Taking the status lets the others be read.
    for (const auto& [here, matrices, sides, estimates] : batches)
      qr.solve(matrices, sides, estimates, here).take();
    context.wait();
    time = std::chrono::steady_clock::now() - start;
  }
  fmt::print("On {} device{}: {:.2f} ms for both\n", devices, devices > 1 ? "s" : "", time.count());
  std::array<double, 2> wrong{};
  for (std::size_t at = 0; at < wrong.size(); ++at) {
    wrong[at] = wrong_share(sent.symbols, batches[at].estimates.to_host());
    fmt::print("  {}: {:.2f}% of the symbols wrong\n", sent.equalisers[at].name, 100 * wrong[at]);
  }
  return wrong[1] < wrong[0] && wrong[0] < 0.25;
}

}  // namespace

int main() try {
  const weft::Context context;
  const Band band;
  const Transmission sent = transmit(band);
  const weft::SparseQr<Complex> qr(context, {{carriers, carriers}, band.starts, band.columns});
  if (!equalise(context, qr, sent, 1)) return 1;
  if (context.devices().size() > 1) return equalise(context, qr, sent, 2) ? 0 : 1;
  std::puts("Name two devices in WEFT_DEVICES to give each equaliser its own.");
} catch (const std::exception& error) {
  std::cerr << "equalisers: " << error.what() << '\n';
  return 1;
}
