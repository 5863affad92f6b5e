#include "backend/opencl/clblast.hpp"
#include "base/error.hpp"

namespace weft::backend::opencl {

const char* library_name() { return ""; }

std::unique_ptr<Kernel> load_clblast_product(detail::ElementType /*type*/,
                                             const cl::CommandQueue& /*idle*/) {
  detail::fail(ErrorCode::unsupported, "weft was built without CLBlast");
}

}  // namespace weft::backend::opencl
