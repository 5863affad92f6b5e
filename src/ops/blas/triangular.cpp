// trsm and trmm.
#include "ops/blas/job.hpp"

namespace weft::detail {
namespace {

/// Beyond this order, most of the work is better done by gemm.
constexpr Index largest_whole_order = 128;

void check_system(Side side, const BatchView& a, const BatchView& b) {
  check_square({"a", &a});
  check_entries(
      {{"a", &a}, {"b", &b}}, side == Side::left ? 0 : 1, [&](Index entry, const auto& where) {
        const Shape matrix = shape_at(a, entry);
        const Shape sides = shape_at(b, entry);
        if (matrix.rows != (side == Side::left ? sides.rows : sides.cols)) {
          fail(ErrorCode::shape_mismatch, "a is {} and b is {}{}: b needs as many {} as a",
               to_string(matrix), to_string(sides), where(),
               side == Side::left ? "rows" : "columns");
        }
        if ((a.ragged || b.ragged) && matrix.rows > most_triangular_cols) {
          fail(ErrorCode::unsupported, "a is {}{}, and the limit in a ragged batch is {} rows",
               to_string(matrix), where(), most_triangular_cols);
        }
      });
  check_output({"b", &b}, {{"a", &a}});
}

bool is_halved(const Job& job) {
  return is_triangular(job.routine) && !job.b.ragged && !job.c.ragged &&
         job.b.shape.rows > largest_whole_order;
}

}  // namespace

void add_in_halves(Launches& launches, const Job& job, const std::function<void(const Job&)>& add) {
  if (!is_halved(job)) return add(job);
  const auto [rows, order] = shape_at(job.c, 0);
  const Index middle = round_up(order / 2, largest_whole_order / 2);
  // T couples the columns of one half of X to those of the other, and not back.
  Interval from{0, middle};
  Interval to{middle, order};
  if (job.forms[1].upper == 0) std::swap(from, to);
  const auto columns = [&job, height = rows](Interval part) {
    return block(job.c, 0, part.begin, {height, part.size()}, {});
  };
  const auto add_half = [&](Interval part, Factor alpha) {
    Job half = job;
    half.alpha = alpha;
    half.a = half.c = columns(part);
    half.b = block(job.b, part.begin, part.begin, {part.size(), part.size()}, {});
    add_in_halves(launches, half, add);
    launches.flush();
  };
  const auto add_coupling = [&](Factor alpha, Factor beta) {
    add(product(alpha, columns(from),
                block(job.b, from.begin, to.begin, {from.size(), to.size()}, {}), beta,
                columns(to)));
    launches.flush();
  };
  if (job.routine == Routine::trsm) {
    add_half(from, job.alpha);
    add_coupling(-1, job.alpha);
    add_half(to, 1);
  } else {
    add_half(to, job.alpha);
    add_coupling(job.alpha, 1);
    add_half(from, job.alpha);
  }
}

Job triangular_job(bool solves, Side side, Triangle triangle, Diagonal diagonal, Factor alpha,
                   const BatchView& a, const BatchView& b) {
  // The kernel has the triangle on the right.
  const bool turns = side == Side::left;
  const BatchView x = turns ? transposed(b) : b;
  if (alpha == 0.0) return zeroing(x);
  Job job = with_plain_output(
      {solves ? Routine::trsm : Routine::trmm, alpha, x, turns ? transposed(a) : a, 0, x});
  job.forms[1].upper = static_cast<Index>((triangle == Triangle::upper) != turns);
  job.unit_diagonal = diagonal == Diagonal::unit;
  return job;
}

Event triangular(bool solves, Side side, Triangle triangle, Diagonal diagonal, Number alpha,
                 const BatchView& a, const BatchView& b, Placement placement,
                 SourceLocation where) {
  const Call call{solves ? "trsm" : "trmm", where};
  return as_call(call, [&] {
    Runtime& runtime = common_runtime({{"a", &a}, {"b", &b}});
    check_system(side, a, b);
    const Job job = triangular_job(solves, side, triangle, diagonal, alpha, a, b);
    if (!is_halved(job)) return run(runtime, call, job, placement);

    // A refusal must come before the first part has changed anything.
    const std::array inputs = {use_of(a, {0, a.count}, Mode::read),
                               use_of(b, {0, b.count}, Mode::read)};
    if (!runtime.is_recording()) runtime.inspect(inputs, true, call);
    return Launches::in_stages(runtime, call, [&](Launches& launches) {
      add_in_halves(launches, job, [&](const Job& part) { launches.add(part, placement); });
    });
  });
}

}  // namespace weft::detail
