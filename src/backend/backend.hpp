#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/device.hpp"
#include "weft/interop/native.hpp"

/// The seam between weft and a driver. It does no linear algebra. Failures are thrown as Errors.
namespace weft::backend {

using detail::Api;

/// Which team primitives the built-in kernels are compiled with.
enum class Mapping {
  cpu,     ///< A team is one work-item with explicit vectors.
  group,   ///< A team is part of a work-group, with local memory and barriers.
  nvidia,  ///< The same, with warp instructions in inline PTX.
};

struct DeviceInfo {
  DeviceDescription description;
  Api api = Api::opencl;
  Mapping mapping = Mapping::group;
  std::string card;      ///< Equal for one card under both APIs; empty if unknown.
  std::string compiler;  ///< Changes whenever compiled kernels may no longer fit.
  std::string library;   ///< The vendor's BLAS that `load_product` calls; empty if there is none.
  int nvidia_arch = 0;   ///< 90 for sm_90.
  Index max_allocation = 0;
  Index local_bytes = 0;
  Index extended_local_bytes = 0;  ///< What a group may take all the same, if that is more.
  Index cache_bytes = 0;
  Index vector_bytes = 0;   ///< Of a CPU's registers.
  bool has_avx512 = false;  ///< Its compiler has clang's built-in functions for that.
  Index clock_megahertz = 0;
  Index max_group = 0;
  std::array<Index, 3> max_group_extents{};
  std::array<Index, 3> max_groups{};
  /// Copies with ordinary host memory would block the caller.
  bool needs_pinning = false;
  /// Its compiler lets a function change the struct that its caller has passed by value.
  bool shares_struct_arguments = false;
};

/// The facts of a sub-device with some of the compute units.
inline DeviceInfo part_of(DeviceInfo whole, int units) {
  DeviceDescription& description = whole.description;
  description.memory_bytes = description.memory_bytes * units / description.compute_units;
  description.compute_units = units;
  return whole;
}

class Device;

/// What cannot be copied, because it owns something in a driver.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

/// In bytes: of every allocation on a device.
inline constexpr Index alignment = 128;

class Memory : public Resource {
 public:
  std::byte* host = nullptr;           ///< Null for a device's own memory.
  const Device* pinned_for = nullptr;  ///< The device that can copy it without blocking.
};

class Kernel : public Resource {
 public:
  std::string name;
  Index max_group = 0;
  bool is_routine = false;  ///< Its launch is a call of a library, on the same queue.
};

/// A buffer, which a kernel sees from `offset` bytes in; or `size` bytes at `offset` in `values`.
struct Argument {
  Memory* memory = nullptr;  ///< Null for an empty buffer.
  Index offset = 0;
  Index size = 0;  ///< 0 for a buffer.
};

struct Launch {
  Kernel* kernel = nullptr;
  std::array<Index, 3> groups = {1, 1, 1};
  std::array<Index, 3> group = {1, 1, 1};
  /// For a kernel that stops the work-items past it.
  std::optional<std::array<Index, 3>> range;
  std::vector<Argument> arguments;
  std::vector<std::byte> values;
};

/// A user's function that enqueues work, in the place of a kernel.
class UsersRoutine : public Kernel {
 public:
  UsersRoutine() {
    name = "native task";
    is_routine = true;
  }

  /// `queue` and `buffers` are the API's own handles. The buffers are the launch's arguments.
  virtual void call(void* queue, std::span<const detail::NativeArray> buffers) = 0;
};

/// OpenCL 1.2 has no pointers into buffers, and each parameter costs time. So a kernel there gets
/// its buffers' offsets, and then any range, in vectors of longs after its own parameters.
/// This is the length of the next such vector, when `remaining` numbers are left.
constexpr std::size_t extras_in_vector(std::size_t remaining) {
  return std::clamp<std::size_t>(std::bit_ceil(remaining), 2, 16);
}

/// One end of a copy, in bytes. The pitches lead from row to row and from slice to slice.
struct Place {
  Memory* memory = nullptr;
  Index offset = 0;
  std::array<Index, 2> pitches{};
};

struct Copy {
  Place from;
  Place to;
  std::array<Index, 3> extents{};  ///< Bytes in a row, rows, slices.

  Index bytes() const { return extents[0] * extents[1] * extents[2]; }
};

/// A launch within a graph, behind earlier ones.
struct Node {
  Launch launch;
  std::vector<std::size_t> after;
};

/// Launches that have been prepared to be issued as one, any number of times.
class Graph : public Resource {};

/// Microseconds on the host's steady clock.
struct Period {
  double start = 0;
  double end = 0;
};

inline double now() {
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

/// When a device ran some work.
class Timing : public Resource {
 public:
  /// Empty until the work has finished.
  virtual std::optional<Period> period() const = 0;
};

/// A point in a queue. Any thread may ask about it.
class Mark : public Resource {
 public:
  virtual bool finished() const = 0;
  virtual void wait() const = 0;
};

/// Runs its work in order, and starts it without further calls. For one thread at a time.
class Queue : public Resource {
 public:
  /// Launches of one kernel must not be issued by two threads at once.
  virtual void issue(const Launch& launch) = 0;
  /// At least one end is this device's own memory.
  virtual void issue(const Copy& copy) = 0;
  virtual void issue(const Graph& graph) = 0;
  /// Times what `issue_work` issues. Only for a queue that was made `timed`.
  virtual std::unique_ptr<Timing> time(const std::function<void()>& issue_work) = 0;
  /// Marks the end of the work issued so far.
  virtual std::shared_ptr<Mark> mark() = 0;
  /// Makes later work wait for a mark of the same device.
  virtual void wait_for(const Mark& mark) = 0;
  /// CUDA only: copies from a user's pointer, to the host or the device, and waits for that.
  virtual void read_now(const void* /*from*/, std::span<std::byte> /*to*/) {}
};

/// Device memory that a user owns.
struct Borrowed {
  std::shared_ptr<Memory> memory;
  const void* space = nullptr;  ///< Equal for all memory whose offsets compare.
  Index first = 0;              ///< The bytes of `memory` from the user's handle to its end.
  Index end = 0;
  bool is_read_only = false;
};

/// Any thread may call it. What it returns must not outlive it.
class Device : public Resource {
 public:
  explicit Device(DeviceInfo facts) : info(std::move(facts)) {}

  virtual std::unique_ptr<Memory> allocate(Index bytes) = 0;
  virtual std::unique_ptr<Memory> allocate_pinned(Index bytes) = 0;
  /// Turns source in this API's language into a binary for `load`.
  virtual std::string compile(const std::string& source) = 0;
  virtual std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) = 0;
  /// The library's matrix product; vendor.hpp has its arguments.
  virtual std::unique_ptr<Kernel> load_product(detail::ElementType type) = 0;
  virtual std::unique_ptr<Graph> bake(std::vector<Node> nodes) = 0;
  virtual std::unique_ptr<Queue> make_queue(bool timed) = 0;
  /// Whether its queues can copy straight into the memory of `other`. Under the context's lock.
  virtual bool reaches(const Device& /*other*/) { return false; }
  /// Whether the user has page-locked this memory through the device's own API.
  virtual bool has_pinned(std::span<const std::byte> /*array*/) const { return false; }

  /// A user's cl_command_queue or cudaStream_t, or null if that is not one of this device's.
  virtual std::unique_ptr<Queue> borrow_queue(void* /*handle*/) { return nullptr; }
  /// A user's cl_mem, or the CUDA allocation around a pointer. Throws if that is not this device's,
  /// and calls it `name` then.
  virtual Borrowed borrow(const void* /*handle*/, std::string_view /*name*/) { return {}; }

  const DeviceInfo info;
  const void* opened_on = nullptr;  ///< The user's queue that it was made for, if any.
};

/// A device that could be opened.
struct Offer {
  DeviceInfo info;
  /// Opens sub-devices with these compute units, or the whole device if they are all of its own.
  /// Each result has memory of its own.
  std::function<std::vector<std::unique_ptr<Device>>(const std::vector<int>& units)> open;
  int max_parts = 1;
};

struct Discovery {
  std::vector<Offer> offers;
  std::string why_none;  ///< What to install or change, if there are no offers.
};

Discovery discover_opencl();
Discovery discover_cuda();

/// The device of a user's cl_command_queue, within its cl_context.
std::unique_ptr<Device> open_opencl_on(void* queue);

}  // namespace weft::backend
