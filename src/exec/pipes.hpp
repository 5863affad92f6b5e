#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.hpp"
#include "base/arithmetic.hpp"

namespace weft::detail {

/// Copies between one device and ordinary host memory. A driver does those at the speed of one
/// core; here each calling thread has a queue and a page-locked buffer of its own.
class Pipes {
 public:
  /// The size to cut larger copies into, so that several threads share them.
  static constexpr Index width = 2 * mebibyte;

  explicit Pipes(backend::Device& device) : device_(&device) {}

  /// Blocks until the copy has ended. Any thread may call it.
  void copy(const backend::Copy& copy);

 private:
  struct Pipe {
    std::unique_ptr<backend::Memory> buffer;
    std::unique_ptr<backend::Queue> queue;
  };

  Pipe take();

  backend::Device* device_;
  std::mutex mutex_;
  std::vector<Pipe> idle_;
};

}  // namespace weft::detail
