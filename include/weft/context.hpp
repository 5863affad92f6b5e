#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weft/batch.hpp"
#include "weft/buffer.hpp"
#include "weft/device.hpp"
#include "weft/event.hpp"
#include "weft/grid.hpp"
#include "weft/host_task.hpp"
#include "weft/kernel.hpp"
#include "weft/recording.hpp"

namespace weft {

/// What a context has submitted since it was made.
struct Counters {
  Index launches = 0;
  Index bytes_from_host = 0;        ///< Host input that went to a device.
  Index bytes_to_host = 0;          ///< Results that left a device for the host.
  Index bytes_between_devices = 0;  ///< Counted once for each device that receives them.
  Index waits = 0;       ///< Dependencies between lanes or devices that had to be waited for.
  Index host_waits = 0;  ///< Times that a call blocked until some work had ended.
  Index evictions = 0;   ///< Allocations that were given up to stay within a device's memory.
  Index compiles = 0;    ///< Kernels that were in neither cache.
};

/// A set of devices, and the graph of all work on them. Any thread may call it at any time.
/// Results are as if the calls had run one after another, in the order they were made.
class Context {
 public:
  /// Takes the devices in WEFT_DEVICES, or the best ones if that is unset or blank.
  explicit Context(SourceLocation where = SourceLocation::current());
  /// Takes the devices in `selectors`, which is written like WEFT_DEVICES.
  explicit Context(std::string_view selectors, SourceLocation where = SourceLocation::current());
  explicit Context(std::shared_ptr<detail::Runtime> runtime);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Finishes all work. Buffers, batches and grids that outlive the context stay usable.
  ~Context();

  std::vector<Device> devices() const;
  Device device(Index index, SourceLocation where = SourceLocation::current()) const;
  Counters counters() const;

  /// Blocks until all work has ended. Throws the first failure that no other call has reported.
  /// A singular entry is not such a failure: it is reported where its results are read.
  void wait() const;

  /// A buffer with no values yet. Reading it before writing it is an error.
  template <Element T>
  Buffer<T> buffer(Index size, SourceLocation where = SourceLocation::current()) const {
    return Buffer<T>(make_buffer(detail::element_type<T>, size, where));
  }
  /// A buffer with a copy of `values`.
  template <Element T>
  Buffer<T> buffer(std::span<const T> values, Placement placement = {},
                   SourceLocation where = SourceLocation::current()) const {
    return filled(buffer<T>(std::ssize(values), where), values, placement, where);
  }

  /// `count` matrices of one shape, with no values yet.
  template <Scalar T>
  Batch<T> batch(Index count, Shape shape, SourceLocation where = SourceLocation::current()) const {
    return Batch<T>(make_batch(detail::element_type<T>, count, shape, where));
  }
  /// `count` matrices of one shape, with a copy of `values`: column-major, one after another.
  template <Scalar T>
  Batch<T> batch(Index count, Shape shape, std::span<const T> values, Placement placement = {},
                 SourceLocation where = SourceLocation::current()) const {
    return filled(batch<T>(count, shape, where), values, placement, where);
  }
  /// A matrix of each shape, with no values yet.
  template <Scalar T>
  Batch<T> batch(std::span<const Shape> shapes,
                 SourceLocation where = SourceLocation::current()) const {
    return Batch<T>(make_batch(detail::element_type<T>, shapes, where));
  }
  /// A matrix of each shape, with a copy of `values`: column-major, one after another.
  template <Scalar T>
  Batch<T> batch(std::span<const Shape> shapes, std::span<const T> values, Placement placement = {},
                 SourceLocation where = SourceLocation::current()) const {
    return filled(batch<T>(shapes, where), values, placement, where);
  }

  /// A grid with a copy of `values`, x fastest.
  template <Real T>
  Grid<T> grid(Extents extents, std::span<const T> values, const GridPlacement& placement = {},
               SourceLocation where = SourceLocation::current()) const {
    return Grid<T>(
        make_grid(detail::element_type<T>, extents, std::as_bytes(values), placement, where));
  }

  /// Checks and compiles the kernel `name` in OpenCL C `source`.
  Kernel kernel(std::string_view source, std::string_view name, KernelOptions options = {},
                SourceLocation where = SourceLocation::current()) const;

  /// Runs `kernel` once for each work-item of `range`. A pointer parameter takes `read(data)`,
  /// `overwrite(data)`, `update(data)` or `accumulate(data)`; any other, a value of its own type.
  template <class... Arguments>
  Event launch(const Kernel& kernel, const Range& range, const Arguments&... arguments) const {
    return launch_with(kernel, range, {detail::KernelArgument(arguments)...});
  }

  /// Calls `function` on a worker thread, once its data is ready, with a span for each access.
  /// If it throws, what it writes is poisoned. It must not wait for later work of this context.
  template <class... Accesses>
  Event host(const std::type_identity_t<HostFunction<Accesses...>>& function,
             const Accesses&... accesses) const {
    return host_with(function.body, {detail::KernelArgument(accesses)...}, function.where);
  }

  /// Calls `calls`, and records what this thread submits meanwhile instead of running it.
  /// Scalars and host arrays are kept as they are now. Nothing may be read back in between.
  template <std::invocable Calls>
  Recording record(Calls&& calls, SourceLocation where = SourceLocation::current()) const {
    return record_with(*detail::make_host_body([&](detail::HostArrays) { calls(); }), where);
  }

 private:
  template <class Data, class T>
  static Data filled(Data data, std::span<const T> values, Placement placement,
                     SourceLocation where) {
    data.assign(values, placement, where);
    return data;
  }

  detail::BufferView make_buffer(detail::ElementType type, Index size, SourceLocation where) const;
  detail::BatchView make_batch(detail::ElementType type, Index count, Shape shape,
                               SourceLocation where) const;
  detail::BatchView make_batch(detail::ElementType type, std::span<const Shape> shapes,
                               SourceLocation where) const;
  detail::GridState make_grid(detail::ElementType type, Extents extents,
                              std::span<const std::byte> values, const GridPlacement& placement,
                              SourceLocation where) const;
  Event launch_with(const Kernel& kernel, const Range& range,
                    std::initializer_list<detail::KernelArgument> arguments) const;

  Event host_with(const std::shared_ptr<detail::HostBody>& body,
                  std::initializer_list<detail::KernelArgument> accesses,
                  SourceLocation where) const;
  Recording record_with(detail::HostBody& calls, SourceLocation where) const;

  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace weft
