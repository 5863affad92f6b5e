#pragma once

#include <mpi.h>

#include "backend/network.hpp"

namespace weft::backend::mpi {

/// Collective. It works on duplicates of the communicator, whose errors are fatal.
std::unique_ptr<Network> open_network(MPI_Comm communicator);

/// Throws unless any thread may call MPI.
void check_thread_level();

/// A rank's place among some.
struct Seat {
  int number = 0;
  int count = 1;
};

/// Collective: among the ranks of this node that give the same `key`.
Seat seat_on_node(MPI_Comm communicator, std::string_view key);

/// Calls `close` once: when the result is destroyed, or at the start of MPI_Finalize.
std::shared_ptr<void> before_finalize(std::function<void()> close);

}  // namespace weft::backend::mpi
