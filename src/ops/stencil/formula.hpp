#pragma once

#include <map>
#include <string>

#include "weft/update.hpp"

/// What a stencil or an update computes for one cell, before its names are bound.
namespace weft::detail {

/// Along x, y and z.
using Offset = std::array<int, 3>;

/// A stencil of more points is summed in a loop.
inline constexpr int most_unrolled_points = 128;
/// The tables of such stencils must fit a GPU's constant memory.
inline constexpr std::size_t most_looped_points = 5000;
/// Further weights are compiled in, as OpenCL promises only 1 KiB of arguments.
inline constexpr int most_run_time_weights = 81;

struct Node {
  enum class Kind {
    name,        ///< Name `index`, at `offset` if it is a grid.
    number,      ///< `number`
    weight,      ///< Weight `index`.
    looped_sum,  ///< Looped stencil `looped` on name `index`.
    call,        ///< `function`, which cl_kernels/stencil/arithmetic.cl has, of its operands.
  };

  Kind kind = Kind::number;
  int index = 0;
  Offset offset{};
  double number = 0;
  int looped = 0;
  std::string_view function;
  std::vector<int> operands;  ///< Earlier nodes.
};

struct TextPosition {
  int line = 1;
  int column = 1;
};

/// A grid or a number, which the caller binds.
struct Name {
  std::string text;
  TextPosition first_use;
  bool is_grid = false;  ///< It can't be a number.
  bool is_read = false;
  int result = -1;  ///< The node of its new value, if it is updated.
  Offset reach{};
  Offset ahead{};  ///< Its reach towards higher coordinates.
};

struct Formula {
  std::vector<Node> nodes;
  std::vector<Name> names;
  std::vector<int> updated;  ///< Names, in the order of their equations.
  std::vector<double> weights;
  std::vector<std::vector<StencilPoint>> looped_stencils;
  /// Equal for formulas that can share their kernels.
  std::string signature;
};

/// Extends a key.
void append_bytes(std::string& key, const auto&... values) {
  (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

/// Adds nodes to a formula, each only once, and returns their numbers.
class FormulaBuilder {
 public:
  explicit FormulaBuilder(Formula& formula) : formula_(&formula) {}

  int read(int name, Offset offset);
  int number(double value);
  /// `function` is a literal.
  int call(std::string_view function, std::vector<int> operands);
  int weighted_sum(const std::vector<StencilPoint>& points, int name);
  /// Call it last.
  void sign();

 private:
  void note_read(int name, Offset offset);
  int add(Node node);

  using Key =
      std::tuple<Node::Kind, int, Offset, std::uint64_t, int, std::string_view, std::vector<int>>;

  Formula* formula_;
  std::map<Key, int> known_;
  std::map<const void*, int> first_weights_;  ///< Or the numbers of looped stencils.
};

/// The limits of an update.
inline constexpr std::size_t most_grids = 16;
inline constexpr std::size_t most_names = 80;
inline constexpr std::size_t most_nodes = 8192;

/// Throws with the position of what is wrong.
std::shared_ptr<const Formula> parse_update(std::string_view text,
                                            const std::vector<NamedStencil>& stencils);

}  // namespace weft::detail
