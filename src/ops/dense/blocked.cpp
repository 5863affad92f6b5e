#include "ops/dense/blocked.hpp"

namespace weft::detail {
namespace {

constexpr Index panel_cols = 64;
/// Cholesky's panel is only its square on the diagonal.
constexpr Index square_cols = 128;
/// The columns that reflectors are applied to at once, which bounds their scratch memory.
constexpr Index most_reflected_cols = 8192;
constexpr Index helper_group = 64;

/// `Problem` in exchange_rows.cl.
struct Exchanges {
  Strides step;
  Index cols, notes_step, first_step, steps;
};

/// `Problem` in unpack_reflectors.cl.
struct Unpacking {
  Strides step;
  Index conjugated, rows, cols, notes_step, conjugates_taus;
};

BatchView part_of(const BatchView& view, Interval rows, Interval cols) {
  return block(view, rows.begin, cols.begin, {rows.size(), cols.size()}, {});
}

/// The rows and columns of A, and the right-hand sides.
std::array<Index, 3> sizes_of(const DenseJob& job) {
  const DenseProblem problem = job.launch_at(0, 1).problem;
  return {problem.rows, problem.cols, problem.sides};
}

/// The launches for entries that share their scratch memory.
class Blocked {
 public:
  /// The scratch memory is made once, for up to `count` entries at a time.
  Blocked(DenseLaunches& launches, const DenseJob& job, Index count)
      : launches_(&launches), type_(type_of(job.a)) {
    const auto make = [&](const char* role, ElementType type, Shape shape) {
      return launches.temporary(role, type, count, shape);
    };
    const auto [rows, cols, sides] = sizes_of(job);
    if (job.work == Work::factor_and_solve) {
      factors_ = make("factors", type_, {rows, cols});
      notes_ =
          make("notes", job.method == Method::qr ? type_ : element_type<std::int32_t>, {cols, 1});
    }
    if (job.method != Method::qr) return;
    reflectors_ = make("reflectors", type_, {rows * 2 * panel_cols, 1});
    overlaps_ = make("overlaps", type_, {panel_cols, panel_cols});
    products_ =
        make("products", type_, {panel_cols, std::min(std::max(cols, sides), most_reflected_cols)});
    if (job.parts.short_x != 0) sides_ = make("sides", type_, {rows, sides});
  }

  /// About the elements of scratch memory for each entry, with those of the dense kernels.
  static Index need_of(const DenseJob& job) {
    const auto [rows, cols, sides] = sizes_of(job);
    return rows * ((job.work == Work::factor_and_solve ? cols : 0) + 2 * sides + 6 * panel_cols) +
           panel_cols * std::min(std::max(cols, sides), most_reflected_cols);
  }

  void add(const DenseJob& job) {
    count_ = job.a.count;
    if (job.work == Work::solve) return solve(job);
    if (job.work == Work::factor) return factor(job);
    DenseJob kept = job;
    kept.a = first_of(factors_);
    kept.notes = first_of(notes_);
    kept.work = Work::solve;
    launches_->add(copying(job.a, kept.a));
    DenseJob factoring{job.method, Work::factor, kept.a, kept.notes};
    if (job.method == Method::lu) {
      factoring.codes = job.codes;
      factoring.check = job.check;
      factoring.first_entry = job.first_entry;
    }
    factor(factoring);
    is_blocked(kept.launch_at(0, count_), launches_->device()) ? solve(kept) : add_part(kept);
  }

 private:
  BatchView first_of(const BatchView& scratch) const { return slice(scratch, 0, count_, {}); }

  void add_part(DenseJob job) {
    job.is_part = true;
    launches_->add(job, {0, count_});
  }

  void add_helper(const char* kernel, Index items,
                  const std::function<void(Task&)>& add_arguments) {
    const Index group = std::min(helper_group, launches_->device().max_group);
    Plan plan{typed_variant(kernel, type_, 1), group, {ceil_div(items * count_, group), 1, 1}};
    plan.variant.define({{"GROUP_SIZE", group}});
    if (items > 0) launches_->add(plan, add_arguments);
  }

  void factor(const DenseJob& job) {
    const auto [rows, cols] = shape_at(job.a, 0);
    const Index steps = std::min(rows, cols);
    const Index width = job.method == Method::cholesky ? square_cols : panel_cols;
    for (Index first = 0; first < steps; first += width) {
      const Interval own{first, std::min(first + width, steps)};
      const Interval below{own.end, rows};
      const Interval right{own.end, cols};
      const BatchView square = part_of(job.a, own, own);
      DenseJob panel = job;
      panel.first_step = first;
      panel.a = job.method == Method::cholesky ? square : part_of(job.a, {first, rows}, own);
      if (job.notes.storage) panel.notes = part_of(job.notes, own, {0, 1});
      add_part(panel);

      const BatchView lower = part_of(job.a, below, own);
      const BatchView rest = part_of(job.a, below, right);
      if (job.method == Method::cholesky) {
        launches_->add(
            solving(Side::right, Triangle::upper, Diagonal::stored, adjoint(square), lower));
        launches_->add(rank_update(true, Triangle::lower, -1, lower, 1, rest));
      } else if (job.method == Method::qr) {
        reflect(panel.a, panel.notes, true, part_of(job.a, {first, rows}, right));
      } else {
        for (const Interval others : {right, Interval{0, first}})
          exchange(panel, part_of(job.a, {first, rows}, others));
        const BatchView upper = part_of(job.a, own, right);
        launches_->add(solving(Side::left, Triangle::lower, Diagonal::unit, square, upper));
        launches_->add(product(-1, lower, upper, 1, rest));
      }
    }
  }

  void exchange(const DenseJob& panel, const BatchView& others) {
    const Exchanges problem{strides_at(others, 0), shape_at(others, 0).cols, panel.notes.stride,
                            panel.first_step, panel.notes.shape.rows};
    add_helper("exchange_rows", problem.cols, [&](Task& task) {
      task.add(use_of(others, {0, count_}, Mode::update));
      task.add(use_of(panel.notes, {0, count_}, Mode::read));
      task.add_value(count_);
      task.add_value(problem);
    });
  }

  /// With U = V diag(tau), the adjoint of the panel's Q turns C into C - V W, where W solves a unit
  /// triangle of U^H V for U^H C. So no tau is divided by.
  void reflect(const BatchView& panel, const BatchView& taus, bool is_adjoint, const BatchView& c) {
    const auto [rows, cols] = shape_at(panel, 0);
    const Index sides = shape_at(c, 0).cols;
    if (sides == 0) return;
    const BatchView both =
        as_batch({reflectors_.storage, 0, count_ * rows * 2 * cols}, count_, {rows, 2 * cols}, {});
    const Unpacking problem{strides_at(panel, 0), static_cast<Index>(panel.conjugated), rows, cols,
                            taus.stride,          static_cast<Index>(!is_adjoint)};
    add_helper("unpack_reflectors", rows * cols, [&](Task& task) {
      task.add(use_of(panel, {0, count_}, Mode::read));
      task.add(use_of(taus, {0, count_}, Mode::read));
      task.add(use_of(both, {0, count_}, Mode::overwrite));
      task.add_value(count_);
      task.add_value(problem);
    });
    const Interval all{0, rows};
    const Interval own{0, cols};
    const BatchView v = part_of(both, all, own);
    const BatchView u = part_of(both, all, {cols, 2 * cols});
    const BatchView overlaps = part_of(first_of(overlaps_), own, own);
    launches_->add(product(1, adjoint(u), v, 0, overlaps));
    for (Index first = 0; first < sides; first += most_reflected_cols) {
      const Interval some{first, std::min(first + most_reflected_cols, sides)};
      const BatchView w = part_of(first_of(products_), own, {0, some.size()});
      launches_->add(product(1, adjoint(u), part_of(c, all, some), 0, w));
      launches_->add(solving(Side::left, is_adjoint ? Triangle::lower : Triangle::upper,
                             Diagonal::unit, overlaps, w));
      launches_->add(product(-1, v, w, 1, part_of(c, all, some)));
    }
  }

  void apply_q(const DenseJob& job, bool is_adjoint, const BatchView& c) {
    const auto [rows, cols] = shape_at(job.a, 0);
    const Index steps = std::min(rows, cols);
    const Index panels = ceil_div(steps, panel_cols);
    for (Index turn = 0; turn < panels; ++turn) {
      const Index first = (is_adjoint ? turn : panels - 1 - turn) * panel_cols;
      const Interval own{first, std::min(first + panel_cols, steps)};
      reflect(part_of(job.a, {first, rows}, own), part_of(job.notes, own, {0, 1}), is_adjoint,
              part_of(c, {first, rows}, {0, shape_at(c, 0).cols}));
    }
  }

  /// The dense kernel brings B to X, with its status, and then X is solved for in place.
  void solve(const DenseJob& job) {
    const bool is_adjoint = job.parts.adjoint != 0;
    const bool exchanges_first = job.method == Method::lu && !is_adjoint;
    DenseJob start = job;
    start.parts.substitutes = 0;
    start.parts.applies_notes = static_cast<Index>(exchanges_first);
    if (job.method == Method::qr && !is_adjoint) {
      start.b = job.parts.short_x != 0 ? first_of(sides_) : job.x;
      start.parts.from_identity = 0;
      add_part({job.method,
                Work::solve,
                job.a,
                {},
                job.b,
                start.b,
                {},
                {.from_identity = job.parts.from_identity}});
      apply_q(job, true, start.b);
    }
    add_part(start);

    const Interval order{0, start.launch_at(0, 1).problem.steps()};
    const BatchView square = part_of(job.a, order, order);
    const auto substitute = [&](Triangle triangle, Diagonal diagonal, const BatchView& matrix) {
      if (job.parts.substitutes != 0)
        launches_->add(solving(Side::left, triangle, diagonal, matrix,
                               part_of(job.x, order, {0, shape_at(job.x, 0).cols})));
    };
    if (job.method == Method::cholesky) {
      substitute(Triangle::lower, Diagonal::stored, square);
      substitute(Triangle::upper, Diagonal::stored, adjoint(square));
    } else if (!is_adjoint) {
      if (job.method == Method::lu) substitute(Triangle::lower, Diagonal::unit, square);
      substitute(Triangle::upper, Diagonal::stored, square);
    } else {
      substitute(Triangle::lower, Diagonal::stored, adjoint(square));
      if (job.method == Method::qr) return apply_q(job, false, job.x);
      substitute(Triangle::upper, Diagonal::unit, adjoint(square));
      add_part({job.method,
                Work::solve,
                job.a,
                job.notes,
                job.x,
                job.x,
                {},
                {.applies_notes = 1, .adjoint = 1}});
    }
  }

  static Job solving(Side side, Triangle triangle, Diagonal diagonal, const BatchView& a,
                     const BatchView& b) {
    return triangular_job(true, side, triangle, diagonal, 1, a, b);
  }

  DenseLaunches* launches_;
  ElementType type_;
  Index count_ = 0;
  BatchView factors_, notes_, reflectors_, overlaps_, products_, sides_;
};

}  // namespace

bool is_blocked(const DenseLaunch& launch, const backend::DeviceInfo& device) {
  if (launch.is_part || (launch.work == Work::solve && launch.problem.sides < 16)) return false;
  const bool fills_device = 2 * launch.count > device.description.compute_units;
  return launch.problem.steps() > (fills_device ? 512 : 256);
}

void add_blocked(DenseLaunches& launches, const DenseJob& job) {
  const Index count = job.a.count;
  const Index fitting = launches.scratch_limit() / (Blocked::need_of(job) * type_of(job.a).bytes);
  const Index step = even_part(count, std::max<Index>(fitting, 1));
  Blocked blocked(launches, job, step);
  for (Index first = 0; first < count; first += step)
    blocked.add(job.slice({first, std::min(first + step, count)}));
}

}  // namespace weft::detail
