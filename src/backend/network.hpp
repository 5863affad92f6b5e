#pragma once

#include "backend/backend.hpp"

namespace weft::backend {

/// The seam between weft and MPI. Its destructor waits for all messages, and is collective.
class Network : public Resource {
 public:
  /// The most bytes in a message.
  static constexpr Index most_bytes = (Index{1} << 31) - 1;

  /// A rank's place among some.
  struct Seat {
    int number = 0;
    int count = 1;
  };

  /// Throws unless any thread may call it.
  virtual void check_thread_level() const = 0;
  /// Calls `close` once: when the result is destroyed, or at the start of MPI_Finalize.
  virtual std::shared_ptr<void> before_finalize(std::function<void()> close) = 0;

  // These block, and all ranks call them in the same order.

  /// Among the ranks of this node that give the same `key`.
  virtual Seat seat_on_node(std::string_view key) = 0;
  /// Replaces each number by the least that any rank gave.
  virtual void take_least(std::span<Index> numbers) = 0;
  virtual void broadcast(std::string& text, int root) = 0;
  /// Each `put` meets a `get` of the same size, which may be any.
  virtual void put(std::span<const std::byte> bytes, int to) = 0;
  virtual void get(std::span<std::byte> bytes, int from) = 0;

  // These return at once, and any thread may call them. Messages may be sent in any order. Their
  // bytes are in use until `done` is called, on another thread, with the message's note.

  using Done = std::function<void(const std::string& note)>;
  virtual void send(int to, Index number, std::string note, std::span<const std::byte> bytes,
                    Done done) = 0;
  /// A message of another size is dropped.
  virtual void receive(int from, Index number, std::span<std::byte> bytes, Done done) = 0;

  int rank = 0;
  int size = 1;
};

}  // namespace weft::backend
