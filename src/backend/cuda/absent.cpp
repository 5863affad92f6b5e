#include "backend/backend.hpp"

namespace weft::backend {

Discovery discover_cuda() {
  return {{},
          "This build of weft has no CUDA back end. Install the CUDA toolkit and configure with "
          "-Dcuda=enabled, or reach the card as opencl:gpu."};
}

}  // namespace weft::backend
