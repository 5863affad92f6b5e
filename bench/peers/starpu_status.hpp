#pragma once

#include <stdexcept>
#include <string>

namespace bench {

inline void check_starpu(int status) {
  if (status != 0) throw std::runtime_error("StarPU failed with status " + std::to_string(status));
}

}  // namespace bench
