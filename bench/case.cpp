#include "case.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <random>
#include <sstream>
#include <stdexcept>

#include "base/text.hpp"

namespace bench {
namespace {

const std::map<std::string, Index> element_bytes = {
    {"f32", 4}, {"f64", 8}, {"c32", 8}, {"c64", 16}};

struct StencilShape {
  int dimensions;
  int radius;
  bool is_box;
};

const std::map<std::string, StencilShape> stencils = {
    {"2d5", {2, 1, false}},  {"2d9", {2, 1, true}},  {"2d25", {2, 2, true}}, {"3d7", {3, 1, false}},
    {"3d13", {3, 2, false}}, {"3d27", {3, 1, true}}, {"wave", {3, 4, false}}};

/// How the sizes in a name give those of a Case: each digit picks one, and `-` is 1.
struct Pattern {
  std::string_view from_one;
  std::string_view from_all;
};

const std::map<std::string, Pattern> products = {
    {"gemm", {"000", "012"}}, {"gemv", {"0-0", "0-1"}}, {"symm", {"000", "010"}},
    {"syrk", {"000", "001"}}, {"trmm", {"000", "010"}}, {"trsm", {"000", "010"}}};
const std::map<std::string, Pattern> level1 = {{"axpy", {"0-", "01"}}, {"scal", {"0-", "01"}},
                                               {"copy", {"0-", "01"}}, {"dot", {"0-", "01"}},
                                               {"nrm2", {"0-", "01"}}, {"transpose", {"00", "01"}}};

Pattern pattern_of(const Case& parsed) {
  if (is_blas(parsed)) return (is_product(parsed) ? products : level1).at(parsed.family);
  if (parsed.family == "stencil" && stencils.at(parsed.stencil).dimensions == 3)
    return {"000", "012"};
  if (parsed.family == "cholesky" || parsed.family == "inverse") return {"00", "00"};
  return {parsed.family == "solve" ? "0-" : "00", "01"};
}

std::vector<Index> expanded(const std::vector<Index>& given, Pattern pattern) {
  const std::size_t all = std::ranges::max(pattern.from_all) - '0' + 1;
  if (given.size() != 1 && given.size() != all)
    throw std::invalid_argument(fmt::format("give one size, or {} with x between them", all));
  std::vector<Index> sizes;
  for (const char pick : given.size() == 1 ? pattern.from_one : pattern.from_all)
    sizes.push_back(pick == '-' ? 1 : given[pick - '0']);
  return sizes;
}

Index operand_bytes(bool on_cpu) { return Index{on_cpu ? 64 : 256} << 20; }

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Index number(const std::string& text, Index least = 1) {
  constexpr Index most = Index{1} << 28;
  Index value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    throw std::invalid_argument(
        fmt::format("\"{}\" is not a number from {} to {}", text, least, most));
  }
  return value;
}

void set_option(Case& parsed, const std::string& option) {
  const std::vector<std::string> parts = split(option, '=');
  const std::string key = parts.size() == 2 ? parts[0] : "";
  if (key == "count") {
    parsed.count = number(parts[1]);
  } else if (key == "pad") {
    parsed.padding = number(parts[1], 0);
  } else if (key == "steps") {
    parsed.steps = number(parts[1]);
  } else if (key == "shapes" && parts[1] == "new") {
    parsed.has_new_shapes = true;
  } else if (key == "ragged") {
    parsed.size_count = number(parts[1]);
  } else if (key == "calls") {
    parsed.calls = number(parts[1]);
  } else if (key == "host" && (parts[1] == "pinned" || parts[1] == "ordinary")) {
    parsed.host = parts[1];
  } else if (key == "boundary" && (parts[1] == "fixed" || parts[1] == "zero_gradient")) {
    parsed.boundary =
        parts[1] == "fixed" ? weft::Boundary::fixed(0) : weft::Boundary::zero_gradient;
  } else if (key == "beta") {
    parsed.reads_c = number(parts[1], 0) != 0;
  } else if (key == "trans" && parts[1].size() == 2 &&
             parts[1].find_first_not_of("nt") == std::string::npos) {
    parsed.transpose_a = parts[1][0] == 't';
    parsed.transpose_b = parts[1][1] == 't';
  } else {
    throw std::invalid_argument(
        fmt::format("\"{}\" is none of count=N, pad=N, steps=N, calls=N, ragged=N, beta=1, "
                    "shapes=new, trans=nt, boundary=fixed, boundary=zero_gradient, "
                    "host=pinned and host=ordinary",
                    option));
  }
}

/// How many entries make the largest operand as large as the tables have it.
Index filling_count(const Case& parsed, bool on_cpu) {
  Index largest = 1;
  for (const weft::Shape shape : shapes_of(parsed))
    largest = std::max(largest, shape.rows * shape.cols);
  return std::max<Index>(operand_bytes(on_cpu) / (largest * element_bytes.at(parsed.type)), 1);
}

constexpr std::array graphs = {"chain",  "independent", "shared_read", "host",
                               "replay", "c_launch",    "c_gemm",      "c_solve"};

Case parse_graph(const std::string& name, const std::vector<std::string>& parts) {
  if (parts.size() < 2 || std::ranges::count(graphs, parts[1]) == 0) {
    throw std::invalid_argument(fmt::format("the graphs are {}", fmt::join(graphs, ", ")));
  }
  Case parsed{.name = name, .family = parts[0], .type = parts[1], .count = 10000};
  for (std::size_t at = 2; at < parts.size(); ++at) set_option(parsed, parts[at]);
  return parsed;
}

constexpr std::array meshes = {"line", "box", "shell"};

Case parse_placement(const std::string& name, const std::vector<std::string>& parts) {
  if (parts.size() < 2 || std::ranges::count(meshes, parts[1]) == 0) {
    throw std::invalid_argument(fmt::format("the meshes are {}", fmt::join(meshes, ", ")));
  }
  Case parsed{.name = name, .family = parts[0], .type = parts[1], .count = 3072};
  for (std::size_t at = 2; at < parts.size(); ++at) {
    if (!parts[at].contains('=')) {
      parsed.seed = number(parts[at], 0);
    } else {
      set_option(parsed, parts[at]);
    }
  }
  return parsed;
}

const std::map<std::string, Index> ragged_counts = {
    {"small", 100000}, {"medium", 10000}, {"skewed", 20000}, {"wide", 4096}};

Case parse_ragged(const std::string& name, const std::vector<std::string>& parts, bool on_cpu) {
  if (parts.size() < 3 || !element_bytes.contains(parts[1]) || !ragged_counts.contains(parts[2]))
    throw std::invalid_argument("write it like ragged/f32/small; also medium, skewed and wide");
  Case parsed{.name = name,
              .family = parts[0],
              .type = parts[1],
              .sizes = {1, 1, 1},
              .count = ragged_counts.at(parts[2]) / (on_cpu ? 4 : 1),
              .mix = parts[2]};
  for (std::size_t at = 3; at < parts.size(); ++at) set_option(parsed, parts[at]);
  if (parsed.padding != 0 || parsed.transpose_a || parsed.transpose_b || parsed.calls > 1 ||
      !parsed.host.empty())
    throw std::invalid_argument("it takes only count=, beta= and shapes=");
  return parsed;
}

Case parse_sparse(const std::string& name, const std::vector<std::string>& parts) {
  if (parts.size() < 3 || !element_bytes.contains(parts[1]))
    throw std::invalid_argument("write it like sparse_qr/c32/band or sparse_qr/f64/grid20");
  Case parsed{
      .name = name, .family = parts[0], .type = parts[1], .count = 3104, .pattern = parts[2]};
  for (std::size_t at = 3; at < parts.size(); ++at) {
    if (!parts[at].starts_with("count=")) throw std::invalid_argument("it takes only count=");
    set_option(parsed, parts[at]);
  }
  return parsed;
}

void check_options(const Case& parsed) {
  if ((parsed.calls > 1 || !parsed.host.empty()) && parsed.family != "gemm" &&
      parsed.family != "solve")
    throw std::invalid_argument("calls= and host= are for gemm and solve");
  if ((parsed.transpose_a && parsed.family != "gemm" && parsed.family != "gemv") ||
      (parsed.transpose_b && parsed.family != "gemm"))
    throw std::invalid_argument("trans= is for gemm, and trans=tn for gemv");
  if (parsed.size_count != 0 &&
      (!is_dense(parsed) || parsed.padding != 0 || parsed.calls > 1 || !parsed.host.empty()))
    throw std::invalid_argument("ragged= is for the dense solvers, with no option but count=");
  if (parsed.size_count > std::max<Index>(parsed.count, 1))
    throw std::invalid_argument("it has more sizes than entries");
  if (parsed.family == "lstsq" && parsed.sizes[0] < parsed.sizes[1])
    throw std::invalid_argument("lstsq is timed on tall matrices");
  if (parsed.family == "nrm2" && parsed.type[0] != 'f')
    throw std::invalid_argument("nrm2 is timed in f32 and f64");
}

Case parse(const std::string& name, bool on_cpu) {
  std::vector<std::string> parts = split(name, '/');
  if (parts[0] == "graph") return parse_graph(name, parts);
  if (parts[0] == "ragged") return parse_ragged(name, parts, on_cpu);
  if (is_sparse({.family = parts[0]})) return parse_sparse(name, parts);
  if (parts[0] == "placement") return parse_placement(name, parts);
  if (parts[0] == "shell")
    return {
        .name = name, .family = parts[0], .sizes = {number(name.substr(name.find('/') + 1), 2)}};
  Case parsed{.name = name, .family = parts[0]};
  const bool is_stencil = parsed.family == "stencil";
  const std::size_t sizes_at = is_stencil ? 3 : 2;
  if (parts.size() <= sizes_at || !element_bytes.contains(parts[1]) ||
      (is_stencil && (!stencils.contains(parts[2]) || parts[1][0] != 'f'))) {
    throw std::invalid_argument("write it like gemm/f32/19, lu/c64/24 or stencil/f64/3d7/300");
  }
  parsed.type = parts[1];
  if (is_stencil) parsed.stencil = parts[2];
  for (const std::string& size : split(parts[sizes_at], 'x')) parsed.sizes.push_back(number(size));
  if (parsed.family == "lstsq" && parsed.sizes.size() == 1)
    parsed.sizes.insert(parsed.sizes.begin(), 2 * parsed.sizes[0]);
  parsed.sizes = expanded(parsed.sizes, pattern_of(parsed));
  for (std::size_t at = sizes_at + 1; at < parts.size(); ++at) set_option(parsed, parts[at]);
  if (parsed.count == 0 && !is_stencil)
    parsed.count = filling_count(parsed, on_cpu) * (parsed.size_count > 1 ? 3 : 1);
  check_options(parsed);
  parsed.transpose_a = parsed.transpose_a || parsed.family == "transpose";
  parsed.reads_c = parsed.family == "axpy" || (parsed.reads_c && is_product(parsed));
  return parsed;
}

/// Every combination of two parts of a name, each a list with commas.
std::vector<std::string> combined(const std::string& family, const std::string& firsts,
                                  const std::string& seconds) {
  std::vector<std::string> names;
  for (const std::string& first : split(firsts, ',')) {
    for (const std::string& second : split(seconds, ','))
      names.push_back(fmt::format("{}/{}/{}", family, first, second));
  }
  return names;
}

std::vector<std::string> rows_of(const std::string& family, bool on_cpu) {
  if (family == "shell") return {"shell/4", "shell/8"};
  if (family == "ragged") return combined(family, "f32,f64", "small,medium,skewed,wide");
  if (is_sparse({.family = family})) return combined(family, "c32", "band,grid16,grid32");
  if (family == "gemm")
    return combined(family, "f32,f64,c64", "2,4,8,12,16,20,24,32,48,64,96,128,256");
  if (products.contains(family)) return combined(family, "f32,f64", "4,8,16,24,32,48,64,96,128");
  if (family == "transpose") return combined(family, "f32,f64", "4,19,32,256");
  if (level1.contains(family)) return combined(family, "f32,f64", "4,19,256,1000000");
  if (is_dense({.family = family})) return combined(family, "f64", "4,8,16,24,32,48,64,128,256");
  std::vector<std::string> names;
  if (family == "stencil") {
    for (const char* stencil : {"2d5", "2d9", "2d25", "3d7", "3d13", "3d27"}) {
      const int size = (stencil[0] == '2' ? 8192 : 512) / (on_cpu ? 2 : 1);
      names.push_back(fmt::format("stencil/f64/{}/{}", stencil, size));
    }
  } else if (family == "graph") {
    for (const char* graph : graphs) names.push_back(fmt::format("graph/{}", graph));
    names.emplace_back("graph/shared_read/count=1000000");
  } else {
    for (const char* mesh : meshes) names.push_back(fmt::format("placement/{}", mesh));
  }
  return names;
}

constexpr std::array swept_families = {"gemm",    "gemv",     "trsm", "lu",    "solve",
                                       "inverse", "cholesky", "qr",   "lstsq", "stencil"};

auto one_of(std::mt19937_64& random, const auto& items) {
  return *std::next(items.begin(), static_cast<Index>(random() % items.size()));
}

Index log_uniform(std::mt19937_64& random, double low, double high) {
  return static_cast<Index>(
      low * std::pow((high + 1) / low, std::generate_canonical<double, 53>(random)));
}

std::string draw_stencil(std::mt19937_64& random) {
  auto with_peers = stencils;
  with_peers.erase("wave");
  const auto [stencil, shape] = one_of(random, with_peers);
  const auto side = std::llround(std::pow(log_uniform(random, 1e4, 1e8), 1.0 / shape.dimensions));
  return fmt::format("stencil/{}/{}/{}", one_of(random, std::array{"f32", "f64"}), stencil, side);
}

std::string draw_batch(std::mt19937_64& random, const std::string& family, bool on_cpu) {
  const bool is_gemm = family == "gemm";
  std::vector<Index> sizes(is_gemm ? 3 : 2);
  for (Index& size : sizes) size = log_uniform(random, 2, 256);
  // cuBLAS takes only square matrices for LU, and tall ones for least squares.
  if (family == "lu" || family == "inverse" || family == "cholesky") sizes.resize(1);
  if (family == "lstsq") std::ranges::sort(sizes, std::greater());
  std::string name =
      fmt::format("{}/{}/{}", family, one_of(random, element_bytes).first, fmt::join(sizes, "x"));
  name += fmt::format("/count={}",
                      log_uniform(random, 1, static_cast<double>(parse(name, on_cpu).count)));
  if (random() % 2 == 0) name += fmt::format("/pad={}", 1 + random() % 4);
  if (is_gemm || family == "gemv") {
    const std::array letters = {'n', 't'};
    name += fmt::format("/trans={}", one_of(random, letters));
    name += is_gemm ? one_of(random, letters) : 'n';
    name += fmt::format("/beta={}", random() % 2);
  }
  return name;
}

}  // namespace

std::vector<Case> uniform_parts(const Case& task) {
  std::vector<Case> parts(task.size_count, task);
  for (Index at = 0; at < task.size_count; ++at) {
    Case& part = parts[at];
    part.size_count = 0;
    part.count = (task.count + task.size_count - 1 - at) / task.size_count;
    for (Index& size : part.sizes) size = std::max<Index>(size * (at + 1) / task.size_count, 1);
  }
  return parts;
}

bool is_product(const Case& task) { return products.contains(task.family); }
bool is_blas(const Case& task) { return is_product(task) || level1.contains(task.family); }

std::array<weft::Shape, 3> shapes_of(const Case& task) {
  const std::string& family = task.family;
  const weft::Shape whole(task.sizes[0], task.sizes[1]);
  const weft::Shape none;
  if (is_product(task)) {
    const bool has_b = !is_triangular(task) && family != "syrk";
    return {weft::Shape(whole.rows, task.sizes[2]),
            has_b ? weft::Shape(task.sizes[2], whole.cols) : none, whole};
  }
  if (family == "solve") return {weft::Shape(whole.rows, whole.rows), none, whole};
  if (family == "lstsq") return {whole, weft::Shape(whole.rows, 1), weft::Shape(whole.rows, 1)};
  if (is_reduction(task)) return {whole, family == "dot" ? whole : none, weft::Shape(1, 1)};
  return {is_factorisation(task) || family == "scal" ? none : whole, none, whole};
}

const std::vector<std::string>& families() {
  static const std::vector<std::string> names = split(
      "graph gemm ragged gemv trsm trmm symm syrk axpy scal copy transpose dot nrm2 lu solve "
      "inverse cholesky qr lstsq sparse_qr sparse_solve sparse_product stencil placement shell",
      ' ');
  return names;
}

std::vector<Case> cases_for(const std::string& name, bool on_cpu) {
  const std::string clean = weft::detail::folded(name);
  const std::string family = clean.substr(0, clean.find('/'));
  try {
    if (std::ranges::count(families(), family) == 0) {
      throw std::invalid_argument(fmt::format("the families are {}", fmt::join(families(), ", ")));
    }
    if (clean != family) return {parse(clean, on_cpu)};
    std::vector<Case> cases;
    for (const std::string& row : rows_of(family, on_cpu)) cases.push_back(parse(row, on_cpu));
    return cases;
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("the case \"{}\": {}", name, error.what()));
  }
}

std::vector<Case> sweep(std::uint64_t seed, bool on_cpu) {
  std::mt19937_64 random(seed);
  std::vector<Case> cases;
  while (cases.size() < 200) {
    const std::string family = one_of(random, swept_families);
    cases.push_back(parse(
        family == "stencil" ? draw_stencil(random) : draw_batch(random, family, on_cpu), on_cpu));
  }
  return cases;
}

std::vector<std::array<int, 3>> offsets_of(const std::string& stencil) {
  const auto [dimensions, radius, is_box] = stencils.at(stencil);
  const int depth = dimensions == 3 ? radius : 0;
  std::vector<std::array<int, 3>> offsets;
  for (int z = -depth; z <= depth; ++z) {
    for (int y = -radius; y <= radius; ++y) {
      for (int x = -radius; x <= radius; ++x) {
        const std::array offset = {x, y, z};
        if (is_box || std::ranges::count(offset, 0) >= 2) offsets.push_back(offset);
      }
    }
  }
  return offsets;
}

}  // namespace bench
