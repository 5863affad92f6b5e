#pragma once

#include <future>

#include "runtime/runtime.hpp"
#include "runtime/selection.hpp"
#include "support/testing.hpp"

/// Small tasks for tests of the graph.
namespace testing {

inline std::shared_ptr<weft::detail::Runtime> runtime_with(int devices,
                                                           const weft::detail::Settings& settings) {
  return std::make_shared<weft::detail::Runtime>(weft::detail::open_devices(selectors(devices)),
                                                 settings);
}

/// to += factor * from, where `from` is repeated if it is shorter.
class Adder {
 public:
  explicit Adder(const weft::Context& context)
      : context_(&context),
        kernel_(context.kernel(R"(
          kernel void add(global float* to, global const float* from, long size, float factor) {
            to[get_global_id(0)] += factor * from[get_global_id(0) % size];
          })",
                               "add")) {}

  weft::Event operator()(const weft::Buffer<float>& to, const weft::Buffer<float>& from,
                         float factor = 1, weft::Device device = {}) const {
    return context_->launch(kernel_, weft::Range(to.size()).on(device), weft::update(to),
                            weft::read(from), from.size(), factor);
  }

 private:
  const weft::Context* context_;
  weft::Kernel kernel_;
};

inline weft::Buffer<float> filled(const weft::Context& context, float value, Index size = 1) {
  return context.buffer<float>(std::vector<float>(size, value));
}

/// A host task that overwrites a buffer, but not before `open` is called or this is destroyed.
class Gate {
 public:
  Gate(const weft::Context& context, const weft::Buffer<float>& out, float value)
      : event(context.host(
            [value, opened = opener_.get_future()](std::span<float> values) mutable {
              opened.get();
              std::ranges::fill(values, value);
            },
            weft::overwrite(out))) {}

  void open() { opener_.set_value(); }
  void fail(const char* why) {
    opener_.set_exception(std::make_exception_ptr(std::runtime_error(why)));
  }

 private:
  std::promise<void> opener_;

 public:
  weft::Event event;
};

}  // namespace testing
