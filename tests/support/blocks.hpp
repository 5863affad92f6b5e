#pragma once

#include <array>
#include <numeric>

#include "support/testing.hpp"

namespace testing {

/// A box of blocks with a buffer each, numbered at random, and a serial model of its steps.
class Blocks {
 public:
  static constexpr Index size = 24;
  using Values = std::vector<float>;

  Blocks(const weft::Context& context, std::array<int, 3> extents,
         const std::function<weft::Device(int position)>& device_at = nullptr)
      : context_(&context),
        start_(context.kernel(source, "start")),
        face_(context.kernel(source, "face")),
        finish_(context.kernel(source, "finish")),
        order_(static_cast<std::size_t>(extents[0]) * extents[1] * extents[2]) {
    std::ranges::iota(order_, 0);
    for (const int block : order_) {
      const weft::Placement placement{device_at ? device_at(block) : weft::Device()};
      u.push_back(
          context.buffer<float>(model_.emplace_back(random_values<float>(size)), placement));
      du.push_back(context.buffer<float>(size));
      int stride = 1;
      for (const int extent : extents) {
        if (block / stride % extent + 1 < extent) faces_.push_back({block, block + stride});
        stride *= extent;
      }
    }
    std::mt19937_64 numbering(draw(0, 1000));
    std::ranges::shuffle(order_, numbering);
    std::ranges::shuffle(faces_, numbering);
  }

  void start() const {
    for (const int b : order_)
      context_->launch(start_, {size}, weft::read(u[b]), weft::overwrite(du[b]));
  }
  void step() const {
    start();
    for (const auto [l, r] : faces_) {
      context_->launch(face_, {size}, weft::read(u[l]), weft::read(u[r]), weft::accumulate(du[l]),
                       weft::accumulate(du[r]));
    }
    for (const int b : order_)
      context_->launch(finish_, {size}, weft::read(du[b]), weft::update(u[b]));
  }

  /// A letter for the device of each block, by position, with A for the first block's.
  std::string placement() const {
    std::vector<int> seen;
    std::string letters;
    for (const auto& block : u) {
      if (std::ranges::count(seen, block.home().index()) == 0) seen.push_back(block.home().index());
      letters +=
          static_cast<char>('A' + (std::ranges::find(seen, block.home().index()) - seen.begin()));
    }
    return letters;
  }

  Values to_host() const {
    Values all;
    for (const auto& block : u) std::ranges::copy(block.to_host(), std::back_inserter(all));
    return all;
  }
  /// Starts again from the first values.
  void reset() const {
    for (std::size_t block = 0; block < u.size(); ++block) u[block].assign(model_[block]);
  }

  /// The largest difference from the model after `steps` from the first values.
  double error_after(int steps) const {
    std::vector<Values> model = model_;
    for (int done = 0; done < steps; ++done) {
      const std::vector<Values> old = model;
      for (Index i = 0; i < size; ++i) {
        for (Values& block : model) block[i] *= 0.875F;
        for (const auto [l, r] : faces_) {
          model[l][i] += (old[r][i] - old[l][i]) / 8;
          model[r][i] -= (old[r][i] - old[l][i]) / 8;
        }
      }
    }
    const Values found = to_host();
    reference::Worst worst;
    for (std::size_t at = 0; at < found.size(); ++at)
      worst.add(std::abs(found[at] - model[at / size][at % size]), 1);
    return worst.ratio();
  }

  std::vector<weft::Buffer<float>> u;
  std::vector<weft::Buffer<float>> du;

 private:
  static constexpr const char* source = R"(
    #define I get_global_id(0)
    kernel void start(global const float* u, global float* du) { du[I] = -u[I]; }
    kernel void face(global const float* ul, global const float* ur, global float* dl, global float* dr) {
      dl[I] += ur[I] - ul[I];
      dr[I] -= ur[I] - ul[I];
    }
    kernel void finish(global const float* du, global float* u) { u[I] += du[I] / 8; })";

  const weft::Context* context_;
  weft::Kernel start_, face_, finish_;
  std::vector<int> order_;
  std::vector<std::array<int, 2>> faces_;
  std::vector<Values> model_;
};

}  // namespace testing
