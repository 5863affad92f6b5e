// The dense calls: their checks, and their jobs.
#include "ops/dense/job.hpp"

namespace weft::detail {
namespace {

constexpr ElementType int32 = element_type<std::int32_t>;

const char* name_of(Method method) {
  return std::array{"lu", "cholesky", "qr"}[static_cast<std::size_t>(method)];
}

void check_sides(const BatchView& a) {
  check_entries({{"a", &a}}, [&](Index entry, const auto& where) {
    const Shape shape = shape_at(a, entry);
    if (std::max(shape.rows, shape.cols) > max_dense_side) {
      fail(ErrorCode::unsupported, "a is {}{}, and the limit is {} rows and columns",
           to_string(shape), where(), max_dense_side);
    }
  });
}

/// A column for each entry of `a`, with a note for each step. It has no storage yet.
BatchView notes_for(const BatchView& a) {
  const auto notes_of = [&](Index entry) {
    const Shape shape = shape_at(a, entry);
    return Shape(std::min(shape.rows, shape.cols), 1);
  };
  if (!a.ragged) {
    const Index steps = notes_of(0).rows;
    return {.count = a.count, .shape = notes_of(0), .leading = steps, .stride = steps};
  }
  return {.count = a.count, .ragged = remembered({&a}, {}, [&] {
                              std::vector<Shape> shapes(a.count);
                              for (Index entry = 0; entry < a.count; ++entry)
                                shapes[entry] = notes_of(entry);
                              return std::make_shared<const RaggedShapes>(shapes, 0);
                            })};
}

BatchView make_notes(Runtime& runtime, ElementType type, const BatchView& a) {
  BatchView notes = notes_for(a);
  if (!a.ragged) return make_batch(runtime, type, a.count, notes.shape);
  notes.storage = make_buffer(runtime, type, size_of(notes)).storage;
  return notes;
}

/// The view whose lower triangle kernels take.
BatchView held_matrix(const System& system) {
  return system.triangle == Triangle::upper ? adjoint(system.matrix) : system.matrix;
}

Status run_checked(Runtime& runtime, const Call& call, DenseJob job,
                   const std::shared_ptr<Check>& included, Placement placement) {
  std::array<CheckState::Wording, 3> wordings = {{{"is singular", "exactly zero"},
                                                  {"is not positive definite", "not positive"},
                                                  rank_deficiency}};
  if (job.work == Work::solve && !included)
    wordings[0] = {"is singular, or has wrong pivots", "exactly zero, or names a row out of range"};
  return run_with_status(
      runtime, job, job.a.count,
      std::make_shared<Check>(call, wordings[static_cast<std::size_t>(job.method)], included),
      [&] { return run(runtime, call, job, placement); });
}

/// Kernels take only A and its adjoint, so any other view is that on the conjugates of B and X.
DenseJob job_with(const System& a, BatchView b, BatchView x, Parts parts) {
  if (a.transposed != a.conjugated) {
    b = b.storage ? conjugated(b) : b;
    x = conjugated(x);
  }
  parts.applies_notes = 1;
  parts.from_identity = static_cast<Index>(!b.storage);
  return {a.method,
          a.is_factored ? Work::solve : Work::factor_and_solve,
          held_matrix(a),
          a.notes,
          b,
          x,
          {},
          parts};
}

/// Where B has no storage, it is the identity.
Status run_solve(Runtime& runtime, const Call& call, const System& a, const BatchView& b,
                 const BatchView& x, Placement placement) {
  check_sides(a.matrix);
  check_output({"x", &x}, {{"a", &a.matrix}});
  const bool is_qr = a.method == Method::qr;
  if (is_qr && a.is_factored) check_output({"x", &x}, {{"taus", &a.notes}});
  const bool is_adjoint = a.transposed && a.method != Method::cholesky;
  const Parts parts{.substitutes = 1,
                    .examines = 1,
                    .flags_zeros = static_cast<Index>(!a.status.check()),
                    .adjoint = static_cast<Index>(is_adjoint),
                    .short_b = static_cast<Index>(is_qr && is_adjoint),
                    .short_x = static_cast<Index>(is_qr && !is_adjoint)};
  return run_checked(runtime, call, job_with(a, b, x, parts), a.status.check(), placement);
}

void check_system(const System& system, const BatchView& b, const BatchView& x) {
  const BatchView a = system.transposed ? transposed(system.matrix) : system.matrix;
  if (system.method != Method::qr) check_square({"a", &a});
  if (system.method == Method::qr && system.is_factored) {
    check_entries({{"a", &system.matrix}}, [&](Index entry, const auto& where) {
      if (const Shape shape = shape_at(system.matrix, entry); shape.rows < shape.cols) {
        fail(ErrorCode::shape_mismatch,
             "the factors are {}{}: for a wide matrix use lstsq, or the factors of its adjoint",
             to_string(shape), where());
      }
    });
  }
  check_entries({{"a", &a}, {"b", &b}, {"x", &x}}, [&](Index entry, const auto& where) {
    const Shape matrix = shape_at(a, entry);
    const Shape sides = shape_at(b, entry);
    const auto refuse = [&](std::string_view problem) {
      fail(ErrorCode::shape_mismatch, "a is {} and b is {}{}: {}", to_string(matrix),
           to_string(sides), where(), problem);
    };
    if (sides.rows != matrix.rows) refuse("b needs as many rows as a");
    if (const Shape wanted(matrix.cols, sides.cols); shape_at(x, entry) != wanted)
      refuse(fmt::format("x must be {}, but it is {}", to_string(wanted),
                         to_string(shape_at(x, entry))));
  });
  if (x != b) check_output({"x", &x}, {{"b", &b}});
}

/// Refuses an output that Q can't stand beside, on the `side`.
void check_beside_q(const System& qr, const Operand& out, Side side, bool is_part_of_q) {
  check_entries(
      {{"qr", &qr.matrix}, out}, 2 * static_cast<Index>(side) + static_cast<Index>(is_part_of_q),
      [&](Index entry, const auto& where) {
        const Index order = shape_at(qr.matrix, entry).rows;
        const Shape shape = shape_at(*out.view, entry);
        const bool on_left = side == Side::left;
        if ((on_left ? shape.rows : shape.cols) == order && !(is_part_of_q && shape.cols > order))
          return;
        fail(ErrorCode::shape_mismatch, "Q is {} and {} is {}{}: it needs as many {}{}",
             to_string({order, order}), out.name, to_string(shape), where(),
             on_left ? "rows" : "columns", is_part_of_q ? ", and no more columns" : "");
      });
  check_sides(qr.matrix);
  check_output(out, {{"qr", &qr.matrix}, {"taus", &qr.notes}});
}

}  // namespace

System factor(Method method, Triangle triangle, const BatchView& a, Placement placement,
              SourceLocation where) {
  const Call call{name_of(method), where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}});
    if (method == Method::cholesky) check_square({"a", &a});
    check_sides(a);
    check_output({"a", &a}, {});
    System system{a, method, true, triangle};
    if (method != Method::cholesky)
      system.notes = make_notes(runtime, method == Method::lu ? int32 : type_of(a), a);
    const DenseJob job{method, Work::factor, held_matrix(system), system.notes};
    system.status = method == Method::qr ? Status({}, nullptr, run(runtime, call, job, placement))
                                         : run_checked(runtime, call, job, nullptr, placement);
    return system;
  });
}

System adopt(Method method, Triangle triangle, const BatchView& factors, const BufferView& notes,
             SourceLocation where) {
  return as_call({name_of(method), where}, [&] {
    const Runtime& runtime = runtime_of(factors.storage, "the factors");
    System system{factors, method, true, triangle};
    if (method == Method::cholesky) return system;
    const char* name = method == Method::lu ? "pivots" : "taus";
    runtime.storage_of(notes.storage, name);
    const BatchView wanted = notes_for(factors);
    if (size_of(wanted) != notes.size)
      fail(ErrorCode::shape_mismatch, "the factors need {} {}, but there are {}", size_of(wanted),
           name, notes.size);
    std::vector<Shape> shapes(wanted.ragged ? wanted.count : 0);
    for (Index entry = 0; entry < std::ssize(shapes); ++entry)
      shapes[entry] = shape_at(wanted, entry);
    system.notes = wanted.ragged ? as_batch(notes, shapes, where)
                                 : as_batch(notes, wanted.count, wanted.shape, where);
    return system;
  });
}

Status solve(const System& a, const BatchView& b, const BatchView& x, Placement placement,
             SourceLocation where) {
  const Call call{a.method == Method::qr && !a.is_factored ? "lstsq" : "solve", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a.matrix}, {"b", &b}, {"x", &x}});
    check_system(a, b, x);
    return run_solve(runtime, call, a, b, x, placement);
  });
}

Status inverse(const System& a, const BatchView& x, Placement placement, SourceLocation where) {
  const Call call{"inverse", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a.matrix}, {"x", &x}});
    check_square({"a", &a.matrix});
    check_same_shapes({"a", &a.matrix}, {"x", &x});
    return run_solve(runtime, call, a, {}, x, placement);
  });
}

Event apply_q(Side side, const System& qr, const BatchView& c, Placement placement,
              SourceLocation where) {
  const Call call{"apply_q", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"qr", &qr.matrix}, {"c", &c}});
    check_beside_q(qr, {"c", &c}, side, false);
    // A solve with A applies Q's adjoint, and C Q is the adjoint of Q^H C^H.
    const bool on_left = side == Side::left;
    const BatchView x = on_left ? c : adjoint(c);
    return run(runtime, call,
               job_with(qr, x, x, {.adjoint = static_cast<Index>(qr.transposed != on_left)}),
               placement);
  });
}

Event form_q(const System& qr, const BatchView& q, Placement placement, SourceLocation where) {
  const Call call{"form_q", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"qr", &qr.matrix}, {"q", &q}});
    check_beside_q(qr, {"q", &q}, Side::left, true);
    return run(runtime, call, job_with(qr, {}, q, {.adjoint = static_cast<Index>(!qr.transposed)}),
               placement);
  });
}

}  // namespace weft::detail
