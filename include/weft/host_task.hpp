#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/kernel.hpp"

namespace weft {

namespace detail {

using HostArrays = std::span<const std::span<std::byte>>;

/// A function for a worker thread to call.
struct HostBody {
  HostBody() = default;
  HostBody(const HostBody&) = delete;
  HostBody& operator=(const HostBody&) = delete;
  virtual ~HostBody() = default;

  virtual void run(HostArrays arrays) = 0;
  /// Called instead if an input stems from a failure.
  virtual void skip(const Error& /*cause*/) {}
};

template <class Function>
std::shared_ptr<HostBody> make_host_body(Function function) {
  struct Body final : HostBody {
    explicit Body(Function&& given) : function(std::move(given)) {}
    void run(HostArrays arrays) override { function(arrays); }
    Function function;
  };
  return std::make_shared<Body>(std::move(function));
}

/// What a host function is given for an access.
template <class Argument>
struct HostView;

template <Element T, Mode Use>
struct HostView<Access<T, Use>> {
  using Value = std::conditional_t<Use == Mode::read, const T, T>;

  static std::span<Value> of(std::span<std::byte> bytes) {
    return {reinterpret_cast<Value*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

}  // namespace detail

/// Any callable that takes a `std::span<const T>` for each `read` and a `std::span<T>` for each
/// other access.
template <class... Accesses>
struct HostFunction {
  template <std::invocable<std::span<typename detail::HostView<Accesses>::Value>...> Function>
  HostFunction(Function function, SourceLocation caller = SourceLocation::current())
      : body(erased(std::move(function), std::index_sequence_for<Accesses...>())), where(caller) {}

  std::shared_ptr<detail::HostBody> body;
  SourceLocation where;

 private:
  template <class Function, std::size_t... Number>
  static auto erased(Function function, std::index_sequence<Number...>) {
    return detail::make_host_body(
        [call = std::move(function)]([[maybe_unused]] detail::HostArrays arrays) mutable {
          call(detail::HostView<Accesses>::of(arrays[Number])...);
        });
  }
};

}  // namespace weft
