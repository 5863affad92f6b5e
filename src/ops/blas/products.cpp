// The calls that run gemm.cl.
#include "ops/blas/job.hpp"

namespace weft::detail {
namespace {

[[noreturn]] void refuse_product(const Operand& left, const Operand& right, const Operand& out,
                                 Index entry, const std::string& where) {
  const Shape a = shape_at(*left.view, entry);
  const Shape b = shape_at(*right.view, entry);
  const std::string factors = fmt::format("{} is {} and {} is {}{}", left.name, to_string(a),
                                          right.name, to_string(b), where);
  if (a.cols != b.rows) {
    fail(ErrorCode::shape_mismatch, "{}: {} needs as many columns as {} has rows", factors,
         left.name, right.name);
  }
  fail(ErrorCode::shape_mismatch, "{}, so {} must be {}, but it is {}", factors, out.name,
       to_string({a.rows, b.cols}), to_string(shape_at(*out.view, entry)));
}

/// Refuses operands for which `out` can't be `left` times `right`.
void check_product(const Operand& left, const Operand& right, const Operand& out) {
  remembered({out, left, right}, {}, [&] {
    const Index count = entries_to_check({out, left, right});
    const Index entry =
        std::min({first_difference(cols_of(*left.view), rows_of(*right.view), count),
                  first_difference(rows_of(*left.view), rows_of(*out.view), count),
                  first_difference(cols_of(*right.view), cols_of(*out.view), count)});
    if (entry < count) refuse_product(left, right, out, entry, in_entry({out, left, right}, entry));
    return true;
  });
}

/// The entries of all operands in the order of C's, so that those with one C are neighbours.
Job chained(Job job, const std::vector<Index>& order, SourceLocation where) {
  const std::array views = {&job.a, &job.b, &job.c};
  const auto shapes = remembered({&job.c, &job.a, &job.b}, {job.a.offset, job.b.offset}, [&] {
    std::array<std::shared_ptr<const RaggedShapes>, 3> picked;
    for (std::size_t at = 0; at < 3; ++at) picked[at] = pick(*views[at], order, where).ragged;
    return picked;
  });
  for (std::size_t at = 0; at < 3; ++at) {
    views[at]->ragged = shapes[at];
    views[at]->first_entry = 0;
  }
  job.is_chained = true;
  return job;
}

/// A chain that does not fit one launch goes on in later ones, which add to what is there.
Event run_chained(Runtime& runtime, const Call& call, Job job, Placement placement) {
  return Launches::in_stages(runtime, call, [&](Launches& launches) {
    std::vector<Share> sequels;
    for (Share share : launches.shares_of(job, placement)) {
      auto& [begin, end] = share.items;
      const Index first = begin;
      while (first > 0 && begin < end && coincide(job.c, first - 1, begin)) ++begin;
      if (begin > first) sequels.push_back({share.device, {first, begin}});
      if (begin < end) launches.add(job, share);
    }
    job.beta = 1;
    for (const Share& share : sequels) {
      launches.flush();
      launches.add(job, share);
    }
  });
}

Event multiply(const Call& call, Factor alpha, const Operand& a, const Operand& b, Factor beta,
               const Operand& c, Placement placement) {
  Runtime& runtime = common_runtime({a, b, c});
  check_product(a, b, c);
  const auto arrangement = check_summed_output(c, {a, b});
  const Job job = product(alpha, *a.view, *b.view, beta, *c.view);
  if (!arrangement || !arrangement->repeats) return run(runtime, call, job, placement);
  return run_chained(runtime, call, chained(job, arrangement->order, call.where), placement);
}

Form symmetric(bool is_upper, bool hermitian, const BatchView& view) {
  return {.one_triangle = 1,
          .upper = static_cast<Index>(is_upper),
          .hermitian = static_cast<Index>(hermitian && is_complex(type_of(view)))};
}

/// Gives zeros to the elements of a share of `c` that have no values yet. It does so at once, as a
/// replay must not do it again.
void fill_unwritten(Runtime& runtime, const Call& call, const BatchView& c, const Share& share) {
  const Use use = use_of(c, share.items, Mode::update);
  const Geometry& geometry = use.storage->geometry;
  Launches launches(runtime, call);
  for (const Box& box : runtime.unwritten(*use.storage, use.region)) {
    const BatchView part{.storage = c.storage,
                         .count = box[2].size(),
                         .shape = {box[0].size(), box[1].size()},
                         .offset = geometry.hull(box).begin,
                         .leading = geometry.offset(0, 1, 0),
                         .stride = geometry.offset(0, 0, 1)};
    launches.add(zeroing(part), Share{share.device, {0, part.count}});
  }
  launches.run_now();
}

}  // namespace

/// The kernel is at its best with C by columns, and with a vector as a column.
Job product(Factor alpha, const BatchView& a, const BatchView& b, Factor beta, const BatchView& c) {
  Job job{Routine::gemm, alpha, a, b, beta, c};
  const Shape shape = c.ragged ? Shape() : shape_at(c, 0);
  const bool turns = shape.rows == 1 || shape.cols == 1 ? shape.cols != 1 : c.transposed;
  return with_plain_output(turns ? transposed(std::move(job)) : std::move(job));
}

Job rank_update(bool hermitian, Triangle triangle, Factor alpha, const BatchView& a, Factor beta,
                const BatchView& c) {
  Job job{Routine::gemm, alpha, a, hermitian ? adjoint(a) : transposed(a), beta, c};
  job.forms[2] = symmetric(triangle == Triangle::upper, hermitian, c);
  return with_plain_output(c.transposed ? transposed(std::move(job)) : std::move(job));
}

Event gemm(Number alpha, const BatchView& a, const BatchView& b, Number beta, const BatchView& c,
           Placement placement, SourceLocation where) {
  const Call call{"gemm", where};
  return as_call(call, [&] {
    return multiply(call, alpha, {"a", &a}, {"b", &b}, beta, {"c", &c}, placement);
  });
}

Event gemv(Number alpha, const BatchView& a, const BatchView& x, Number beta, const BatchView& y,
           Placement placement, SourceLocation where) {
  const Call call{"gemv", where};
  return as_call(call, [&] {
    common_runtime({{"a", &a}, {"x", &x}});
    check_entries({{"x", &x}}, [&](Index entry, const auto& place) {
      if (const Shape shape = shape_at(x, entry); shape.cols != 1) {
        fail(ErrorCode::shape_mismatch, "x is {}{}: it must have one column", to_string(shape),
             place());
      }
    });
    return multiply(call, alpha, {"a", &a}, {"x", &x}, beta, {"y", &y}, placement);
  });
}

Event symm(bool hermitian, Side side, Triangle triangle, Number alpha, const BatchView& a,
           const BatchView& b, Number beta, const BatchView& c, Placement placement,
           SourceLocation where) {
  const Call call{hermitian ? "hemm" : "symm", where};
  return as_call(call, [&] {
    const std::array<Operand, 2> inputs = {{{"a", &a}, {"b", &b}}};
    Runtime& runtime = common_runtime({inputs[0], inputs[1], {"c", &c}});
    const bool on_left = side == Side::left;
    check_square(inputs[0]);
    check_product(inputs[on_left ? 0 : 1], inputs[on_left ? 1 : 0], {"c", &c});
    check_output({"c", &c}, {inputs[0], inputs[1]});
    // The kernel has the symmetric matrix on the left.
    Job job = on_left ? Job{Routine::gemm, alpha, a, b, beta, c}
                      : transposed(Job{Routine::gemm, alpha, b, a, beta, c});
    job.forms[0] = symmetric((triangle == Triangle::upper) == on_left, hermitian, a);
    return run(runtime, call, with_plain_output(std::move(job)), placement);
  });
}

Event syrk(bool hermitian, Triangle triangle, Number alpha, const BatchView& a, Number beta,
           const BatchView& c, Placement placement, SourceLocation where) {
  const Call call{hermitian ? "herk" : "syrk", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}, {"c", &c}});
    const BatchView turned = transposed(a);
    check_product({"a", &a}, {"its transpose", &turned}, {"c", &c});
    check_output({"c", &c}, {{"a", &a}});
    const Job job = rank_update(hermitian, triangle, alpha, a, beta, c);
    Launches launches(runtime, call);
    for (const Share& share : launches.shares_of(job, placement)) {
      if (beta == 0.0) fill_unwritten(runtime, call, c, share);
      launches.add(job, share);
    }
    return launches.finish();
  });
}

}  // namespace weft::detail
