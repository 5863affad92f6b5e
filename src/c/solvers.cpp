// Dense and sparse solvers, and their statuses.
#include "c/handles.hpp"

namespace weft::c {
namespace {

Status solve_with(const System& a, weft_batch* b, weft_batch* x, int device) {
  const ElementType type = type_in(a.matrix);
  return detail::solve(a, open_as(type, b, "b"), open_as(type, x, "x"), on(a.matrix, device), {});
}

Status solve_with(const SparseSystem& a, weft_batch* b, weft_batch* x, int device) {
  const ElementType type = type_in(a.matrices);
  return detail::solve(a, open_as(type, b, "b"), open_as(type, x, "x"), on(a.matrices, device), {});
}

Status invert(const System& a, weft_batch* x, int device) {
  return detail::inverse(a, open_as(type_in(a.matrix), x, "x"), on(a.matrix, device), {});
}

System factor_dense(Method method, weft_triangle triangle, weft_batch* a, int device) {
  const BatchView& matrices = open(a, "a");
  return factor(method, triangle_for(triangle), matrices, on(matrices, device), {});
}

/// Makes the factors that `body` gives, and their status if that is wanted.
template <class Made>
weft_code factoring(const char* function, Made** factors, weft_status** status, const auto& body) {
  return solving(function, status, [&] {
    needed(factors, "factors") = nullptr;
    *factors = new Made(body());
    return (*factors)->value.status;
  });
}

const System& open_factors(Method method, weft_factors* factors, const char* name) {
  const System& system = open(factors, name);
  if (system.method != method)
    fail(ErrorCode::invalid_argument, "{0} has the factors of another method than {0}", name);
  return system;
}

SparseSystem sparse_system(weft_sparse_qr* qr, weft_batch* values) {
  const auto& [analysis, type] = open(qr, "qr");
  return {analysis, open_as(type, values, "values")};
}

}  // namespace

extern "C" {

WEFT_API weft_code weft_status_to_host(weft_status* status, int32_t* codes, int64_t count) {
  return guarded(__func__, [&] {
    const Status& given = open(status, "status");
    const auto array = array_of(codes, count, "codes");
    // A call that is refused takes nothing.
    if (const Index size = given.untaken_codes().size(); size != count)
      fail(ErrorCode::shape_mismatch, "count is {}, but the status has {} entries", count, size);
    given.take().to_host(array, {});
  });
}

WEFT_API weft_code weft_status_take(weft_status* status, weft_buffer** codes) {
  return making(__func__, codes, [&] { return open(status, "status").take().view(); });
}

WEFT_API weft_code weft_solve(weft_batch* a, weft_batch* b, weft_batch* x, int device,
                              weft_status** status) {
  return solving(__func__, status, [&] { return solve_with(System{open(a, "a")}, b, x, device); });
}

WEFT_API weft_code weft_lstsq(weft_batch* a, weft_batch* b, weft_batch* x, int device,
                              weft_status** status) {
  return solving(__func__, status,
                 [&] { return solve_with(System{open(a, "a"), Method::qr}, b, x, device); });
}

WEFT_API weft_code weft_inverse(weft_batch* a, weft_batch* x, int device, weft_status** status) {
  return solving(__func__, status, [&] { return invert({open(a, "a")}, x, device); });
}

WEFT_API weft_code weft_lu(weft_batch* a, int device, weft_factors** factors,
                           weft_status** status) {
  return factoring(__func__, factors, status,
                   [&] { return factor_dense(Method::lu, {}, a, device); });
}

WEFT_API weft_code weft_cholesky(weft_triangle triangle, weft_batch* a, int device,
                                 weft_factors** factors, weft_status** status) {
  return factoring(__func__, factors, status,
                   [&] { return factor_dense(Method::cholesky, triangle, a, device); });
}

WEFT_API weft_code weft_qr(weft_batch* a, int device, weft_factors** factors) {
  return making(__func__, factors, [&] { return factor_dense(Method::qr, {}, a, device); });
}

WEFT_API weft_code weft_lu_from(weft_batch* matrices, weft_buffer* pivots, weft_factors** factors) {
  return making(__func__, factors, [&] {
    return adopt(Method::lu, {}, open(matrices, "matrices"),
                 open_as(element_type<std::int32_t>, pivots, "pivots"), {});
  });
}

WEFT_API weft_code weft_cholesky_from(weft_triangle triangle, weft_batch* matrices,
                                      weft_factors** factors) {
  return making(__func__, factors, [&] {
    return adopt(Method::cholesky, triangle_for(triangle), open(matrices, "matrices"), {}, {});
  });
}

WEFT_API weft_code weft_qr_from(weft_batch* matrices, weft_buffer* taus, weft_factors** factors) {
  return making(__func__, factors, [&] {
    const BatchView& view = open(matrices, "matrices");
    return adopt(Method::qr, {}, view, open_as(type_in(view), taus, "taus"), {});
  });
}

WEFT_API weft_code weft_lu_pivots(weft_factors* lu, weft_buffer** pivots) {
  return making(__func__, pivots,
                [&] { return as_buffer(open_factors(Method::lu, lu, "lu").notes, {}); });
}

WEFT_API weft_code weft_qr_taus(weft_factors* qr, weft_buffer** taus) {
  return making(__func__, taus,
                [&] { return as_buffer(open_factors(Method::qr, qr, "qr").notes, {}); });
}

WEFT_API weft_code weft_factors_turn(weft_factors* factors, weft_turn turn, weft_factors** view) {
  return making(__func__, view, [&] {
    const System& system = open(factors, "factors");
    return turned(system, type_in(system.matrix), turn);
  });
}

WEFT_API weft_code weft_factors_solve(weft_factors* a, weft_batch* b, weft_batch* x, int device,
                                      weft_status** status) {
  return solving(__func__, status, [&] { return solve_with(open(a, "a"), b, x, device); });
}

WEFT_API weft_code weft_factors_inverse(weft_factors* a, weft_batch* x, int device,
                                        weft_status** status) {
  return solving(__func__, status, [&] { return invert(open(a, "a"), x, device); });
}

WEFT_API weft_code weft_apply_q(weft_side side, weft_factors* qr, weft_batch* c, int device) {
  return guarded(__func__, [&] {
    const System& system = open_factors(Method::qr, qr, "qr");
    detail::apply_q(side_for(side), system, open_as(type_in(system.matrix), c, "c"),
                    on(system.matrix, device), {});
  });
}

WEFT_API weft_code weft_form_q(weft_factors* qr, weft_batch* q, int device) {
  return guarded(__func__, [&] {
    const System& system = open_factors(Method::qr, qr, "qr");
    detail::form_q(system, open_as(type_in(system.matrix), q, "q"), on(system.matrix, device), {});
  });
}

WEFT_API weft_code weft_sparse_qr_new(weft_context* context, weft_type type, int64_t rows,
                                      int64_t cols, const int32_t* row_starts, int64_t size,
                                      const int32_t* columns, weft_sparse_qr** qr) {
  return making(__func__, qr, [&] {
    Runtime& runtime = runtime_in(context);
    const ElementType element = scalar_type(any_type(type));
    const SparsePattern pattern({rows, cols},
                                array_of(row_starts, checked_product(rows, 1) + 1, "row_starts"),
                                array_of(columns, size, "columns"), {});
    return TypedAnalysis{analyse(runtime, element, pattern.state(), {}), element};
  });
}

WEFT_API weft_code weft_sparse_solve(weft_sparse_qr* qr, weft_batch* values, weft_batch* b,
                                     weft_batch* x, int device, weft_status** status) {
  return solving(__func__, status,
                 [&] { return solve_with(sparse_system(qr, values), b, x, device); });
}

WEFT_API weft_code weft_sparse_factor(weft_sparse_qr* qr, weft_batch* values, int device,
                                      weft_sparse_factors** factors, weft_status** status) {
  return factoring(__func__, factors, status, [&] {
    const SparseSystem a = sparse_system(qr, values);
    return factor(a, on(a.matrices, device), {});
  });
}

WEFT_API weft_code weft_sparse_factors_solve(weft_sparse_factors* a, weft_batch* b, weft_batch* x,
                                             int device, weft_status** status) {
  return solving(__func__, status, [&] { return solve_with(open(a, "a"), b, x, device); });
}

WEFT_API weft_code weft_sparse_multiply(weft_sparse_qr* qr, weft_scalar alpha, weft_batch* values,
                                        weft_batch* x, weft_scalar beta, weft_batch* y,
                                        int device) {
  return guarded(__func__, [&] {
    const SparseSystem a = sparse_system(qr, values);
    const ElementType type = type_in(a.matrices);
    multiply(factor_for(type, alpha, "alpha"), a, open_as(type, x, "x"),
             factor_for(type, beta, "beta"), open_as(type, y, "y"), on(a.matrices, device), {});
  });
}

}  // extern "C"
}  // namespace weft::c
