#pragma once

#include <map>
#include <mutex>

#include "backend/opencl/api.hpp"

/// POCL before 6.0 loads a kernel anew for each grid that is wider than any before. It then
/// miscounts the launches that are still running, on any queue of the process, and aborts. So there
/// a widening launch runs apart from all others of its kernel. The host does not wait for that.
namespace weft::backend::opencl {

bool aborts_on_widening(const cl::Device& device);

/// The widest grid that a kernel has had for each size of group.
class Widths {
 public:
  /// Takes in the launch's grid, and says whether it set a record.
  bool widen(const Launch& launch);

 private:
  std::map<std::array<Index, 3>, Index> widest_;
};

/// Orders the launches of all kernels of one name in the process, as POCL shares what it loads
/// between contexts.
class WideningOrder {
 public:
  static std::shared_ptr<WideningOrder> of(const std::string& name);

  /// `issue` enqueues the launch on `queue`, and returns an event for its end.
  void enqueue(const cl::CommandQueue& queue, bool widens, const std::function<cl::Event()>& issue);

 private:
  struct Pending {
    cl_command_queue queue;
    cl::Event end;
    bool widens;
  };

  std::mutex mutex_;
  std::vector<Pending> pending_;  ///< The newest launch on each queue, and the newest to widen.
};

}  // namespace weft::backend::opencl
