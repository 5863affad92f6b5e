#pragma once

#include "runtime/views.hpp"

/// Views whose entries lie anywhere in their storage, in any order: picks and ragged blocks.
namespace weft::detail {

/// The elements of some entries of a scattered view. It takes a sort of their columns.
Region scattered_region(const BatchView& view, Interval entries);

/// Whether two entries are one matrix that has elements.
bool coincide(const BatchView& view, Index first, Index second);

/// How the entries of a scattered view lie among each other.
struct Arrangement {
  bool repeats = false;   ///< Some coincide.
  bool overlaps = false;  ///< Some share elements, and do not coincide.
  /// The entries in the order of memory, if they repeat. Those that coincide keep their order.
  std::vector<Index> order;
};

Arrangement arrangement_of(const BatchView& view);

}  // namespace weft::detail
