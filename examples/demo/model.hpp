#pragma once

#include <array>
#include <vector>

/// The Oregonator: spiral waves in the Belousov-Zhabotinsky reaction.
///
///     du/dt = (q v - u v + u (1 - u)) / epsilon + D_u laplace u
///     dv/dt = (f w - q v - u v) / delta         + D_v laplace v
///     dw/dt =  u - w                            + D_w laplace w
///
/// v relaxes some 25 times within a time step, so the reaction is stepped implicitly:
/// (I - dt J) change = dt rate, one 3 x 3 system for each cell.
namespace demo {

inline constexpr double epsilon = 0.05;
inline constexpr double delta = 2e-4;
inline constexpr double q = 0.002;
inline constexpr double f = 2.0;
inline constexpr std::array diffusivity = {1.0, 1.12, 0.3};
inline constexpr double dx = 0.2;
inline constexpr double dt = 0.005;

/// u, v and w on a square of cells, with no flux through its edges.
using Fields = std::array<std::vector<double>, 3>;

/// A broken wave front, which curls up.
Fields initial_fields(int side);

/// One time step in plain serial code, without weft.
void serial_step(Fields& fields, int side);

}  // namespace demo
