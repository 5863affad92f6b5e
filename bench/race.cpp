#include "race.hpp"

#include <fmt/format.h>

#include "graph.hpp"
#include "placement.hpp"
#include "problem.hpp"
#include "recorded.hpp"
#include "sparse.hpp"

namespace bench {
namespace {

template <class T>
Contenders<T> contenders_for(const Problem<T>& problem, const Bench& bench) {
  Contenders<T> contenders;
  for (const weft::Context& context : bench.contexts)
    contenders.push_back(weft_contender(problem, context));
  if (!bench.peers) return contenders;
  if (bench.on_cpu()) add_cpu_peers(problem, contenders);
#ifdef HAVE_CUBLAS
  if (bench.device().name.contains("NVIDIA")) add_nvidia_peers(problem, contenders);
#endif
#ifdef HAVE_CLBLAST

  if (bench.device().selector.starts_with("opencl") && (!bench.on_cpu() || bench.clblast_on_cpu) &&
      problem.task.host.empty()) {
    add_clblast(problem, bench.device(), contenders);
  }
#endif
  return contenders;
}

template <class T>
double floor_of(const Problem<T>& problem, const Bench& bench) {
  return problem.task.host.empty() ? floor_for<T>(work_of(problem), bench) : 0;
}

/// Deals the entries of `parts` into one long column, in turns; or out of it.
template <class Value>
void deal(const std::vector<std::vector<Value>*>& parts, const std::vector<Case>& tasks,
          std::vector<Value>& whole, bool inwards) {
  auto next = whole.begin();
  for (Index entry = 0; entry < tasks.front().count; ++entry) {
    for (std::size_t at = 0; at < parts.size() && entry < tasks[at].count; ++at) {
      const Index size = std::ssize(*parts[at]) / tasks[at].count;
      const auto own = parts[at]->begin() + entry * size;
      inwards ? std::copy_n(own, size, next) : std::copy_n(next, size, own);
      next += size;
    }
  }
}

/// Its floor is the time that its entries take in uniform batches.
template <class T>
Measurement measure_ragged_dense(const Case& task, const Bench& bench) {
  const std::vector<Case> tasks = uniform_parts(task);
  std::vector<Problem<T>> parts(tasks.size());
  std::ranges::transform(tasks, parts.begin(), make_problem<T>);
  Problem<T> whole{task};
  for (const auto operand : {&Problem<T>::a, &Problem<T>::b, &Problem<T>::out}) {
    std::vector<std::vector<T>*> values;
    Index size = 0;
    for (Problem<T>& part : parts)
      size += std::ssize(*values.emplace_back(&(part.*operand).values));
    whole.*operand = {1, size, 1, size, std::vector<T>(size)};
    deal(values, tasks, (whole.*operand).values, true);
  }
  const weft::Context& context = bench.contexts.front();
  const Contenders<T> contenders = {weft_on_ragged(whole, parts, context),
                                    weft_on_parts(parts, context)};
  const std::vector<double> times = race(contenders, bench.on_cpu());

  Result<T> result = contenders[0].result();
  std::vector<Result<T>> results(parts.size());
  const auto deal_out = [&]<class Value>(std::vector<Value> Result<T>::* member, bool are_notes) {
    std::vector<std::vector<Value>*> values;
    for (std::size_t at = 0; at < parts.size(); ++at) {
      const Matrices<T>& out = parts[at].out;
      values.emplace_back(&(results[at].*member))
          ->resize(are_notes ? out.count * std::min(out.rows, out.cols) : out.size());
    }
    if (!(result.*member).empty()) deal(values, tasks, result.*member, false);
  };
  deal_out(&Result<T>::out, false);
  deal_out(&Result<T>::pivots, true);
  deal_out(&Result<T>::taus, true);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (error_of(parts[at], results[at]) > 1)
      throw std::runtime_error(task.name + ": the result of weft is wrong");
  }
  return {task.name, "", times[0], times[1]};
}

template <class T>
std::vector<Measurement> measure(const Case& task, const Bench& bench) {
  if (is_sparse(task)) return measure_sparse<T>(task, bench);
  if (task.size_count != 0) return {measure_ragged_dense<T>(task, bench)};
  const Problem<T> problem = make_problem<T>(task);
  const Contenders<T> contenders = contenders_for(problem, bench);
  const std::vector<double> times = race(contenders, bench.on_cpu());
  std::vector<Measurement> rows;
  double before_recorded = 0;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const std::string& name = contenders[index].name;
    const bool is_weft = index < bench.contexts.size();
    if (is_weft) rows.push_back({task.name, "", times[index], floor_of(problem, bench)});
    if (name == magma_arrays_name) {
      before_recorded = times[index];
    } else if (!contenders[index].result) {
      rows.back().floor = times[index];
    } else if (is_right(task, name, error_of(problem, contenders[index].result()), is_weft) &&
               !is_weft) {
      double& best =
          rows.back().peers.try_emplace(name, times[index]).first->second;  // Of its settings.
      best = std::min(best, times[index]);
    }
  }
  if (bench.peers && is_h100(bench.device())) rows.back().recorded = recorded_on_h100(task.name);
  for (auto& [peer, time] : rows.back().recorded) time += before_recorded;
  return rows;
}

}  // namespace

bool is_right(const Case& task, const std::string& contender, double error, bool is_weft) {
  if (error <= 1) return true;
  const std::string complaint =
      fmt::format("{}: the result of {} is wrong, by {:.3g} times the rounding bound", task.name,
                  contender, error);
  if (is_weft) throw std::runtime_error(complaint);
  fmt::print("{}; it is left out\n", complaint);
  return false;
}

std::vector<Measurement> measure(const Case& task, const Bench& bench) {
  if (task.family == "shell") return measure_shell(task, bench.contexts, bench.peers);
  if (task.family == "graph" || task.family == "placement") {
    std::vector<Measurement> rows;
    rows.reserve(bench.contexts.size());
    for (const weft::Context& context : bench.contexts)
      rows.push_back(
          (task.family == "graph" ? measure_graph : measure_placement)(task, context, bench.peers));
    return rows;
  }
  if (task.type == "f32") return measure<float>(task, bench);
  if (task.type == "f64") return measure<double>(task, bench);
  if (task.type == "c32") return measure<std::complex<float>>(task, bench);
  return measure<std::complex<double>>(task, bench);
}

}  // namespace bench
