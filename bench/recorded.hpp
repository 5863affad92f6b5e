#pragma once

#include <map>
#include <string>

namespace bench {

/// Peers' times for a case on an H100 80GB HBM3, in µs, from runs of their own.
std::map<std::string, double> recorded_on_h100(const std::string& name);

}  // namespace bench
