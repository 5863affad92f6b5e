// Problems of small whole numbers, whose answers the host knows exactly.
#include "cli/trials.hpp"

#include <fmt/format.h>

#include <ranges>

#include "weft/weft.hpp"

namespace weft::cli {
namespace {

constexpr Index entries = 37;

template <class T>
std::vector<T> whole_numbers(Index size, Random& random) {
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(random() % 9) - 4;
  return values;
}

template <class T>
void expect(const std::vector<T>& found, const std::vector<T>& wanted, int roundings = 0) {
  for (const auto [at, value] : std::views::enumerate(wanted)) {
    if (!(std::abs(found.at(at) - value) <=
          static_cast<T>(roundings) * std::numeric_limits<T>::epsilon()))
      throw std::runtime_error(fmt::format("element {} is {}, not {}", at, found[at], value));
  }
}

/// B = A X, for one column each. A's diagonal is strong.
template <class T>
struct Systems {
  void add(Shape shape, const auto& has_value) {
    std::vector<T> matrix = whole_numbers<T>(shape.rows * shape.cols, random);
    const std::vector<T> solution = whole_numbers<T>(shape.cols, random);
    std::vector<T> side(shape.rows);
    for (Index at = 0; at < std::ssize(matrix); ++at) {
      const auto [col, row] = std::div(at, shape.rows);
      // Off the main one, so that rows are exchanged.
      if (row == (col + 1) % shape.cols) matrix[at] = static_cast<T>(8 * shape.rows);
      if (!has_value(row, col)) matrix[at] = 0;
      side[row] += matrix[at] * solution[col];
    }
    a.append_range(matrix);
    x.append_range(solution);
    b.append_range(side);
    shapes[0].push_back(shape);
    shapes[1].emplace_back(shape.cols, 1);
    shapes[2].emplace_back(shape.rows, 1);
  }
  void add(Shape shape) {
    add(shape, [](Index, Index) { return true; });
  }

  Random& random;
  std::vector<T> a, x, b;
  std::array<std::vector<Shape>, 3> shapes;
};

template <class T>
void multiply_ragged(const Context& context, Device device, Random& random) {
  Systems<T> s{random};
  for (Index entry = 0; entry < entries; ++entry) s.add({entry, 1 + entry % 19});
  const auto b = context.batch<T>(s.shapes[2]);
  gemm(1, context.batch<T>(s.shapes[0], s.a), context.batch<T>(s.shapes[1], s.x), 0, b, {device});
  expect(b.to_host(), s.b);
}

template <class T, Index Rows, Index Cols>
void solve_dense(const Context& context, Device device, Random& random) {
  Systems<T> s{random};
  for (Index entry = 0; entry < entries; ++entry) s.add({Rows, Cols});
  const auto a = context.batch<T>(entries, {Rows, Cols}, s.a);
  const auto b = context.batch<T>(entries, {Rows, 1}, s.b);
  const auto x = context.batch<T>(entries, {Cols, 1});
  Rows == Cols ? solve(a, b, x, {device}) : lstsq(a, b, x, {device});
  expect(x.to_host(), s.x, 30 * Rows);
}

template <class T>
void solve_sparse(const Context& context, Device device, Random& random) {
  constexpr Index side = 60;
  const auto has_value = [](Index row, Index col) { return (row + side - col) % side < 3; };
  Systems<T> s{random};
  std::vector<T> values;
  std::vector<Index> starts = {0};
  std::vector<Index> columns;
  for (Index at = 0; at < side * side; ++at) {
    if (has_value(at / side, at % side)) columns.push_back(at % side);
    if (at % side == side - 1) starts.push_back(std::ssize(columns));
  }
  for (Index entry = 0; entry < entries; ++entry) {
    s.add({side, side}, has_value);
    for (const auto [at, col] : std::views::enumerate(columns))
      values.push_back(s.a[(entry * side + col) * side + at / 3]);
  }
  const auto x = context.batch<T>(entries, {side, 1}, s.b);
  SparseQr<T>(context, {{side, side}, starts, columns})
      .solve(context.batch<T>(entries, {3 * side, 1}, values), x, x, {device});
  expect(x.to_host(), s.x, 30 * side);
}

template <class T>
void step_stencil(const Context& context, Device device, Random& random) {
  constexpr Index width = 301;
  constexpr Index size = width * 203;
  constexpr Index steps = 5;
  std::vector<T> cells = whole_numbers<T>(size, random);
  const auto grid = context.grid<T>({width, size / width}, cells, {{device}});
  apply(Stencil{{{0, -1}, 1}, {{0, 0}, -2}, {{1, 0}, 3}}, grid, {steps, Boundary::periodic});
  for (Index step = 0; step < steps; ++step) {
    const std::vector<T> old = cells;
    for (Index at = 0; at < size; ++at)
      cells[at] = old[(at + size - width) % size] - 2 * old[at] +
                  3 * old[at - at % width + (at + 1) % width];
  }
  expect(grid.to_host(), cells);
}

void replay_kernel(const Context& context, Device device, Random& random) {
  std::vector<float> values = whole_numbers<float>(100003, random);
  const auto x = context.buffer<float>(values, {device});
  const Kernel twice =
      context.kernel("kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }", "twice");
  context
      .record([&] {
        for (int turn = 0; turn < 2; ++turn)
          context.launch(twice, Range(x.size()).on(device), update(x));
      })
      .run(3);
  for (float& value : values) value *= 64;
  expect(x.to_host(), values);
}

template <class T>
std::vector<Trial> trials_in() {
  return {{"own kernel, replayed", replay_kernel},
          {"ragged gemm", multiply_ragged<T>},
          {"solve, 7 x 7", solve_dense<float, 7, 7>},
          {"solve, 45 x 45", solve_dense<T, 45, 45>},
          {"lstsq, 11 x 5", solve_dense<T, 11, 5>},
          {"sparse QR", solve_sparse<T>},
          {"stencil", step_stencil<T>}};
}

}  // namespace

std::vector<Trial> trials_for(const DeviceDescription& device) {
  return device.has_double ? trials_in<double>() : trials_in<float>();
}

}  // namespace weft::cli
