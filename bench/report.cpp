#include "report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

namespace bench {
namespace {

constexpr const char* columns = "{:<24} {:>10} {:>9} {:>7} {:>6} {:>6}  {}\n";

std::optional<double> fastest_peer(const Measurement& row) {
  std::optional<double> best;
  for (const auto* times : {&row.peers, &row.recorded}) {
    for (const auto& [peer, time] : *times) best = std::min(best.value_or(time), time);
  }
  return best;
}

std::string time_text(double time) {
  return fmt::format("{:.{}f}", time, time < 10 ? 2 : time < 100 ? 1 : 0);
}

}  // namespace

void print_header() {
  fmt::print(columns, "case", "weft", "floor", "/floor", "ratio", "/par", "peers (* recorded)");
}

void print_row(const Measurement& row) {
  std::string peers;
  for (const auto& [peer, time] : row.peers) peers += fmt::format("{} {}  ", peer, time_text(time));
  for (const auto& [peer, time] : row.recorded)
    peers += fmt::format("{}* {}  ", peer, time_text(time));
  std::string ratio = "-";
  std::string of_par = "-";
  if (const auto peer = fastest_peer(row)) {
    ratio = fmt::format("{:.2f}", *peer / row.value);
    of_par =
        fmt::format("{:.2f}", row.value / std::min(*peer, std::max(*peer / 2, 1.15 * row.floor)));
  }
  fmt::print(columns, row.name, time_text(row.value), time_text(row.floor),
             row.floor > 0 ? fmt::format("{:.2f}", row.value / row.floor) : "-", ratio, of_par,
             peers + row.remark);
  std::fflush(stdout);
}

void print_summary(const std::vector<Measurement>& rows) {
  std::map<std::string, std::pair<double, int>> families;
  for (const Measurement& row : rows) {
    const auto peer = fastest_peer(row);
    if (!peer) continue;
    auto& [log_sum, count] = families[row.name.substr(0, row.name.find('/'))];
    log_sum += std::log(*peer / row.value);
    ++count;
  }
  for (const auto& [family, sums] : families) {
    if (sums.second > 1)
      fmt::print("{}: ratio {:.2f} over {} rows\n", family, std::exp(sums.first / sums.second),
                 sums.second);
  }
}

void write_json(const std::vector<Measurement>& rows, const std::string& path) {
  auto list = nlohmann::ordered_json::array();
  for (const Measurement& row : rows) {
    list.push_back({{"case", row.name},
                    {"device", row.device},
                    {"unit", row.unit},
                    {"value", row.value},
                    {"floor", row.floor},
                    {"peers", row.peers}});
  }
  std::ofstream file(path);
  file << list.dump(2) << '\n' << std::flush;
  if (!file) throw std::runtime_error(fmt::format("can't write {}", path));
}

}  // namespace bench
