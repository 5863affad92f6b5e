#pragma once

#include <array>
#include <memory>
#include <utility>

#include "weft/batch.hpp"
#include "weft/buffer.hpp"

namespace weft {

/// What a task does with a buffer. Dependencies and copies follow from this alone.
enum class Mode { read, overwrite, update, accumulate };

/// A buffer and a mode, as the argument of a task. It lasts for that call only.
template <Element T, Mode Use>
struct Access {
  detail::BufferView view;
};

namespace detail {

template <Mode Use, Element T>
Access<T, Use> access(const Buffer<T>& buffer) {
  return {buffer.view()};
}
template <Mode Use, Scalar T>
Access<T, Use> access(const Batch<T>& batch) {
  return {batch.values().view()};
}

struct UserKernel;

/// A buffer with its mode, or else a value.
struct KernelArgument {
  KernelArgument() = default;
  template <Element T, Mode Use>
  explicit KernelArgument(const Access<T, Use>& access)
      : type(element_type<T>), buffer(&access.view), mode(Use) {}
  template <Element T>
  explicit KernelArgument(const T& scalar) : type(element_type<T>), value(&scalar) {}

  ElementType type;
  const BufferView* buffer = nullptr;
  Mode mode = Mode::read;
  const void* value = nullptr;
};

template <class... Arguments>
std::array<KernelArgument, sizeof...(Arguments)> arguments_of(const Arguments&... arguments) {
  return {KernelArgument(arguments)...};
}

}  // namespace detail

/// The task only reads `data`, a buffer or a batch.
auto read(const auto& data) { return detail::access<Mode::read>(data); }
/// The task writes every element before it reads any. The old values are not fetched.
auto overwrite(const auto& data) { return detail::access<Mode::overwrite>(data); }
/// The task may read and write any element.
auto update(const auto& data) { return detail::access<Mode::update>(data); }
/// The task only adds to elements, and does not otherwise depend on their values.
auto accumulate(const auto& data) { return detail::access<Mode::accumulate>(data); }

/// The work-items of a launch, in up to three dimensions, and where they run.
struct Range {
  Range(detail::Count x, detail::Count y = 1, detail::Count z = 1,
        SourceLocation caller = SourceLocation::current())
      : items{x.value, y.value, z.value}, where(caller) {}

  /// Sets the size of a work-group, which must divide the range. By default weft chooses.
  Range in_groups_of(Index x, Index y = 1, Index z = 1) const {
    Range result = *this;
    result.group = {x, y, z};
    result.has_group = true;
    return result;
  }
  /// Runs on `device`. By default a launch runs where its first output lives.
  Range on(Device device) const {
    Range result = *this;
    result.placement.on = device;
    return result;
  }

  std::array<Index, 3> items;
  std::array<Index, 3> group{};
  bool has_group = false;
  Placement placement;
  SourceLocation where;
};

/// For `Context::kernel`.
struct KernelOptions {
  /// Allows all of OpenCL C instead of the portable subset. The kernel never runs through CUDA.
  bool opencl_only = false;
};

/// A user's kernel, from `Context::kernel`.
class Kernel {
 public:
  Kernel() = default;
  explicit Kernel(std::shared_ptr<detail::UserKernel> state) : state_(std::move(state)) {}

  detail::UserKernel* state() const { return state_.get(); }

 private:
  std::shared_ptr<detail::UserKernel> state_;
};

}  // namespace weft
