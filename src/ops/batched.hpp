#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <vector>

#include "ops/plan.hpp"
#include "runtime/placement.hpp"
#include "runtime/scattered.hpp"

/// What all operations on batches share.
namespace weft::detail {

/// A batch, and its name in errors.
struct Operand {
  bool is_ragged() const { return view->ragged != nullptr; }

  const char* name;
  const BatchView* view;
};

/// The runtime of operands that belong to one context and have equally many entries.
Runtime& common_runtime(std::initializer_list<Operand> operands);
/// Refuses an output whose entries overlap each other, or an input.
void check_output(const Operand& output, std::initializer_list<Operand> inputs);
/// The same, but the entries of a pick may coincide. Null unless it is scattered.
std::shared_ptr<const Arrangement> check_summed_output(const Operand& output,
                                                       std::initializer_list<Operand> inputs);
void check_square(const Operand& operand);
void check_same_shapes(const Operand& x, const Operand& y);

/// The arithmetic operations in one entry, as if it were real.
using Operations = std::function<double(Index entry)>;

/// What one launch of a kernel can take of ragged operands.
struct Reach {
  bool any_shapes = false;
  Index most_elements = std::numeric_limits<Index>::max();  ///< Unless it has a single entry.
};

/// Cuts a call into launches. Each has entries that fit one allocation, and runs on `placement`, or
/// else where the first operand that has a home lives.
std::vector<Share> launches_for(Runtime& runtime, std::initializer_list<const BatchView*> operands,
                                const Operations& operations, Placement placement,
                                Reach reach = {});

inline const BatchView& view_of(const BatchView* view) { return *view; }
inline const BatchView& view_of(const Operand& operand) { return *operand.view; }

/// `make()`, which is kept with the shapes of the first ragged operand. It must depend only on the
/// operands' shapes and strides, and on `more`.
template <class Each = const BatchView*>
auto remembered(std::initializer_list<Each> operands, std::initializer_list<Index> more,
                const auto& make) {
  const auto* first = std::ranges::find_if(
      operands, [](const Each& one) { return view_of(one).ragged != nullptr; });
  if (first == operands.end()) return make();
  RaggedShapes::Key key = more;
  for (const Each& operand : operands) {
    const BatchView& view = view_of(operand);
    key.insert(key.end(), {view.ragged ? view.ragged->serial() : 0, view.first_entry, view.count,
                           view.shape.rows, view.shape.cols, view.leading, view.stride,
                           static_cast<Index>(view.transposed)});
  }
  return view_of(*first).ragged->remembered(key, make);
}

/// The entries that have all combinations of shapes: every one, or of uniform operands the first.
inline Index entries_to_check(std::initializer_list<Operand> operands) {
  return std::ranges::any_of(operands, &Operand::is_ragged) ? operands.begin()->view->count : 1;
}
/// "" for uniform operands, and otherwise " in entry 3".
std::string in_entry(std::initializer_list<Operand> operands, Index entry);

/// Calls `check(entry, where)` for every combination of shapes, unless it has passed them before.
/// `where()` is `in_entry`. `setting` is all else that the check depends on.
void check_entries(std::initializer_list<Operand> operands, Index setting, const auto& check) {
  remembered(operands, {setting}, [&] {
    const Index count = entries_to_check(operands);
    for (Index entry = 0; entry < count; ++entry)
      check(entry, [&] { return in_entry(operands, entry); });
    return true;
  });
}
void check_entries(std::initializer_list<Operand> operands, const auto& check) {
  check_entries(operands, 0, check);
}

inline ElementType type_of(const BatchView& view) { return view.storage->storage().type; }

inline BatchView transposed(BatchView view) {
  view.transposed = !view.transposed;
  return view;
}
inline BatchView conjugated(BatchView view) {
  view.conjugated = is_complex(type_of(view)) && !view.conjugated;
  return view;
}
inline BatchView adjoint(BatchView view) { return conjugated(transposed(std::move(view))); }

/// Tracking many small pieces would cost more than the work on them. So where it does no harm,
/// the use covers what lies between them too.
Use use_of(const BatchView& view, Interval entries, Mode mode);

}  // namespace weft::detail
