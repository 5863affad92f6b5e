#include <metis.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <numeric>

#include "base/error.hpp"
#include "runtime/recording/partition.hpp"

namespace weft::detail {
namespace {

/// METIS seeds and draws from `rand`, and restores two signals' handlers without their flags.
/// This gives the program both back as they were.
class ProcessState {
 public:
  ProcessState() : users_generator_(initstate(1, generator_.data(), generator_.size())) {
    for (auto& [number, action] : signals_) sigaction(number, nullptr, &action);
  }
  ProcessState(const ProcessState&) = delete;
  ProcessState& operator=(const ProcessState&) = delete;
  ~ProcessState() {
    for (auto& [number, action] : signals_) sigaction(number, &action, nullptr);
    setstate(users_generator_);
  }

 private:
  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> one_at_a_time_{mutex};
  alignas(int) std::array<char, 128> generator_{};
  char* users_generator_;
  std::array<std::pair<int, struct sigaction>, 2> signals_ = {{{SIGABRT, {}}, {SIGTERM, {}}}};
};

/// Whole numbers in the same proportions, whose sum fits METIS's 32 bits.
std::vector<idx_t> as_whole_numbers(const std::vector<double>& weights) {
  const double scale = 1e8 / std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<idx_t> whole(weights.size());
  std::ranges::transform(weights, whole.begin(),
                         [&](double weight) { return 1 + static_cast<idx_t>(weight * scale); });
  return whole;
}

}  // namespace

std::vector<int> bisect_with_metis(const WeightedGraph& graph, double fraction) {
  auto vertices = static_cast<idx_t>(graph.vertices.size());
  std::vector<idx_t> starts(vertices + 1);
  std::vector<idx_t> neighbours;
  std::vector<double> edge_weights;
  for (const auto& [from, to, weight] : graph.edges) {
    ++starts[from + 1];
    neighbours.push_back(to);
    edge_weights.push_back(weight);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_NCUTS] = 8;
  options[METIS_OPTION_SEED] = 1;
  idx_t constraints = 1;
  idx_t parts = 2;
  idx_t cut = 0;
  std::array shares = {static_cast<real_t>(fraction), static_cast<real_t>(1 - fraction)};
  std::vector<idx_t> sides(vertices);
  const ProcessState kept;
  const int status = METIS_PartGraphRecursive(
      &vertices, &constraints, starts.data(), neighbours.data(),
      as_whole_numbers(graph.vertices).data(), nullptr, as_whole_numbers(edge_weights).data(),
      &parts, shares.data(), nullptr, options.data(), &cut, sides.data());
  if (status != METIS_OK) {
    fail(ErrorCode::out_of_memory, "METIS returned {} for a graph of {} vertices", status,
         vertices);
  }
  return {sides.begin(), sides.end()};
}

}  // namespace weft::detail
