#pragma once

#include <vector>

#include "mesh.hpp"

/// Heat conduction with a conductivity of T^2.5, by finite volumes with two-point fluxes. The
/// shell's surfaces are insulated. This is the serial version, which the kernels are checked by.
namespace shell {

/// The temperatures in each block.
using Field = std::vector<std::vector<double>>;

/// A hot spot on a corner where three patches meet.
Field initial_field(const Mesh& mesh);
/// A step that is stable for the initial field.
double time_step(const Mesh& mesh);
void serial_steps(const Mesh& mesh, int steps, Field& field);

double total_heat(const Mesh& mesh, const Field& field);
/// The largest difference. NaN counts as infinite.
double difference(const Field& a, const Field& b);

}  // namespace shell
