#include "recorded.hpp"

#include <fmt/format.h>

#include <vector>

namespace bench {
namespace {

struct Row {
  const char* prefix;
  const char* peer;
  std::map<int, double> times;  ///< By size.
};

/// From billions of cell updates a second, for 96 steps of 2^26 or 2^27 cells.
constexpr double stencil_time(int dimensions, double rate) {
  return 96.0 * (1 << 26) * (dimensions - 1) / (rate * 1e3);
}

// CUDA 13.0, cuBLAS 13.1, MAGMA c64e52ab8, CLBlast 1.5.3 untuned; host clock, median of 5.
const std::vector<Row> rows = {
    {"gemm/f32", "MAGMA", {{2, 641}, {4, 409}, {8, 444}, {12, 494}, {16, 572}}},
    {"gemm/f32",
     "cuBLAS",
     {{20, 518}, {24, 415}, {48, 448}, {64, 348}, {96, 529}, {128, 490}, {256, 748}}},
    {"gemm/f32",
     "CLBlast",
     {{4, 6184}, {8, 2425}, {16, 1149}, {32, 335}, {64, 576}, {128, 1080}, {256, 2084}}},
    {"gemm/f64", "MAGMA", {{2, 338}, {4, 312}, {8, 315}, {12, 336}}},
    {"gemm/f64",
     "cuBLAS",
     {{20, 391}, {24, 311}, {32, 278}, {48, 279}, {64, 280}, {96, 310}, {128, 286}, {256, 366}}},
    {"gemm/f64",
     "CLBlast",
     {{4, 1394}, {8, 590}, {16, 295}, {32, 391}, {64, 725}, {128, 1389}, {256, 2721}}},
    {"gemm/c64",
     "cuBLAS",
     {{2, 70196},
      {4, 1748},
      {8, 554},
      {12, 359},
      {16, 310},
      {20, 687},
      {24, 390},
      {32, 276},
      {48, 425},
      {64, 312},
      {96, 406},
      {128, 409},
      {256, 678}}},
    {"lu/f64",
     "MAGMA",
     {{4, 230},
      {8, 203},
      {16, 198},
      {24, 330},
      {32, 333},
      {48, 1750},
      {64, 1419},
      {128, 1727},
      {256, 2200}}},
    {"lu/f64",
     "cuBLAS",
     {{4, 334},
      {8, 401},
      {16, 552},
      {24, 662},
      {32, 598},
      {48, 2207},
      {64, 2110},
      {128, 2944},
      {256, 5139}}},
    {"solve/f64",
     "MAGMA",
     {{4, 1394},
      {8, 649},
      {16, 446},
      {24, 439},
      {32, 446},
      {48, 1210},
      {64, 1880},
      {128, 2003},
      {256, 2559}}},
    {"inverse/f64",
     "cuBLAS",
     {{4, 2823},
      {8, 1927},
      {16, 1958},
      {24, 2159},
      {32, 2676},
      {48, 4174},
      {64, 4360},
      {128, 6714},
      {256, 13828}}},
    {"cholesky/f64",
     "MAGMA",
     {{4, 744},
      {8, 437},
      {16, 269},
      {24, 265},
      {32, 267},
      {48, 296},
      {64, 329},
      {128, 494},
      {256, 624}}},
    {"qr/f64",
     "MAGMA",
     {{4, 259},
      {8, 260},
      {16, 389},
      {24, 489},
      {32, 631},
      {48, 1580},
      {64, 1716},
      {128, 2618},
      {256, 2966}}},
    {"stencil/f64/2d5", "FastStencil", {{8192, stencil_time(2, 1668)}}},
    {"stencil/f64/2d9", "FastStencil", {{8192, stencil_time(2, 1149)}}},
    {"stencil/f64/2d25", "FastStencil", {{8192, stencil_time(2, 479)}}},
    {"stencil/f64/3d7", "FastStencil", {{512, stencil_time(3, 395)}}},
    {"stencil/f64/3d13", "FastStencil", {{512, stencil_time(3, 174)}}},
    {"stencil/f64/3d27", "FastStencil", {{512, stencil_time(3, 168)}}},
};

/// MAGMA's entry that checks nothing, with its arrays on the device already.
const std::map<std::string, double> ragged_magma = {
    {"ragged/f32/small", 458},   {"ragged/f32/medium", 513}, {"ragged/f32/skewed", 2732},
    {"ragged/f32/wide", 718},    {"ragged/f64/small", 618},  {"ragged/f64/medium", 1086},
    {"ragged/f64/skewed", 7239}, {"ragged/f64/wide", 1160}};

/// In the natural order.
const std::map<std::string, double> sparse_cusolver = {
    {"sparse_qr/c32/band", 19797}, {"sparse_qr/c32/grid16", 8914}, {"sparse_qr/c32/grid32", 93248}};

}  // namespace

std::map<std::string, double> recorded_on_h100(const std::string& name) {
  std::map<std::string, double> found;
  const std::string batch = name.ends_with("/shapes=new") ? name.substr(0, name.rfind('/')) : name;
  if (ragged_magma.contains(batch)) found["MAGMA"] = ragged_magma.at(batch);
  if (sparse_cusolver.contains(name)) found["cuSOLVER"] = sparse_cusolver.at(name);
  for (const Row& row : rows) {
    for (const auto& [size, time] : row.times) {
      if (name == fmt::format("{}/{}", row.prefix, size)) found[row.peer] = time;
    }
  }
  return found;
}

}  // namespace bench
