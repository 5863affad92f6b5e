#include "runtime/recording/partition.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft::detail {
namespace {

using Edge = WeightedGraph::Edge;

constexpr int left_out = -1;

double sum(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// The graph in which vertex v has become `names[v]`, with its edges in order and each listed once.
WeightedGraph renamed(const WeightedGraph& graph, std::span<const int> names) {
  WeightedGraph result;
  result.vertices.resize(names.empty() ? 0 : std::ranges::max(names) + 1);
  for (std::size_t vertex = 0; vertex < names.size(); ++vertex) {
    if (names[vertex] != left_out) result.vertices[names[vertex]] += graph.vertices[vertex];
  }
  std::vector<Edge> edges;
  for (const Edge& edge : graph.edges) {
    const Edge moved{names[edge.from], names[edge.to], edge.weight};
    if (moved.from != moved.to && std::min(moved.from, moved.to) != left_out)
      edges.push_back(moved);
  }
  const auto ends = [](const Edge& edge) { return std::pair(edge.from, edge.to); };
  std::ranges::stable_sort(edges, {}, ends);
  for (const Edge& edge : edges) {
    if (result.edges.empty() || ends(result.edges.back()) != ends(edge)) {
      result.edges.push_back(edge);
    } else {
      result.edges.back().weight += edge.weight;
    }
  }
  return result;
}

/// New names under which each vertex is one with a neighbour that outweighs its others by far, as
/// a block's fields do. That gives a smaller graph, in which no cut runs through a block.
std::vector<int> clusters(const WeightedGraph& graph, double heaviest) {
  std::vector<int> leaders(graph.vertices.size());
  std::ranges::iota(leaders, 0);
  std::vector<double> weights = graph.vertices;
  const auto leader_of = [&](int vertex) {
    while (leaders[vertex] != vertex) vertex = leaders[vertex] = leaders[leaders[vertex]];
    return vertex;
  };
  for (auto edge = graph.edges.begin(); edge != graph.edges.end();) {
    Edge best = *edge;
    double second = 0;
    for (++edge; edge != graph.edges.end() && edge->from == best.from; ++edge) {
      second = std::max(second, std::min(edge->weight, best.weight));
      if (edge->weight > best.weight) best = *edge;
    }
    const auto [first, last] = std::minmax({leader_of(best.from), leader_of(best.to)});
    if (best.weight < 2 * second || first == last || weights[first] + weights[last] > heaviest)
      continue;
    leaders[last] = first;
    weights[first] += weights[last];
  }
  std::vector<int> names(leaders.size());
  int named = 0;
  for (int vertex = 0; vertex < std::ssize(names); ++vertex)
    names[vertex] = leader_of(vertex) == vertex ? named++ : names[leader_of(vertex)];
  return names;
}

std::vector<int> bisect_in_order(const WeightedGraph& graph, double fraction) {
  double left = fraction * sum(graph.vertices);
  std::vector<int> sides;
  for (const double weight : graph.vertices) {
    sides.push_back(left >= weight / 2 ? 0 : 1);
    left -= weight;
  }
  return sides;
}

std::vector<int> divide(const WeightedGraph& graph, std::span<const double> shares) {
  std::vector<int> parts(graph.vertices.size());
  if (shares.size() == 1 || parts.size() < 2) return parts;
  const std::size_t middle = shares.size() / 2;
  const double fraction = sum(shares.first(middle)) / sum(shares);
  std::vector<int> sides =
      graph.edges.empty() ? std::vector<int>() : bisect_with_metis(graph, fraction);
  if (sides.empty()) sides = bisect_in_order(graph, fraction);

  for (const int side : {0, 1}) {
    std::vector<int> names(sides.size());
    int named = 0;
    std::ranges::transform(sides, names.begin(),
                           [&](int own) { return own == side ? named++ : left_out; });
    const std::vector<int> within =
        divide(renamed(graph, names), side == 0 ? shares.first(middle) : shares.subspan(middle));
    for (std::size_t vertex = 0; vertex < parts.size(); ++vertex) {
      if (names[vertex] != left_out)
        parts[vertex] = side * static_cast<int>(middle) + within[names[vertex]];
    }
  }
  return parts;
}

}  // namespace

std::vector<int> partition(WeightedGraph graph, std::span<const double> shares) {
  constexpr int rounds = 3;
  constexpr double fewest_clusters_in_part = 64;
  const double heaviest =
      sum(graph.vertices) / static_cast<double>(shares.size()) / fewest_clusters_in_part;

  std::vector<int> names(graph.vertices.size());
  std::ranges::iota(names, 0);
  for (std::size_t edge = 0, count = graph.edges.size(); edge < count; ++edge) {
    const Edge forth = graph.edges[edge];
    graph.edges.push_back({forth.to, forth.from, forth.weight});
  }
  graph = renamed(graph, names);
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> joined = clusters(graph, heaviest);
    graph = renamed(graph, joined);
    for (int& name : names) name = joined[name];
    if (graph.vertices.size() == joined.size()) break;
  }
  const std::vector<int> parts = divide(graph, shares);
  for (int& name : names) name = parts[name];
  return names;
}

}  // namespace weft::detail
