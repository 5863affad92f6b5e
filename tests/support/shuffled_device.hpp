#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backend/backend.hpp"

namespace testing {

/// Stands for every kernel but weft's own `move`, which is taken to work on floats. It is given the
/// address of each argument: a buffer's, or a value's.
using Interpreter = std::function<void(const std::vector<std::byte*>& arguments)>;

/// Devices in host memory that put all work off as long as they like, and then finish it in a
/// random order that only queues, marks and a graph's edges constrain.
std::vector<std::unique_ptr<weft::backend::Device>> shuffled_devices(int count, std::uint64_t seed,
                                                                     Interpreter interpreter);

}  // namespace testing
