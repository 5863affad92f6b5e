#pragma once

#include <cstddef>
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
#include "weft/pinned.hpp"
#include "weft/recording.hpp"

namespace weft {

/// What a context has submitted since it was made.
struct Counters {
  Index launches = 0;
  Index copies = 0;           ///< One between devices counts twice if it passes through the host.
  Index bytes_from_host = 0;  ///< Host input that went to a device.
  Index bytes_to_host = 0;    ///< Results that left a device for the host.
  Index bytes_between_devices = 0;  ///< Counted once for each device that receives them.
  Index waits = 0;       ///< Dependencies between lanes or devices that had to be waited for.
  Index host_waits = 0;  ///< Times that a call blocked until some work had ended.
  Index evictions = 0;   ///< Allocations that were given up to stay within a device's memory.
  Index compiles = 0;    ///< Kernels that were in neither cache.
};

namespace detail {

WEFT_API BufferView new_buffer(Runtime& runtime, ElementType type, Index size,
                               SourceLocation where);
WEFT_API BatchView new_batch(Runtime& runtime, ElementType type, Index count, Shape shape,
                             SourceLocation where);
WEFT_API BatchView new_batch(Runtime& runtime, ElementType type, std::span<const Shape> shapes,
                             SourceLocation where);
/// `values` may be null.
WEFT_API GridState new_grid(Runtime& runtime, ElementType type, Index count, Extents extents,
                            const std::span<const std::byte>* values,
                            const GridPlacement& placement, SourceLocation where);
/// These two take a new storage.
WEFT_API void place(StorageHandle& handle, Placement placement, SourceLocation where);
WEFT_API void lend(StorageHandle& handle, std::span<const std::byte> array, bool is_const,
                   SourceLocation where);
WEFT_API std::shared_ptr<std::byte> new_pinned(Runtime& runtime, Index size, Index element_bytes,
                                               SourceLocation where);
WEFT_API Event launch(Runtime& runtime, const Kernel& kernel, const Range& range,
                      std::span<const KernelArgument> arguments);
WEFT_API Event host_task(Runtime& runtime, const std::shared_ptr<HostBody>& body,
                         std::span<const KernelArgument> accesses, SourceLocation where);
WEFT_API Recording record(Runtime& runtime, HostBody& calls, SourceLocation where);

}  // namespace detail

template <class Array>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Array&>()))>;

/// A vector, an array, a span or the like, but no temporary that owns its values.
template <class Array>
concept Lendable = Element<ElementOf<Array>> && std::ranges::borrowed_range<Array>;

/// A set of devices, and the graph of all work on them. Any thread may call it at any time.
/// Results are as if the calls had run one after another, in the order they were made.
class Context {
 public:
  /// Takes the devices in WEFT_DEVICES, or the best ones if that is unset or blank.
  WEFT_API explicit Context(SourceLocation where = SourceLocation::current());
  /// Takes the devices in `selectors`, which is written like WEFT_DEVICES.
  WEFT_API explicit Context(std::string_view selectors,
                            SourceLocation where = SourceLocation::current());
  WEFT_API explicit Context(std::shared_ptr<detail::Runtime> runtime);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Finishes all work. Buffers, batches and grids that outlive the context stay usable.
  WEFT_API ~Context();

  /// In the order of the selectors. There is at least one.
  WEFT_API std::vector<Device> devices() const;
  /// One of them, counted from 0.
  WEFT_API Device device(Index index, SourceLocation where = SourceLocation::current()) const;
  /// Never waits for work.
  WEFT_API Counters counters() const;

  /// Blocks until all work has ended. Throws the first failure that no other call has reported.
  /// A singular entry is not such a failure: it is reported where its results are read.
  WEFT_API void wait() const;

  /// A buffer with no values yet. Reading it before writing it is an error.
  template <Element T>
  Buffer<T> buffer(Index size, SourceLocation where = SourceLocation::current()) const {
    return Buffer<T>(detail::new_buffer(*runtime_, detail::element_type<T>, size, where));
  }
  /// The same, belonging on a device.
  template <Element T>
  Buffer<T> buffer(Index size, Placement placement,
                   SourceLocation where = SourceLocation::current()) const {
    return placed(buffer<T>(size, where), placement, where);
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
    return Batch<T>(detail::new_batch(*runtime_, detail::element_type<T>, count, shape, where));
  }
  /// The same, belonging on a device.
  template <Scalar T>
  Batch<T> batch(Index count, Shape shape, Placement placement,
                 SourceLocation where = SourceLocation::current()) const {
    return placed(batch<T>(count, shape, where), placement, where);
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
    return Batch<T>(detail::new_batch(*runtime_, detail::element_type<T>, shapes, where));
  }
  /// A matrix of each shape, with a copy of `values`: column-major, one after another.
  template <Scalar T>
  Batch<T> batch(std::span<const Shape> shapes, std::span<const T> values, Placement placement = {},
                 SourceLocation where = SourceLocation::current()) const {
    return filled(batch<T>(shapes, where), values, placement, where);
  }

  /// A buffer whose values stay in `array`, which must outlive it. Each call streams what it needs
  /// from there, and writes its results back. Leave the array alone from a call until `wait()`.
  /// The last handle waits for all work on the array when it is destroyed.
  template <Lendable Array>
  Buffer<ElementOf<Array>> lend(Array&& array,
                                SourceLocation where = SourceLocation::current()) const {
    return lent(buffer<ElementOf<Array>>(std::ssize(array), where), std::span(array), where);
  }
  /// The same for `count` matrices of one shape.
  template <Lendable Array>
  Batch<ElementOf<Array>> lend(Index count, Shape shape, Array&& array,
                               SourceLocation where = SourceLocation::current()) const {
    return lent(batch<ElementOf<Array>>(count, shape, where), std::span(array), where);
  }
  /// The same for a matrix of each shape.
  template <Lendable Array>
  Batch<ElementOf<Array>> lend(std::span<const Shape> shapes, Array&& array,
                               SourceLocation where = SourceLocation::current()) const {
    return lent(batch<ElementOf<Array>>(shapes, where), std::span(array), where);
  }
  /// An array to lend, page-locked for the first device that gains from that.
  template <Element T>
  PinnedArray<T> pinned(Index size, SourceLocation where = SourceLocation::current()) const {
    return {detail::new_pinned(*runtime_, size, sizeof(T), where), size};
  }

  /// A grid with no values yet. Reading it before writing it is an error.
  template <Real T>
  Grid<T> grid(Extents extents, const GridPlacement& placement = {},
               SourceLocation where = SourceLocation::current()) const {
    return grids<T>(1, extents, placement, where);
  }
  /// A grid with a copy of `values`, x fastest.
  template <Real T>
  Grid<T> grid(Extents extents, std::span<const T> values, const GridPlacement& placement = {},
               SourceLocation where = SourceLocation::current()) const {
    return grids<T>(1, extents, values, placement, where);
  }
  /// The same for a batch of `count` grids, each with boundaries of its own.
  template <Real T>
  Grid<T> grids(Index count, Extents extents, const GridPlacement& placement = {},
                SourceLocation where = SourceLocation::current()) const {
    return Grid<T>(detail::new_grid(*runtime_, detail::element_type<T>, count, extents, nullptr,
                                    placement, where));
  }
  template <Real T>
  Grid<T> grids(Index count, Extents extents, std::span<const T> values,
                const GridPlacement& placement = {},
                SourceLocation where = SourceLocation::current()) const {
    const auto bytes = std::as_bytes(values);
    return Grid<T>(detail::new_grid(*runtime_, detail::element_type<T>, count, extents, &bytes,
                                    placement, where));
  }

  /// Checks and compiles the kernel `name` in OpenCL C `source`.
  WEFT_API Kernel kernel(std::string_view source, std::string_view name, KernelOptions options = {},
                         SourceLocation where = SourceLocation::current()) const;

  /// Runs `kernel` once for each work-item of `range`. A pointer parameter takes `read(data)`,
  /// `overwrite(data)`, `update(data)` or `accumulate(data)`; any other, a value of its own type.
  template <class... Arguments>
  Event launch(const Kernel& kernel, const Range& range, const Arguments&... arguments) const {
    return detail::launch(*runtime_, kernel, range, detail::arguments_of(arguments...));
  }

  /// Calls `function` on a worker thread, once its data is ready, with a span for each access.
  /// If it throws, what it writes is poisoned. A wait for work that needs it throws.
  template <class... Accesses>
  Event host(const std::type_identity_t<HostFunction<Accesses...>>& function,
             const Accesses&... accesses) const {
    return detail::host_task(*runtime_, function.body, detail::arguments_of(accesses...),
                             function.where);
  }

  /// Calls `calls`, and records what this thread submits meanwhile instead of running it.
  /// Scalars and host arrays are kept as they are now. Nothing may be read back in between.
  template <std::invocable Calls>
  Recording record(Calls&& calls, SourceLocation where = SourceLocation::current()) const {
    return detail::record(*runtime_, *detail::make_host_body([&](detail::HostArrays) { calls(); }),
                          where);
  }

  detail::Runtime& runtime() const { return *runtime_; }

 private:
  template <class Data, class T>
  static Data filled(Data data, std::span<const T> values, Placement placement,
                     SourceLocation where) {
    data.assign(values, placement, where);
    return data;
  }

  template <class Data>
  Data placed(Data data, Placement placement, SourceLocation where) const {
    detail::place(*data.view().storage, placement, where);
    return data;
  }
  template <class Data, class T, std::size_t Size>
  Data lent(Data data, std::span<T, Size> array, SourceLocation where) const {
    detail::lend(*data.view().storage, std::as_bytes(array), std::is_const_v<T>, where);
    return data;
  }

  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace weft
