#include "runtime/moves.hpp"

#include "base/element_type.hpp"
#include "runtime/runtime.hpp"

namespace weft::detail {
namespace {

/// OPERATION in move.cl.
enum class Move { zero, copy, add };

const char* unsigned_type(Index bytes) {
  return std::array{"uchar", "ushort", "uint", "ulong"}.at(
      std::countr_zero(static_cast<std::uint64_t>(bytes)));
}

/// The widest word that divides a use's start and size.
Index word_bytes(const Use& use) {
  const Index all = use.region.hull.begin * use.storage->type.bytes | use.bytes() | 8;
  return all & -all;
}

Task move_task(Runtime& runtime, int device, Move move, const char* word, Index words, Use from,
               Use to) {
  const Index group = std::min<Index>(runtime.info(device).max_group, 256);
  Task task{.device = device};
  task.launch.kernel = &runtime.kernels(device).get(
      {"move",
       {{"OPERATION", static_cast<Index>(move)}, {"GROUP_SIZE", group}},
       {},
       fmt::format("#define WORD {}\n", word)});
  task.launch.group[0] = group;
  // Few different shapes, so that a replay can batch them.
  const Index groups = ceil_div(words, group);
  task.launch.groups[0] = round_up(groups, std::max<Index>(power_of_two_below(groups) / 2, 1));
  from.mode = Mode::read;
  to.mode = move == Move::add ? Mode::update : Mode::overwrite;
  task.add(std::move(from));
  task.add(std::move(to));
  task.add_value(words);
  return task;
}

}  // namespace

bool is_addable(ElementType type) {
  return type.kind != ElementType::Kind::other && real_bytes(type) <= 8;
}

Task zero_task(Runtime& runtime, int device, const Use& to) {
  const Index word = word_bytes(to);
  return move_task(runtime, device, Move::zero, unsigned_type(word), to.bytes() / word, {}, to);
}

Task copy_task(Runtime& runtime, int device, const Use& from, const Use& to) {
  const Index word = word_bytes(from);
  return move_task(runtime, device, Move::copy, unsigned_type(word), from.bytes() / word, from, to);
}

Task add_task(Runtime& runtime, int device, const Use& from, const Use& to) {
  const ElementType type = from.storage->type;
  const Index word = real_bytes(type);
  const char* real = word == 4 ? "float" : "double";
  return move_task(runtime, device, Move::add,
                   type.kind == ElementType::Kind::integer ? unsigned_type(word) : real,
                   from.bytes() / word, from, to);
}

}  // namespace weft::detail
