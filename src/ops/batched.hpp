#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <vector>

#include "ops/plan.hpp"
#include "runtime/placement.hpp"
#include "runtime/views.hpp"

/// What all operations on batches share.
namespace weft::detail {

/// A batch, and its name in errors.
struct Operand {
  const char* name;
  const BatchView* view;
};

/// The runtime of operands that belong to one context and have equally many entries.
Runtime& common_runtime(std::initializer_list<Operand> operands);
/// Refuses an output whose entries coincide, or that overlaps an input.
void check_output(const Operand& output, std::initializer_list<Operand> inputs);
/// How many entries must be looked at to see every combination of shapes.
Index distinct_entries(std::initializer_list<Operand> operands);
/// "" for uniform operands, and otherwise " in entry 3".
std::string in_entry(std::initializer_list<Operand> operands, Index entry);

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

/// `make()`, which is kept with the shapes of the first ragged operand. It must depend only on the
/// operands' shapes and strides, and on `more`.
auto remembered(std::initializer_list<const BatchView*> operands, std::initializer_list<Index> more,
                const auto& make) {
  const auto first =
      std::ranges::find_if(operands, [](const BatchView* view) { return view->ragged != nullptr; });
  if (first == operands.end()) return make();
  RaggedShapes::Key key = more;
  for (const BatchView* view : operands) {
    key.insert(key.end(), {view->ragged ? view->ragged->serial() : 0, view->first_entry,
                           view->count, view->shape.rows, view->shape.cols, view->leading,
                           view->stride, static_cast<Index>(view->transposed)});
  }
  return (*first)->ragged->remembered(key, make);
}

inline ElementType type_of(const BatchView& view) { return view.storage->storage().type; }
inline Use use_of(const BatchView& view, Interval entries, Mode mode) {
  return {&view.storage->storage(), region_of(view, entries), mode};
}

}  // namespace weft::detail
