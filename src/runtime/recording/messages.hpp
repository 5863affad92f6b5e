#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/recording/schedule.hpp"

namespace weft::detail {

/// Makes one copy of the small ones that go from a device to another in the same stage. The sender
/// packs them into a message, and the receiver's tasks read them in there.
class Messages {
 public:
  explicit Messages(Runtime& runtime) : runtime_(&runtime) {}

  /// Adds a task that packs each part, for now into a storage of its own.
  void add_packing(Program& program);

  /// A copy to start once the item `after` has been submitted. It reads a message on its receiver.
  struct Delivery {
    std::size_t after = 0;
    Task task;
  };
  /// Joins the parts into messages, in `program` and in its `cells`.
  std::vector<Delivery> join(Program& program, Cells& cells, std::span<const Time> times) const;

 private:
  struct Part {
    std::size_t packer = 0;
    int from = 0;
    int to = 0;
    Storage* storage = nullptr;
  };

  Index room_in_message(int from, int to) const;
  Storage& add_part(Program& program, const Use& use, int from, const Recorded& reader);

  Runtime* runtime_;
  std::vector<Part> parts_;
};

}  // namespace weft::detail
