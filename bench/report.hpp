#pragma once

#include <map>
#include <string>
#include <vector>

namespace bench {

struct Measurement {
  std::string name;
  std::string device;
  double value = 0;
  double floor = 0;
  std::map<std::string, double> peers;
  std::map<std::string, double> recorded;  ///< Peers' figures that this run did not measure.
  std::string remark;
  std::string unit = "us";
};

void print_header();
void print_row(const Measurement& row);
/// Prints each family's ratio: the geometric mean over its rows that have a peer.
void print_summary(const std::vector<Measurement>& rows);
void write_json(const std::vector<Measurement>& rows, const std::string& path);

}  // namespace bench
