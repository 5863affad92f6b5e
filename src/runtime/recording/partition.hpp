#pragma once

#include <span>
#include <vector>

namespace weft::detail {

/// Weighted vertices, and weighted edges between them.
struct WeightedGraph {
  struct Edge {
    int from = 0;
    int to = 0;
    double weight = 0;
  };

  std::vector<double> vertices;
  std::vector<Edge> edges;
};

/// A part for each vertex, so that the parts' weights are as `shares` and the edges between parts
/// are light. Edges have no direction, and may repeat. The result always repeats.
std::vector<int> partition(WeightedGraph graph, std::span<const double> shares);

/// Side 0 or 1 for each vertex, with `fraction` of the weight on side 0. Each edge is listed from
/// both ends, in order. Empty in a build without METIS.
std::vector<int> bisect_with_metis(const WeightedGraph& graph, double fraction);

}  // namespace weft::detail
