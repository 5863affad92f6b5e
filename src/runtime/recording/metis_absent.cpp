#include "runtime/recording/partition.hpp"

namespace weft::detail {

std::vector<int> bisect_with_metis(const WeightedGraph& /*graph*/, double /*fraction*/) {
  return {};
}

}  // namespace weft::detail
