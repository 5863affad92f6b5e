#include "c/handles.hpp"

namespace weft::c {
namespace {

void call_symm(bool hermitian, weft_side side, weft_triangle triangle, weft_scalar alpha,
               weft_batch* a, weft_batch* b, weft_scalar beta, weft_batch* c, int device) {
  const ElementType type = type_in(open(a, "a"));
  detail::symm(hermitian, side_for(side), triangle_for(triangle), factor_for(type, alpha, "alpha"),
               a->value, open_as(type, b, "b"), factor_for(type, beta, "beta"),
               open_as(type, c, "c"), on(a->value, device), {});
}

void call_syrk(bool hermitian, weft_triangle triangle, weft_scalar alpha, weft_batch* a,
               weft_scalar beta, weft_batch* c, int device) {
  const ElementType type = type_in(open(a, "a"));
  detail::syrk(hermitian, triangle_for(triangle), factor_for(type, alpha, "alpha"), a->value,
               factor_for(type, beta, "beta"), open_as(type, c, "c"), on(a->value, device), {});
}

void call_triangular(bool solves, weft_side side, weft_triangle triangle, weft_diagonal diagonal,
                     weft_scalar alpha, weft_batch* a, weft_batch* b, int device) {
  const ElementType type = type_in(open(a, "a"));
  triangular(solves, side_for(side), triangle_for(triangle),
             checked<Diagonal>(diagonal, WEFT_STORED, WEFT_UNIT, "weft_diagonal"),
             factor_for(type, alpha, "alpha"), a->value, open_as(type, b, "b"),
             on(a->value, device), {});
}

}  // namespace

extern "C" {

WEFT_API weft_code weft_gemm(weft_scalar alpha, weft_batch* a, weft_batch* b, weft_scalar beta,
                             weft_batch* c, int device) {
  return guarded(__func__, [&] {
    const ElementType type = type_in(open(a, "a"));
    detail::gemm(factor_for(type, alpha, "alpha"), a->value, open_as(type, b, "b"),
                 factor_for(type, beta, "beta"), open_as(type, c, "c"), on(a->value, device), {});
  });
}

WEFT_API weft_code weft_gemv(weft_scalar alpha, weft_batch* a, weft_batch* x, weft_scalar beta,
                             weft_batch* y, int device) {
  return guarded(__func__, [&] {
    const ElementType type = type_in(open(a, "a"));
    detail::gemv(factor_for(type, alpha, "alpha"), a->value, open_as(type, x, "x"),
                 factor_for(type, beta, "beta"), open_as(type, y, "y"), on(a->value, device), {});
  });
}

WEFT_API weft_code weft_symm(weft_side side, weft_triangle triangle, weft_scalar alpha,
                             weft_batch* a, weft_batch* b, weft_scalar beta, weft_batch* c,
                             int device) {
  return guarded(__func__, [&] { call_symm(false, side, triangle, alpha, a, b, beta, c, device); });
}

WEFT_API weft_code weft_hemm(weft_side side, weft_triangle triangle, weft_scalar alpha,
                             weft_batch* a, weft_batch* b, weft_scalar beta, weft_batch* c,
                             int device) {
  return guarded(__func__, [&] { call_symm(true, side, triangle, alpha, a, b, beta, c, device); });
}

WEFT_API weft_code weft_syrk(weft_triangle triangle, weft_scalar alpha, weft_batch* a,
                             weft_scalar beta, weft_batch* c, int device) {
  return guarded(__func__, [&] { call_syrk(false, triangle, alpha, a, beta, c, device); });
}

WEFT_API weft_code weft_herk(weft_triangle triangle, double alpha, weft_batch* a, double beta,
                             weft_batch* c, int device) {
  return guarded(__func__, [&] { call_syrk(true, triangle, {alpha, 0}, a, {beta, 0}, c, device); });
}

WEFT_API weft_code weft_trmm(weft_side side, weft_triangle triangle, weft_diagonal diagonal,
                             weft_scalar alpha, weft_batch* a, weft_batch* b, int device) {
  return guarded(__func__,
                 [&] { call_triangular(false, side, triangle, diagonal, alpha, a, b, device); });
}

WEFT_API weft_code weft_trsm(weft_side side, weft_triangle triangle, weft_diagonal diagonal,
                             weft_scalar alpha, weft_batch* a, weft_batch* b, int device) {
  return guarded(__func__,
                 [&] { call_triangular(true, side, triangle, diagonal, alpha, a, b, device); });
}

WEFT_API weft_code weft_axpy(weft_scalar alpha, weft_batch* x, weft_batch* y, int device) {
  return guarded(__func__, [&] {
    const ElementType type = type_in(open(x, "x"));
    detail::axpy(factor_for(type, alpha, "alpha"), x->value, open_as(type, y, "y"),
                 on(x->value, device), {});
  });
}

WEFT_API weft_code weft_scal(weft_scalar alpha, weft_batch* x, int device) {
  return guarded(__func__, [&] {
    const BatchView& view = open(x, "x");
    detail::scal(factor_for(type_in(view), alpha, "alpha"), view, on(view, device), {});
  });
}

WEFT_API weft_code weft_copy(weft_batch* x, weft_batch* y, int device) {
  return guarded(__func__, [&] {
    const BatchView& from = open(x, "x");
    detail::copy(from, open_as(type_in(from), y, "y"), on(from, device), {});
  });
}

WEFT_API weft_code weft_dot(weft_batch* x, weft_batch* y, weft_batch* result, int device) {
  return guarded(__func__, [&] {
    const ElementType type = type_in(open(x, "x"));
    BatchView sums = open_as(type, result, "result");
    detail::dot(x->value, open_as(type, y, "y"), sums, false, on(sums, device), {});
  });
}

WEFT_API weft_code weft_nrm2(weft_batch* x, weft_batch* result, int device) {
  return guarded(__func__, [&] {
    const BatchView& view = open(x, "x");
    BatchView norms =
        open_as({ElementType::Kind::real, real_bytes(type_in(view))}, result, "result");
    detail::nrm2(view, norms, false, on(view, device), {});
  });
}

}  // extern "C"
}  // namespace weft::c
