#pragma once

#include "base/element_type.hpp"
#include "runtime/views.hpp"
#include "weft/weft.h"
#include "weft/weft.hpp"

/// What the functions of the C API share: handles, and the checks that templates make in C++.
namespace weft::c {

using namespace detail;

/// It knows its kind, as a Fortran caller's pointers have none.
struct Handle : backend::Resource {
  explicit Handle(const char* kind_name) : kind(kind_name) {}

  const char* kind;
};

template <class Self, class Value>
struct Holder : Handle {
  explicit Holder(auto given) : Handle(Self::name.data()), value(std::move(given)) {}

  Value value;
};

struct TypedAnalysis {
  std::shared_ptr<const SparseAnalysis> analysis;
  ElementType type;
};

}  // namespace weft::c

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define WEFT_HANDLE(Name, Value)                       \
  struct Name final : weft::c::Holder<Name, Value> {   \
    using Holder::Holder;                              \
    static constexpr auto name = std::to_array(#Name); \
  }
WEFT_HANDLE(weft_context, weft::Context);
WEFT_HANDLE(weft_buffer, weft::detail::BufferView);
WEFT_HANDLE(weft_batch, weft::detail::BatchView);
WEFT_HANDLE(weft_status, weft::Status);
WEFT_HANDLE(weft_factors, weft::detail::System);
WEFT_HANDLE(weft_sparse_qr, weft::c::TypedAnalysis);
WEFT_HANDLE(weft_sparse_factors, weft::detail::SparseSystem);
WEFT_HANDLE(weft_grid, weft::detail::GridState);
WEFT_HANDLE(weft_stencil, weft::Stencil);
WEFT_HANDLE(weft_update, weft::Update);
WEFT_HANDLE(weft_kernel, weft::Kernel);
WEFT_HANDLE(weft_recording, weft::Recording);
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

namespace weft::c {

/// Keeps the exception being handled as the last error.
weft_code failure_in(const char* function) noexcept;

weft_code guarded(const char* function, const auto& body) noexcept {
  try {
    refuse_in_native_task();
    body();
    return WEFT_OK;
  } catch (...) {
    return failure_in(function);
  }
}

template <class T>
T& needed(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "{} is null", name);
  return *pointer;
}

/// The same for a function that makes a handle from `body()`, and leaves null if it fails.
template <class Made>
weft_code making(const char* function, Made** made, const auto& body) {
  return guarded(function, [&] {
    needed(made, "the place for the result") = nullptr;
    *made = new Made(body());
  });
}

/// The same for a solver, whose caller may not want the Status that `body` returns.
weft_code solving(const char* function, weft_status** status, const auto& body) noexcept {
  return status == nullptr ? guarded(function, body) : making(function, status, body);
}

template <std::derived_from<Handle> Wanted>
auto& open(Wanted* handle, const char* name) {
  const char* kind = static_cast<Handle&>(needed(handle, name)).kind;
  if (kind != Wanted::name.data())
    fail(ErrorCode::invalid_argument, "{} is a {}, not a {}", name, kind, Wanted::name.data());
  return handle->value;
}

/// A caller's array, which may be null if it is empty.
template <class T>
std::span<T> array_of(T* first, Index count, const char* name) {
  if (count < 0) fail(ErrorCode::invalid_argument, "{} has the length {}", name, count);
  if (checked_product(count, sizeof(T)) != 0) needed(first, name);
  return {first, static_cast<std::size_t>(count)};
}
inline std::span<const std::byte> bytes_of(const void* values, Index size, ElementType type) {
  return array_of(static_cast<const std::byte*>(values), checked_product(size, type.bytes),
                  "values");
}
inline std::span<std::byte> bytes_of(void* values, Index size, ElementType type) {
  return array_of(static_cast<std::byte*>(values), checked_product(size, type.bytes), "values");
}

/// The C++ enumerator with the number of a C one, which must be from `first` to `last`.
template <class To, class From>
To checked(From given, From first, From last, const char* name) {
  if (given < first || given > last)
    fail(ErrorCode::invalid_argument, "{} is no {}", std::to_underlying(given), name);
  return static_cast<To>(given);
}
inline Side side_for(weft_side side) {
  return checked<Side>(side, WEFT_LEFT, WEFT_RIGHT, "weft_side");
}
inline Triangle triangle_for(weft_triangle triangle) {
  return checked<Triangle>(triangle, WEFT_LOWER, WEFT_UPPER, "weft_triangle");
}

inline int checked_dimensions(int dimensions) {
  if (dimensions < 1 || dimensions > 3)
    fail(ErrorCode::invalid_argument, "dimensions is {}, not 1, 2 or 3", dimensions);
  return dimensions;
}

ElementType any_type(weft_type type);
/// Refuses all but the four of linear algebra.
ElementType scalar_type(ElementType type);

ElementType type_in(const auto& view) { return view.storage->storage().type; }
[[noreturn]] void refuse_type(const char* name, ElementType given, ElementType wanted);

/// Opens a batch or a buffer that must have this type.
auto& open_as(ElementType type, auto* handle, const char* name) {
  auto& view = open(handle, name);
  if (type_in(view) != type) refuse_type(name, type_in(view), type);
  return view;
}

/// Rounded to `type`.
Factor factor_for(ElementType type, weft_scalar scalar, const char* name);

inline Placement on(const Runtime& runtime, int device) {
  if (device == WEFT_ANYWHERE) return {};
  if (device < 0 || device >= runtime.device_count()) {
    fail(ErrorCode::invalid_argument, "there is no device {}: the context has {}", device,
         runtime.device_count());
  }
  return {{&runtime, device}};
}
inline Placement on(const BatchView& view, int device) {
  return on(view.storage->runtime(), device);
}

inline Runtime& runtime_in(weft_context* context) { return open(context, "context").runtime(); }

/// For a view, or for factors.
auto turned(auto view, ElementType type, weft_turn turn) {
  const int bits = checked<int>(turn, WEFT_TRANSPOSED, WEFT_ADJOINT, "weft_turn");
  view.transposed = view.transposed != ((bits & WEFT_TRANSPOSED) != 0);
  view.conjugated = view.conjugated != ((bits & WEFT_CONJUGATED) != 0 && is_complex(type));
  return view;
}

std::vector<MatrixAt> matrices_from(const weft_matrix_at* matrices, Index count);

}  // namespace weft::c
