#include "ops/sparse/analysis.hpp"

#include "base/element_type.hpp"
#include "ops/sparse/matching.hpp"
#include "ops/sparse/ordering.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"

namespace weft::detail {
namespace {

struct Ordered {
  explicit Ordered(const SortedRows& given)
      : matrix(with_columns_at(given, postorder_places(given))), fronts(fronts_of(matrix)) {}

  SortedRows matrix;
  Fronts fronts;
};

/// Refuses what no device could hold of one system.
class Capacity {
 public:
  Capacity(Runtime& runtime, ElementType type, Shape shape) : type_(type), shape_(shape) {
    const std::vector<int> devices = capable_devices(runtime, needs_double(type));
    const auto room = [&](int device) {
      return std::min(runtime.largest_replica(device), runtime.budget(device) / 2);
    };
    device_ = *std::ranges::max_element(devices, {}, room);
    // Kernels count a system's elements in 31 bits.
    bytes_ = std::min(room(device_), (Index{1} << 30) * type.bytes);
  }

  int roomiest_device() const { return device_; }
  bool holds(Index elements) const { return elements * type_.bytes <= bytes_; }
  void check(Index elements) const {
    if (holds(elements)) return;
    fail(ErrorCode::out_of_memory,
         "a {} system with this pattern fills in to {} or more, and the most that a device here "
         "can take for one is {}",
         to_string(shape_), format_bytes(elements * type_.bytes), format_bytes(bytes_));
  }

 private:
  ElementType type_;
  Shape shape_;
  int device_ = 0;
  Index bytes_ = 0;
};

}  // namespace

std::shared_ptr<const SparseAnalysis> analyse(Runtime& runtime, ElementType type,
                                              const std::shared_ptr<const Pattern>& pattern,
                                              SourceLocation where) {
  const Call call{"SparseQr", where};
  return as_call(call, [&] {
    const Capacity capacity(runtime, type, pattern->shape);
    const SortedRows given = tall_rows_of(*pattern);
    const Ordered natural(given);
    const Ordered reordered(with_columns_at(given, colamd_places(given)));
    // A band can fill more than COLAMD's order, and still be quicker.
    const bool keeps_order =
        natural.fronts.fill <= reordered.fronts.fill ||
        (natural.fronts.cost < reordered.fronts.cost && capacity.holds(2 * natural.fronts.fill));
    const Ordered& chosen = keeps_order ? natural : reordered;
    capacity.check(chosen.fronts.fill);

    const Index size = std::ssize(pattern->columns);
    Schedule schedule =
        schedule_for(chosen.matrix, chosen.fronts, [&](const Outline& so_far, Index table_size) {
          capacity.check(so_far.factor_size() + so_far.blocks_size + 2 * so_far.height + size);
          capacity.check(table_size);
        });
    Outline& outline = schedule.outline;
    outline.unmatched = unmatched_column(given).value_or(-1);

    const auto upload = [&](const std::vector<int>& words) {
      const auto bytes = std::as_bytes(std::span(words));
      return runtime.table(
          std::max<Index>(std::ssize(bytes), 1),
          [&](std::byte* memory) { std::ranges::copy(bytes, memory); }, capacity.roomiest_device(),
          call);
    };
    std::vector<int> rows = pattern->starts;
    rows.insert(rows.end(), pattern->columns.begin(), pattern->columns.end());
    return std::make_shared<const SparseAnalysis>(
        SparseAnalysis{pattern->shape,
                       size,
                       pattern->is_wide(),
                       {!keeps_order, outline.factor_size(), schedule.tiles.operations()},
                       schedule.tiles,
                       outline,
                       upload(schedule.table),
                       upload(rows)});
  });
}

SparseSummary summary_of(const SparseAnalysis& analysis) { return analysis.summary; }

}  // namespace weft::detail
