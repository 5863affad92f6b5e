#pragma once

#include "weft/context.hpp"

namespace bench {

/// What a device can do at best, in a microsecond.
struct Rates {
  double bytes = 0;  ///< Read plus written, in a copy.
  double float_operations = 0;
  double double_operations = 0;
};

Rates measure_rates(const weft::Context& context);

bool is_h100(const weft::DeviceDescription& device);

}  // namespace bench
