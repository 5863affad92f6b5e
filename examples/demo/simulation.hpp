#pragma once

#include <fmt/format.h>

#include <weft/weft.hpp>

#include "model.hpp"

namespace demo {

inline constexpr const char* reaction_source = R"(
kernel void linearise(global const real* us, global const real* vs, global const real* ws,
                      global real* matrices, global real* rates) {
  const size_t cell = get_global_id(0);
  const real u = us[cell], v = vs[cell], w = ws[cell];
  global real* m = matrices + 9 * cell;  // I - dt J, by columns.
  m[0] = 1 - DT * (1 - 2 * u - v) / EPSILON;  m[3] = DT * (u - Q) / EPSILON;    m[6] = 0;
  m[1] = DT * v / DELTA;                      m[4] = 1 + DT * (Q + u) / DELTA;  m[7] = -DT * F / DELTA;
  m[2] = -DT;                                 m[5] = 0;                         m[8] = 1 + DT;
  rates[3 * cell] = DT * (Q * v - u * v + u * (1 - u)) / EPSILON;
  rates[3 * cell + 1] = DT * (F * w - Q * v - u * v) / DELTA;
  rates[3 * cell + 2] = DT * (u - w);
}

kernel void advance(global real* u, global real* v, global real* w, global const real* changes) {
  const size_t cell = get_global_id(0);
  u[cell] += changes[3 * cell];
  v[cell] += changes[3 * cell + 1];
  w[cell] += changes[3 * cell + 2];
})";

/// The model on all of a context's devices. Nothing here copies or waits: weft sees what each call
/// reads and writes, and moves the halos between the devices.
template <weft::Real T>
class Simulation {
 public:
  Simulation(const weft::Context& context, const Fields& start, int side)
      : context_(&context),
        linearise_(context.kernel(source(), "linearise")),
        advance_(context.kernel(source(), "advance")),
        matrices_(context.batch<T>(side * side, {3, 3})),
        changes_(context.batch<T>(side * side, {3, 1})) {
    for (std::size_t species = 0; species < 3; ++species) {
      const std::vector<T> values(start[species].begin(), start[species].end());
      grids_[species] = context.grid<T>({side, side}, values, {.over = context.devices()});
      const double rate = diffusivity[species] * dt / (dx * dx);
      diffusion_.push_back({{{0, 0}, 1 - 4 * rate},
                            {{-1, 0}, rate},
                            {{1, 0}, rate},
                            {{0, -1}, rate},
                            {{0, 1}, rate}});
    }
  }

  weft::Event step() const {
    for (std::size_t species = 0; species < 3; ++species) {
      weft::apply(diffusion_[species], grids_[species],
                  {.boundary = weft::Boundary::zero_gradient});
    }
    for (const weft::GridPart& part : grids_[0].parts()) {
      const auto [u, v, w] = cells_of(part);
      context_->launch(linearise_, weft::Range(part.size).on(part.device), weft::read(u),
                       weft::read(v), weft::read(w),
                       weft::overwrite(matrices_.slice(part.first, part.size)),
                       weft::overwrite(changes_.slice(part.first, part.size)));
    }
    weft::solve(matrices_, changes_);  // Each device solves the cells that it holds.
    weft::Event last;
    for (const weft::GridPart& part : grids_[0].parts()) {
      const auto [u, v, w] = cells_of(part);
      last = context_->launch(advance_, {part.size}, weft::update(u), weft::update(v),
                              weft::update(w), weft::read(changes_.slice(part.first, part.size)));
    }
    return last;
  }

  /// Throws if any cell's system, in any step, was singular.
  Fields to_host() const {
    Fields fields;
    for (std::size_t species = 0; species < 3; ++species) {
      const std::vector<T> values = grids_[species].to_host();
      fields[species].assign(values.begin(), values.end());
    }
    return fields;
  }

 private:
  static std::string source() {
    return fmt::format(
        "typedef {0} real;\n#define DT {2:e}{1}\n#define EPSILON {3:e}{1}\n#define DELTA {4:e}{1}\n"
        "#define Q {5:e}{1}\n#define F {6:e}{1}\n{7}",
        sizeof(T) == 8 ? "double" : "float", sizeof(T) == 8 ? "" : "f", dt, epsilon, delta, q, f,
        reaction_source);
  }

  std::array<weft::Buffer<T>, 3> cells_of(const weft::GridPart& part) const {
    const auto slice = [&](const weft::Grid<T>& grid) {
      return grid.values().slice(part.first, part.size);
    };
    return {slice(grids_[0]), slice(grids_[1]), slice(grids_[2])};
  }

  const weft::Context* context_;
  weft::Kernel linearise_;
  weft::Kernel advance_;
  weft::Batch<T> matrices_;
  weft::Batch<T> changes_;
  std::array<weft::Grid<T>, 3> grids_;
  std::vector<weft::Stencil> diffusion_;
};

}  // namespace demo
