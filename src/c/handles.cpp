#include "c/handles.hpp"

namespace weft::c {
namespace {

thread_local std::string last_message;
thread_local const char* last_error = "";

constexpr std::array element_types = {element_type<float>,
                                      element_type<double>,
                                      element_type<std::complex<float>>,
                                      element_type<std::complex<double>>,
                                      element_type<std::int8_t>,
                                      element_type<std::int16_t>,
                                      element_type<std::int32_t>,
                                      element_type<std::int64_t>};

std::string c_name_of(ElementType type) {
  if (type.kind == ElementType::Kind::other) return fmt::format("structs of {} bytes", type.bytes);
  return fmt::format("WEFT_{}{}", "?IFC"[static_cast<int>(type.kind)], 8 * real_bytes(type));
}

}  // namespace

weft_code failure_in(const char* function) noexcept {
  static_assert(WEFT_DEVICE_FAILED == static_cast<int>(ErrorCode::device_failed) + 1);
  try {
    const Error error = current_error({});
    last_message =
        *error.operation() != '\0' ? error.what() : fmt::format("{}: {}", function, error.cause());
    last_error = last_message.c_str();
    return static_cast<weft_code>(static_cast<int>(error.code()) + 1);
  } catch (...) {
    last_error = "the host is out of memory";
    return WEFT_OUT_OF_MEMORY;
  }
}

ElementType any_type(weft_type type) {
  if (type < 0) return {ElementType::Kind::other, -Index{type}};
  return element_types[checked<int>(type, WEFT_F32, WEFT_I64, "weft_type") - WEFT_F32];
}

ElementType scalar_type(ElementType type) {
  if (type.kind != ElementType::Kind::real && !is_complex(type))
    fail(ErrorCode::invalid_argument, "matrices can't hold {}", c_name_of(type));
  return type;
}

void refuse_type(const char* name, ElementType given, ElementType wanted) {
  fail(ErrorCode::invalid_argument, "{} holds {}, but {} is needed", name, c_name_of(given),
       c_name_of(wanted));
}

Factor factor_for(ElementType type, weft_scalar scalar, const char* name) {
  if (scalar.imag != 0 && !is_complex(type)) {
    fail(ErrorCode::invalid_argument, "{} has the imaginary part {}, but the operands are real",
         name, scalar.imag);
  }
  const Factor factor(scalar.real, scalar.imag);
  return needs_double(type) ? factor : Factor(std::complex<float>(factor));
}

std::vector<MatrixAt> matrices_from(const weft_matrix_at* matrices, Index count) {
  std::vector<MatrixAt> all;
  for (const auto& [shape, offset, leading] : array_of(matrices, count, "matrices"))
    all.push_back({{shape.rows, shape.cols}, offset, leading});
  return all;
}

extern "C" {

WEFT_API const char* weft_last_error() { return last_error; }

WEFT_API void weft_free(void* handle) { delete static_cast<Handle*>(handle); }

}  // extern "C"
}  // namespace weft::c
